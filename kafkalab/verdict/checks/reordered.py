"""A record is reordered when its first copy in a partition follows one that the same producer sent later.

Kafka promises this order only to an idempotent producer, and only within one partition. Single Produce
requests share no producer, so they may fall anywhere. A later copy of a record is a duplicate, and no more.
"""

from kafkalab.verdict.checks.finding import Finding, acknowledged_before_faults, unread
from kafkalab.verdict.evidence_text import capped, were
from kafkalab.verdict.ledger import Ledger


def reordered(ledger: Ledger) -> Finding:
    if not ledger.history.start.producer.idempotent:
        return Finding(None, "Order is checked only for an idempotent producer, and this one is not")
    if not ledger.was_read:
        return unread("records were reordered")
    stored = (write for write in ledger.history.writes if write.id in ledger.copies)
    producers = {write.id: write.producer for write in stored if write.producer > 0}
    late: list[tuple[int, int, int, int]] = []
    for partition, log in ledger.logs.items():
        highest: dict[int, int] = {}
        for offset, id in log:
            # Taking the id out leaves its later copies unjudged.
            producer = producers.pop(id, None)
            if producer is None:
                continue
            if id < highest.get(producer, id):
                late.append((id, offset, partition, highest[producer]))
            else:
                highest[producer] = id

    def line(found: tuple[int, int, int, int]) -> str:
        id, offset, partition, later = found
        return f"record {id} is at offset {offset} of partition {partition}, after record {later}"

    text = f"{were(len(late), 'record')} stored out of order"
    return Finding(
        len(late), text, capped(late, line, "record"), {id for id, *_ in late}, acknowledged_before_faults
    )
