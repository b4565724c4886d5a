"""A record is lost when Kafka acknowledged it, or gave it to the consumer group, and the final read lacks it.

A record whose fate the producer never learned, and that nobody consumed, may be absent: nothing was promised.
A record that is found at another offset than it was given is not lost; see `conflicting`.
One whose offset retention has deleted cannot be checked. A transaction's records are promised only by its commit.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter

from kafkalab.verdict.acknowledgers import Acknowledgers
from kafkalab.verdict.checks.finding import Finding, acknowledged_before_faults, unread
from kafkalab.verdict.evidence_text import capped, during, holding, numbered, were
from kafkalab.verdict.ledger import Ledger
from kafkalab.verdict.result import Check, Loss


def losses(ledger: Ledger) -> tuple[Loss, ...]:
    """Every lost record, once, in the order of ids."""
    if not ledger.was_read:
        return ()

    def loss(id: int, partition: int, offset: int | None, broker: int | None, at: float) -> Loss:
        return Loss(id, partition, offset, broker, at, holding([ledger.holder(partition, offset)]))

    present = ledger.copies
    consumed: dict[int, Loss] = {}
    for read, offset, id in ledger.consumed():
        if id not in present and id not in consumed and not ledger.aged_out(read.partition, offset, id):
            consumed[id] = loss(id, read.partition, offset, None, read.t)
    acknowledgers = Acknowledgers(ledger.history)
    # Nearly every record may be lost, so these go in a list: a dict or a set takes five times the memory.
    found = []
    for write in ledger.promised():
        if write.id not in present:
            seen = consumed.pop(write.id, None)
            # With acks=0 only the consumer learns the offset.
            place = seen if seen and write.offset is None else write
            if not ledger.aged_out(place.partition, place.offset, write.id):
                found.append(loss(write.id, place.partition, place.offset, acknowledgers.of(write), write.t))
    found += consumed.values()
    found.sort(key=attrgetter("id"))
    return tuple(found)


def lost(ledger: Ledger, gone: Sequence[Loss]) -> Finding:
    if not ledger.was_read:
        return unread("records were lost")
    ids = [loss.id for loss in gone]
    absent = (write for write in ledger.promised() if write.id not in ledger.copies)
    acknowledged = [w.id for w in absent if not ledger.aged_out(w.partition, w.offset, w.id)]
    # Mostly every loss was acknowledged, and then no set of them all is needed.
    only_consumed = set(ids).difference(acknowledged) if len(acknowledged) < len(ids) else set()
    noun = "acknowledged or consumed record" if only_consumed else "acknowledged record"
    evidence = capped(
        _stretches(gone, only_consumed),
        lambda stretch: _line(ledger, stretch, acknowledged=stretch[0].id not in only_consumed),
        "lost range",
    )
    return Finding(len(gone), f"{were(len(gone), noun)} lost", evidence, ids, acknowledged_before_faults)


def aged_out(ledger: Ledger) -> Iterator[Check]:
    if any(ledger.log_starts.values()):
        absent = (write for write in ledger.promised() if write.id not in ledger.copies)
        if count := sum(ledger.aged_out(write.partition, write.offset, write.id) for write in absent):
            text = f"{were(count, 'acknowledged record')} deleted by retention before the final read."
            yield Check("aged_out", None, text, not_checked="loss of the lab's oldest records")


def _stretches(gone: Sequence[Loss], only_consumed: set[int]) -> list[list[Loss]]:
    """Losses at adjoining offsets that were promised in the same way, the earliest first."""
    alike = defaultdict(list)
    for loss in gone:
        alike[loss.partition, loss.broker, loss.id in only_consumed, loss.offset is None].append(loss)
    stretches: list[list[Loss]] = []
    for group in alike.values():
        previous = None
        for loss in sorted(group, key=lambda loss: loss.offset or 0):
            if previous is None or (loss.offset or 0) > previous + 1:
                stretches.append([])
            stretches[-1].append(loss)
            previous = loss.offset or 0
    return sorted(stretches, key=lambda stretch: stretch[0].at)


def _line(ledger: Ledger, stretch: Sequence[Loss], *, acknowledged: bool) -> str:
    first = stretch[0]
    records = numbered("record", (loss.id for loss in stretch))
    promise = "acknowledged" if acknowledged else "consumed by the group"
    if first.broker is not None:
        promise += f" by {ledger.history.broker_name(first.broker)}"
    promise += f" {during([loss.at for loss in stretch])}"
    offsets = [loss.offset for loss in stretch if loss.offset is not None]
    if not offsets:
        return f"{records} of partition {first.partition}, {promise} with no offset"
    now = holding({ledger.holder(first.partition, offset) for offset in offsets})
    there = "that offset now holds" if offsets[0] == offsets[-1] else "those offsets now hold"
    return (
        f"{records} at {numbered('offset', offsets)} of partition {first.partition}, {promise}; {there} {now}"
    )
