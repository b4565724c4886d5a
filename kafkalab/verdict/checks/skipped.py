"""A record is skipped when it was due to a reader, and never delivered. It is repeated when it was processed twice.

Where a witness knows only ids, they are counted: one that n records share must be listed n times. A copy that the
producer sent again is not owed, since a careful consumer drops it. Among records that share an id, one that was
processed twice can stand in for one that was skipped, so only a count that comes out exactly proves anything.
"""

import numpy as np

from kafkalab.verdict.flow import ABORTED, OLDER, Column, Doubt, Found, Reader, find
from kafkalab.verdict.ledger import Ledger, nth


def skipped(ledger: Ledger, reader: Reader) -> Found:
    due = reader.due & (ledger.contents.state[reader.rows] < OLDER)
    if reader.given is not None:
        rows = reader.rows[due & ~reader.given]
        return Found(len(rows), rows=rows)
    rows = reader.rows[due]
    processed, offered, shared = _counts(ledger, reader)
    copies = ledger.count(ledger.row_ids[rows])
    owed = copies.clip(max=1)
    if len(ledger.claim_ids):
        owed = np.minimum(copies, ledger.meant.clip(min=1))
    elif (shared & (processed > 1) & (ledger.copies > 1)).any():  # which shows that it drops no copies
        owed = copies
    early = ledger.count(find(ledger.ids, np.asarray(reader.listed)[: reader.early]))
    # An id that was listed only once may be one whose later copies are dropped on purpose.
    short = owed - processed + early * (shared & (early > 1))
    rows = rows[(short > 0)[ledger.row_ids[rows]]]
    ids = ledger.row_ids[rows]
    rows = rows[nth(ids) < short[ids]]
    unclear = np.flatnonzero(shared & (copies > 0) & (processed != offered))
    doubts = [
        Doubt("skipped", "shared_ids", len(unclear), (ledger.name(each) or "",)) for each in unclear[:1]
    ]
    return Found(len(rows), rows=rows, doubts=doubts)


def repeated(ledger: Ledger, reader: Reader) -> Found:
    """Only a list of processed ids shows this. A record that is fetched twice may well be processed once."""
    processed, offered, shared = _counts(ledger, reader)
    extra = (processed - np.where(shared, offered, 1)).clip(min=0) * (offered > 0)
    return Found(int(extra.sum()), rows=reader.rows[(extra > 0)[ledger.row_ids[reader.rows]]])


def _counts(ledger: Ledger, reader: Reader) -> tuple[Column, Column, Column]:
    """For each id: its listings, the records with it that the reader could get, and whether those are unlike."""
    state, ids = ledger.contents.state[reader.rows], ledger.row_ids[reader.rows]
    processed = ledger.count(find(ledger.ids, np.asarray(reader.listed)))
    offered, older = ledger.count(ids[state < ABORTED]), ledger.count(ids[state == OLDER])
    recent = offered - older
    # Retries double a few records, and never most of them.
    mostly = recent.sum() >= 2 * (recent > 0).sum()
    shared = ledger.meant > 1 if len(ledger.claim_ids) else (recent > 1) & mostly
    return processed, offered, shared | (older > 0) & (offered > 1)
