"""A record is skipped when the final read finds it, and the lab's consumer group was never given it.

The run waits for the group to reach the end, so a group that stalls for good has skipped all the rest. After a
truncation a group can be past offsets that are then written again, so a scenario that expects loss allows skips.
"""

from collections import defaultdict

from kafkalab.history.events import FOREIGN
from kafkalab.verdict.checks.finding import Finding, acknowledged_before_faults, unread
from kafkalab.verdict.evidence_text import capped, numbered, were
from kafkalab.verdict.ledger import Ledger, Log


def skipped(ledger: Ledger) -> Finding:
    if not ledger.was_read:
        return unread("the group skipped records")
    reads = defaultdict(list)
    for read in ledger.history.reads:
        if read.source == "group":
            reads[read.partition].append(read)
    missed: dict[int, list[tuple[int, int]]] = {}
    for partition, log in ledger.logs.items():
        given = Log.of(reads[partition])
        if given != log and (
            places := [(at, id) for at, id in log if id != FOREIGN and not given.has(at, id)]
        ):
            missed[partition] = places

    def line(partition: int) -> str:
        offsets, ids = zip(*missed[partition], strict=True)
        return f"{numbered('record', ids)} at {numbered('offset', offsets)} of partition {partition}"

    ids = [id for places in missed.values() for _, id in places]
    text = f"{were(len(ids), 'stored record')} skipped by the lab's consumer group"
    return Finding(len(ids), text, capped(list(missed), line, "partition"), ids, acknowledged_before_faults)
