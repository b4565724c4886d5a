"""Transactions and the last stable offset, as sentences of the story."""

from collections.abc import Iterator
from itertools import pairwise

from kafkalab.history.events import Stable, Transaction
from kafkalab.history.loading import History
from kafkalab.phrases import counted
from kafkalab.report.evidence import Evidence
from kafkalab.report.formatting import moment
from kafkalab.report.offsets import Point
from kafkalab.verdict.result import Transactions

# Seconds. Every transaction holds the last stable offset back for a moment.
_FROZEN = 1.0


def stable_offsets(history: History) -> list[Point]:
    return [(event.t, event.offset) for event in history.of(Stable)]


def frozen_reads(evidence: Evidence) -> Iterator[tuple[float, str]]:
    """The times for which the last stable offset stood still below the high watermark."""
    history, marks = evidence.history, evidence.offsets.high_watermark
    for (start, offset), (end, _) in pairwise([*stable_offsets(history), (history.duration, None)]):
        if offset is None or end - start < _FROZEN:
            continue
        since = max(start, next((t for t, mark in marks if mark is not None and mark > offset), end))
        if end - since >= _FROZEN:
            when = f"From {moment(since)} to {moment(end)}"
            yield since, f"{when} an open transaction kept read_committed consumers at offset {offset:,}."


def transaction_errors(history: History) -> Iterator[tuple[float, str]]:
    for each in history.of(Transaction):
        if each.error:
            fate = "may or may not be committed" if each.outcome == "unknown" else "was not committed"
            yield (
                each.t,
                f"At {moment(each.t)} the lab's producer got {each.error}, and its transaction {fate}.",
            )


def transactions_sentence(told: Transactions) -> str:
    doubt = f", and left {told.unknown:,} in doubt" if told.unknown else ""
    torn = "" if told.torn is None else f"; {told.torn or 'none'} {'were' if told.torn > 1 else 'was'} torn"
    committed = counted(told.committed, "transaction")
    return f"The lab's producer committed {committed} and aborted {told.aborted:,}{doubt}{torn}."
