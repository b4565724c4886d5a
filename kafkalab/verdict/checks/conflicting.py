"""An offset is conflicting when acknowledgements, the group's reads and the final read put two records at it.

A lost record takes no part: that another one took its offset is evidence of the loss, and no second anomaly.
"""

from collections import defaultdict
from collections.abc import Iterator

from kafkalab.history.events import FOREIGN
from kafkalab.verdict.checks.finding import Finding, acknowledged_before_faults, unread
from kafkalab.verdict.evidence_text import capped, holding, were
from kafkalab.verdict.ledger import Ledger

_STORED = "in the final read"


def conflicting(ledger: Ledger) -> Finding:
    if not ledger.was_read:
        return unread("an offset held two records")
    # Only the claims that the final read does not bear out are kept, so a sound history costs no memory.
    disputed: dict[tuple[int, int], dict[int, str]] = defaultdict(dict)
    for partition, offset, id, witness in _claims(ledger):
        holder = ledger.holder(partition, offset)
        if holder != id and id in ledger.copies:
            claims = disputed[partition, offset]
            claims.setdefault(id, witness)
            if holder is not None:
                claims[holder] = _STORED
    conflicts = sorted(place for place, claims in disputed.items() if len(claims) > 1)

    def line(place: tuple[int, int]) -> str:
        held = (f"{holding([id])} {witness}" for id, witness in disputed[place].items())
        return f"offset {place[1]} of partition {place[0]} held {' and '.join(held)}"

    ids = {id for place in conflicts for id in disputed[place]} - {FOREIGN}
    text = f"{were(len(conflicts), 'offset')} seen with two different records"
    return Finding(len(conflicts), text, capped(conflicts, line, "offset"), ids, acknowledged_before_faults)


def _claims(ledger: Ledger) -> Iterator[tuple[int, int, int, str]]:
    for write in ledger.writes("acknowledged"):
        if write.offset is not None:
            yield write.partition, write.offset, write.id, "when acknowledged"
    for read, offset, id in ledger.consumed():
        yield read.partition, offset, id, "when consumed"
    for partition, log in ledger.logs.items():
        previous = None
        for offset, id in log:
            if previous and previous[0] == offset:
                yield partition, offset, previous[1], _STORED
                yield partition, offset, id, _STORED
            previous = offset, id
