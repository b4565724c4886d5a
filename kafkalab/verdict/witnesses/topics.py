"""The service's topics as the final read found them, for every witness that speaks of those."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from kafkalab.history.events import FOREIGN, Created
from kafkalab.history.loading import History
from kafkalab.history.wire_events import Bounds, Deleted, Produced, Stored
from kafkalab.spec.views import Key
from kafkalab.verdict.flow import ABORTED, OLDER, OPEN, OTHERS, OWN, Column, Place, find, joined, spots
from kafkalab.verdict.witnesses.workload import reads

# Seconds for which brokers still serve a topic that is being deleted.
_DELETING = 0.5


class Topics:
    """The rows of each partition that was read lie together, in the order of their offsets.

    `places` also has the partitions that were written to and not read. `deleted` has each topic that was
    deleted, with the time up to which its records went with it. `created` are the partitions that the lab made in
    mid-run, and `tables` the compacted topics that the program writes.
    """

    def __init__(self, history: History) -> None:
        self._history = history
        self.bounds = {(each.topic, each.partition): each for each in history.of(Bounds)}
        found: dict[Key, dict[int, Stored]] = defaultdict(dict)
        for part in history.of(Stored):
            # A part that was recorded twice holds no duplicates.
            found[part.topic, part.partition] |= dict.fromkeys(part.offsets[:1], part)
        self._parts = {key: [part for _, part in sorted(found[key].items())] for key in self.bounds}
        unread = dict.fromkeys((sent.topic, sent.partition) for sent in history.of(Produced))
        self.places = [
            *(Place(*key, b.start, b.end, b.compacted, b.expired) for key, b in self.bounds.items()),
            *(Place(*key) for key in unread if key not in self.bounds),
        ]
        self.deleted = {each.topic: each.t + _DELETING for each in history.of(Deleted)}
        created = history.of(Created)
        self.created = {(each.topic, number) for each in created for number in each.partitions}
        # What a reader was given counts again from this time on.
        self.anew = self.deleted | {each.topic: each.t for each in created if each.remade is not None}
        self.deleted |= {each.topic: each.remade for each in created if each.remade is not None}
        self.tables = {key[0] for key in unread if key in self.bounds and self.bounds[key].compacted}
        self.numbers = {(place.topic, place.partition): number for number, place in enumerate(self.places)}
        self.spot = joined(
            spots(self.numbers[part.topic, part.partition], part.offsets) for part in self._all()
        )

    def column(self, name: str) -> Column:
        """`digests` or `ids`."""
        return joined(getattr(part, name) or np.zeros(len(part.offsets)) for part in self._all())

    def rows(self, key: Key, first: int = 0, end: int | None = None) -> slice:
        """Those of a partition, between these offsets."""
        low, high = np.searchsorted(
            self.spot, spots(self.numbers[key], [max(first, 0), -1 if end is None else end])
        )
        return slice(int(low), max(int(low), int(high)))

    def epochs(self, key: Key, offsets: Column) -> Column | None:
        """The leader epoch under which each was stored, if the history tells."""
        pairs = joined(part.epochs for part in self._parts[key])
        return pairs[1::2][np.searchsorted(pairs[::2], offsets, "right") - 1] if len(pairs) else None

    @cached_property
    def state(self) -> Column:
        """A record is the service's own unless the lab wrote it. What the lab aborts is no concern of the service."""
        start, state = self._history.start, np.full(len(self.spot) + 1, OWN, np.int8)

        def mark(key: Key, offsets: Sequence[int] | Column, value: int) -> None:
            if key in self.bounds:
                state[find(self.spot, spots(self.numbers[key], offsets))] = value

        for read in reads(self._history, "final"):
            labs = np.asarray(read.offsets)[np.asarray(read.ids) != FOREIGN]
            mark((start.topic, read.partition), labs, OTHERS)
        for key, bounds in self.bounds.items():
            if start.client and key[0] == start.client.input:
                state[self.rows(key)] = OTHERS
            state[self.rows(key, 0, bounds.began)] = OLDER
            for part in self._parts[key]:
                mark(
                    key,
                    part.hidden,
                    OPEN if key[0] == start.topic and start.producer.transactional else ABORTED,
                )
                mark(key, part.open, OPEN)
        return state[:-1]

    def _all(self) -> Iterator[Stored]:
        return (part for parts in self._parts.values() for part in parts)
