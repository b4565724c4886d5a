"""The writes that failed. Neither kind is an anomaly, but a scenario may demand or forbid them.

A refused record was certainly not written. An unknown one may have been: it timed out, or was retried.
"""

from collections import defaultdict

from kafkalab.verdict.checks.finding import Everything, Finding
from kafkalab.verdict.evidence_text import capped, during, numbered, were
from kafkalab.verdict.ledger import Ledger


def refused(ledger: Ledger) -> Finding:
    return _ended(ledger, "refused", "refused")


def unknown(ledger: Ledger) -> Finding:
    return _ended(ledger, "unknown", "left with an unknown outcome")


def _ended(ledger: Ledger, outcome: str, phrase: str) -> Finding:
    by_error = defaultdict(list)
    for write in ledger.writes(outcome):
        by_error[write.error or "no answer"].append(write)

    def line(error: str) -> str:
        writes = by_error[error]
        records = numbered("record", (write.id for write in writes))
        return f"{error} for {records}, {during([write.t for write in writes])}"

    ids = [write.id for writes in by_error.values() for write in writes]
    text = f"{were(len(ids), 'write')} {phrase}"
    return Finding(len(ids), text, capped(list(by_error), line, "error"), ids, _sent_during_faults)


def _sent_during_faults(ledger: Ledger) -> Everything:
    fault, healing = ledger.moments.faulty
    ids = [write.id for write in ledger.history.writes if fault <= write.sent < healing]
    return ids, "record sent between the first fault and the healing"
