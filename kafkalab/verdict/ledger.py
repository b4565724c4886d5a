"""A history indexed once for the checks: its turning points, and what the final read found."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from math import inf
from typing import Self

from kafkalab.history.events import FOREIGN, Fault, Phase, Read, Settled, Transaction, Write
from kafkalab.history.loading import History


@dataclass(frozen=True)
class Moments:
    """When the first fault came and each phase began. None: it never did."""

    fault: float | None
    healing: float | None
    recovered: float | None
    read: float | None

    @classmethod
    def of(cls, history: History) -> Self:
        phases = {event.phase: event.t for event in reversed(history.of(Phase))}
        fault = next((event.t for event in history.of(Fault) if event.verb.breaks), None)
        return cls(fault, phases.get("healing"), phases.get("recovered"), phases.get("read"))

    @property
    def faulty(self) -> tuple[float, float]:
        """From the first fault to the healing. With no fault, it begins as it ends."""
        healing = inf if self.healing is None else self.healing
        return healing if self.fault is None else self.fault, healing


@dataclass(frozen=True)
class Log:
    """One partition as a reader found it, in offset order."""

    offsets: Sequence[int]
    ids: Sequence[int]

    @classmethod
    def of(cls, reads: Sequence[Read]) -> Self:
        offsets = array("q", chain.from_iterable(read.offsets for read in reads))
        ids = array("q", chain.from_iterable(read.ids for read in reads))
        if all(earlier < later for earlier, later in pairwise(offsets)):
            return cls(offsets, ids)
        # A read that started over meets the same record at the same offset, which is no duplicate.
        records = sorted(set(zip(offsets, ids, strict=True)))
        return cls(array("q", (offset for offset, _ in records)), array("q", (id for _, id in records)))

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self.offsets, self.ids, strict=True)

    def has(self, offset: int, id: int) -> bool:
        """A group may be given one offset twice, with different records."""
        return id in self.ids[bisect_left(self.offsets, offset) : bisect_right(self.offsets, offset)]

    def at(self, offset: int) -> int | None:
        """The id at this offset, if anything is there."""
        # Offsets have gaps only after compaction or a transaction, so first look where it would be without.
        index = offset - self.offsets[0] if self.offsets else 0
        if not 0 <= index < len(self.offsets) or self.offsets[index] != offset:
            index = bisect_left(self.offsets, offset)
        return self.ids[index] if index < len(self.offsets) and self.offsets[index] == offset else None


@dataclass(frozen=True)
class Ledger:
    """What every check starts from. Each index is built when first asked for."""

    history: History

    @cached_property
    def moments(self) -> Moments:
        return Moments.of(self.history)

    @property
    def was_read(self) -> bool:
        """Whether the final read reached the end. Short of that, an absent record may only be unread."""
        return self.moments.read is not None

    @cached_property
    def logs(self) -> Mapping[int, Log]:
        reads = defaultdict(list)
        for read in self.history.reads:
            if read.source == "final":
                reads[read.partition].append(read)
        return {partition: Log.of(reads[partition]) for partition in sorted(reads)}

    @cached_property
    def copies(self) -> Mapping[int, int]:
        """How often the final read found each of the lab's ids. An absent one is no key."""
        # Taking the keys from the writes shares their int objects, which saves 30 MiB per million records.
        copies = Counter[int]()
        for write in self.history.writes:
            copies[write.id] = 0
        copies.update(chain.from_iterable(log.ids for log in self.logs.values()))
        for id in [FOREIGN, *(id for id, count in copies.items() if not count)]:
            del copies[id]
        return copies

    @cached_property
    def log_starts(self) -> Mapping[int, int]:
        return {end.partition: end.log_start for end in self.history.of(Settled)}

    def aged_out(self, partition: int, offset: int | None, id: int) -> bool:
        """Whether retention has deleted the place of this record, so that its absence says nothing."""
        start = self.log_starts.get(partition, 0)
        if offset is not None or not start:
            return offset is not None and offset < start
        # With acks=0 a record has no offset, but ids rise with time.
        return id < next((left for _, left in self.logs.get(partition, ()) if left != FOREIGN), id + 1)

    def holder(self, partition: int, offset: int | None) -> int | None:
        """The id that the final read found at this offset: FOREIGN for another writer's record."""
        log = self.logs.get(partition)
        return None if log is None or offset is None else log.at(offset)

    def writes(self, outcome: str) -> Iterator[Write]:
        return (write for write in self.history.writes if write.outcome == outcome)

    @cached_property
    def transactions(self) -> Sequence[Transaction]:
        return self.history.of(Transaction)

    @cached_property
    def ever_consumed(self) -> set[int]:
        return {id for _, _, id in self.consumed()}

    def was_given(self, id: int) -> bool:
        """Whether the group or the final read got this record. Both read only what is committed."""
        return id in self.copies or id in self.ever_consumed

    def took_effect(self, transaction: Transaction) -> bool:
        """One whose client never learnt the outcome counts as committed once any of its records is read."""
        if transaction.outcome == "unknown":
            return any(map(self.was_given, transaction.ids))
        return transaction.outcome == "committed"

    def absent(self, transaction: Transaction) -> list[int]:
        """Its records that the final read lacks, but for those that retention may have deleted."""
        return [id for id in transaction.ids if id not in self.copies and id not in self._aged_out]

    @cached_property
    def _aged_out(self) -> set[int]:
        writes = self.history.writes if any(self.log_starts.values()) else ()
        return {write.id for write in writes if self.aged_out(write.partition, write.offset, write.id)}

    @cached_property
    def _withdrawn(self) -> set[int]:
        return {id for each in self.transactions if not self.took_effect(each) for id in each.ids}

    def promised(self) -> Iterator[Write]:
        """The acknowledged records that a reader is owed: none of a transaction that was not committed."""
        return (write for write in self.writes("acknowledged") if write.id not in self._withdrawn)

    def consumed(self) -> Iterator[tuple[Read, int, int]]:
        """The read, offset and id of each of the lab's records that the group was given."""
        for read in self.history.reads:
            if read.source == "group":
                for offset, id in zip(read.offsets, read.ids, strict=True):
                    if id != FOREIGN:
                        yield read, offset, id
