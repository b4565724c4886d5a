"""What a check returns."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from kafkalab.verdict.ledger import Ledger

# The subjects that an outcome of `all` speaks of, and the words for one of them.
Everything = tuple[Collection[int], str]


@dataclass(frozen=True)
class Finding:
    """`count` is None when the check cannot tell. `text` says either, as a sentence without its full stop.

    `subjects` holds the ids of the records concerned, or the numbers of the partitions or transactions.
    `everything` gives those that `all` demands. It is a function since few scenarios ask, and
    there may be a million.
    """

    count: int | None
    text: str
    evidence: tuple[str, ...] = ()
    subjects: Collection[int] = ()
    everything: Callable[[Ledger], Everything] | None = None


def acknowledged_before_faults(ledger: Ledger) -> Everything:
    """`all` cannot be every record: some must be written before and after the faults."""
    fault, _ = ledger.moments.faulty
    ids = [write.id for write in ledger.promised() if write.t < fault]
    return ids, "record acknowledged before the first fault"


def unread(question: str) -> Finding:
    return Finding(None, f"The topic was not read to its end, so it is not known whether {question}")
