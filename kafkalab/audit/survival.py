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
    """

    spec: ClusterSpec
    lifelines: Mapping[Nodes, str] = field(default_factory=dict)
    topics: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def survives(self) -> int:
        """The most failures under which every use works. 0 too when one fails with nothing down."""
        sizes = range(1, len(self.spec.nodes) + 1)
        return next(size for size in sizes if self.stops(size)) - 1

    def stops(self, size: int) -> tuple[Stop, ...]:
        return self._worst(self._sequences(size))

    def table(self, up_to: int = 2) -> tuple[Outage, ...]:
        rows = [Outage("nothing", 0, at_rest)] if (at_rest := self.stops(0)) else []
        for size in sorted({1, 2, up_to}):
            if 1 <= size <= len(self.spec.nodes):
                label = {1: "any one node", 2: "any two nodes"}.get(size, f"any {size} nodes")
                rows.append(Outage(label, size, self.stops(size)))
        for rack, nodes in self.spec.racks.items():
            # They fail together, so no broker is replaced before the rack's voters are gone.
            names = tuple(
                node.name for node in sorted(nodes, key=lambda node: (node.is_broker, not node.votes))
            )
            rows.append(Outage(f"rack {rack}", len(names), self._worst([names]), rack))
        return tuple(rows)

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
