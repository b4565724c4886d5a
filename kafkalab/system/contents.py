"""Reading a partition back as it is stored, with the records that transactions hide."""

from array import array
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from kafkalab.cluster import logs
from kafkalab.cluster.wire import attempt
from kafkalab.errors import LabError
from kafkalab.lab.live import LiveLab
from kafkalab.proxy.tap.batches import Batch, batches
from kafkalab.proxy.tap.compression import Unreadable
from kafkalab.spec.views import Key, newest
from kafkalab.waiting import wait_until
from kafkalab.workload.records import Record


@dataclass
class Log:
    """From `start` on, which retention may have moved. `epochs` has the leader epoch from each offset on."""

    start: int
    offsets: "array[int]" = field(default_factory=lambda: array("q"))
    digests: "array[int]" = field(default_factory=lambda: array("Q"))
    ids: "array[int]" = field(default_factory=lambda: array("q"))
    markers: list[int] = field(default_factory=list)
    epochs: list[tuple[int, int]] = field(default_factory=list)
    aborted: list[int] = field(default_factory=list)
    pending: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))

    @property
    def open(self) -> list[int]:
        return sorted(offset for offsets in self.pending.values() for offset in offsets)

    def add(self, key: Key, batch: Batch, id_of: Callable[[Record], int] | None) -> None:
        if batch.control:
            ended = self.pending.pop(batch.producer_id, [])
            self.aborted += ended if batch.marker == "abort" else ()
            self.markers.append(batch.base_offset)
            return
        offsets, digests = batch.records()
        self.offsets.extend(offsets)
        self.digests.extend(digests)
        if id_of:
            for offset, content in zip(offsets, batch.contents(), strict=True):
                self.ids.append(id_of(Record._make((*key, offset, *content))))
        if batch.transactional:
            self.pending[batch.producer_id] += offsets
        if not self.epochs or self.epochs[-1][1] != batch.leader_epoch:
            self.epochs.append((batch.base_offset, batch.leader_epoch))


def read_log(lab: LiveLab, key: Key, start: int, end: int, id_of: Callable[[Record], int] | None) -> Log:
    """It raises rather than stop short: a record that was not reached is not a record that is absent."""
    log = Log(start)

    def read() -> None:
        nonlocal log
        seen = newest(lab.views([key[0]]).values(), key)
        with lab.admin.connect(seen.leader if seen else None, patience=lab.within) as connection:
            log = Log(max(start, logs.first_offset(connection, key)))
            for raw in logs.raw_batches(connection, key, log.start, end):
                for batch in batches(bytes(raw)):
                    log.add(key, batch, id_of)

    try:
        wait_until(f"partition {key[1]} of {key[0]} to be read", lambda: attempt(read), lab.within + 30, 0.1)
    except Unreadable as problem:
        raise LabError(
            f"partition {key[1]} of {key[0]} cannot be read back, since it holds {problem}"
        ) from None
    return log
