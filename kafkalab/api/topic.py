"""A topic of a lab."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Literal

from kafkalab.api.node import Node
from kafkalab.cluster import probe, viewing
from kafkalab.errors import LabError, UsageError, WaitTimeout
from kafkalab.expectations.expectation import Expectation
from kafkalab.expectations.judging import unmet
from kafkalab.expectations.members import Isr, Replicas, ReplicaSet
from kafkalab.expectations.roles import Leader
from kafkalab.lab import disturbances, status, topics
from kafkalab.lab.injector import Injector
from kafkalab.lab.live import LiveLab
from kafkalab.lab.status import PartitionStatus
from kafkalab.run.plan import parse_acks
from kafkalab.spec.views import PartitionView
from kafkalab.waiting import wait_until
from kafkalab.workload.clients import client_settings
from kafkalab.workload.records import read_to

Nodes = Node | Sequence[Node]
Membership = int | Literal["all"] | Sequence[Node]


def kafka_text(value: object) -> str:
    """A setting's value as Kafka spells it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


class Topic:
    """Each question is put to the brokers afresh, and is about partition 0 unless it says otherwise."""

    def __init__(self, lab: LiveLab, name: str) -> None:
        self._lab = lab
        self.name: str = name

    def __repr__(self) -> str:
        return f"<Topic {self.name}>"

    def leader(self, partition: int = 0, *, timeout: float | None = None) -> Node:
        """The live leader. In a failover this waits for the next one."""
        self._wait([Leader()], partition, timeout)
        leader = self._partition(partition).leader
        return self.leader(partition, timeout=timeout) if leader is None else self._nodes([leader])[0]

    def isr(self, partition: int = 0) -> list[Node]:
        """As the brokers list it now, by id. A killed broker stays listed until its session expires."""
        return self._nodes(self._partition(partition).isr)

    def replicas(self, partition: int = 0) -> list[Node]:
        """In assignment order."""
        return self._nodes(self._partition(partition).replicas)

    def describe(self, *, via: Node | None = None) -> tuple[PartitionStatus, ...]:
        """Every partition, as the best-informed broker or as `via` sees it."""
        self._partition(0)
        found = status.topic_statuses(
            self._lab.views([self.name]), internal=True, via=via.id if via else None
        )
        if not found:
            raise LabError(
                f"{via.name if via else 'the cluster'} gives no view of {self.name}", "see `kafkalab status`"
            )
        return found[0].partitions

    def wait_for(
        self,
        *,
        leader: Nodes | Literal["none"] | None = None,
        leader_not: Nodes | None = None,
        isr: Membership | None = None,
        isr_without: Nodes | None = None,
        replicas: Membership | None = None,
        partition: int = 0,
        timeout: float | None = None,
    ) -> None:
        """Wait until all the live brokers agree on all of it, or raise `WaitTimeout` with what they say.

        A node that the lab took down satisfies nothing, even while the brokers still list it.
        """
        who = None
        if leader is not None or leader_not is not None:
            who = Leader(
                none=leader == "none",
                is_=None if leader is None or leader == "none" else _names(leader),
                not_=_names(leader_not),
            )
        expected = [
            e for e in (who, _members(Isr, isr, isr_without), _members(Replicas, replicas, None)) if e
        ]
        if not expected:
            raise UsageError("wait_for was given nothing to wait for", "try wait_for(isr=2)")
        self._wait(expected, partition, timeout)

    def produce(
        self,
        value: str | bytes,
        *,
        key: str | bytes | None = None,
        partition: int = 0,
        acks: Literal[1, "all"] = "all",
        via: Node | None = None,
        timeout: float = 5,
    ) -> int:
        """One attempt to write one record. Returns its offset, or raises `KafkaRefusal` with the broker's error."""
        if parse_acks(str(acks)) == "0":
            raise UsageError("acks=0 gets no answer, so there would be no offset to return", 'use 1 or "all"')
        seen = self._partition(partition)
        broker, attempt = via.id if via else seen.leader, probe.NO_LEADER
        if via and "broker" not in via.roles:
            raise UsageError(f"{via.name} is no broker", "write through a broker")
        if broker is not None:
            address = self._lab.addresses("client")[broker]
            record_key = None if key is None else _bytes(key)
            attempt = probe.produce(
                address, (self.name, partition), _bytes(value), parse_acks(str(acks)), timeout, record_key
            )
        attempt.require()
        assert attempt.offset is not None
        return attempt.offset

    def values(self, partition: int = 0) -> list[bytes | None]:
        """Every value that a consumer can read now, from the start."""
        seen: list[PartitionView] = []

        def withheld() -> str | None:
            seen.append(self._partition(partition))
            has_leader = seen[-1].leader is not None
            return "no high watermark" if has_leader and seen[-1].high_watermark is None else None

        # A new leader withholds the high watermark until its followers have fetched from it.
        with suppress(WaitTimeout):
            wait_until("the leader", withheld, self._lab.deadlines.failover, 0.1)
        if (end := seen[-1].high_watermark) is None:
            raise LabError(
                f"partition {partition} of {self.name} cannot be read now", "wait for a leader and a full ISR"
            )
        settings = client_settings(self._lab.blueprint.bootstrap, security=self._lab.access.security)
        records = read_to({(self.name, partition): end}, settings, self._lab.within)
        return [record.value for record in records]

    def configure(self, settings: Mapping[str, object]) -> None:
        """Change topic settings, by Kafka's names. None puts one back to the cluster's default."""
        self._partition(0)
        topics.configure(
            self._lab, self.name, {k: None if v is None else kafka_text(v) for k, v in settings.items()}
        )

    def elect(
        self, kind: Literal["preferred", "unclean"] = "preferred", *, partition: int | None = None
    ) -> None:
        """Hold an election for one partition, or for all."""
        if kind not in ("preferred", "unclean"):
            raise UsageError(f'there is no "{kind}" election', "choose from: preferred, unclean")
        self._partition(partition or 0)
        numbers = list(topics.partitions(self._lab, self.name)) if partition is None else [partition]
        self._lab.admin.elect([(self.name, number) for number in numbers], unclean=kind == "unclean")

    def reassign(self, replicas: Sequence[Node], *, partition: int = 0) -> None:
        """Start moving a partition to these brokers. `wait_for(replicas=…)` sees it end."""
        self._partition(partition)
        self._lab.admin.reassign(self.name, {partition: [node.id for node in replicas]})

    def add_partitions(self, count: int = 1) -> None:
        """Returns once each has a leader."""
        if count < 1:
            raise UsageError(f"cannot add {count} partitions", "give 1 or more")
        self._partition(0)
        topics.grow(self._lab, self.name, count)

    def remake(self) -> None:
        """Delete it and make it again, with its settings and a new id. Its offsets start over."""
        self._partition(0)
        topics.remake(self._lab, self.name)

    @contextmanager
    def truncating(self, partition: int = 0) -> Iterator[None]:
        """What is written inside the block can be read, and an unclean election cuts it off as the block ends.

        The first write with acks=all takes as long as the followers need to leave the ISR.
        """
        self._partition(partition)
        with self._lab.locked(), disturbances.truncating(Injector(self._lab), (self.name, partition)):
            yield

    def delete(self) -> None:
        self._partition(0)
        topics.delete(self._lab, [self.name])

    def _partition(self, number: int) -> PartitionView:
        self._lab.refresh()
        found = topics.partitions(self._lab, self.name)
        if number not in found:
            raise UsageError(f"{self.name} has no partition {number}", f"it has 0 to {len(found) - 1}")
        return found[number]

    def _wait(self, expected: Sequence[Expectation], partition: int, timeout: float | None) -> None:
        self._partition(partition)

        def seen() -> str | None:
            self._lab.refresh()
            now, key = self._lab.situation([self.name]), (self.name, partition)
            if problem := unmet(expected, now, key):
                return problem
            found = now.partition(key)
            leader = found.leader if found and any(isinstance(each, Leader) for each in expected) else None
            if leader is None or leader not in now.witnesses:
                return None
            leads = viewing.leads(self._lab.addresses()[leader], key)
            return None if leads else f"{self._lab.spec.name_of(leader)} has not begun to lead"

        patience = self._lab.within if timeout is None else timeout
        wait_until(f"partition {partition} of {self.name}", seen, patience, 0.1)

    def _nodes(self, ids: Sequence[int]) -> list[Node]:
        spec = self._lab.spec
        return [Node(self._lab, spec.node(spec.name_of(broker))) for broker in ids]


def _bytes(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data


def _names(nodes: Nodes | None) -> tuple[str, ...]:
    listed = [nodes] if isinstance(nodes, Node) else list(nodes or ())
    if not all(isinstance(node, Node) for node in listed):
        raise UsageError(
            f"{nodes!r} is neither a Node nor a list of them", 'get one with lab.node("broker-1")'
        )
    return tuple(node.name for node in listed)


def _members(kind: type[ReplicaSet], wanted: Membership | None, without: Nodes | None) -> ReplicaSet | None:
    if isinstance(wanted, int):
        return kind(count=wanted, without=_names(without))
    if isinstance(wanted, str):
        if wanted != "all":
            raise UsageError(
                f'"{wanted}" describes no set of replicas', 'give a count, a list of nodes, or "all"'
            )
        return kind(all=True, without=_names(without))
    if wanted is None and not without:
        return None
    return kind(exactly=None if wanted is None else _names(wanted), without=_names(without))
