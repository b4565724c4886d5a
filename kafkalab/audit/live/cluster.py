"""What follows from a snapshot: the cluster's members, its settings, and the fate of one partition."""

from collections.abc import Collection, Iterator
from enum import StrEnum
from functools import cached_property

from kafkalab.audit.nodes import ROLES, Line
from kafkalab.model.uses import Use
from kafkalab.spec import versions
from kafkalab.spec.cluster import MIN_ISR, REPLICATION_DEFAULTS, TXN_MIN_ISR, ClusterSpec, NodeSpec, Role
from kafkalab.spec.snapshot import LiveTopic, Placement, Snapshot

# The use that each of Kafka's own topics serves. Coordinators write them with acks=all.
INTERNAL = {"__consumer_offsets": Use.GROUPS, "__transaction_state": Use.TRANSACTIONS}


class Fate(StrEnum):
    """How a partition stops."""

    OFFLINE = "no in-sync or eligible replica is left to lead, or no quorum to elect it"
    REFUSED = f"fewer replicas are in sync than {MIN_ISR}"
    STALLED = "with no quorum a dead follower stays in the ISR, and the leader waits for it"


class LiveCluster:
    """`gaps` are those that the user has not `allowed`."""

    def __init__(self, snapshot: Snapshot, allowed: Collection[str] = ()) -> None:
        self.allowed, self.gaps = allowed, [gap for gap in snapshot.gaps if gap.about not in allowed]
        self.snapshot, self.place = snapshot, Line(snapshot.address, 0)
        self.racks = {broker.id: snapshot.zones.get(broker.id, broker.rack) for broker in snapshot.brokers}
        # Those of controllers too, where they are known.
        self.zones = {each: rack for each, rack in {**snapshot.zones, **self.racks}.items() if rack}
        self.kafka = min((broker.kafka for broker in snapshot.brokers), key=versions.numbers)
        # Since 3.7 Kafka caps min ISR at a partition's number of replicas, and below it hides new records.
        self.caps = versions.numbers(self.kafka) >= (3, 7)
        self._min_isrs = {broker.id: int(broker.settings.get(MIN_ISR, 1)) for broker in snapshot.brokers}

    @cached_property
    def down(self) -> frozenset[int]:
        """The brokers that hold replicas and are not up."""
        holders = {each for topic in self.snapshot.topics for p in topic.partitions for each in p.replicas}
        return frozenset(holders - self.racks.keys())

    @cached_property
    def nodes(self) -> dict[int, NodeSpec]:
        """Brokers first. Kafka does not tell the rack of a node that is down, or is only a controller."""
        voters = self.snapshot.quorum.voters if self.snapshot.quorum else frozenset()
        brokers, found = self.down | self.racks.keys(), {}
        for number in (*sorted(brokers), *sorted(voters - brokers)):
            roles: tuple[Role, ...] = ("broker",) if number in brokers else ()
            roles += ("controller",) if number in voters else ()
            name = self.snapshot.names.get(number, f"{roles[0]}-{number}")
            found[number] = NodeSpec(name, number, roles, self.zones.get(number))
        return found

    @property
    def mode(self) -> str:
        """A `ClusterSpec` mode, or `unknown`."""
        if self.snapshot.quorum:
            return ClusterSpec("", tuple(self.nodes.values())).mode
        roleless = (broker.settings and not broker.settings.get(ROLES) for broker in self.snapshot.brokers)
        return "zookeeper" if all(roleless) else "unknown"

    @cached_property
    def effective(self) -> dict[str, tuple[int, int] | None]:
        """Each default and the broker that has it. Where they differ, the one that stops writes first."""
        return {
            key: (max if key in (MIN_ISR, TXN_MIN_ISR) else min)(
                self._values(key), key=lambda pair: pair[0], default=None
            )
            for key in REPLICATION_DEFAULTS
        }

    def _values(self, key: str) -> Iterator[tuple[int, int]]:
        for broker in self.snapshot.brokers:
            if broker.settings.get(key, "").isdecimal():
                yield int(broker.settings[key]), broker.id

    def spare_voters(self, lost: Collection[int] = ()) -> int | None:
        """How many more the quorum can lose. Negative when it has no majority, and None when unknown."""
        quorum = self.snapshot.quorum
        return len(quorum.following.difference(lost)) - len(quorum.voters) // 2 - 1 if quorum else None

    def min_isr(self, topic: LiveTopic, partition: Placement, leader: int) -> int:
        """As this leader counts it. One that could not be read counts as 1, so no outage is made up."""
        wanted = self.wanted_min_isr(topic, leader)
        return min(wanted, len(partition.replicas)) if self.caps else wanted

    def wanted_min_isr(self, topic: LiveTopic, leader: int) -> int:
        return topic.min_isr or (self._min_isrs[leader] if topic.settings_read else 1)

    def fate(
        self, topic: LiveTopic, partition: Placement, lost: Collection[int], quorum: bool
    ) -> Fate | None:
        """When these brokers die together. `quorum` is whether a majority of the voters is left."""
        leader = partition.leader
        left = [each for each in partition.replicas if each in partition.isr and each not in lost]
        if leader is None or (leader in lost and not quorum):
            return Fate.OFFLINE
        # With no ISR left, Kafka elects an eligible replica. It then leads alone.
        left = left or [each for each in partition.elr if each not in lost][:1]
        if not left:
            return Fate.OFFLINE
        # The new leader is the first live member of the ISR in assignment order.
        needed = self.min_isr(topic, partition, left[0] if leader in lost else leader)
        if len(left if quorum else partition.isr) < needed:
            return Fate.REFUSED
        return None if quorum or len(left) == len(partition.isr) else Fate.STALLED

    def spare(self, topic: LiveTopic, partition: Placement) -> int:
        """How many of its brokers a partition that works now can lose, and still take acks=all writes."""
        if any(self.fate(topic, partition, (each,), True) for each in partition.isr):
            return 0
        return max(
            1, len(partition.isr) - max(self.min_isr(topic, partition, each) for each in partition.isr)
        )
