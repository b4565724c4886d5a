"""A record is duplicated when the sink holds more copies of it than were promised, or than one. Each extra counts.

Copies in aborted transactions are none. Nor is an offset that a reader is given twice: the log holds it once.

An id that was promised several times may be several records that are alike on purpose, or one that was sent again.
Nobody can tell, and so neither for any id of a flow in which many repeat.
"""

import numpy as np

from kafkalab.verdict.flow import ALLOWED, OWN, Doubt, Found, distinct, places_of
from kafkalab.verdict.ledger import Ledger

# The share of ids that may repeat, as a heartbeat does, while the others still count as unique.
_FEW = 0.05


def duplicated(ledger: Ledger) -> Found:
    flow, meant, copies = ledger.flow, ledger.meant, ledger.copies
    extra, doubts = ledger.count(ledger.claim_ids[ledger.claims.outcome == ALLOWED]), []
    extra += meant
    np.subtract(copies, extra.clip(min=1, out=extra), out=extra).clip(min=0, out=extra)
    if not flow.exact:
        unclear = (meant > 1) & (copies > 1)
        # With no claims at all, only the copies hint at it. Retries double a few records, and never most of them.
        many = (meant > 1).sum() > _FEW * (meant > 0).sum()
        if many or (not len(ledger.claim_ids) and (copies > 1).sum() > (copies > 0).sum() / 2):
            unclear = copies > 1
        extra[unclear] = 0
        where = distinct(places_of(ledger.contents.spot[unclear[ledger.row_ids]])).tolist()
        count, name = int((copies[unclear] - 1).sum()), ledger.name(int(unclear.argmax())) if where else None
        topics = {flow.places[number].topic if number >= 0 else None for number in where}
        doubts = [Doubt("duplicated", "alike", count, (name or "",), topic) for topic in topics]
    rows = np.flatnonzero((extra > 0)[ledger.row_ids] & (ledger.contents.state == OWN))
    return Found(int(extra.sum()), np.flatnonzero((extra > 0)[ledger.claim_ids]), rows, doubts)
