"""What can be told only by trying it: `writes`, `reads`, `commits` and their transactional kin."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from kafkalab.cluster import groups, probe
from kafkalab.cluster.wire import attempt
from kafkalab.expectations.consuming import Commits, Reads
from kafkalab.expectations.expectation import Result, Tried
from kafkalab.expectations.retired import Retired
from kafkalab.expectations.settings import Settings
from kafkalab.expectations.transactions import CommittedReads, Transactions
from kafkalab.expectations.writes import Writes
from kafkalab.history.events import Write
from kafkalab.run.context import PATIENCE, RunContext
from kafkalab.run.steps import settings
from kafkalab.run.steps.transactions import stable_offset
from kafkalab.scenario.steps import Expect

_PAUSE = 0.1


@dataclass(frozen=True)
class Measurement:
    began: float
    ended: float
    result: Result


class Probe:
    """Tries one thing at a time in the background, so that the brokers' views are followed meanwhile."""

    def __init__(self, context: RunContext, expected: Tried, attempt: Callable[[], Result]) -> None:
        self._context, self.expected, self._attempt = context, expected, attempt
        self._busy = False
        self._latest: Measurement | None = None
        self._failure: Exception | None = None

    def measurement(self, since: float) -> Measurement | None:
        """The last finished attempt, if it began after `since`."""
        if self._failure:
            raise self._failure
        return self._latest if self._latest and self._latest.began >= since else None

    def try_again(self) -> None:
        if not self._busy and (self._latest is None or time.monotonic() - self._latest.ended > _PAUSE):
            self._busy = True
            self._context.in_background(self._run)

    def _run(self) -> None:
        try:
            began = time.monotonic()
            result = self._attempt()
            self._latest = Measurement(began, time.monotonic(), result)
        except Exception as error:  # raised again in the step's own thread
            self._failure = error
        finally:
            self._busy = False


def probes(context: RunContext, step: Expect, seen_by: int | None) -> list[Probe]:
    tried, partition = [e for e in step.expect if isinstance(e, Tried)], context.own_partition(step.partition)
    # One slow answer must not break a claim that something keeps working.
    keeps_working = step.for_ and not any(each.true_in_a_failover() for each in tried)
    patience = context.lab.deadlines.failover if keeps_working else PATIENCE

    def attempt_for(expected: Tried) -> Callable[[], Result]:
        match expected:
            case Writes():
                return lambda: _write(context, partition, seen_by, patience, expected.state)
            case Reads():
                return _Reads(context, partition, seen_by, patience)
            case Commits():
                return _commits(context, patience)
            case Transactions():
                return _transactions(context, partition, patience)
            case CommittedReads():
                return _CommittedReads(context, partition, patience)
            case Settings():
                return settings.unless_silent(
                    lambda: settings.other_settings(context, expected, seen_by), expected
                )
            case Retired():
                return settings.unless_silent(lambda: settings.still_used(context, expected.target), expected)
        raise NotImplementedError(f"no probe tries {expected.name}")

    return [Probe(context, each, attempt_for(each)) for each in tried]


def _write(context: RunContext, partition: int, seen_by: int | None, patience: float, wanted: str) -> Result:
    leader = context.own_leader(partition, seen_by)
    # With no workload, these are the only attempts that the history can show.
    attempt = context.write(partition, leader, patience, if_sent=bool(context.scenario.producer.rate))
    # REQUEST_TIMED_OUT counts as stalled, unless it is the very error that is expected.
    word = wanted if attempt.error == wanted else attempt.word
    return Result(word, refused=word == attempt.error)


def offsets_partitions(context: RunContext) -> int:
    return _partitions(context, groups.OFFSETS_TOPIC)


def _partitions(context: RunContext, topic: str) -> int:
    views = context.lab.views([topic]).values()
    return max((len(view.partitions) for view in views), default=0) or 1


class _Reads:
    """`advancing`: a record acknowledged in this step can be fetched. `frozen`: an acknowledged one cannot."""

    def __init__(self, context: RunContext, partition: int, seen_by: int | None, patience: float) -> None:
        self._context, self._partition, self._seen_by, self._patience = context, partition, seen_by, patience
        self._after = context.recorder.now()
        self._hidden: Write | None = None

    def __call__(self) -> Result:
        context = self._context
        # The same record is asked for until it shows, or reads that merely trail would pass for frozen.
        wanted = self._hidden or self._fresh() or context.tracker.latest(self._partition)
        if wanted is None or wanted.offset is None:
            return Result("untested, since no record has been acknowledged")
        leader = context.own_leader(self._partition, self._seen_by)
        address = None if leader is None else context.lab.addresses("client")[leader]
        if address is None or not probe.readable(
            address, (context.topic, self._partition), wanted.offset, self._patience / 2
        ):
            self._hidden = wanted
            return Result("frozen")
        self._hidden = None
        if wanted.t <= self._after:
            return Result("untested, since no new record has been acknowledged")
        self._after = wanted.t
        return Result("advancing")

    def _fresh(self) -> Write | None:
        deadline = time.monotonic() + self._patience
        while time.monotonic() < deadline:
            if (latest := self._context.tracker.latest(self._partition)) and latest.t > self._after:
                return latest
            time.sleep(0.02)
        return None


def _commits(context: RunContext, patience: float) -> Callable[[], Result]:
    """A group of the lab's with the same coordinator commits, which leaves the real one's offsets alone."""
    partitions = offsets_partitions(context)
    twin = groups.name_on(
        groups.partition_of(context.group, partitions), partitions, f"{context.topic}-probe"
    )
    coordinators = groups.Coordinators(context.lab.admin, patience)
    return lambda: Result(
        "stalled" if attempt(lambda: coordinators.commit(twin, (context.topic, 0))) else "accepted"
    )


def _transactions(context: RunContext, partition: int, patience: float) -> Callable[[], Result]:
    """A transactional id of the lab's with the same coordinator commits, which fences no real producer."""
    partitions = _partitions(context, groups.TRANSACTIONS_TOPIC)
    # A new one for each step, whose predecessor's last try may still be under way.
    prefix = f"{context.topic}-probe-{context.recorder.now()}"
    twin = groups.name_on(groups.partition_of(context.transactional_id, partitions), partitions, prefix)
    coordinators, key = groups.Coordinators(context.lab.admin, patience), (context.topic, partition)
    return lambda: Result("stalled" if attempt(lambda: coordinators.transact(twin, key)) else "accepted")


class _CommittedReads:
    """A record is written outside any transaction. `frozen`: only a read_uncommitted consumer can get it."""

    def __init__(self, context: RunContext, partition: int, patience: float) -> None:
        self._context, self._partition, self._patience = context, partition, patience
        self._hidden: int | None = None

    def __call__(self) -> Result:
        context, key = self._context, (self._context.topic, self._partition)
        # The same record is asked for until it shows, or reads that merely trail would pass for frozen.
        if self._hidden is None:
            leader = context.own_leader(self._partition)
            self._hidden = context.write(self._partition, leader, self._patience, if_sent=True).offset
        if (offset := self._hidden) is None:
            return Result("untested, since no record has been acknowledged")
        deadline = time.monotonic() + self._patience / 2
        while (stable := stable_offset(context, key)) is None or stable <= offset:
            if time.monotonic() > deadline:
                seen = context.partition(key)
                if stable is not None and seen and (seen.high_watermark or 0) > offset:
                    return Result("frozen")
                return Result("untested, since no consumer can read the record")
            time.sleep(0.05)
        self._hidden = None
        return Result("advancing")
