"""What each node was doing, and when, worked out from the lab's faults and the brokers' own views."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Generic, TypeVar

from kafkalab.history.events import Controller, Event, Fault, Focus, Members, Seen
from kafkalab.history.loading import History
from kafkalab.spec.cluster import ClusterSpec

T = TypeVar("T")

# Brokers are asked about ten times a second, so each hears of an election a moment apart.
HEARSAY = 0.3
NETWORK_FAULTS = ("cut", "throttle", "mute")
_DOWN = {"kill": "killed", "stop": "stopped", "pause": "paused"}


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
class Replay:
    """One partition's story. The cluster's word on it is the latest view at the highest leader epoch.

    A node's state is leader, stale, in-sync, out-of-sync, up, starting, paused, stopped or killed.
    `nodes` has the brokers first. `links` are the network faults, each lasting until its heal.
    """

    focus: Focus | None
    brokers: Mapping[int, str]
    nodes: Mapping[str, Sequence[Span[str]]]
    leaders: Sequence[Span[int | None]]
    isrs: Sequence[Span[Isr]]
    controllers: Sequence[Span[str | None]]
    links: Sequence[Span[Fault]]

    def name(self, broker: int) -> str:
        return self.brokers.get(broker, f"broker-{broker}")


def replay(history: History) -> Replay:
    focus = next(iter(history.of(Focus)), None)
    cluster = _Cluster(history.start.spec, focus)
    end = history.duration
    states: dict[str, list[tuple[float, str]]] = {}
    leaders: list[tuple[float, int | None]] = []
    isrs: list[tuple[float, Isr]] = []
    for event in history.events:
        if event is not history.start and not cluster.hear(event):
            continue
        for name in cluster.names:
            _change(states.setdefault(name, []), event.t, cluster.state(name))
        if view := cluster.agreed:
            _change(leaders, event.t, view.leader)
            _change(isrs, event.t, Isr(tuple(sorted(view.isr)), min(cluster.min_isr, len(view.replicas))))
    order = [*cluster.ids, *(name for name in cluster.names if name not in cluster.ids)]
    return Replay(
        focus=focus,
        brokers={broker: name for name, broker in cluster.ids.items()},
        nodes={name: _without_hearsay(_spans(states[name], end)) for name in order},
        leaders=_spans(leaders, end),
        isrs=_spans(isrs, end),
        controllers=_merged(_spans([(event.t, event.node) for event in history.of(Controller)], end)),
        links=list(_links(history.of(Fault), end)),
    )


def value_at(spans: Sequence[Span[T]], t: float) -> T | None:
    """What held as `t` came."""
    return next((span.value for span in reversed(spans) if span.start <= t), None)


class _Cluster:
    def __init__(self, spec: ClusterSpec, focus: Focus | None) -> None:
        self.names = [node.name for node in spec.nodes]
        self.ids = {node.name: node.id for node in spec.brokers}
        self.agreed: Seen | None = None
        self.min_isr = focus.min_isr if focus else 1
        self._partition = (focus.topic, focus.partition) if focus else None
        self._views: dict[int, Seen] = {}
        self._out: dict[str, str] = {}
        self._away: set[int] = set()

    def hear(self, event: Event) -> bool:
        """Whether the event could change a state."""
        match event:
            case Fault():
                for name in event.nodes:
                    self._suffer(event.action, name)
            case Members(brokers=None):
                self._away.add(event.broker)
                return False
            case Members():
                self._answered(event.broker)
            case Focus() if (event.topic, event.partition) == self._partition:
                self.min_isr = event.min_isr
            case Seen() if (event.topic, event.partition) == self._partition:
                self._answered(event.broker)
                self._views[event.broker] = event
                if self._is_news(event):
                    self.agreed = event
                self._away.discard(event.broker)
            case _:
                return False
        return True

    def state(self, name: str) -> str:
        if name in self._out:
            return self._out[name]
        broker = self.ids.get(name)
        if broker is None or self.agreed is None:
            return "up"
        if broker == self.agreed.leader:
            return "leader"
        if broker in self._views and self._views[broker].leader == broker:
            return "stale"
        if broker in self.agreed.isr:
            return "in-sync"
        return "out-of-sync" if broker in self.agreed.replicas else "up"

    def _is_news(self, view: Seen) -> bool:
        """The ISR changes within an epoch too, and a follower that has just come back may not know yet."""
        if self.agreed is None or view.epoch > self.agreed.epoch:
            return True
        return view.epoch == self.agreed.epoch and (
            view.broker not in self._away or view.leader == view.broker
        )

    def _suffer(self, action: str, name: str) -> None:
        if action == "add_broker" and name not in self.names:
            self.names.append(name)
            digits = name.rpartition("-")[2]
            self.ids[name] = int(digits) if digits.isdecimal() else max(self.ids.values(), default=0) + 1
        if action in _DOWN:
            self._out[name] = _DOWN[action]
            # A paused broker keeps what it believed, and wakes with it.
            if action != "pause" and name in self.ids:
                self._views.pop(self.ids[name], None)
        elif action == "add_broker" or (action == "start" and self._out.get(name) in ("killed", "stopped")):
            # Only brokers are observed, so nothing tells when another node is ready.
            if name in self.ids:
                self._out[name] = "starting"
            else:
                del self._out[name]
        elif action == "resume" and self._out.get(name) == "paused":
            del self._out[name]

    def _answered(self, broker: int) -> None:
        for name, known in self.ids.items():
            if known == broker and self._out.get(name) == "starting":
                del self._out[name]


def _change(changes: list[tuple[float, T]], t: float, value: T) -> None:
    if not changes or changes[-1][1] != value:
        changes.append((t, value))


def _spans(changes: Sequence[tuple[float, T]], end: float) -> list[Span[T]]:
    ends = [*(t for t, _ in changes[1:]), end]
    return [Span(t, max(t, until), value) for (t, value), until in zip(changes, ends, strict=False)]


def _merged(spans: Sequence[Span[T]]) -> list[Span[T]]:
    runs = (list(run) for _, run in groupby(spans, key=lambda span: span.value))
    return [replace(run[0], end=run[-1].end) for run in runs]


def _without_hearsay(spans: Sequence[Span[str]]) -> list[Span[str]]:
    """A leader that hears of its successor one sample late was not stale: it takes its next state early."""
    kept = list(spans)
    for index, span in enumerate(spans[:-1]):
        if span.value == "stale" and span.seconds < HEARSAY:
            kept[index] = replace(span, value=spans[index + 1].value)
    return _merged([span for span in kept if span.seconds > 0 or span is kept[-1]])


def _links(faults: Sequence[Fault], end: float) -> Iterator[Span[Fault]]:
    for index, fault in enumerate(faults):
        if fault.action in NETWORK_FAULTS:
            for name in fault.nodes:
                healed = _healed(name, fault.peers, faults[index + 1 :])
                yield Span(fault.t, end if healed is None else healed, replace(fault, nodes=(name,)))


def _healed(name: str, peers: Sequence[str], later: Sequence[Fault]) -> float | None:
    """When the node itself was healed, or the last of those on the other side."""
    apart = set(peers)
    for heal in later:
        if heal.action == "heal":
            apart -= set(heal.nodes)
            if not heal.nodes or name in heal.nodes or (peers and not apart):
                return heal.t
    return None
