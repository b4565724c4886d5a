"""Where the inputs have got to: the records in Kafka that hold their ids, and the copies in each sink."""

import threading
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kafkalab.spec.views import Key
from kafkalab.system.ends.rows import count_rows
from kafkalab.system.parts import Sink
from kafkalab.system.surroundings import MOST_OUTPUT, Surroundings
from kafkalab.system.view import ClusterView
from kafkalab.system.witnesses.traces import tracer
from kafkalab.verdict.flow import Column
from kafkalab.workers import Worker
from kafkalab.workload.feed import Ids
from kafkalab.workload.records import Record

READ_WITHIN = 30.0
# Between two reads pass this many seconds, or three times as long as a read takes.
_PAUSE = 0.4

Place = tuple[str, int, int]


@dataclass
class Holding:
    """One sink as of the read that began at `read`. `problem` says why the latest try failed, if it did.

    `seen` is when each input first showed, and `gone` between which two reads one vanished.
    """

    sink: Sink
    copies: Mapping[int, int] = field(default_factory=dict)
    read: float = -1
    problem: str | None = "it has not been read yet"
    crowded: bool = False
    seen: dict[int, float] = field(default_factory=dict)
    gone: dict[int, tuple[float, float]] = field(default_factory=dict)


class Sinks:
    """They are read again and again, from one thread. `changed` is when any last gained or lost a copy."""

    def __init__(self, sinks: Sequence[Sink], ids: Ids, around: Surroundings, view: ClusterView) -> None:
        self._ids, self._around, self._view = ids, around, view
        self.holdings = [Holding(sink) for sink in sinks]
        self.changed, self.everywhere = 0.0, frozenset[int]()
        self._trace, self._highest = tracer(ids), -1
        self._traces: dict[Place, tuple[int, ...]] = {}
        self._next, self._turn = float("inf"), 0
        self._reading = threading.Lock()
        self._worker = Worker("read your sinks", self._read_if_due, 0.1)

    def begin(self) -> None:
        self._next = 0

    def require_alive(self) -> None:
        self._worker.require_alive()

    def close(self) -> None:
        """The holdings stay as they are from now on."""
        self._worker.close()
        with self._reading:
            self._next = float("inf")

    def arrived(self) -> int | None:
        return self._highest if self.holdings else None

    def topics(self) -> set[str]:
        """Those that inputs pass through."""
        return {topic for topic, _, _ in list(self._traces)}

    def ends(self) -> dict[Key, int]:
        """In each partition, the offset after the last record of an input."""
        return {(topic, partition): offset + 1 for topic, partition, offset in sorted(self._traces.copy())}

    def meet(self, record: Record) -> bool:
        """Note a record of the system's topics. Whether it holds the id of an input."""
        place = record.topic, record.partition, record.offset
        if found := self._trace(record):
            self._traces[place] = found
        else:
            self._traces.pop(place, None)  # what was there before a truncation
        return bool(found)

    def start_over(self, topic: str) -> None:
        """The topic has been made again."""
        self._traces = {at: each for at, each in list(self._traces.items()) if at[0] != topic}

    def places(self, kept: Mapping[Key, Column]) -> dict[int, list[Place]]:
        """Each input's records, given the offsets that count. Those settle the sinks that are topics."""
        offsets = {key: set(each.tolist()) for key, each in kept.items()}
        self._traces = {
            at: each for at, each in list(self._traces.items()) if at[2] in offsets.get(at[:2], ())
        }
        for holding in self.holdings:
            if holding.sink.topic:
                holding.copies, holding.gone = self._in_topic(holding.sink.topic), {}
        found = defaultdict(list)
        for place, numbers in self._traces.items():
            for number in numbers:
                found[number].append(place)
        return found

    def _in_topic(self, topic: str) -> Counter[int]:
        return Counter(number for at, each in list(self._traces.items()) if at[0] == topic for number in each)

    def _read_if_due(self) -> None:
        began = self._view.now()
        if began < self._next or not self.holdings:
            return
        self._turn += 1
        reads = [(self._view.now(), self._read(each.sink)) for each in self.holdings]
        with self._reading:
            if self._next == float("inf"):
                return
            for holding, (at, found) in zip(self.holdings, reads, strict=True):
                if isinstance(found, str):
                    holding.problem = found
                else:
                    self._take(holding, at, *found)
            self.everywhere = frozenset(set.intersection(*(set(each.copies) for each in self.holdings)))
            self._highest = max(self.everywhere, default=-1)
            now, failed = self._view.now(), any(each.problem for each in self.holdings)
            self._next = now + (_PAUSE if failed else min(max(_PAUSE, 3 * (now - began)), 5))

    def _read(self, sink: Sink) -> tuple[Counter[int], bool] | str:
        if sink.topic:
            return self._in_topic(sink.topic), False
        reply = self._around.reach(sink, self._around.words(self._turn), READ_WITHIN)
        if len(reply.output) > MOST_OUTPUT:
            return f"it gave more than the limit of {MOST_OUTPUT >> 20} MiB; select only the ids"
        return count_rows(reply.output, self._ids) if reply.ok else reply.said

    def _take(self, holding: Holding, began: float, copies: Counter[int], crowded: bool) -> None:
        now = self._view.now()
        if copies != holding.copies:
            self.changed = now
            holding.gone |= dict.fromkeys(holding.copies.keys() - copies.keys(), (holding.read, now))
            holding.seen |= dict.fromkeys(copies.keys() - holding.seen.keys(), now)
        holding.copies, holding.crowded, holding.read, holding.problem = copies, crowded, began, None
