"""Each of the lab's lost records: who had promised it, and what holds its offset now."""

import numpy as np

from kafkalab.history.loading import History
from kafkalab.history.rows import Rows, or_none
from kafkalab.verdict.evidence_text import capped, during, holding, numbered
from kafkalab.verdict.explanations.acknowledgers import Acknowledgers
from kafkalab.verdict.flow import ACKNOWLEDGED, NOWHERE, Column, find, offsets_of, places_of
from kafkalab.verdict.ledger import Ledger
from kafkalab.verdict.result import Loss
from kafkalab.verdict.witnesses.workload import reads

_NOTHING = -2  # in place of the id of the record that holds an offset
_FIELDS = {
    "id": "i8",
    "partition": "i4",
    "offset": "i8",
    "broker": "i4",
    "at": "f8",
    "holder": "i8",
    "told": "?",
}


def losses(history: History, ledger: Ledger, gone: Column) -> Rows[Loss]:
    """Every lost record, once, in the order of ids. One whose writer was not `told` of it was only consumed."""
    claims = ledger.claims
    gone = gone[np.argsort(claims.id[gone])].astype(np.int32)
    rows = np.empty(len(gone), list(_FIELDS.items()))
    rows["id"], rows["partition"], rows["at"] = claims.id[gone], places_of(claims.spot[gone]), claims.t[gone]
    rows["offset"] = offsets_of(claims.spot[gone])
    rows["offset"][rows["offset"] == NOWHERE] = -1
    rows["holder"] = np.append(ledger.contents.id, _NOTHING)[ledger.holders[gone]]
    rows["told"] = (claims.outcome[gone] == ACKNOWLEDGED) & ledger.standing[gone]
    if len(gone):
        of = Acknowledgers(history).of
        rows["broker"] = np.fromiter(
            (-1 if (by := of(history.writes[int(n)])) is None else by for n in gone), np.int32
        )
    untold = np.flatnonzero(~rows["told"])
    rows["broker"][untold], ids = -1, rows["id"][untold]
    for read in reversed(reads(history, "group")) if len(untold) else ():
        at = find(ids, np.asarray(read.ids))
        rows["at"][untold[at[at >= 0]]] = read.t
    return Rows(rows, _loss)


def _loss(id: int, partition: int, offset: int, broker: int, at: float, holder: int, _: bool) -> Loss:
    return Loss(
        id, partition, or_none(offset), or_none(broker), at, holding([None if holder == _NOTHING else holder])
    )


def lost_ranges(history: History, rows: Column) -> tuple[str, ...]:
    """A line for the losses at adjoining offsets that were promised in the same way, the earliest first."""
    alike = [rows["offset"] < 0, rows["told"], rows["broker"], rows["partition"]]
    order = np.lexsort([rows["offset"], *alike]).astype(np.int32)
    apart = np.diff(rows["offset"][order]) > 1
    for column in alike:
        apart |= np.diff(column[order]) != 0
    bounds = np.flatnonzero(np.concatenate([[True], apart, [True]])) if len(rows) else np.zeros(1, int)

    def line(number: int) -> str:
        own = order[bounds[number] : bounds[number + 1]]
        first, records = rows[own[0]], numbered("record", rows["id"][own])
        promise = "acknowledged" if first["told"] else "consumed by the group"
        promise += f" by {history.broker_name(first['broker'])}" if first["broker"] >= 0 else ""
        promise += f" {during([rows['at'][own].min(), rows['at'][own].max()])}"
        if first["offset"] < 0:
            return f"{records} of partition {first['partition']}, {promise} with no offset"
        holders, offsets = rows["holder"][own], rows["offset"][own]
        now = holding([*holders[holders != _NOTHING], *([None] * bool((holders == _NOTHING).any()))])
        there = "that offset now holds" if offsets[0] == offsets[-1] else "those offsets now hold"
        return f"{records} at {numbered('offset', offsets)} of partition {first['partition']}, {promise}; {there} {now}"

    return capped(np.argsort(rows["at"][order[bounds[:-1]]], kind="stable").tolist(), line, "lost range")
