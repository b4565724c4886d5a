"""One partition's leader and ISR after a sequence of failures, and what it can then do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from kafkalab.phrases import counted
from kafkalab.spec.cluster import DEFAULT_RF, MIN_ISR, ClusterSpec, NodeSpec


@dataclass(frozen=True)
class Failure:
    """A node goes down and stays down. The cluster has settled before the next one does."""

    node: str
    how: Literal["stop", "kill"] = "kill"


@dataclass(frozen=True)
class Partition:
    """A healthy partition. `replicas` is in assignment order; the first leads unless `leader` is given."""

    replicas: tuple[str, ...]
    min_isr: int
    leader: str | None = None
    factor_setting: str = DEFAULT_RF
    min_isr_setting: str = MIN_ISR


@dataclass(frozen=True)
class Prediction:
    """`outcome` is `works`, `stalled` or a Kafka error's name; `setting` is the one that decides it."""

    outcome: str
    reason: str
    setting: str | None = None

    @property
    def works(self) -> bool:
        return self.outcome == "works"


def has_quorum(spec: ClusterSpec, down: Collection[str], among: Sequence[NodeSpec] = ()) -> bool:
    """`among` is ZooKeeper or the controllers, if not the one that is in charge."""
    voters = [node for node in among or spec.quorum if node.standing not in ("joining", "leaving")]
    return 2 * sum(node.name not in down and node.standing != "wiped" for node in voters) > len(voters)


def lost_quorum(spec: ClusterSpec, down: Sequence[str]) -> str:
    left = sum(node.name not in down for node in spec.quorum)
    kind = "ZooKeeper server" if spec.uses_zookeeper else "controller"
    if len(spec.quorum) == 1:
        return f"the only {kind} is down"
    return f"{left} of {len(spec.quorum)} {kind}s is no majority"


class PartitionState:
    """The metadata that the controller last committed. Without a quorum it still names dead brokers."""

    def __init__(self, spec: ClusterSpec, partition: Partition, failures: Sequence[Failure]) -> None:
        self._spec, self._partition = spec, partition
        self.leader: str | None = partition.leader or partition.replicas[0]
        self.isr = list(partition.replicas)
        self._down: list[str] = []
        for failure in failures:
            # A combined node that is stopped hands over its partitions before its controller half leaves.
            handed_over = failure.how == "stop" and has_quorum(spec, self._down)
            self._down.append(failure.node)
            if failure.node in self.isr and (handed_over or has_quorum(spec, self._down)):
                self.isr.remove(failure.node)
                if self.leader == failure.node:
                    # The first live ISR member in assignment order. Offsets are never compared.
                    self.leader = next(iter(self.isr), None)

    def leadership(self) -> Prediction:
        """Whether a live broker leads, which is all that an acks=1 write needs."""
        replicas, setting = self._partition.replicas, self._partition.factor_setting
        if all(replica in self._down for replica in replicas):
            gone = "its only copy is" if len(replicas) == 1 else "every copy is"
            reason = f"the replication factor ({setting}) is {len(replicas)} and {gone} down"
            return Prediction("stalled", f"{reason}, so no broker can lead", setting)
        if self.leader in self._down:
            why = lost_quorum(self._spec, self._down)
            return Prediction("stalled", f"{why}, so nothing replaces the dead leader {self.leader}")
        return Prediction("works", f"{self.leader} is up and leads")

    def safe_writes(self) -> Prediction:
        """acks=all."""
        leadership = self.leadership()
        if not leadership.works:
            return leadership
        setting = self._partition.min_isr_setting
        if len(self.isr) < self._min_isr:
            return Prediction("NOT_ENOUGH_REPLICAS", self._too_few(), setting)
        left = counted(len(self.isr), "in-sync replica")
        enough = f"{setting} is {self._partition.min_isr}, so acks=all writes are accepted with {left}"
        return self._dead_follower() or Prediction("works", enough, setting)

    def reads(self) -> Prediction:
        """Whether a newly written record becomes readable."""
        leadership = self.leadership()
        if not leadership.works:
            return leadership
        setting = self._partition.min_isr_setting
        if len(self.isr) < self._min_isr and self._spec.at_least("3.7"):
            reason = f"below {setting} ({self._min_isr}) the high watermark stops, so new records stay hidden"
            return Prediction("stalled", reason, setting)
        return self._dead_follower() or Prediction("works", "every in-sync replica is up and copying")

    @property
    def _min_isr(self) -> int:
        if self._spec.at_least("3.7"):
            return min(self._partition.min_isr, len(self._partition.replicas))
        return self._partition.min_isr

    def _too_few(self) -> str:
        setting, factor = self._partition.min_isr_setting, len(self._partition.replicas)
        if self._min_isr > factor:
            return (
                f"{setting} ({self._min_isr}) is above the replication factor ({factor}), so it is never met"
            )
        if self._min_isr == factor:
            return f"{setting} equals the replication factor ({factor}), so any one failure refuses acks=all writes"
        left = counted(len(self.isr), "in-sync replica")
        return f"{left} is fewer than {setting} ({self._min_isr}), so Kafka refuses acks=all writes"

    def _dead_follower(self) -> Prediction | None:
        dead = [name for name in self.isr if name in self._down]
        if not dead:
            return None
        why = lost_quorum(self._spec, self._down)
        return Prediction("stalled", f"{why}, so {dead[0]} stays in the ISR and the leader waits for it")
