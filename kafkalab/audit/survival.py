"""The worst that a number of failures can do, without trying every combination of nodes.

A use stops in one of two ways: too many replicas are down, or the quorum is lost and a broker with it.
So a few sequences are enough, whatever the size of the cluster.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kafkalab.model.partition import Failure, Prediction
from kafkalab.model.uses import Use, across_racks, worst_case
from kafkalab.spec.cluster import DEFAULT_RF, ClusterSpec

Nodes = tuple[str, ...]


@dataclass(frozen=True)
class Stop:
    """A use that stops when these nodes are killed, in this order."""

    use: Use
    nodes: Nodes
    prediction: Prediction


@dataclass(frozen=True)
class Outage:
    """One row of the table. `rack` is set when it is the loss of a whole rack."""

    label: str
    size: int
    stops: tuple[Stop, ...]
    rack: str | None = None


@dataclass(frozen=True)
class Survival:
    """`lifelines` maps the few quorum members that a broker knows of to that broker.

    `topics` maps a declared topic's name to the settings in which it differs from the cluster's defaults.
    `machines` holds the nodes that share one. Its loss counts as one failure. With `rack_aware`, Kafka is told of
    racks. A machine whose rack is not known then gets the best case, a rack of its own.
    """

    spec: ClusterSpec
    lifelines: Mapping[Nodes, str] = field(default_factory=dict)
    topics: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    machines: Sequence[Nodes] = ()
    rack_aware: bool = False

    def survives(self) -> int:
        """The most failures under which every use works. 0 too when one fails with nothing down."""
        sizes = range(1, len(self.spec.nodes) + 1)
        return next(size for size in sizes if self.stops(size)) - 1

    def stops(self, size: int) -> tuple[Stop, ...]:
        stops = self._worst(self._sequences(size))
        if self.machines:
            judge = self.with_racks(self.machines) if self.rack_aware else self
            stops = (*judge._worst(judge._by_machine(size)), *stops)
        found = {stop.use: stop for stop in stops}
        return tuple(found[use] for use in Use if use in found)

    def with_racks(self, racks: Iterable[Nodes]) -> "Survival":
        """Each broker whose rack is not known is in one of these, or else alone."""
        first = {name: names[0] for names in racks for name in names}
        nodes = tuple(
            replace(node, rack=f"of {first.get(node.name, node.name)}")
            if node.is_broker and not node.rack
            else node
            for node in self.spec.nodes
        )
        return replace(self, spec=replace(self.spec, nodes=nodes))

    def stops_without(self, names: Iterable[str]) -> tuple[Stop, ...]:
        return self._worst([self._together(names)])

    def worst_first(self) -> list[str]:
        """The brokers in the order in which their loss takes the most replicas of a partition, then the others."""
        return [
            *across_racks(self.spec.brokers),
            *(node.name for node in self.spec.nodes if not node.is_broker),
        ]

    def table(self, up_to: int = 2) -> tuple[Outage, ...]:
        rows = [Outage("nothing", 0, at_rest)] if (at_rest := self.stops(0)) else []
        for size in sorted({1, 2, up_to}):
            if 1 <= size <= len(self.spec.nodes):
                label = {1: "any one node", 2: "any two nodes"}.get(size, f"any {size} nodes")
                rows.append(Outage(label, size, self.stops(size)))
        for rack, nodes in self.spec.racks.items():
            names = self._together(node.name for node in nodes)
            rows.append(Outage(f"rack {rack}", len(names), self._worst([names]), rack))
        return tuple(rows)

    def _together(self, names: Iterable[str]) -> Nodes:
        """Nodes that fail at once, in an order in which no broker is replaced before the voters are gone."""
        down = set(names)
        nodes = sorted(self.spec.nodes, key=lambda node: (node.is_broker, not node.votes))
        return tuple(node.name for node in nodes if node.name in down)

    def _by_machine(self, size: int) -> list[Nodes]:
        """Each shared machine, with the others that hold the most brokers, and with those that hold the most voters."""
        shared = {name for machine in self.machines for name in machine}
        machines = [*self.machines, *((name,) for name in self.worst_first() if name not in shared)]
        found = []
        for nodes in (self.spec.brokers, self.spec.quorum) if size else ():
            names = {node.name for node in nodes}
            fullest = sorted(machines, key=lambda machine: -len(names.intersection(machine)))
            for first in self.machines:
                lost = [first, *(each for each in fullest if each != first)][:size]
                found.append(self._together(name for machine in lost for name in machine))
        return list(dict.fromkeys(found))

    def _sequences(self, size: int) -> list[Nodes]:
        if size == 0:
            return [()]
        brokers = across_racks(self.spec.brokers)
        voters = [node.name for node in sorted(self.spec.quorum, key=lambda node: node.is_broker)]
        last_combined = [name for name in voters[-1:] if name in brokers]
        before = voters[: -1 if last_combined else None][: size - 1]
        found = [
            brokers[:size],
            voters[:size],
            before + (last_combined or brokers[:1]),
            *(list(known) for known in self.lifelines if len(known) <= size),
        ]
        return [tuple(names) for names in found]

    def _worst(self, sequences: Iterable[Nodes]) -> tuple[Stop, ...]:
        found: dict[Use, Stop] = {}
        for names in sequences:
            for use, prediction in self._predict(names).items():
                if not prediction.works:
                    found.setdefault(use, Stop(use, names, prediction))
        return tuple(found[use] for use in Use if use in found)

    def _predict(self, names: Sequence[str]) -> dict[Use, Prediction]:
        failures = [Failure(name) for name in names]
        predictions = worst_case(self.spec, failures)
        for topic, settings in self.topics.items():
            own = worst_case(replace(self.spec, settings={**self.spec.settings, **settings}), failures)
            for use in (Use.SAFE_WRITES, Use.FAST_WRITES, Use.READS):
                if predictions[use].works and not own[use].works:
                    reason = own[use].reason.replace(DEFAULT_RF, "spec.replicas")
                    predictions[use] = replace(own[use], reason=f"for the topic {topic}, {reason}")
        for known, broker in self.lifelines.items():
            if predictions[Use.FAILOVER].works and set(known) <= set(names):
                reason = f"{broker} has the address of no other member of the quorum, so it is cut off"
                predictions[Use.FAILOVER] = Prediction("stalled", reason)
        return predictions
