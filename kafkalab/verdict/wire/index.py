"""The tap's events and the final read of the user's topics, indexed once for the checks."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from kafkalab.history.loading import History
from kafkalab.history.wire_events import Bounds, ClientSeen, Produced, Stored
from kafkalab.spec.views import Key


@dataclass(frozen=True)
class FinalLog:
    """One partition as the final read found it, in offset order. No consumer is owed a `hidden` offset."""

    bounds: Bounds
    offsets: Sequence[int]
    digests: Sequence[int]
    hidden: frozenset[int]

    def index(self, offset: int) -> int | None:
        # Offsets have gaps only after compaction or a transaction, so first look where it would be without.
        index = offset - self.bounds.start
        if not 0 <= index < len(self.offsets) or self.offsets[index] != offset:
            index = bisect_left(self.offsets, offset)
        return index if index < len(self.offsets) and self.offsets[index] == offset else None

    def at(self, offset: int) -> int | None:
        """The digest of the record at this offset, if one is there."""
        index = self.index(offset)
        return None if index is None else self.digests[index]

    @property
    def cleaned(self) -> bool:
        return self.bounds.compacted or self.bounds.expired


@dataclass(frozen=True)
class Wire:
    history: History

    @cached_property
    def clients(self) -> Mapping[int, ClientSeen]:
        return {seen.client: seen for seen in self.history.of(ClientSeen)}

    @cached_property
    def produced(self) -> Sequence[Produced]:
        return self.history.of(Produced)

    @cached_property
    def logs(self) -> Mapping[Key, FinalLog]:
        parts = defaultdict(list)
        for part in self.history.of(Stored):
            parts[part.topic, part.partition].append(part)
        return {
            (key := (bounds.topic, bounds.partition)): FinalLog(
                bounds,
                array("q", chain.from_iterable(part.offsets for part in parts[key])),
                array("q", chain.from_iterable(part.digests for part in parts[key])),
                frozenset(chain.from_iterable(part.hidden for part in parts[key])),
            )
            for bounds in self.history.of(Bounds)
        }

    @cached_property
    def _claimed(self) -> Mapping[Key, bytearray]:
        claimed = {key: bytearray(len(log.offsets)) for key, log in self.logs.items()}
        for sent in self.produced:
            if log := self.logs.get(key := (sent.topic, sent.partition)):
                for offset, digest in zip(sent.offsets, sent.digests, strict=False):
                    if (index := log.index(offset)) is not None and log.digests[index] == digest:
                        claimed[key][index] = 1
        return claimed

    def stored(self, topic: str) -> Iterator[tuple[Key, int, int, bool]]:
        """Each record's partition, offset and digest, and whether an acknowledgement named that very place."""
        for key, log in self.logs.items():
            if key[0] == topic:
                for offset, digest, claimed in zip(log.offsets, log.digests, self._claimed[key], strict=True):
                    yield key, offset, digest, bool(claimed)
