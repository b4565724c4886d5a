"""The anomalies of transactions. A transaction's bounds and outcome are those that its producer knew."""

import numpy as np

from kafkalab.verdict.flow import ABORTED, OPEN, Column, Found, find, joined
from kafkalab.verdict.ledger import Ledger


def aborted_read(ledger: Ledger) -> Found:
    """A reader was given, or can get, a record of a transaction that was aborted.

    `claims` are those that passed for committed. `rows` are marked as aborted, and were delivered all the same.
    """
    claims = np.flatnonzero(
        ledger.of_transactions(ledger.ended("aborted")) & (ledger.present | ledger.claims.given)
    )
    found = []
    for reader in ledger.flow.readers:
        aborted = ledger.contents.state[reader.rows] == ABORTED
        if reader.given is not None:
            found.append(reader.rows[aborted & reader.given])
        elif reader.listed is not None and aborted.any():
            # An id that was written again and committed is rightly listed.
            committed = ledger.count(ledger.row_ids[ledger.contents.state < ABORTED])
            only_there = (ledger.count(find(ledger.ids, reader.listed)) > 0) & (committed == 0)
            found.append(reader.rows[aborted & only_there[ledger.row_ids[reader.rows]]])
    rows = np.unique(joined(found))
    return Found(len(claims) + len(rows), claims, rows)


def torn(ledger: Ledger) -> Found:
    """Some of a transaction's records took effect and others did not, whatever its outcome. Each such counts once."""
    both = ledger.in_transactions(ledger.present) & ledger.in_transactions(absent(ledger))
    return Found(int(both.sum()), np.flatnonzero(ledger.of_transactions(both)))


def lost_commit(ledger: Ledger) -> Found:
    """A transaction that took effect lacks a record. Each such counts once."""
    lacking = ledger.took_effect & ledger.in_transactions(absent(ledger))
    return Found(int(lacking.sum()), np.flatnonzero(ledger.of_transactions(lacking)))


def absent(ledger: Ledger) -> Column:
    """The claims in transactions whose records are known not to be there."""
    gone = ~(ledger.present | ledger.aged_out | ledger.compacted | (ledger.states == OPEN))
    gone &= (ledger.claims.transaction >= 0) & (ledger.placed | ledger.solitary)
    claims = np.flatnonzero(gone)
    gone[claims[ledger.of_places("end", claims) < 0]] = False
    return np.asarray(gone)
