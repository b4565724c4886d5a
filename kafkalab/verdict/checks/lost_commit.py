"""A commit is lost when the final read lacks a record of a committed transaction. Each such transaction counts once.

One whose producer never learnt the outcome counts as committed once any of its records is read.
"""

from kafkalab.history.events import Transaction
from kafkalab.verdict.checks.finding import Everything, Finding, unread
from kafkalab.verdict.evidence_text import as_told, capped, numbered, were
from kafkalab.verdict.ledger import Ledger


def lost_commit(ledger: Ledger) -> Finding:
    if not ledger.was_read:
        return unread("a commit was lost")
    committed = list(filter(ledger.took_effect, ledger.transactions))
    if not committed:
        return Finding(None, "No transaction was committed, so there was no commit to lose")
    found = list(filter(ledger.absent, committed))

    def line(transaction: Transaction) -> str:
        return f"{as_told(transaction)}: the topic lacks {numbered('record', ledger.absent(transaction))}"

    text = f"{were(len(found), 'committed transaction')} lost, in whole or in part"
    return Finding(
        len(found), text, capped(found, line, "transaction"), [each.number for each in found], _before_faults
    )


def _before_faults(ledger: Ledger) -> Everything:
    fault, _ = ledger.moments.faulty
    numbers = [each.number for each in ledger.transactions if each.outcome == "committed" and each.t < fault]
    return numbers, "transaction committed before the first fault"
