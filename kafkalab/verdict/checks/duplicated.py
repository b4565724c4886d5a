"""A record is duplicated when the final read finds it at more than one offset. Each extra copy counts.

A producer without idempotence does this whenever it resends a request whose answer went missing. A group
that is given one offset twice, as after a rebalance, has found no duplicate: the log holds the record once.
"""

from collections import defaultdict

from kafkalab.phrases import counted
from kafkalab.verdict.checks.finding import Finding, acknowledged_before_faults, unread
from kafkalab.verdict.evidence_text import capped, numbered, were
from kafkalab.verdict.ledger import Ledger


def duplicated(ledger: Ledger) -> Finding:
    if not ledger.was_read:
        return unread("records were duplicated")
    repeated = {id: copies for id, copies in ledger.copies.items() if copies > 1}
    extra = sum(repeated.values()) - len(repeated)
    text = f"{were(len(repeated), 'record')} stored more than once"
    if not repeated:
        return Finding(0, text, everything=acknowledged_before_faults)
    if extra > len(repeated):
        text += f", making {counted(extra, 'duplicate')}"
    places: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for partition, log in ledger.logs.items():
        for offset, id in log:
            if id in repeated:
                places[id][partition].append(offset)

    def line(id: int) -> str:
        where = (f"{numbered('offset', at)} of partition {number}" for number, at in places[id].items())
        return f"record {id} is at {' and '.join(where)}"

    return Finding(
        extra, text, capped(sorted(repeated), line, "record"), repeated.keys(), acknowledged_before_faults
    )
