"""The lab's own producer and consumer group, which know each record by an id of its own and by its offset."""

from collections.abc import Sequence

import numpy as np

from kafkalab.history.events import FOREIGN, Created, Read, Settled, Transaction
from kafkalab.history.loading import History
from kafkalab.verdict.flow import (
    ENDINGS,
    EXCUSED,
    NOWHERE,
    OTHERS,
    OWN,
    Claims,
    Column,
    Contents,
    Flow,
    Place,
    Reader,
    find,
    joined,
    spots,
)
from kafkalab.verdict.result import Anomaly


def workload_flow(history: History) -> Flow:
    """A partition's place is its number. A claim's index is its write's, and a transaction's is its event's."""
    writes, transactions = history.writes.columns, history.of(Transaction)
    starts = {end.partition: end.log_start for end in history.of(Settled)}
    last = max(
        [int(writes["partition"].max(initial=0)), *starts, *(read.partition for read in history.reads)]
    )
    places = [
        Place(history.start.topic, number, start := starts.get(number, 0), NOWHERE, expired=start > 0)
        for number in range(last + 1)
    ]
    contents = _contents(*sightings(reads(history, "final")))
    by_id = np.argsort(writes["id"], kind="stable").astype(np.int32)

    def claims_of(ids: Column) -> Column:
        return np.asarray(np.append(by_id, np.int32(-1))[find(writes["id"][by_id], ids)])

    transaction = np.full(len(writes) + 1, -1, np.int32)
    sizes = [len(each.ids) for each in transactions]
    transaction[claims_of(joined(each.ids for each in transactions))] = np.repeat(range(len(sizes)), sizes)
    spot, given = spots(writes["partition"], writes["offset"]), np.zeros(len(writes) + 1, bool)
    seen_at, seen = sightings(reads(history, "group"))
    consumed = claims_of(seen)
    given[consumed] = True
    # With acks=0, or no answer, only the consumer learns the offset. Its first word counts.
    placed = np.flatnonzero(np.append(writes["offset"] < 0, False)[consumed])[::-1]
    spot[consumed[placed]] = seen_at[placed]
    gone = writes["t"] < _remade(history)
    spot[gone] |= NOWHERE
    claims = Claims(
        writes["id"],
        np.where(gone, np.int8(EXCUSED), writes["outcome"]),
        writes["t"],
        spot,
        given[:-1],
        writer=writes["producer"] - 1,  # single Produce requests share no producer
        turn=writes["id"],
        transaction=transaction[:-1],
    )
    rows, delivered = find(contents.spot, seen_at), np.zeros(len(contents.id) + 1, bool)
    delivered[rows[np.append(contents.id, FOREIGN)[rows] == seen]] = True
    everything = np.arange(len(contents.id), dtype=np.int32)
    group = Reader("the lab's consumer group", everything, contents.state == OWN, delivered[:-1])
    endings = np.array([ENDINGS.index(each.outcome) for each in transactions], np.int8)
    sees: list[Anomaly] = ["lost", "duplicated", "skipped", "reordered", "aborted_read", "torn"]
    return Flow("workload", dict.fromkeys(sees), claims, contents, places, [group], endings, exact=True)


def reads(history: History, source: str) -> list[Read]:
    since = _remade(history)
    return [read for read in history.reads if read.source == source and read.t >= since]


def _remade(history: History) -> float:
    """When the lab last deleted its topic and made it again. The earlier records went with it."""
    own = (each for each in history.of(Created) if each.topic == history.start.topic)
    return max((each.remade or 0 for each in own), default=0) or -np.inf


def sightings(events: Sequence[Read]) -> tuple[Column, Column]:
    """The spot and the id of each record."""
    return joined(spots(read.partition, read.offsets) for read in events), joined(read.ids for read in events)


def _contents(spot: Column, ids: Column) -> Contents:
    if (spot[1:] <= spot[:-1]).any():
        order = np.lexsort((ids, spot))
        spot, ids = spot[order], ids[order]
        # A read that started over meets the same record at the same offset, which is no duplicate.
        new = np.append(True, (spot[1:] != spot[:-1]) | (ids[1:] != ids[:-1]))
        spot, ids = spot[new], ids[new]
    return Contents(ids, spot, np.where(ids == FOREIGN, np.int8(OTHERS), np.int8(OWN)))
