"""Relating a pipeline's outputs to its inputs, and working out what one input should give."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

from kafkalab.history.pipeline_events import Yield
from kafkalab.phrases import counted, listed
from kafkalab.run.client.following import Entry
from kafkalab.run.client.ids import id_reader
from kafkalab.workload.feed import Feed
from kafkalab.workload.records import Record


def tracer(feed: Feed, input: str, id_from: str | None) -> Callable[[Record], tuple[int, ...]]:
    """Gives the numbers of the inputs that a record belongs to. `id_from` narrows where an output is searched."""
    narrowed = id_reader(id_from) if id_from else None

    def trace(record: Record) -> tuple[int, ...]:
        parts = [record.key, record.value, *(value for _, value in record.headers)]
        if narrowed and record.topic != input:
            parts = [(narrowed(record) or "").encode()]
        return tuple(feed.numbers_in(b" ".join(filter(None, parts))))

    return trace


class Tally:
    """The contents of each input's records, in each topic."""

    def __init__(self, entries: Iterable[tuple[str, Entry]]) -> None:
        self._contents: dict[tuple[int, str], list[int]] = defaultdict(list)
        for topic, entry in entries:
            for number in entry.inputs:
                self._contents[number, topic].append(entry.content)

    def of(self, number: int, topics: Sequence[str]) -> Yield:
        found = [(topic, each) for topic in topics for each in self._contents.get((number, topic), ())]
        return Yield(tuple(topics), len(found), len(set(found)))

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

        groups = [[topic] for topic in topics if alike([topic])]
        routed = [topic for topic in topics if [topic] not in groups]
        if alike(routed):
            return [min(self.of(number, group) for number in sample) for group in [*groups, routed] if group]
        counts = Counter(self.of(number, topics).outputs for number in sample)
        spread = [f"{many:,} gave {count or 'none'}" for count, many in sorted(counts.items())]
        return f"of {counted(len(sample), 'input')}, {listed(spread)}"
