"""Why a pipeline's inputs had an output missing, or had one twice."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from kafkalab.history.events import Fault
from kafkalab.history.loading import History
from kafkalab.history.service_events import Input, Inputs
from kafkalab.history.wire_events import Committed
from kafkalab.phrases import counted, listed
from kafkalab.verdict.evidence_text import capped, sentences
from kafkalab.verdict.flow import Found
from kafkalab.verdict.ledger import Ledger
from kafkalab.verdict.result import Anomaly

# Seconds before a kill in which a commit may have been about records that were still on their way.
_IN_FLIGHT = 10.0
_COMMIT_LAST = "Commit an offset only once Kafka has acknowledged its outputs"
_USE_TRANSACTIONS = "For exactly-once, write the outputs and the offsets in one transaction"
# For a service that has done that already.
_REWIND = "After an abort, go back to the group's committed offsets before you read on"
_INSIDE = (
    "Check that every output is sent inside the transaction, and that its offsets are those of its own inputs"
)


def inputs_of(history: History, ledger: Ledger, found: Found) -> list[Input]:
    return [history.of(Inputs)[-1].inputs[n] for n in np.unique(ledger.claims.source[found.claims]).tolist()]


def explain_inputs(
    history: History, ledger: Ledger, anomaly: Anomaly, found: Found, *, fails: bool
) -> tuple[str, tuple[str, ...]]:
    inputs, causes = inputs_of(history, ledger, found), _Causes(history)
    what, told = (
        ("had an output missing", causes.of_missing(inputs))
        if anomaly == "lost"
        else ("had an output twice", causes.of_doubled(inputs))
    )
    total = counted(len(history.of(Inputs)[-1].inputs), "input")
    text = sentences(f"{len(inputs):,} of {total} {what}: {told[0][0]}", told[0][1] if fails else None)
    return text, (
        *capped(told[1:], lambda each: each[0], "cause"),
        f"ids: {listed(each.id for each in inputs)}",
    )


class _Causes:
    """Explains inputs by the first commit that passed each, and by the faults around it."""

    def __init__(self, history: History) -> None:
        assert history.start.client
        self._client, self._gives = history.start.client, history.of(Inputs)[-1].gives
        self._topic = topic = self._client.input
        self._faults = [fault for fault in history.of(Fault) if fault.verb.breaks]
        self._kills = [fault for fault in self._faults if fault.instances and not fault.request]
        self._commits: dict[int, list[Committed]] = defaultdict(list)
        for commit in history.of(Committed):
            if commit.topic == topic:
                self._commits[commit.partition].append(commit)
        made = [commit for commits in self._commits.values() for commit in commits]
        self._transactional = bool(made) and all(commit.transactional for commit in made)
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
            if commit and kill and kill in self._kills and kill.t - commit.t < _IN_FLIGHT:
                by_kill[kill].append(commit)
            else:
                others[self._last_fault(commit.t if commit else input.sent)].append(commit)
        for kill, commits in by_kill.items():
            last = max(commits, key=lambda commit: commit.t)
            text = (
                f"{self._who(kill)} committed offset {last.offset:,} of partition {last.partition} at {last.t:.1f} s, "
                f"{self._suffered(kill)}, and had not produced {len(commits):,} of the records that it had committed"
            )
            found.append((text, _REWIND if self._transactional else _COMMIT_LAST))
        for fault, passed in others.items():
            did = "committed past" if all(passed) else "read past"
            text = f"the service {did} {counted(len(passed), 'record')} and never produced them{self._since(fault)}"
            found.append((text, _REWIND if self._transactional else _COMMIT_LAST))
        return found

    def of_doubled(self, inputs: Sequence[Input]) -> list[tuple[str, str]]:
        if (doers := max(usual.instances or 1 for usual in self._gives)) > 1:
            text = f"even before any fault, {doers} instances of your program each answered the same input"
            return [(text, "Give all instances the same group.id")]
        by_kill, others = defaultdict(list), defaultdict(list)
        for input in inputs:
            # A commit in a transaction may have been undone, so the kill is looked for from the sending on.
            commit = self._passing(input)
            until = commit.t + _IN_FLIGHT * commit.transactional if commit else float("inf")
            if kill := next((f for f in self._kills if input.sent <= f.t <= until), None):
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
        return [(text, _INSIDE if self._transactional else _USE_TRANSACTIONS) for text in told]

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
        return self._client.called(fault.instances)

    def _suffered(self, fault: Fault) -> str:
        return f"{fault.verb.done.format(was='was')} at {fault.t:.1f} s"

    def _since(self, fault: Fault | None) -> str:
        if fault is None:
            return ", before any fault"
        subject = (
            self._who(fault) if fault.instances else fault.request or listed(fault.nodes) or fault.manner
        )
        return f', after the fault "{fault.action} {subject}" at {fault.t:.1f} s'
