"""Following a lost or doubled input through a system, to the place where it went wrong."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import accumulate
from math import inf
from typing import NamedTuple

from kafkalab.history.events import Fault
from kafkalab.history.loading import History
from kafkalab.history.service_events import Journey, Journeys, Orphaned
from kafkalab.history.wire_events import Committed, Produced
from kafkalab.phrases import counted, listed
from kafkalab.verdict.evidence_text import capped, sentences
from kafkalab.verdict.flow import Found
from kafkalab.verdict.result import Anomaly
from kafkalab.verdict.witnesses.ends import inputs_in

# Seconds for which work may lie in a process's memory, and by which an automatic commit follows its records.
_IN_HAND, _AUTO_COMMIT = 12.0, 6.0
# A commit is noted as its answer passes, and an answer that a kill waited for passes after it.
_NOTED_LATE = 1.0

_ANSWER_LAST = "Answer only once Kafka has acknowledged"
_HAND_OVER_LAST = "Let go of an input only once Kafka has acknowledged it, and retry until it has"
_ONE_WRITE = "That is a dual write. Write to one place, and derive the other from it, as an outbox does"
_COMMIT_LAST = "Commit an offset only once its record is stored"
_KEEP_TRYING = "An error handler gave up on it. Retry for as long as the store is away, and commit only then"
_IDEMPOTENT = "Make the write idempotent, such as with a unique key on the id"
_DURABLE = "Make a write durable before it is reported, and keep the rows through a restart"
_UNTRACED = "No record showed an id as text, so kafkalab cannot tell on which side of Kafka it went"
_TRANSACT = "For exactly-once into a topic, write the records and the offsets in one transaction"


class _Outage(NamedTuple):
    """Some instances were `how` from `t` until `end`."""

    t: float
    end: float
    instances: tuple[int, ...]
    how: str


class _Cause(NamedTuple):
    """The rest of an input's story. Where no fault explains it, `near` is the second at which it went wrong."""

    story: str
    advice: str
    near: float | None = None


def explain_journeys(
    history: History, anomaly: Anomaly, found: Found, *, fails: bool
) -> tuple[str, tuple[str, ...]]:
    """The commonest cause comes first, told through the first of its inputs that a fault explains."""
    journeys = history.of(Journeys)[-1]
    inputs, tracer = inputs_in(journeys, found), _Tracer(history, journeys)
    by_advice = defaultdict(list)
    for each in inputs:
        cause = tracer.of_lost(each) if anomaly == "lost" else tracer.of_doubled(each)
        by_advice[cause.advice].append((each, cause))
    told = [
        (
            len(own),
            tracer.tell(*min(own, key=lambda pair: pair[1].near is not None)),
            advice if fails else None,
        )
        for advice, own in by_advice.items()
    ]
    (_, story, advice), *others = sorted(told, key=lambda each: -each[0])
    evidence = capped(others, lambda each: sentences(f"For {each[0]:,} of them: {each[1]}", each[2]), "cause")
    headline = sentences(_count(journeys, inputs, anomaly), story, advice)
    return headline, (*evidence, f"ids: {listed(each.id for each in inputs)}")


def _count(journeys: Journeys, inputs: Sequence[Journey], anomaly: Anomaly) -> str:
    if anomaly == "lost" and all(any(each.copies) for each in inputs):
        return f"{counted(len(inputs), 'input')} reached some sinks and not others"
    among = counted(len(journeys.inputs), "input")
    if all(each.answer == "accepted" for each in inputs):
        among = counted(sum(each.answer == "accepted" for each in journeys.inputs), "accepted input")
    fate = "lost" if anomaly == "lost" else "stored more than once"
    return f"{len(inputs):,} of {among} {'was' if len(inputs) == 1 else 'were'} {fate}"


