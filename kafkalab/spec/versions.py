"""The Kafka versions that kafkalab can run."""

import re

from kafkalab.errors import UsageError

KNOWN = ("3.9.2", "4.0.2", "4.1.2", "4.2.2", "4.3.2", "4.4.0")
DEFAULT = "4.3.2"
LAST_WITH_ZOOKEEPER = "3.9.2"

ELR = "eligible.leader.replicas.version"
# What finalizing an upgrade raises beside the metadata's version: from which release, and to which level.
# Earlier ones may support a feature as a preview. `kraft.version` is left alone: it would make the quorum dynamic.
FEATURES = {
    "group.version": ("4.0", 1),
    "transaction.version": ("4.0", 2),
    ELR: ("4.1", 1),
    "share.version": ("4.2", 1),
    "streams.version": ("4.2", 1),
}


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version))


def resolve(asked: str) -> str:
    """`4.3` means the newest known 4.3.x."""
    matches = [known for known in KNOWN if f"{known}.".startswith(f"{asked}.")]
    if not matches:
        raise UsageError(f'unknown Kafka version "{asked}"', f"choose from: {', '.join(KNOWN)}")
    return matches[-1]


def nearest(version: str, *, zookeeper: bool) -> str:
    """The runnable version that behaves most like `version`."""
    if zookeeper:
        return LAST_WITH_ZOOKEEPER
    return next((known for known in KNOWN if numbers(known)[:2] >= numbers(version)[:2]), KNOWN[-1])
