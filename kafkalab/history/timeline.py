"""The cluster's state at each time of a run, worked out from the lab's faults and the brokers' own views."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Generic, Self, TypeVar

from kafkalab.history.events import Controller, Event, Fault, Focus, Reshaped
from kafkalab.history.loading import History
from kafkalab.history.state import ClusterState
from kafkalab.spec.changes import MIGRATE_BACK
from kafkalab.spec.cluster import ClusterSpec

T = TypeVar("T")

# Brokers are asked about ten times a second, so each hears of an election a moment apart.
SAMPLING_SKEW = 0.3
_STORES = {"zookeeper": "ZooKeeper", "hybrid": "hybrid", "kraft": "KRaft"}


def replay(history: History) -> Iterator[tuple[Event, ClusterState, ClusterState]]:
    """Each event but the writes and reads, with the state before it and after it.

    Events may share a time, so whoever asks what an event met needs this, and not a `Timeline`.
    """
    focus, spec = next(iter(history.of(Focus)), None), history.start.spec
    state = ClusterState(focus, spec, {node.name: node.id for node in spec.brokers})
    for event in history.events:
        before, state = state, state.after(event)
        yield event, before, state


@dataclass(frozen=True)
class Span(Generic[T]):
    start: float
    end: float
    value: T

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Isr:
    brokers: tuple[int, ...]
    minimum: int

    @property
    def too_small(self) -> bool:
        return len(self.brokers) < self.minimum


@dataclass(frozen=True)
class Timeline:
    """The states as stretches of time. Leaders, ISRs and each node's `role` are those of the `focus` partition.

    `nodes` has the brokers first. `links` are the network faults, each lasting until its heal.
    `phases` says in words what the cluster ran on, and `versions` what each Kafka node did.
    """

    focus: Focus | None
    brokers: Mapping[int, str]
    nodes: Mapping[str, Sequence[Span[str]]]
    leaders: Sequence[Span[int | None]]
    isrs: Sequence[Span[Isr]]
    controllers: Sequence[Span[str | None]]
    links: Sequence[Span[Fault]]
    phases: Sequence[Span[str]]
    versions: Mapping[str, Sequence[Span[str]]]

    @classmethod
    def of(cls, history: History) -> Self:
        names: dict[str, None] = {}
        roles: dict[str, list[tuple[float, str]]] = {}
        leaders: list[tuple[float, int | None]] = []
        isrs: list[tuple[float, Isr]] = []
        for event, before, state in replay(history):
            if state is before and event is not history.start:
                continue
            names |= dict.fromkeys(node.name for node in state.spec.nodes)
            for name in (*names, *state.brokers):
                _change(roles.setdefault(name, []), event.t, state.role(name))
            if state.focus and (view := state.agreed):
                minimum = min(state.focus.min_isr, len(view.replicas))
                _change(leaders, event.t, view.leader)
                _change(isrs, event.t, Isr(tuple(sorted(view.isr)), minimum))
        end, specs = (
            history.duration,
            [(0.0, history.start.spec), *((e.t, e.spec) for e in history.of(Reshaped))],
        )
        return cls(
            focus=next(iter(history.of(Focus)), None),
            brokers={broker: name for name, broker in state.brokers.items()},
            nodes={
                name: _without_brief_staleness(_spans(roles[name], end)) for name in (*state.brokers, *names)
            },
            leaders=_spans(leaders, end),
            isrs=_spans(isrs, end),
            controllers=_merged(_spans([(event.t, event.node) for event in history.of(Controller)], end)),
            links=list(_links(history.of(Fault), end)),
            phases=_merged(_spans([(t, _phase(spec)) for t, spec in specs], end)),
            versions={
                name: _merged(_spans([(t, _version(spec, name)) for t, spec in specs], end)) for name in names
            },
        )

    def name(self, broker: int) -> str:
        return self.brokers.get(broker, f"broker-{broker}")


def value_at(spans: Sequence[Span[T]], t: float) -> T | None:
    """What held as `t` came."""
    return next((span.value for span in reversed(spans) if span.start <= t), None)


def _phase(spec: ClusterSpec) -> str:
    if spec.phase == "upgrade":
        return f"upgrade to {spec.versions[-1]}, not finalized"
    if spec.unfinished == MIGRATE_BACK:
        return "migration: going back"
    return (
        f"migration: {spec.phase}"
        if spec.phase
        else f"Kafka {spec.kafka} on {_STORES[spec.store_of(spec.brokers[0])]}"
    )


def _version(spec: ClusterSpec, name: str) -> str:
    """Empty for a node that is not there, or is no Kafka node."""
    nodes = (node for node in spec.nodes if node.name == name and "zookeeper" not in node.roles)
    return next((f"{spec.version_of(node)} · {_STORES[spec.store_of(node)]}" for node in nodes), "")


def _change(changes: list[tuple[float, T]], t: float, value: T) -> None:
    if not changes or changes[-1][1] != value:
        changes.append((t, value))


def _spans(changes: Sequence[tuple[float, T]], end: float) -> list[Span[T]]:
    ends = [*(t for t, _ in changes[1:]), end]
    return [Span(t, max(t, until), value) for (t, value), until in zip(changes, ends, strict=False)]


def _merged(spans: Sequence[Span[T]]) -> list[Span[T]]:
    runs = (list(run) for _, run in groupby(spans, key=lambda span: span.value))
    return [replace(run[0], end=run[-1].end) for run in runs]


def _without_brief_staleness(spans: Sequence[Span[str]]) -> list[Span[str]]:
    """A leader that hears of its successor one sample late was not stale: it takes its next state early."""
    kept = list(spans)
    for index, span in enumerate(spans[:-1]):
        if span.value == "stale" and span.seconds < SAMPLING_SKEW:
            kept[index] = replace(span, value=spans[index + 1].value)
    return _merged([span for span in kept if span.seconds > 0 or span is kept[-1]])


def _links(faults: Sequence[Fault], end: float) -> Iterator[Span[Fault]]:
    for index, fault in enumerate(faults):
        if fault.verb.link:
            for name in fault.nodes:
                healed = _healed(name, fault, faults[index + 1 :])
                yield Span(fault.t, end if healed is None else healed, replace(fault, nodes=(name,)))


def _healed(name: str, fault: Fault, later: Sequence[Fault]) -> float | None:
    """When the node itself was healed, or the last of those on the other side, or the fault was replaced."""
    apart = set(fault.peers)
    for heal in later:
        if fault.verb.replaceable and heal.action == fault.action and name in heal.nodes:
            return heal.t
        if heal.action in fault.verb.ended_by:
            apart -= set(heal.nodes)
            if not heal.nodes or name in heal.nodes or (fault.peers and not apart):
                return heal.t
    return None
