"""A record is reordered when its first copy in a partition follows one that the same writer first sent later.

Kafka promises this order only to an idempotent producer, and only within one partition. A later copy of a record is
a duplicate, and no more. Records that are alike have no order. Where one writer may be several producers, they can
overtake each other at any time, so only a record that was sent again counts.
"""

from itertools import pairwise

import numpy as np

from kafkalab.verdict.flow import EXCUSED, OWN, Column, Found, places_of, spots
from kafkalab.verdict.ledger import Ledger


def reordered(ledger: Ledger) -> Found:
    """`claims` has each late record's first sending. `rows` has those records, and then what each one follows."""
    rows, sent = _first_sendings(ledger)
    claims, late, ahead = ledger.claims, [rows[:0]], [rows[:0]]
    # Rows are in the order of their places.
    bounds = np.searchsorted(
        rows, np.searchsorted(ledger.contents.spot, spots(range(len(ledger.flow.places) + 1), 0))
    )
    for first, end in pairwise(bounds.tolist()):
        writers = claims.writer[sent[first:end]]
        # One writer needs no sorting, and a service that makes a producer for each record has thousands.
        lanes = [np.arange(first, end, dtype=np.int32)]
        if (writers != writers[:1]).any():
            order = np.argsort(writers, kind="stable")
            lanes = np.split(lanes[0][order], np.flatnonzero(np.diff(writers[order])) + 1)
        for lane in lanes:
            turns = claims.turn[sent[lane]]
            if (turns[1:] < turns[:-1]).any():
                highest = np.maximum.accumulate(turns)
                behind = np.flatnonzero(turns < highest)
                if claims.writer[sent[lane[0]]] in ledger.flow.crowded:
                    behind = behind[~ledger.solitary[sent[lane[behind]]]]
                late.append(lane[behind])
                ahead.append(lane[np.searchsorted(highest, highest[behind])])
    found = np.concatenate(late)
    return Found(len(found), sent[found], rows[np.concatenate([found, *ahead])])


def _first_sendings(ledger: Ledger) -> tuple[Column, Column]:
    """The row of each record's first copy, and the claim of its first sending to that partition."""
    claims, ids = ledger.claims, ledger.claim_ids
    first_row = _first(ledger.row_ids, ledger.contents.state == OWN, len(ledger.ids))
    counts = (claims.writer >= 0) & ledger.standing & (claims.outcome != EXCUSED) & (ledger.meant <= 1)[ids]
    counts &= np.append(places_of(ledger.contents.spot), np.int32(-1))[first_row][ids] == places_of(
        claims.spot
    )
    first = _first(ids, counts, len(ledger.ids))
    # Answers come in any order, so the first that was recorded need not be to the first sending.
    for claim in np.flatnonzero(counts & ~ledger.solitary).tolist():
        known = first[ids[claim]]
        if claims.writer[claim] == claims.writer[known] and claims.turn[claim] < claims.turn[known]:
            first[ids[claim]] = claim
    rows = np.sort(first_row[(first < len(ids)) & (first_row < len(ledger.row_ids))])
    return rows, first[ledger.row_ids[rows]]


def _first(ids: Column, chosen: Column, count: int) -> Column:
    """For each id, its first index among the chosen. One past the end is none."""
    found, indexes = np.full(count, len(ids), np.int32), np.arange(len(ids), dtype=np.int32)[chosen]
    np.minimum.at(found, ids[chosen], indexes)
    return found
