"""The two ends of a whole system: what it answered to each input, and what its sinks hold.

The sinks count as one, which has an input only if each of them does, and as often as the one with most copies. An input
is promised if it was accepted. So is one that any sink has, whatever its answer: a reader of that sink was given it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import inf

import numpy as np

from kafkalab.history.events import Fault
from kafkalab.history.loading import History
from kafkalab.history.service_events import Awaited, Journey, Journeys, Orphaned, Verified
from kafkalab.verdict.flow import ACKNOWLEDGED, ALLOWED, OWN, Claims, Contents, Doubt, Flow, Found
from kafkalab.verdict.ledger import Ledger
from kafkalab.verdict.moments import Moments
from kafkalab.verdict.result import OF_THE_ENDS, Anomaly, SystemRecords

# Seconds. A consumer takes up its partitions within this time of each other.
_JOINING = 1.0


def ends_flow(history: History) -> Flow | None:
    """An input's id is its place among the inputs. Until a system has drained, nothing is missing."""
    journeys = next(reversed(history.of(Journeys)), None)
    if not (journeys and journeys.sinks and journeys.inputs):
        return None
    inputs, forgetful = journeys.inputs, list(_forgetful(history, journeys))
    copies = np.array([each.copies for each in inputs])
    # A sink that drops rows by itself may have dropped any, also before it was read.
    lacking = (np.delete(copies, forgetful, axis=1) == 0).any(axis=1)
    owed = np.full(len(inputs), journeys.drained)
    owed[excused(history, journeys)] = False
    accepted = np.array([each.answer == "accepted" for each in inputs])
    shown = np.array([any(each.copies) or any(each.seen) for each in inputs])
    claims = Claims(
        np.arange(len(inputs)),
        np.where(accepted & owed, ACKNOWLEDGED, ALLOWED),
        np.array([each.sent for each in inputs]),
        given=shown & owed & lacking,
    )
    rows = np.repeat(claims.id, np.where(lacking, 0, copies.max(axis=1).clip(min=1)))
    doubts = [Doubt("duplicated", "crowded", names=journeys.crowded)] if journeys.crowded else []
    if names := tuple(journeys.sinks[place] for place in forgetful):
        doubts += (Doubt(anomaly, "forgetful", names=names) for anomaly in ("lost", "duplicated"))
    return Flow(
        "ends",
        dict.fromkeys(OF_THE_ENDS if journeys.drained else ("duplicated",)),
        claims,
        Contents(rows, np.full(len(rows), -1), np.full(len(rows), OWN, np.int8)),
        exact=True,
        doubts=doubts,
    )


def excused(history: History, journeys: Journeys) -> list[int]:
    """The inputs that a consumer passed over because it began at the latest offset. Those are the very first."""
    inputs, first_fault = journeys.inputs, Moments.of(history).faulty[0]
    traceable = any(each.places for each in inputs)

    def passed_over(input: Journey) -> bool:
        never = [seen is None for seen, count in zip(input.seen, input.copies, strict=True) if not count]
        return bool(never and all(never) and (input.places or not traceable) and input.sent < first_fault)

    first = next((number for number, each in enumerate(inputs) if None not in each.seen), 0)
    if not any(each.answer == "accepted" and passed_over(each) for each in inputs[:first]):
        return []
    joined = inputs[first].sent + _JOINING
    return [number for number, each in enumerate(inputs) if each.sent < joined and passed_over(each)]


def system_records(
    history: History, ledger: Ledger | None = None, found: Mapping[Anomaly, Found] | None = None
) -> SystemRecords | None:
    if not (journeys := next(reversed(history.of(Journeys)), None)):
        return None
    answers = [each.answer for each in journeys.inputs]
    judged = [
        each.outcome == "passed" for each in history.of(Verified) if each.final or each.outcome == "failed"
    ]
    records = SystemRecords(
        answers.count("accepted"),
        answers.count("refused"),
        answers.count("unknown"),
        verified=next(iter(judged), None),
    )
    if not (ledger and found):
        return records
    doubted = {doubt.anomaly for doubt in ledger.flow.doubts}
    sure = {
        name: inputs_in(journeys, each) for name, each in found.items() if each.count or name not in doubted
    }
    if (lost := sure.get("lost")) is not None:
        partial = sum(any(each.copies) for each in lost)
        records = replace(records, lost=len(lost), partial=partial, lost_ids=tuple(each.id for each in lost))
    if (doubled := sure.get("duplicated")) is not None:
        records = replace(records, duplicated=len(doubled), duplicated_ids=tuple(each.id for each in doubled))
    return records


def inputs_in(journeys: Journeys, found: Found) -> list[Journey]:
    return [journeys.inputs[number] for number in found.claims.tolist()]


def _forgetful(history: History, journeys: Journeys) -> Iterator[int]:
    """The places of the sinks that drop rows by themselves.

    A death may cost rows until the system has recovered from it, but not again and again.
    """
    deaths = [
        each.t for each in history.of(Fault) if each.instances and each.verb.node in ("killed", "stopped")
    ]
    deaths += [each.t for each in history.of(Orphaned)]
    recoveries = [wait for wait in history.of(Awaited) if not wait.obstacle]
    shaken = [(t, next((wait.t for wait in recoveries if wait.began > t), inf)) for t in deaths]
    for place in range(len(journeys.sinks)):
        spans = {span for each in journeys.inputs if (span := each.gone[place])}
        explained = (any(t <= last and first <= end + _JOINING for t, end in shaken) for first, last in spans)
        if len(spans) > 2 * len(deaths) or not all(explained):
            yield place
