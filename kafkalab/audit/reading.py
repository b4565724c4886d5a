"""A cluster as its files describe it, whatever their kind."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from kafkalab.audit.effective import Effective, in_force
from kafkalab.audit.findings import Finding
from kafkalab.audit.lab_shape import lab_options
from kafkalab.audit.nodes import UNCLEAN, ZOOKEEPER_CONNECT, Node
from kafkalab.audit.survival import Survival
from kafkalab.compose_reader.documents import Located
from kafkalab.errors import UsageError, suggest
from kafkalab.spec import versions
from kafkalab.spec.cluster import REPLICATION_DEFAULTS, ClusterSpec, NodeSpec
from kafkalab.spec.options import ClusterOptions

# Where Kafka starts when it numbers brokers itself.
_FIRST_GENERATED_ID = 1001

N = TypeVar("N", bound=Node, covariant=True)


@dataclass(frozen=True)
class Doubt:
    """Something that a verdict needs and the files do not tell. One is enough to make the verdict unknown.

    `settings` are the replication settings that it leaves unknown. With `lab_can_copy`, the nodes as they were
    read still make a fair lab.
    """

    message: str
    place: Located = field(repr=False)
    advice: str
    settings: tuple[str, ...] = ()
    lab_can_copy: bool = False


@dataclass(frozen=True)
class DeclaredTopic:
    """A topic that the files declare. A number that is None is left to the cluster.

    `min_isr_place` is where it sets its own min ISR.
    """

    name: str
    place: Located
    factor: int | None
    min_isr: int | None = None
    min_isr_place: Located | None = None


@dataclass(frozen=True, kw_only=True)
class Reading(Generic[N]):
    """`kafka` is the oldest version among the nodes, or None when the files do not tell.

    `check` gives the findings that suit this source, for a number of failures to survive. `check_losses` gives
    those that need to know what a loss stops, and is also told whether a rack must be survived.
    `machines` holds the nodes that must share one, and so fail together. `notes` tell how the files were read.
    """

    project: str
    files: tuple[Path, ...]
    nodes: tuple[N, ...]
    kafka: str | None
    check: Callable[[Any, int], Iterable[Finding]] = field(repr=False)
    member_doubts: tuple[Doubt, ...] = ()
    more_brokers: bool = False  # whether the files show that some of the nodes are missing from them
    topics: tuple[DeclaredTopic, ...] = ()
    rack_advice: str = "give every broker a broker.rack"
    machines: tuple[tuple[str, ...], ...] = ()
    check_losses: Callable[[Survival, int, bool], Iterable[Finding]] | None = field(default=None, repr=False)
    notes: tuple[Finding, ...] = ()

    @property
    def brokers(self) -> tuple[N, ...]:
        return tuple(node for node in self.nodes if node.is_broker)

    @property
    def quorum(self) -> tuple[N, ...]:
        return tuple(node for node in self.nodes if node.votes)

    @property
    def kafka_nodes(self) -> tuple[N, ...]:
        return tuple(node for node in self.nodes if not node.is_zookeeper)

    @property
    def mode(self) -> str:
        """A `ClusterSpec` mode, or `unknown`."""
        if any(node.value("process.roles") for node in self.nodes):
            return ClusterSpec(
                "", tuple(NodeSpec(node.name, 0, node.roles) for node in self.kafka_nodes)
            ).mode
        zookeeper = any(node.is_zookeeper or ZOOKEEPER_CONNECT in node.settings for node in self.nodes)
        return "zookeeper" if zookeeper else "unknown"

    @cached_property
    def effective(self) -> dict[str, Effective]:
        return {key: in_force(self.kafka_nodes, key, self.kafka) for key in REPLICATION_DEFAULTS}

    @cached_property
    def doubts(self) -> tuple[Doubt, ...]:
        return (*_unknown_settings(self.effective), *self.member_doubts)

    @property
    def lifelines(self) -> dict[tuple[str, ...], str]:
        """Each list of ZooKeeper servers that is only a part of the ensemble, and a broker that has it."""
        return {}

    def node(self, name: str) -> N:
        for node in self.nodes:
            if node.name == name:
                return node
        raise UsageError(f'there is no node "{name}"', suggest(name, (node.name for node in self.nodes)))

    def spec(self) -> ClusterSpec:
        """The cluster under its own names. An id that the files leave to Kafka is a placeholder from 1001."""
        if doubts := [doubt for doubt in self.doubts if not doubt.lab_can_copy]:
            lines = (f"{doubt.message} ({doubt.place.file}:{doubt.place.line})" for doubt in doubts)
            raise UsageError("the files leave part of this cluster unknown", *lines, "see: kafkalab audit")
        first = max(_FIRST_GENERATED_ID, *((node.id or 0) + 1 for node in self.nodes))
        unused = iter(range(first, first + len(self.nodes)))
        nodes = tuple(
            NodeSpec(node.name, next(unused) if node.id is None else node.id, node.roles, node.rack)
            for node in self.nodes
        )
        settings = {key: str(each.value) for key, each in self.effective.items()}
        unclean = any((node.value(UNCLEAN) or "").lower() == "true" for node in self.nodes)
        assumed = versions.LAST_WITH_ZOOKEEPER if self.mode == "zookeeper" else versions.DEFAULT
        return ClusterSpec(self.kafka or assumed, nodes, settings | {UNCLEAN: str(unclean).lower()}, "own")

    def lab_options(self) -> tuple[ClusterOptions, dict[str, str]]:
        """A lab of the same shape, and the file's name for each of the lab's nodes."""
        return lab_options(self.spec())


def _unknown_settings(effective: Mapping[str, Effective]) -> Iterator[Doubt]:
    by_cause: dict[str, list[str]] = {}
    for setting, each in effective.items():
        if each.value is None:
            by_cause.setdefault(each.why, []).append(setting)
    for why, settings in by_cause.items():
        first = effective[settings[0]]
        what = f"{settings[0]} is" if len(settings) == 1 else f"{len(settings)} replication settings are"
        advice = "export the variable, put it in .env, or pass --env-file" if first.unset else ""
        yield Doubt(f"{what} unknown on {first.node}: {why}", first, advice, tuple(settings))
