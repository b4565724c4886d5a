"""The lab's own records: their values, and the fate of each."""

import threading
from itertools import count
from typing import Literal

from kafkalab.history.events import FOREIGN, Write
from kafkalab.history.recorder import Recorder


class Tracker:
    """A value is the topic's name and an id, so that no other program's record can be taken for one."""

    def __init__(self, recorder: Recorder, topic: str, size: int = 0) -> None:
        self.topic, self._recorder, self._size = topic, recorder, size
        self._prefix = f"{topic}:".encode()
        self.issued = 0
        # Each of the lab's producers takes a number. A single write has 0.
        self.producers = count(1)
        self._open: dict[int, tuple[float, int, int]] = {}
        self._latest: dict[int, Write] = {}
        self._lock = threading.Lock()
        self.last_from_workload: Write | None = None

    def issue(self, partition: int, producer: int) -> tuple[int, bytes]:
        with self._lock:
            record = self.issued = self.issued + 1
            self._open[record] = (self._recorder.now(), partition, producer)
        return record, (self._prefix + str(record).encode()).ljust(self._size)

    def settle(
        self,
        record: int,
        outcome: Literal["acknowledged", "refused", "unknown"],
        offset: int | None = None,
        broker: int | None = None,
        error: str | None = None,
    ) -> None:
        """The first word on a record is the last."""
        with self._lock:
            if record not in self._open:
                return
            sent, partition, producer = self._open.pop(record)
            write = Write(
                self._recorder.now(), record, sent, outcome, partition, producer, offset, broker, error
            )
            if offset is not None:
                self._latest[partition] = write
            if producer and outcome == "acknowledged":
                self.last_from_workload = write
            self._recorder.add(write)

    def withdraw(self, record: int) -> None:
        with self._lock:
            self._open.pop(record, None)

    def abandon(self, producer: int | None, error: str) -> None:
        """The records of one producer, or of all, that will never get a report."""
        with self._lock:
            waiting = [record for record, (*_, sender) in self._open.items() if producer in (None, sender)]
        for record in waiting:
            self.settle(record, "unknown", error=error)

    def latest(self, partition: int) -> Write | None:
        """The last record that was acknowledged with an offset."""
        return self._latest.get(partition)

    def id_of(self, value: bytes | None) -> int:
        digits = value[len(self._prefix) :].rstrip() if value and value.startswith(self._prefix) else b""
        return int(digits) if digits.isdigit() and len(digits) < 18 else FOREIGN
