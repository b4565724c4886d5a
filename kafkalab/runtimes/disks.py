"""The arithmetic of disk faults, shared by the runtimes."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from kafkalab.errors import LabError
from kafkalab.faults.effects import Shorten

# A wiped node keeps its identity: with a new directory id, an RF 1 partition stays leaderless.
SURVIVES_WIPE = ("meta.properties", "bootstrap.checkpoint", "myid")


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
