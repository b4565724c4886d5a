"""The arithmetic of disk faults, shared by the runtimes."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from kafkalab.errors import LabError
from kafkalab.faults.effects import Break, Shorten
from kafkalab.runtimes.protocol import NotApplied

# A wiped node keeps its identity: with a new directory id, an RF 1 partition stays leaderless.
SURVIVES_WIPE = ("meta.properties", "bootstrap.checkpoint", "myid")
# A broker writes this file every few seconds, in each log directory that holds a partition. A folder of that name
# gives it an I/O error, even as root, and touches no data.
BLOCKER = "replication-offset-checkpoint.tmp"


def directory_to_break(folders: Iterable[str], change: Break) -> str:
    """`folders` are the paths of all that a broker's log directories hold."""
    ranks = {topic: rank for rank, topic in enumerate(change.topics)}
    held = [
        (ranks.get(named[1], len(ranks)), int(named[2]), str(path.parent))
        for path in map(PurePosixPath, folders)
        if (named := re.fullmatch(r"(.+)-(\d+)", path.name)) and named[1] != "__cluster_metadata"
    ]
    if not held:
        raise NotApplied(f"{change.node} holds no partition, so it would not notice that a disk has failed")
    return min(held)[2]


def shortened(sizes: Mapping[str, int], topic: str, keep: float) -> dict[str, int]:
    """New sizes for the segments (`TOPIC-0/0000.log`) that leave `keep` of each of the topic's logs."""
    logs: dict[str, list[str]] = {}
    for path in sorted(sizes):
        folder = PurePosixPath(path).parent.name
        if re.fullmatch(rf"{re.escape(topic)}-\d+", folder):
            logs.setdefault(folder, []).append(path)
    shorter = {}
    for segments in logs.values():
        left = int(sum(sizes[path] for path in segments) * keep)
        for path in segments:
            if left < sizes[path]:
                shorter[path] = left
            left = max(0, left - sizes[path])
    return shorter


def new_sizes(sizes: Mapping[str, int], change: Shorten) -> dict[str, int]:
    shorter = {
        path: size for topic in change.topics for path, size in shortened(sizes, topic, change.keep).items()
    }
    if not shorter:
        topics = ", ".join(change.topics)
        raise LabError(f"{change.node} holds no record of {topics}, so it has no tail to lose")
    return shorter
