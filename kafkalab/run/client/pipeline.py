"""A pipeline through a run: it is fed, seen to answer every input alike, drained at the end, and read back."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from kafkalab.errors import LabError
from kafkalab.history.pipeline_events import Input, Inputs, Yield
from kafkalab.lab import topics
from kafkalab.phrases import listed
from kafkalab.run.client.following import Entry, Follower
from kafkalab.run.client.options import ClientOptions
from kafkalab.run.client.patience import COURTESY, Patience
from kafkalab.run.client.signs import mark_now
from kafkalab.run.client.tracing import Tally
from kafkalab.run.context import RunContext
from kafkalab.spec.views import Key
from kafkalab.workload.feed import Feed
from kafkalab.workload.feeder import Feeder

_PARTITIONS = 3
# Inputs that must all give the same before the first fault. A slow service is watched for a time instead.
_SAMPLE, _SAMPLING = 200, 10.0
# An input's outputs need not come at once. They get this many seconds, or while more keep coming at the end.
_SPREAD, _QUIET = 1.0, 5.0
# Seconds with no new input on a partition. Even a service that answers none is sent one a second.
_STARVED = 10.0


def create_missing(context: RunContext, options: ClientOptions) -> None:
    lab = context.lab
    there = {topic for view in lab.views(options.of_pipeline).values() for topic, _ in view.partitions}
    for name in options.of_pipeline:
        if name not in there:
            count = max(_PARTITIONS, options.instances)
            topics.create(lab, name, assignment=topics.spread(lab, count, lab.spec.replication_factor))


class Pipeline:
    """Feeding begins when this is made."""

    def __init__(
        self,
        options: ClientOptions,
        context: RunContext,
        feed: Feed,
        follower: Follower,
        patience: Patience,
    ) -> None:
        assert options.input
        self._options, self._context, self._follower, self._patience = options, context, follower, patience
        self._feed, self._input, self._outputs = feed, options.input, options.outputs
        self._partitions = len(topics.partitions(context.lab, self._input))
        # In each partition, the lowest and the highest input that has an output.
        self._first: dict[int, int] = {}
        self._latest: dict[int, int] = defaultdict(int)
        self._looked: dict[Key, int] = {}
        self._changed = time.monotonic()
        self._gives: Sequence[Yield] = ()
        self._drained = False
        self._feeder = Feeder(
            feed,
            self._input,
            self._partitions,
            follower.direct,
            self._latest.__getitem__,
            context.recorder.now,
        )
        self._over = threading.Event()
        threading.Thread(target=self._keep_up, daemon=True).start()

    def learn(self) -> None:
        """Gives up unless every input gives the same number of outputs."""
        patience, timeout = self._patience, self._options.ready_timeout
        if not patience.linger(self._all_answered, timeout):
            self._untraceable(self._unanswered(), f"in {timeout:g} s")
        patience.linger(lambda: len(self._begun()) >= _SAMPLE, _SAMPLING)
        sample, fed = self._begun(), self._feeder.fed
        later = max(fed[number].sent for number in sample) + _SPREAD

        def overtaken() -> bool:
            answered = (fed.get(self._latest[partition]) for partition in range(self._partitions))
            return all(each and each.sent > later for each in answered)

        def alike() -> bool:
            return not isinstance(self._tally().gives(sample, self._outputs), str)

        patience.linger(overtaken, timeout)
        patience.linger(alike, COURTESY)
        if isinstance(gives := self._tally().gives(sample, self._outputs), str):
            self._untraceable(gives, "before any fault")
        else:
            self._gives = gives

    def starved(self) -> str | None:
        """A partition, in words, to which the lab has lately got no input through."""
        since = self._context.recorder.now() - _STARVED
        fed = {each.partition for each in list(self._feeder.fed.values()) if each.sent > since}
        idle = (number for number in range(self._partitions) if number not in fed)
        return next((f"partition {number} of {self._input}" for number in idle), None)

    def stop_feeding(self) -> None:
        self._feeder.close(self._context.lab.within)

    def drain(self) -> None:
        """The group has caught up. An output may still be on its way, or hidden by a transaction."""
        patience, follower, within = self._patience, self._follower, self._options.recover_within
        fed = self._begun()
        last = {number % self._partitions: number for number in sorted(fed)}.values()
        if not patience.linger(lambda: all(self._latest[n % self._partitions] >= n for n in last), within):
            text = f"{patience.who} did not answer its last inputs in {within:g} s"
            patience.give_up("pipeline", "failed", text)

        def complete_or_quiet() -> bool:
            tally, quiet = self._tally(), time.monotonic() > self._changed + _QUIET
            return quiet or not any(tally.lacks(number, self._gives) for number in fed)

        patience.linger(complete_or_quiet, within)
        ends = mark_now(self._context, self._outputs).ends
        if not patience.linger(
            lambda: all(follower.reached(key) >= end for key, end in ends.items()), within
        ):
            text = (
                f"a transaction on {listed(self._outputs)} was still open {within:g} s after the last input"
            )
            patience.give_up("pipeline", "failed", text)
        self._drained = True

    def collect(self, entries: Iterable[tuple[str, Entry]], groups: Sequence[str]) -> Inputs:
        """`entries` are the records of its topics, read back once the program has ended."""
        tally, inputs = Tally(entries), []
        for number in sorted(self._begun()):
            partition, offset, sent = self._feeder.fed[number]
            gave = [tally.of(number, each.topics) for each in self._gives]
            outputs, distinct = tuple(each.outputs for each in gave), tuple(each.distinct for each in gave)
            copies = tally.of(number, [self._input]).outputs
            inputs.append(Input(self._feed.id(number), partition, offset, sent, copies, outputs, distinct))
        return Inputs(
            self._context.recorder.now(), self._gives, inputs, None if self._drained else self._due(groups)
        )

    def close(self) -> None:
        self._over.set()
        self._feeder.close(0)

    def _keep_up(self) -> None:
        while not self._over.wait(0.05):
            with suppress(LabError):  # the run's own thread is told as well
                for key in self._follower.partitions():
                    if key[0] in self._outputs:
                        self._note(key)

    def _note(self, key: Key) -> None:
        for entry in self._follower.since(key, self._looked.get(key, 0)):
            self._looked[key], self._changed = entry.offset + 1, time.monotonic()
            for number in entry.inputs:
                partition = number % self._partitions
                self._latest[partition] = max(self._latest[partition], number)
                if not self._gives:
                    self._first[partition] = min(self._first.get(partition, number), number)

    def _due(self, groups: Sequence[str]) -> dict[int, int]:
        """A service that stalled was done only with what it had committed, and had answered a later input than."""
        offsets = [self._context.lab.coordinators.committed(group) for group in groups]
        due = {}
        for partition in range(self._partitions):
            committed = [each[key] for each in offsets if (key := (self._input, partition)) in each]
            answered = self._feeder.fed.get(self._latest[partition])
            due[partition] = min(min(committed, default=0), answered.offset if answered else 0)
        return due

    def _all_answered(self) -> bool:
        self._feeder.require_accepted()
        return len(self._first) == self._partitions

    def _begun(self) -> list[int]:
        """The inputs since it began to read. One that starts at the latest offset owes nothing for earlier ones."""
        return [
            number for number in list(self._feeder.fed) if number >= self._first[number % self._partitions]
        ]

    def _entries(self) -> Iterator[tuple[str, Entry]]:
        keys = (key for key in self._follower.partitions() if key[0] in self._outputs)
        return ((key[0], entry) for key in keys for entry in self._follower.since(key))

    def _tally(self) -> Tally:
        return Tally(self._entries())

    def _unanswered(self) -> str:
        outputs = listed(self._outputs)
        if self._first:
            idle = min(set(range(self._partitions)) - self._first.keys())
            return f"no input on partition {idle} of {self._input} gave a record in {outputs}"
        if next(self._entries(), None):
            where = (
                f"by --id-from {self._options.id_from}"
                if self._options.id_from
                else "in its key, value or headers"
            )
            return f"no record in {outputs} had an input's id {where}"
        return f"{self._patience.who} wrote nothing to {outputs} that a read_committed consumer can see"

    def _untraceable(self, what: str, when: str) -> None:
        self._patience.give_up(
            "pipeline",
            "untested",
            f"outputs cannot be traced to inputs: {when}, {what}. Every input must give the same number of records "
            "with its id, which a filter or an aggregate does not. If your service needs another shape, give --feed",
        )
