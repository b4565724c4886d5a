"""A record is refused yet present when Kafka said that it was not written, and the final read finds it.

An application that sends a refused record again, or tells its user that it failed, is then wrong. A timeout
is no refusal: such a record's fate is unknown, and it may well be in the log.
"""

from kafkalab.history.events import Write
from kafkalab.verdict.checks.finding import Everything, Finding, unread
from kafkalab.verdict.evidence_text import capped, were
from kafkalab.verdict.ledger import Ledger


def refused_present(ledger: Ledger) -> Finding:
    if not ledger.was_read:
        return unread("a refused record was stored")
    found = {write.id: write for write in ledger.writes("refused") if write.id in ledger.copies}
    text = f"{were(len(found), 'refused record')} found in the log"
    if not found:
        return Finding(0, text, everything=_every_refused)
    places = {
        id: f"offset {offset} of partition {partition}"
        for partition, log in ledger.logs.items()
        for offset, id in log
        if id in found
    }

    def line(write: Write) -> str:
        error = f" with {write.error}" if write.error else ""
        return f"record {write.id} was refused{error} at {write.t:.1f} s, and is at {places[write.id]}"

    return Finding(
        len(found), text, capped(list(found.values()), line, "record"), found.keys(), _every_refused
    )


def _every_refused(ledger: Ledger) -> Everything:
    return [write.id for write in ledger.writes("refused")], "refused record"
