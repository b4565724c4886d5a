"""Volumes: whether they hold the data, and whether every node keeps its data or none does."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from kafkalab.audit.findings import Finding, edits_for, warning
from kafkalab.audit.listeners import split
from kafkalab.audit.sources.compose.images import DEBEZIUM
from kafkalab.audit.sources.compose.mounted import covering
from kafkalab.audit.sources.compose.node import ComposeNode
from kafkalab.audit.sources.compose.reading import ComposeReading
from kafkalab.compose_reader.service import Mount
from kafkalab.phrases import listed

_MEANT_FOR_DATA = re.compile(
    r"/var/lib/kafka|/bitnami(/kafka)?|/kafka|.*/([\w-]*data|(kafka|kraft)[\w-]*-logs)"
)


def check(reading: ComposeReading) -> Iterator[Finding]:
    missed = [(node, mount) for node in reading.kafka_nodes if (mount := _unused_volume(node))]
    if missed:
        node, mount = missed[0]
        message = (
            f"The volume of {listed([each.name for each, _ in missed])} is on {mount.target}, "
            "and the data goes to "
            f"{node.value('log.dirs')}. `down` and `up` lose every record."
        )
        edits = edits_for([(each, {"log.dirs": _log_dir_in(volume)}) for each, volume in missed])
        advice = ""
        if node.image.family is DEBEZIUM:  # its start script sets log.dirs itself
            edits, advice = (), f"mount the volume on {DEBEZIUM.log_dir}"
        yield warning("volume-misses-log-dir", mount.place, message, advice, edits, "log.dirs")
    kept = [node.name for node in reading.brokers if _persists(node)]
    lost = [node for node in reading.quorum if _persists(node) is False and not _unused_volume(node)]
    if kept and lost and len(lost) == len(reading.quorum):
        fate = (
            "exit with InconsistentClusterIdException" if lost[0].is_zookeeper else "find their topics gone"
        )
        message = (
            f"{listed(kept)} {'keeps' if len(kept) == 1 else 'keep'} data in a volume, "
            f"and {listed([node.name for node in lost])} {'does' if len(lost) == 1 else 'do'} not. "
            f"After `down` and `up` the brokers {fate}."
        )
        folders = _folders(lost[0])
        if lost[0].image.name == "cp-zookeeper":
            folders.append("/var/lib/zookeeper/log")
        advice = f"mount a named volume on {listed(folders)} in {listed([node.service for node in lost])}"
        yield warning("uneven-persistence", lost[0].place(), message, advice)


def _folders(node: ComposeNode) -> list[str]:
    return split(node.value("dataDir" if node.is_zookeeper else "log.dirs"))


def _persists(node: ComposeNode) -> bool | None:
    """None when it is not known where the data goes."""
    folders = _folders(node)
    return all(_holds(node, covering(node.container, each), each) for each in folders) if folders else None


def _holds(node: ComposeNode, mount: Mount | None, folder: str) -> bool:
    if mount is None or mount.kind not in ("bind", "volume"):
        return False
    declared = node.image.family.declared_volume
    hidden = declared and PurePosixPath(folder).is_relative_to(declared) and len(mount.target) < len(declared)
    return not hidden


def _unused_volume(node: ComposeNode) -> Mount | None:
    if node.is_zookeeper or _persists(node) is not False:
        return None
    mounts = [
        each for each in node.container.mounts if each.kind in ("bind", "volume") and not each.read_only
    ]
    return next((mount for mount in mounts if _MEANT_FOR_DATA.fullmatch(mount.target)), None)


def _log_dir_in(mount: Mount) -> str:
    """The mount itself, unless it is a parent folder: Kafka refuses a log folder with other folders in it."""
    is_parent = mount.target in ("/var/lib/kafka", "/bitnami", "/bitnami/kafka", "/kafka")
    return f"{mount.target}/kafka-logs" if is_parent else mount.target
