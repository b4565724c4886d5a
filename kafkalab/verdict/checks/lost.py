"""A record is lost when it was promised, and the sink lacks it.

It is promised once it was acknowledged, or given to a reader. With acks=0 the client takes it for written once it is
sent. A transaction's records are promised only by its commit.

A claim with an offset is met only by that record at that offset, unless no other claim has its id. Where Kafka gave
one offset out twice, one of the two is lost, even if they are equal or the offset is empty by now. Other claims are
counted: an id that was promised n times needs n copies. What compaction or retention removed is not lost.
"""

from collections import defaultdict

import numpy as np

from kafkalab.verdict.flow import (
    ABORTED,
    EXCUSED,
    OPEN,
    OWN,
    UNKNOWN,
    Column,
    Doubt,
    Found,
    places_of,
)
from kafkalab.verdict.ledger import Ledger, nth


def lost(ledger: Ledger) -> Found:
    met, shared = _met(ledger)
    gone, doubts = np.flatnonzero(ledger.promised & ~met), list[Doubt]()
    for kind, unclear in (
        ("unread", ledger.of_places("end", gone) < 0),
        ("open", ledger.states[gone] == OPEN),
        ("compacted", ledger.of_places("compacted", gone) & ~ledger.placed[gone]),
    ):
        doubts += _by_topic(ledger, kind, gone[unclear])
        met[gone[unclear]] = True
    gone = np.flatnonzero(ledger.promised & ~met)
    if len(gone) <= ledger.contents.unread:
        gone = gone[:0]
    sure = len(gone) - ledger.contents.unidentified - ledger.contents.unread
    if len(gone) and sure <= 0:
        return Found(0, doubts=[*doubts, Doubt("lost", "unidentified", len(gone))])
    if not ledger.flow.exact and len(shared):
        doubts.append(Doubt("lost", "shared_ids", len(shared), (ledger.name(shared[0]) or "",)))
    return Found(max(sure, 0), gone, doubts=[*doubts, *_by_topic(ledger, "given_up", _given_up(ledger))])


def _met(ledger: Ledger) -> tuple[Column, Column]:
    """The claims that the contents bear out, and the shared ids whose surplus may stand in for a lost record."""
    met = ledger.promised & ((ledger.states == OWN) | ledger.compacted | ledger.aged_out)
    met[_displaced(ledger, met & ledger.placed)] = False
    counted = ledger.promised & ~met & (~ledger.placed | ledger.solitary)
    spare = ledger.copies - ledger.count(ledger.claim_ids[met & (ledger.states == OWN)])
    owed = ledger.count(ledger.claim_ids[counted])
    met |= counted
    short = np.flatnonzero(counted & (owed > spare)[ledger.claim_ids])
    met[short] = nth(ledger.claim_ids[short]) < spare[ledger.claim_ids[short]]
    return met, np.flatnonzero((owed > 1) & (spare > owed))


def _displaced(ledger: Ledger, fitting: Column) -> Column:
    """The claims whose offset a later one was given too."""
    spot = ledger.claims.spot[fitting]
    spot.sort()
    if (spot[1:] != spot[:-1]).all():
        return np.empty(0, np.int64)
    latest_first = np.flatnonzero(fitting)[::-1]
    return np.asarray(latest_first[nth(ledger.claims.spot[latest_first]) > 0])


def _given_up(ledger: Ledger) -> Column:
    """A claim for each record that was tried, and never stored. Its writer may not have noticed.

    A record is tried in vain when it gets no acknowledgement, or when its transaction ends with no word and no effect.
    A later sending settles it. An earlier one does not, since that was another record with the same content.
    """
    claims, ids = ledger.claims, ledger.claim_ids
    undone = ledger.of_transactions(ledger.ended("unknown")) & ~ledger.standing & (ledger.states == ABORTED)
    unsettled = (ledger.copies <= ledger.meant) & (ledger.count(ids[claims.outcome == EXCUSED]) == 0)
    tried = np.flatnonzero(((claims.outcome == UNKNOWN) | undone) & unsettled[ids])
    sendings: dict[int, list[int]] = defaultdict(list)
    for claim in np.flatnonzero(
        (ledger.promised | claims.in_flight) & (ledger.count(ids[tried]) > 0)[ids]
    ).tolist():
        sendings[int(ids[claim])].append(claim)

    def earlier(one: int, other: int) -> bool:
        same = (
            claims.writer[one] == claims.writer[other] and np.ptp(places_of(claims.spot[[one, other]])) == 0
        )
        return bool(same and claims.turn[one] < claims.turn[other])

    last_tries = [
        all(earlier(each, claim) for each in sendings[int(ids[claim])][-2:]) for claim in tried.tolist()
    ]
    tried = tried[np.array(last_tries, bool)]
    return np.asarray(tried[nth(ids[tried]) == 0])


def _by_topic(ledger: Ledger, kind: str, claims: Column) -> list[Doubt]:
    counts: dict[str, int] = {}
    for number, count in enumerate(np.bincount(places_of(ledger.claims.spot[claims])).tolist()):
        topic = ledger.flow.places[number].topic
        counts[topic] = counts.get(topic, 0) + count
    return [Doubt("lost", kind, count, topic=topic) for topic, count in counts.items() if count]
