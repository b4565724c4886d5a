"""One flow, indexed for the checks."""

from functools import cached_property

import numpy as np

from kafkalab.verdict.flow import (
    ACKNOWLEDGED,
    ENDINGS,
    NOWHERE,
    OWN,
    Column,
    Flow,
    Place,
    find,
    offsets_of,
    places_of,
    renumbered,
)


class Ledger:
    """It numbers the flow's ids from 0, so that a count for each is a column too."""

    def __init__(self, flow: Flow) -> None:
        self.flow, self.claims, self.contents = flow, flow.claims, flow.contents
        self.ids, self.claim_ids, self.row_ids = renumbered(flow.claims.id, flow.contents.id)

    def count(self, numbers: Column) -> Column:
        """How often each id is among these."""
        counts = np.zeros(len(self.ids) + 1, np.int32)
        np.add.at(counts, numbers, np.int32(1))
        return counts[:-1]

    def name(self, number: int) -> str | None:
        return self.flow.labels.get(int(self.ids[number]))

    @cached_property
    def copies(self) -> Column:
        return self.count(self.row_ids[self.contents.state == OWN])

    @cached_property
    def meant(self) -> Column:
        """How many records with each id were promised."""
        return self.count(self.claim_ids[self.promised])

    @cached_property
    def placed(self) -> Column:
        return np.asarray(offsets_of(self.claims.spot) != NOWHERE)

    @cached_property
    def solitary(self) -> Column:
        """The claims whose id has no other, so that any copy is their record."""
        return np.asarray((self.count(self.claim_ids) == 1)[self.claim_ids])

    @cached_property
    def holders(self) -> Column:
        """For each claim, the row at its spot, or -1."""
        return np.where(self.placed, find(self.contents.spot, self.claims.spot), np.int32(-1))

    @cached_property
    def states(self) -> Column:
        """For each claim, the state of its record at its spot, or -1 if that is not there."""
        there = np.append(self.row_ids, np.int32(-1))[self.holders] == self.claim_ids
        return np.where(there, np.append(self.contents.state, np.int8(-1))[self.holders], np.int8(-1))

    @cached_property
    def present(self) -> Column:
        """The claims whose very record a reader can get."""
        return np.asarray(
            (self.states == OWN) | (self.states < 0) & self.solitary & (self.copies > 0)[self.claim_ids]
        )

    def in_transactions(self, claims: Column) -> Column:
        """The transactions that have any of these claims."""
        numbers = self.claims.transaction[claims]
        return np.bincount(numbers[numbers >= 0], minlength=len(self.flow.endings)) > 0

    def of_transactions(self, chosen: Column, otherwise: bool = False) -> Column:
        """The claims of these transactions."""
        return np.asarray(np.append(chosen, otherwise)[self.claims.transaction])

    def ended(self, ending: str) -> Column:
        return np.asarray(self.flow.endings == ENDINGS.index(ending))

    @cached_property
    def took_effect(self) -> Column:
        """A transaction whose client never learnt the outcome counts as committed once any of its records is read."""
        read = self.in_transactions(self.present | self.claims.given)
        return np.asarray(self.ended("committed") | self.ended("unknown") & read)

    @cached_property
    def standing(self) -> Column:
        """The claims that no abort has withdrawn."""
        if not len(self.flow.endings):
            return np.broadcast_to(True, len(self.claim_ids))
        return self.of_transactions(self.took_effect, otherwise=True)

    @cached_property
    def promised(self) -> Column:
        """The claims whose record a reader is owed."""
        return np.asarray((self.claims.outcome == ACKNOWLEDGED) & self.standing | self.claims.given)

    def of_places(self, name: str, claims: Column) -> Column:
        """That field of each claim's place. An end that is not known is -1."""
        values = [getattr(place, name) for place in (*self.flow.places, Place("", 0, end=0))]
        column = np.array([-1 if value is None else value for value in values])
        return np.asarray(column[places_of(self.claims.spot[claims])])

    @cached_property
    def aged_out(self) -> Column:
        """The claims whose place in the log retention has deleted, so that their absence says nothing."""
        found, spot, t = np.zeros(len(self.claim_ids), bool), self.claims.spot, self.claims.t
        for number, place in enumerate(self.flow.places):
            if place.expired:
                here = places_of(spot) == number
                # With no offset, it aged out if it is older than every record that is left.
                left = t[here & (self.copies > 0)[self.claim_ids]].min(initial=np.inf)
                found |= here & np.where(self.placed, offsets_of(spot) < place.start, t <= left)
        return found & ~self.present

    @cached_property
    def compacted(self) -> Column:
        """The claims whose offset compaction has emptied. It never fills one again."""
        found = np.zeros(len(self.claim_ids), bool)
        empty = np.flatnonzero(self.placed & (self.holders < 0) & any(p.compacted for p in self.flow.places))
        below_end = offsets_of(self.claims.spot[empty]) < self.of_places("end", empty)
        found[empty[below_end & self.of_places("compacted", empty)]] = True
        return found


def nth(numbers: Column) -> Column:
    """For each, how many equal numbers come before it."""
    order = np.argsort(numbers, kind="stable").astype(np.int32)
    ordered, found = numbers[order], np.empty(len(numbers), np.int32)
    found[order] = np.arange(len(numbers), dtype=np.int32) - find(ordered, ordered)
    return found
