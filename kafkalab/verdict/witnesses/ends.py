"""The two ends of a whole system: what it answered to each input, and what its sinks hold.

The sinks count as one, which has an input only if each of them does, and as often as the one with most copies. An input
is promised if it was accepted. So is one that any sink has, whatever its answer: a reader of that sink was given it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from kafkalab.history.events import Fault
from kafkalab.history.loading import History
from kafkalab.history.service_events import Journey, Journeys, Orphaned, Verified
from kafkalab.verdict.flow import ACKNOWLEDGED, ALLOWED, OWN, Claims, Contents, Doubt, Flow, Found
from kafkalab.verdict.ledger import Ledger
from kafkalab.verdict.result import OF_THE_ENDS, Anomaly, SystemRecords

# Seconds. A consumer takes up its partitions within this time of each other.
_JOINING = 1.0


def ends_flow(history: History) -> Flow | None:
    """An input's id is its place among the inputs. Until a system has drained, nothing is missing."""
    journeys = next(reversed(history.of(Journeys)), None)
    if not (journeys and journeys.sinks and journeys.inputs):
        return None
    inputs, forgotten = journeys.inputs, set(_forgotten(history, journeys))
    copies = np.array([each.copies for each in inputs])
    owed = np.full(len(inputs), journeys.drained)
    owed[[*excused(journeys), *(number for number, _ in forgotten)]] = False
    accepted = np.array([each.answer == "accepted" for each in inputs])
    shown = np.array([any(each.copies) or any(each.gone) for each in inputs])
    claims = Claims(
        np.arange(len(inputs)),
        np.where(accepted & owed, ACKNOWLEDGED, ALLOWED),
        np.array([each.sent for each in inputs]),
        given=shown & owed & (copies.min(axis=1) == 0),
    )
    rows = np.repeat(claims.id, np.where(copies.min(axis=1) > 0, copies.max(axis=1), 0))
    doubts = [Doubt("duplicated", "crowded", names=journeys.crowded)] if journeys.crowded else []
    if names := tuple(sorted({sink for _, sink in forgotten})):
        doubts += (Doubt(anomaly, "forgetful", len(forgotten), names) for anomaly in ("lost", "duplicated"))
    return Flow(
        "ends",
        dict.fromkeys(OF_THE_ENDS if journeys.drained else ("duplicated",)),
        claims,
        Contents(rows, np.full(len(rows), -1), np.full(len(rows), OWN, np.int8)),
        exact=True,
        doubts=doubts,
    )


def excused(journeys: Journeys) -> list[int]:
    """The inputs that a consumer passed over because it began at the latest offset. Those are the very first."""
    missing = [not all(each.copies) and not any(each.gone) for each in journeys.inputs]
    first = missing.index(False) if False in missing else 0
    if not any(each.answer == "accepted" and each.places for each in journeys.inputs[:first]):
        return []
    joined = journeys.inputs[first].sent + _JOINING
    return [
        number
        for number, each in enumerate(journeys.inputs)
        if missing[number] and each.places and each.sent < joined
    ]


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


def _forgotten(history: History, journeys: Journeys) -> Iterator[tuple[int, str]]:
    """The inputs that a sink has dropped, if it ever drops any while no process has just died."""
    deaths = [
        each.t for each in history.of(Fault) if each.instances and each.verb.node in ("killed", "stopped")
    ]
    deaths += [each.t for each in history.of(Orphaned)]
    for place, sink in enumerate(journeys.sinks):
        gone = {number: span for number, each in enumerate(journeys.inputs) if (span := each.gone[place])}
        if any(all(not first - _JOINING <= t <= last for t in deaths) for first, last in set(gone.values())):
            yield from ((number, sink) for number in gone)