class _Tracer:
    def __init__(self, history: History, journeys: Journeys) -> None:
        assert history.start.client
        self._client, self._journeys, self._outages = history.start.client, journeys, _outages(history)
        self._stores = set(range(1, self._client.instances + 1)) - {*journeys.producers, *journeys.consumers}
        self._faults = [fault for fault in history.of(Fault) if fault.verb.breaks]
        # An id may be encoded in Kafka, so that its absence there says nothing.
        self._traceable = any(each.places for each in journeys.inputs)
        self._weak = [sent for sent in history.of(Produced) if sent.acks != "all" and sent.taken_for_written]
        commits = defaultdict(list)
        for commit in history.of(Committed):
            commits[commit.topic, commit.partition, commit.group].append(commit)
        self._commits = {
            key: (list(accumulate((commit.offset for commit in each), max)), each)
            for key, each in commits.items()
        }

    def tell(self, input: Journey, cause: _Cause) -> str:
        by = f" by {self._journeys.entrance}" if self._journeys.entrance else ""
        answer = f"was accepted{by} at {input.answered:.1f} s"
        if input.answer != "accepted":
            answer = f"was sent at {input.sent:.1f} s, and was not accepted ({input.said})"
        parts = (
            f"Input {input.id} {answer}",
            cause.story,
            cause.near is not None and self._meanwhile(cause.near),
        )
        return "; ".join(part for part in parts if part)

    def of_lost(self, input: Journey) -> _Cause:
        sinks = self._journeys.sinks
        has = [sink for sink, count in zip(sinks, input.copies, strict=True) if count]
        lacks = listed(sink for sink in sinks if sink not in has)
        for sink, seen, gone in zip(sinks, input.seen, input.gone, strict=True):
            deaths = [each for each in self._outages if gone and each.how != "paused" and each.t <= gone[1]]
            if deaths:
                story = f"{sink} had it at {seen:.1f} s, and no longer after {self._told(deaths[-1])}"
                return _Cause(story, _DURABLE)
        where = f"it is in {listed(has)} and not in {lacks}"
        if has and (input.answer != "accepted" or (self._traceable and not input.places)):
            if death := self._death(self._journeys.producers, input.sent, input.answered + _IN_HAND):
                return _Cause(f"{where}; {self._told(death)} between the two writes", _ONE_WRITE)
            return _Cause(where, _ONE_WRITE, input.sent)
        if input.places:
            cause = self._dropped_after_kafka(input)
        elif self._traceable:
            cause = self._dropped_before_kafka(input)
        else:
            cause = _Cause(f"it never reached {lacks}", _UNTRACED, input.answered)
        return cause._replace(story=f"{where}; {cause.story}") if has else cause

    def of_doubled(self, input: Journey) -> _Cause:
        sink, copies = max(zip(self._journeys.sinks, input.copies, strict=True), key=lambda pair: pair[1])
        has_it = f"{sink} has it {'twice' if copies == 2 else f'{copies:,} times'}"
        topics, commit = Counter(topic for topic, _, _ in input.places), self._commit(input)
        until = commit.t + _NOTED_LATE if commit else input.answered + 5 * _IN_HAND
        if resent := next((topic for topic, count in topics.items() if count > 1), None):
            again = f"it was written to {resent} again" + (f", so {has_it}" if resent != sink else "")
            if death := self._death(self._journeys.producers, input.sent, until):
                story = f"{self._told(death)} before it had noted its progress, and {again}"
                return _Cause(story, _TRANSACT if sink in topics else _IDEMPOTENT)
            return _Cause(again, "Use an idempotent producer, and leave retries to it", input.answered)
        if death := self._death(self._journeys.consumers, input.sent, until):
            return _Cause(
                f"{self._told(death)} after storing it and before committing it, so {has_it}", _IDEMPOTENT
            )
        return _Cause(has_it, _IDEMPOTENT, commit.t if commit else input.answered)

    def _dropped_before_kafka(self, input: Journey) -> _Cause:
        if self._journeys.entrance == "Kafka":
            fix = "Raise min.insync.replicas, and allow no unclean election"
            return _Cause("Kafka itself lost it", fix, input.answered)
        fault = self._last_fault(input.answered)
        after = bisect_left(self._weak, input.sent, key=lambda sent: sent.t)
        for sent in self._weak[after : after + 1] if fault and fault.nodes else ():
            if sent.t < input.answered + _NOTED_LATE:
                story = f"its record was sent with acks={sent.acks}, and Kafka did not keep it"
                return _Cause(story, "Set acks=all", input.answered)
        fix = _ANSWER_LAST if self._journeys.entrance else _HAND_OVER_LAST
        if death := self._death(self._journeys.producers, input.sent, input.answered + _IN_HAND):
            return _Cause(f"{self._told(death)} before it had sent the record", fix)
        return _Cause("its record is not in Kafka", f"{fix}, with acks=all", input.answered)

    def _dropped_after_kafka(self, input: Journey) -> _Cause:
        commit, (topic, _, _) = self._commit(input), input.places[0]
        done = commit.t if commit else input.answered
        death = self._death(self._journeys.consumers, done - _NOTED_LATE, done + _IN_HAND)
        done = min(done, death.t) if death else done
        passed = (
            f"the group {commit.group} committed past it at {done:.1f} s" if commit else f"it reached {topic}"
        )
        away = [
            each
            for each in self._outages
            if self._stores & set(each.instances)
            and each.t <= done <= each.end + _AUTO_COMMIT
            and input.sent < each.end
        ]
        # A frozen store merely keeps the record waiting in memory, where a kill finds it. So does a dead one,
        # if the group had the time to go on to later records, and did not.
        if death and commit and commit.t + _NOTED_LATE < death.t and not self._went_on(commit, death.t):
            away = [each for each in away if each.end < death.t]
        if store := next((each for each in away if each.how != "paused" or not death), None):
            return _Cause(f"{self._told(store)}, and {passed} although it was never stored", _KEEP_TRYING)
        if death:
            return _Cause(f"{passed}, and {self._told(death)} before it had stored it", _COMMIT_LAST)
        fix = f"{_COMMIT_LAST}. If your system filters its inputs, judge it with verify"
        return _Cause(f"{passed}, and it was never stored", fix, done)

    def _commit(self, input: Journey) -> Committed | None:
        """The last group to pass any of its records."""
        found = [
            commits[at]
            for topic, partition, offset in input.places
            for key, (highest, commits) in self._commits.items()
            if key[:2] == (topic, partition) and (at := bisect_right(highest, offset)) < len(commits)
        ]
        return max(found, key=lambda commit: commit.t, default=None)

    def _went_on(self, commit: Committed, before: float) -> bool:
        highest, commits = self._commits[commit.topic, commit.partition, commit.group]
        later = bisect_right(highest, commit.offset)
        return later < len(commits) and commits[later].t < before

    def _death(self, among: Collection[int] | None, first: float, last: float) -> _Outage | None:
        for each in self._outages:
            own = tuple(number for number in each.instances if among is None or number in among)
            if own and each.how != "paused" and first - 0.2 <= each.t <= last:
                return each._replace(instances=own)
        return None

    def _told(self, outage: _Outage) -> str:
        was = "was" if len(self._client.names(outage.instances)) == 1 else "were"
        how = outage.how if outage.how == "exited" else f"{was} {outage.how}"
        return f"{self._client.called(outage.instances)} {how} at {outage.t:.1f} s"

    def _last_fault(self, t: float) -> Fault | None:
        return next((each for each in reversed(self._faults) if each.t <= t + 0.2), None)

    def _meanwhile(self, t: float) -> str:
        if not (fault := self._last_fault(t)):
            return "that was before any fault"
        subject = (
            self._client.called(fault.instances) if fault.instances else fault.request or listed(fault.nodes)
        )
        return f'the last fault was "{fault.action} {subject}", at {fault.t:.1f} s'


def _outages(history: History) -> list[_Outage]:
    faults = [each for each in history.of(Fault) if each.instances]
    began = [(each.t, each.instances, each.verb.node or "") for each in faults if each.verb.breaks]
    began += [(each.t, (each.instance,), "exited") for each in history.of(Orphaned)]

    def end(t: float, instance: int) -> float:
        return next((e.t for e in faults if e.t > t and not e.verb.breaks and instance in e.instances), inf)

    return [_Outage(t, end(t, instances[0]), instances, how) for t, instances, how in sorted(began)]
