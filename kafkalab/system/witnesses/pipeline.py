"""A pipeline through a run: it is fed, seen to answer every input alike, drained at the end, and read back."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext

from kafkalab.history.service_events import Awaited, Habit, Input, Inputs, Stage, Yield
from kafkalab.lab import topics
from kafkalab.phrases import listed
from kafkalab.spec.views import Key
from kafkalab.system.description import Description
from kafkalab.system.patience import COURTESY, Patience
from kafkalab.system.view import ClusterView
from kafkalab.system.witnesses.follower import Follower, direct_settings
from kafkalab.system.witnesses.tap import Traffic
from kafkalab.system.witnesses.traces import Outputs, Trace, tracer
from kafkalab.verdict.flow import Column
from kafkalab.workload.feed import Feed, read_template
from kafkalab.workload.feeder import Feeder
from kafkalab.workload.records import Record

_PARTITIONS = 3
# Inputs that must all give the same before the first fault. A slow service is watched for a time instead.
_SAMPLE, _SAMPLING = 200, 10.0
# An input's outputs need not come at once. They get this many seconds, or while more keep coming at the end.
_SPREAD, _QUIET = 1.0, 5.0
# Seconds with no new input on a partition. Even a service that answers none is sent one a second.
_STARVED = 10.0


class Pipeline:
    """Its topics are created when this is made, if they are missing."""

    def __init__(
        self, described: Description, view: ClusterView, traffic: Traffic, patience: Patience
    ) -> None:
        assert described.input
        self._described, self._view, self._traffic, self._patience = described, view, traffic, patience
        self._feed, self._input, self._outputs = (
            Feed(read_template(described.feed)),
            described.input,
            described.outputs,
        )
        topics.ensure(view.lab, described.of_pipeline, max(_PARTITIONS, described.instances))
        self._partitions = len(topics.partitions(view.lab, self._input))
        self._trace = tracer(self._feed, self._input, described.id_from)
        self._traces: dict[tuple[Key, int], Trace] = {}
        # In each partition, the lowest and the highest input that has an output.
        self._first: dict[int, int] = {}
        self._latest: dict[int, int] = defaultdict(int)
        # When the first output came, and the last.
        self._opened: float | None = None
        self._changed = view.now()
        self._gives: Sequence[Yield] = ()
        self._drained = False

    def feed(self, follower: Follower) -> None:
        self._follower, view = follower, self._view
        self._feeder = Feeder(
            self._feed,
            self._input,
            self._partitions,
            direct_settings(view),
            self._latest.__getitem__,
            view.now,
        )

    @contextmanager
    def unfed(self) -> Iterator[None]:
        self._feeder.close(self._view.lab.within)
        try:
            yield
        finally:
            self._feeder.go()

    def spread(self, partitions: int) -> None:
        """The input has this many partitions now."""
        with nullcontext() if self._feeder.closed else self.unfed():
            self._feeder.partitions = partitions

    def meet(self, record: Record) -> bool:
        """Note a record of its topics. Whether it holds the id of an input."""
        place = (record.topic, record.partition), record.offset
        if inputs := self._trace(record):
            self._traces[place] = Trace(*place, inputs, hash((record.key, record.value)))
        else:
            self._traces.pop(place, None)  # what was there before a truncation
        if record.topic in self._outputs:
            self._changed = self._view.now()
            self._opened = self._opened or self._changed
            for number in inputs:
                partition = number % self._partitions
                self._latest[partition] = max(self._latest[partition], number)
                if not self._gives:
                    self._first[partition] = min(self._first.get(partition, number), number)
        return bool(inputs)

    def learn(self) -> None:
        """Gives up unless every input gives the same number of outputs."""
        patience, timeout, began = self._patience, self._described.ready_timeout, self._view.now()
        patience.linger(lambda: self._all_answered() or self._aggregates(), timeout)
        if not self._all_answered():
            self._give_up("tracing", f"in {self._view.now() - began:.0f} s, {self._unanswered()}")
        # Instances that start together rebalance, which may rightly double the first outputs.
        earlier: set[int] = set()
        for _ in range(1 + (self._described.instances > 1)):
            if not isinstance(gives := self._sample(earlier), str):
                self._gives = gives
                return
            earlier = set(self._begun())
        self._give_up("tracing", f"before any fault, {gives}")

    def starved(self) -> str | None:
        """A partition, in words, to which the lab has lately got no input through."""
        since = self._view.now() - _STARVED
        fed = {each.partition for each in list(self._feeder.fed.values()) if each.sent > since}
        idle = (number for number in range(self._partitions) if number not in fed)
        return next((f"partition {number} of {self._input}" for number in idle), None)

    def stop_feeding(self, flush: float) -> None:
        self._feeder.close(flush)

    def drain(self) -> None:
        """The group has caught up. An output may still be on its way, or hidden by a transaction."""
        patience, follower, within = self._patience, self._follower, self._described.recover_within
        fed = self._begun()
        last = {number % self._partitions: number for number in sorted(fed)}.values()
        if not patience.linger(lambda: all(self._latest[n % self._partitions] >= n for n in last), within):
            self._give_up("outputs", "they have no output", within)

        def complete_or_quiet() -> bool:
            tally, quiet = self._tally(), self._view.now() > self._changed + _QUIET
            return quiet or not any(tally.lacks(number, self._gives) for number in fed)

        patience.linger(complete_or_quiet, within)
        ends = self._view.mark(self._outputs).ends
        if not patience.linger(
            lambda: all(follower.reached(key) >= end for key, end in ends.items()), within
        ):
            self._give_up("outputs", f"a transaction on {listed(self._outputs)} is still open", within)
        self._drained = True

    def collect(self, kept: Mapping[Key, Column], groups: Sequence[str]) -> Inputs:
        """`kept` has the offsets of the records that count, once the program has ended."""
        offsets = {key: set(each.tolist()) for key, each in kept.items()}
        traces = (
            trace for trace in list(self._traces.values()) if trace.offset in offsets.get(trace.key, ())
        )
        tally, inputs = Outputs(traces), []
        for number in sorted(self._begun()):
            partition, offset, sent = self._feeder.fed[number]
            gave = [tally.of(number, each.topics) for each in self._gives]
            outputs, distinct = tuple(each.outputs for each in gave), tuple(each.distinct for each in gave)
            copies = tally.of(number, [self._input]).outputs
            inputs.append(Input(self._feed.id(number), partition, offset, sent, copies, outputs, distinct))
        return Inputs(self._view.now(), self._gives, inputs, None if self._drained else self._due(groups))

    def _sample(self, earlier: set[int]) -> Sequence[Yield] | str:
        """What each input gives, but for the `earlier` ones, or else how they differ."""
        patience = self._patience
        patience.linger(lambda: len(self._begun()) - len(earlier) >= _SAMPLE, _SAMPLING)
        sample, fed = [number for number in self._begun() if number not in earlier], self._feeder.fed
        later = max((fed[number].sent for number in sample), default=0) + _SPREAD

        def overtaken() -> bool:
            answered = (fed.get(self._latest[partition]) for partition in range(self._partitions))
            return all(each and each.sent > later for each in answered)

        def gives() -> Sequence[Yield] | str:
            return (
                self._tally().gives(sample, self._outputs) if sample else "the lab could feed no more inputs"
            )

        patience.linger(overtaken, self._described.ready_timeout)
        patience.linger(lambda: not isinstance(gives(), str), COURTESY)
        return gives()

    def _due(self, groups: Sequence[str]) -> dict[int, int]:
        """A service that stalled was done only with what it had committed, and had answered a later input than."""
        offsets = [self._view.lab.coordinators.committed(group) for group in groups]
        due = dict.fromkeys(range(self._feeder.partitions), 0)
        for partition in range(self._partitions):
            committed = [each[key] for each in offsets if (key := (self._input, partition)) in each]
            answered = self._feeder.fed.get(self._latest[partition])
            due[partition] = min(
                min(committed, default=0),
                answered.offset if answered and answered.partition == partition else 0,
            )
        return due

    def _all_answered(self) -> bool:
        self._feeder.require_accepted()
        return len(self._first) == self._partitions

    def _begun(self) -> list[int]:
        """The inputs since it began to read. One that starts at the latest offset owes nothing for earlier ones."""
        return [
            number for number in list(self._feeder.fed) if number >= self._first[number % self._partitions]
        ]

    def _aggregates(self) -> bool:
        """Whether outputs keep coming with no input's id, and cannot be those of older inputs."""
        older = sum(end for key, end in self._follower.starts.items() if key[0] == self._input)
        waited = self._view.now() - (self._opened or self._view.now())
        return not self._first and waited > COURTESY + older / 100

    def _tally(self) -> Outputs:
        return Outputs(list(self._traces.values()), self._traffic.author)

    def _unanswered(self) -> str:
        outputs = listed(self._outputs)
        if self._first:
            idle = min(set(range(self._partitions)) - self._first.keys())
            return f"no input on partition {idle} of {self._input} gave a record in {outputs}"
        if self._opened:
            where = (
                f"by --id-from {self._described.id_from}"
                if self._described.id_from
                else "in its key, value or headers"
            )
            return f"no record in {outputs} had an input's id {where}"
        return f"nothing was written to {outputs} that a read_committed consumer can see"

    def _give_up(self, stage: Stage, detail: str, limit: float = 0) -> None:
        now = self._view.now()
        self._patience.give_up(
            Awaited(now, now - limit, stage, limit, Habit("writes", self._outputs[0]), detail=detail)
        )
