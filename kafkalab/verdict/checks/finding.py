"""What a check returns."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """`count` is None when the check cannot tell. `text` says either, as a sentence without its full stop.

    `subjects` holds the ids of the records concerned, or the numbers of the partitions.
    """

    count: int | None
    text: str
    evidence: tuple[str, ...] = ()
    subjects: Collection[int] = ()


def unread(question: str) -> Finding:
    return Finding(None, f"The topic was not read to its end, so it is not known whether {question}")
