"""Relating a pipeline's outputs to its inputs, and working out what one input should give."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from kafkalab.history.service_events import Yield
from kafkalab.phrases import counted, listed
from kafkalab.spec.views import Key
from kafkalab.system.ids import id_reader
from kafkalab.workload.feed import Ids
from kafkalab.workload.records import Record


def tracer(feed: Ids, input: str = "", id_from: str | None = None) -> Callable[[Record], tuple[int, ...]]:
    """Gives the numbers of the inputs that a record belongs to. `id_from` narrows where an output is searched."""
    narrowed = id_reader(id_from) if id_from else None

    def trace(record: Record) -> tuple[int, ...]:
        parts = [record.key, record.value, *(value for _, value in record.headers)]
        if narrowed and record.topic != input:
            parts = [(narrowed(record) or "").encode()]
        return tuple(feed.numbers_in(b" ".join(filter(None, parts))))

    return trace


class Trace(NamedTuple):
    """A record that holds the ids of these `inputs`. `content` is a hash of its key and value."""

    key: Key
    offset: int
    inputs: tuple[int, ...]
    content: int


class Outputs:
    """Each input's records, in each topic. `author` tells which instance wrote one, if anybody knows."""

    def __init__(
        self, traces: Iterable[Trace], author: Callable[[Key, int], int | None] = lambda *_: None
    ) -> None:
        self._traces: dict[tuple[int, str], list[Trace]] = defaultdict(list)
        self._author = author
        for trace in traces:
            for number in trace.inputs:
                self._traces[number, trace.key[0]].append(trace)

    def of(self, number: int, topics: Sequence[str]) -> Yield:
        found = [trace for topic in topics for trace in self._traces.get((number, topic), ())]
        authors = {self._author(trace.key, trace.offset) for trace in found}
        distinct = len({(trace.key[0], trace.content) for trace in found})
        return Yield(
            tuple(topics), len(found), distinct, None if None in authors or not found else len(authors)
        )

    def lacks(self, number: int, gives: Sequence[Yield]) -> bool:
        return any(self.of(number, each.topics).outputs < each.outputs for each in gives)

    def gives(self, sample: Collection[int], topics: Sequence[str]) -> list[Yield] | str:
        """What every input of the sample gave, or else in words how they differ.

        A service that routes each input to one of several topics is judged on those together, and only those.
        """
        for topic in topics:
            if not any(self.of(number, [topic]).outputs for number in sample):
                return f"no record in {topic} has the id of any of {counted(len(sample), 'input')}"

        def alike(group: Sequence[str]) -> bool:
            return len({self.of(number, group).outputs for number in sample}) == 1

        def usual(group: Sequence[str]) -> Yield:
            each = [self.of(number, group) for number in sample]
            instances = min((one.instances for one in each if one.instances), default=None)
            return Yield(tuple(group), each[0].outputs, min(one.distinct for one in each), instances)

        groups = [[topic] for topic in topics if alike([topic])]
        routed = [topic for topic in topics if [topic] not in groups]
        if alike(routed):
            return [usual(group) for group in [*groups, routed] if group]
        counts = Counter(self.of(number, topics).outputs for number in sample)
        spread = [f"{many:,} gave {count or 'none'}" for count, many in sorted(counts.items())]
        return f"of {counted(len(sample), 'input')}, {listed(spread)}"
