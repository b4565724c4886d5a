"""A read is aborted when a read_committed consumer is given a record of a transaction that was aborted.

The producer was told that the abort succeeded, or it never asked to commit. Each such transaction counts once.
"""

from kafkalab.history.events import Transaction
from kafkalab.verdict.checks.finding import Everything, Finding, unread
from kafkalab.verdict.evidence_text import as_told, capped, numbered, were
from kafkalab.verdict.ledger import Ledger


def aborted_read(ledger: Ledger) -> Finding:
    aborted = [each for each in ledger.transactions if each.outcome == "aborted"]
    found = [each for each in aborted if any(map(ledger.was_given, each.ids))]
    if not found and not ledger.was_read:
        return unread("an aborted transaction can be read")
    if not aborted:
        return Finding(None, "No transaction was aborted, so it is not known whether one can be read")

    def line(transaction: Transaction) -> str:
        return f"{as_told(transaction)}: a consumer got {numbered('record', filter(ledger.was_given, transaction.ids))}"

    text = f"{were(len(found), 'aborted transaction')} read as if committed"
    return Finding(
        len(found), text, capped(found, line, "transaction"), [each.number for each in found], _every_aborted
    )


def _every_aborted(ledger: Ledger) -> Everything:
    return [each.number for each in ledger.transactions if each.outcome == "aborted"], "aborted transaction"
