"""A transaction is torn when the final read finds some of its records and lacks others, whatever its outcome.

Its bounds are those that its producer knew. The log's markers would show a torn transaction as two sound ones.
"""

from kafkalab.history.events import Transaction
from kafkalab.verdict.checks.finding import Everything, Finding, unread
from kafkalab.verdict.evidence_text import as_told, capped, numbered, were
from kafkalab.verdict.ledger import Ledger


def torn(ledger: Ledger) -> Finding:
    if not ledger.was_read:
        return unread("a transaction was torn")

    def present(transaction: Transaction) -> list[int]:
        return [id for id in transaction.ids if id in ledger.copies]

    def line(transaction: Transaction) -> str:
        has, lacks = numbered("record", present(transaction)), numbered("record", ledger.absent(transaction))
        return f"{as_told(transaction)}: {has} took effect, and {lacks} did not"

    found = [each for each in ledger.transactions if present(each) and ledger.absent(each)]
    text = f"{were(len(found), 'transaction')} torn"
    return Finding(
        len(found), text, capped(found, line, "transaction"), [each.number for each in found], _during_faults
    )


def _during_faults(ledger: Ledger) -> Everything:
    fault, healing = ledger.moments.faulty
    numbers = [each.number for each in ledger.transactions if fault <= each.began < healing]
    return numbers, "transaction begun between the first fault and the healing"
