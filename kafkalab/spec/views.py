"""What one broker says of the cluster. Brokers can disagree, and that is often the point."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kafkalab.spec.cluster import ClusterSpec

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


@dataclass(frozen=True)
class Situation:
    """The cluster at one moment.

    `views` holds the fresh answers and `witnesses` the brokers that must agree. `down` names the nodes that
    the lab stopped, killed or paused. `earlier` holds views from about a second before.
    """

    spec: ClusterSpec
    views: Mapping[int, View]
    witnesses: Sequence[int]
    down: Collection[str] = ()
    controller: str | None = None
    earlier: Sequence[View] = ()

    def partition(self, key: Key) -> PartitionView | None:
        return newest((self.views[broker] for broker in self.witnesses if broker in self.views), key)

    def agreed(self, key: Key) -> PartitionView:
        """The first witness's view, which speaks for all once they are known to agree."""
        return self.views[self.witnesses[0]].partitions[key]

    def gap(self, key: Key) -> str | None:
        """Why nothing can be said of a partition, if that is so."""
        if not self.witnesses:
            return "no broker is left that could be asked"
        for broker in self.witnesses:
            if broker not in self.views:
                return f"{self.spec.name_of(broker)} does not answer"
            if key not in self.views[broker].partitions:
                return f"{self.spec.name_of(broker)} does not know partition {key[1]} of {key[0]}"
        return None
