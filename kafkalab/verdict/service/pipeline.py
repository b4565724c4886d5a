"""Whether each input of a pipeline had its effect exactly once.

An input is missing when it gave fewer outputs than every input gave before the first fault, and duplicated when it
gave more. Outputs that were unlike then must be unlike now, so that a copy of one cannot stand in for another.
An input that Kafka itself stored twice may rightly give twice as many.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

from kafkalab.history.events import Fault
from kafkalab.history.loading import History
from kafkalab.history.pipeline_events import Input, Inputs
from kafkalab.history.wire_events import Committed
from kafkalab.phrases import counted, listed
from kafkalab.verdict.evidence_text import capped, sentences
from kafkalab.verdict.result import Check, PipelineRecords

# Seconds before a kill in which a commit may have been about records that were still on their way.
_IN_FLIGHT = 10.0
_COMMIT_LAST = "Commit an offset only once Kafka has acknowledged its outputs"
_USE_TRANSACTIONS = "For exactly-once, write the outputs and the offsets in one transaction"


def judge_pipeline(history: History, *, exactly_once: bool) -> tuple[list[Check], PipelineRecords | None]:
    client, traced = history.start.client, next(reversed(history.of(Inputs)), None)
    if not client or not client.input:
        return list(_not_traced(history)), None
    if traced is None or not traced.inputs:
        return [Check("pipeline", None, "Your outputs were not read back, so nothing was proved.")], None
    due = [each for each in traced.inputs if traced.due is None or each.offset < traced.due[each.partition]]
    missing = [each for each in due if _lacks(each, traced)]
    doubled = [each for each in traced.inputs if _exceeds(each, traced)]
    causes, total = _Causes(history, client.input), counted(len(traced.inputs), "input")
    checks = [
        _check("pipeline_missing", missing, total, "had an output missing", causes.of_missing, fails=True),
        _check(
            "pipeline_duplicated",
            doubled,
            total,
            "had an output twice",
            causes.of_doubled,
            fails=exactly_once,
        ),
    ]
    if equal := [topic for usual in traced.gives if usual.distinct < usual.outputs for topic in usual.topics]:
        text = (
            f"Even before any fault, an input gave records with the same key and value in {listed(equal)}. They were "
            "taken as meant, so one may stand in for another. If they are duplicates, check that all instances share "
            "one group."
        )
        checks.append(Check("pipeline_equal_outputs", None, text, not_checked="equal outputs of one input"))
    if left := len(traced.inputs) - len(due):
        text = f"Your service had not finished with {counted(left, 'input')}, which may still lack their outputs."
        checks.append(Check("pipeline_unfinished", None, text, not_checked="its last inputs"))
    ids = (tuple(each.id for each in found) for found in (missing, doubled))
    return checks, PipelineRecords(len(traced.inputs), len(missing), len(doubled), *ids)


def _not_traced(history: History) -> Iterator[Check]:
    if any(fault.instances and fault.verb.breaks for fault in history.of(Fault)) and history.of(Committed):
        text = (
            "What became of the records that your service had read is not checked: add --input and --output."
        )
        yield Check("pipeline", None, text, not_checked="the effect of each input")


def _lacks(input: Input, traced: Inputs) -> bool:
    found = zip(input.outputs, input.distinct, traced.gives, strict=True)
    return any(outputs < usual.outputs or distinct < usual.distinct for outputs, distinct, usual in found)


def _exceeds(input: Input, traced: Inputs) -> bool:
    found = zip(input.outputs, traced.gives, strict=True)
    return any(outputs > usual.outputs * max(input.copies, 1) for outputs, usual in found)


def _check(
    name: str,
    inputs: Sequence[Input],
    total: str,
    what: str,
    causes: Callable[[Sequence[Input]], list[tuple[str, str]]],
    *,
    fails: bool,
) -> Check:
    """`causes` gives sentences, each with its fix."""
    if not inputs:
        return Check(name, True, f"None of {total} {what}.")
    found = causes(inputs)
    text = sentences(f"{len(inputs):,} of {total} {what}: {found[0][0]}", found[0][1] if fails else None)
    return Check(
        name, not fails, text, (*capped(found[1:], lambda each: each[0], "cause"), _examples(inputs))
    )


def _examples(inputs: Sequence[Input]) -> str:
    return f"ids: {listed(each.id for each in inputs)}"


class _Causes:
    """Explains inputs by the first commit that passed each, and by the faults around it."""

    def __init__(self, history: History, topic: str) -> None:
        self._client, self._topic = history.start.client, topic
        self._faults = [fault for fault in history.of(Fault) if fault.verb.breaks]
        self._commits: dict[int, list[Committed]] = defaultdict(list)
        for commit in history.of(Committed):
            if commit.topic == topic:
                self._commits[commit.partition].append(commit)
        self._highest = {
            partition: list(accumulate((commit.offset for commit in commits), max))
            for partition, commits in self._commits.items()
        }

    def of_missing(self, inputs: Sequence[Input]) -> list[tuple[str, str]]:
        gone = sum(not each.copies for each in inputs)
        found = [(f"Kafka itself lost {gone:,} of them from {self._topic}", "")] if gone else []
        by_kill, others = defaultdict(list), defaultdict(list)
        for input in (each for each in inputs if each.copies):
            commit = self._passing(input)
            kill = self._next_fault(commit.t) if commit else None
            if commit and kill and kill.instances and kill.t - commit.t < _IN_FLIGHT:
                by_kill[kill].append(commit)
            else:
                others[self._last_fault(commit.t if commit else input.sent)].append(commit)
        for kill, commits in by_kill.items():
            last = max(commits, key=lambda commit: commit.t)
            text = (
                f"{self._who(kill)} committed offset {last.offset:,} of partition {last.partition} at {last.t:.1f} s, "
                f"{self._suffered(kill)}, and had not produced {len(commits):,} of the records that it had committed"
            )
            found.append((text, _COMMIT_LAST))
        for fault, passed in others.items():
            did = "committed past" if all(passed) else "read past"
            text = f"the service {did} {counted(len(passed), 'record')} and never produced them{self._since(fault)}"
            found.append((text, _COMMIT_LAST))
        return found

    def of_doubled(self, inputs: Sequence[Input]) -> list[tuple[str, str]]:
        by_kill, others = defaultdict(list), defaultdict(list)
        for input in inputs:
            # A commit in a transaction may have been undone, so the kill is looked for from the sending on.
            commit = self._passing(input)
            until = commit.t + _IN_FLIGHT * commit.transactional if commit else float("inf")
            if kill := next((f for f in self._faults if f.instances and input.sent <= f.t <= until), None):
                by_kill[kill].append(input)
            else:
                others[self._last_fault(commit.t if commit else input.sent)].append(input)
        told = [
            f"{self._who(kill)} had produced {counted(len(each), 'record')} and not committed their offsets, "
            f"{self._suffered(kill)}, and they were produced again"
            for kill, each in by_kill.items()
        ]
        told += [
            f"the service produced {counted(len(each), 'record')} again{self._since(fault)}"
            for fault, each in others.items()
        ]
        return [(text, _USE_TRANSACTIONS) for text in told]

    def _passing(self, input: Input) -> Committed | None:
        commits = self._commits[input.partition]
        place = bisect_right(self._highest.get(input.partition, ()), input.offset)
        return commits[place] if place < len(commits) else None

    def _next_fault(self, t: float) -> Fault | None:
        """A commit is noted as its answer passes, which may be a moment after the kill."""
        return next((fault for fault in self._faults if fault.t >= t - 0.2), None)

    def _last_fault(self, t: float) -> Fault | None:
        return next((fault for fault in reversed(self._faults) if fault.t <= t), None)

    def _who(self, fault: Fault) -> str:
        assert self._client
        return self._client.called(fault.instances)

    def _suffered(self, fault: Fault) -> str:
        return f"{fault.verb.done.format(was='was')} at {fault.t:.1f} s"

    def _since(self, fault: Fault | None) -> str:
        if fault is None:
            return ", before any fault"
        subject = self._who(fault) if fault.instances else fault.request or listed(fault.nodes)
        return f', after the fault "{fault.action} {subject}" at {fault.t:.1f} s'
