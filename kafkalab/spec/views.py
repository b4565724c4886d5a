"""What one broker says of the cluster. Brokers can disagree, and that is often the point."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

Key = tuple[str, int]  # topic, partition


class PartitionView(NamedTuple):
    """`log_end` is this broker's own copy's. Only a broker that believes it leads knows the high watermark."""

    leader: int | None
    epoch: int
    replicas: tuple[int, ...]
    isr: tuple[int, ...]
    elr: tuple[int, ...] | None = None
    log_end: int | None = None
    high_watermark: int | None = None


@dataclass(frozen=True)
class View:
    """`asked` is on the monotonic clock. `controller` is real only in ZooKeeper mode."""

    broker: int
    asked: float
    brokers: tuple[int, ...]
    controller: int
    partitions: Mapping[Key, PartitionView]


def newest(views: Iterable[View], key: Key) -> PartitionView | None:
    """The best account of a partition: of the latest epoch, and the leader's own if it gave one."""
    found = [(view.partitions[key], view.broker) for view in views if key in view.partitions]
    best = max(found, key=lambda pair: (pair[0].epoch, pair[0].leader == pair[1]), default=None)
    return best[0] if best else None
