"""Evidence in few words, whatever the number of records."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from kafkalab.history.events import FOREIGN, Transaction
from kafkalab.phrases import counted
from kafkalab.verdict.flow import distinct

MOST_LINES = 8
MOST_RANGES = 6
LONGEST_ID = 60

_T = TypeVar("_T")


def were(count: int, noun: str) -> str:
    """The start of a sentence: "No record was", "1 record was" or "2 records were"."""
    if count == 0:
        return f"No {noun} was"
    return f"{counted(count, noun)} {'was' if count == 1 else 'were'}"


def numbered(noun: str, numbers: Iterable[int]) -> str:
    """Such as "record 3", or "records 3–9, 12 and 40 more"."""
    ordered = distinct(np.fromiter(numbers, np.int64))
    ends = np.append(np.flatnonzero(np.diff(ordered) != 1) + 1, len(ordered))[:MOST_RANGES].tolist()
    runs = [(ordered[first], ordered[end - 1]) for first, end in pairwise([0, *ends]) if end]
    text = ", ".join(str(low) if low == high else f"{low}–{high}" for low, high in runs)
    more = len(ordered) - ends[-1]
    return f"{noun}{'' if len(ordered) == 1 else 's'} {text}" + (f" and {more:,} more" if more else "")


def holding(ids: Collection[int | None]) -> str:
    """What some offsets hold, from the id at each: None for nothing."""
    ours = [id for id in ids if id is not None and id != FOREIGN]
    parts = [numbered("record", ours)] if ours else []
    if FOREIGN in ids:
        parts.append("a record that the lab did not write")
    if None in ids:
        parts.append("nothing")
    return " or ".join(parts)


def during(times: Collection[float]) -> str:
    first, last = f"{min(times):.1f}", f"{max(times):.1f}"
    return f"at {first} s" if first == last else f"from {first} to {last} s"


def as_told(transaction: Transaction) -> str:
    """Such as "transaction 7, committed at 2.1 s"."""
    ended = "left in doubt" if transaction.outcome == "unknown" else transaction.outcome
    error = f"after {transaction.error}" if transaction.error else "with no error"
    return f"transaction {transaction.number}, {ended} at {transaction.t:.1f} s {error}"


def capped(items: Sequence[_T], line: Callable[[_T], str], noun: str) -> tuple[str, ...]:
    """A line for each of the first few items, and how many more there are."""
    more = len(items) - MOST_LINES
    rest = [f"and {counted(more, f'more {noun}')}"] if more > 0 else []
    return (*map(line, items[:MOST_LINES]), *rest)


def quoted(id: str) -> str:
    """A user's id may be a whole record's value, of any length and with any characters."""
    return json.dumps(id[:LONGEST_ID], ensure_ascii=False) + ("…" if len(id) > LONGEST_ID else "")


def sentences(*parts: str | None) -> str:
    """These parts, each ended with a full stop. None is capitalised: it may begin with a setting's name."""
    texts = [part.strip() for part in parts if part and part.strip()]
    return " ".join(text if text.endswith((".", "?", "!")) else f"{text}." for text in texts)
