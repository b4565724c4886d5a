"""Reading the user's topics as they are written, as a read_committed consumer sees them.

What is read now can still be judged after compaction or retention has removed it.
"""

import threading
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Container, Mapping, Sequence

import numpy as np
from confluent_kafka import TIMESTAMP_CREATE_TIME, KafkaError, Message

from kafkalab.history.service_events import ClientProgress
from kafkalab.spec.views import Key, View, newest
from kafkalab.system.view import ClusterView, Mark
from kafkalab.verdict.flow import Column
from kafkalab.workers import Worker
from kafkalab.workload.clients import without_security
from kafkalab.workload.reader import Reader
from kafkalab.workload.records import Record, record_of

# One record. `read` is the second at which the lab got it, and `stamped` the one that its producer gave it, or NaN.
# `key` is a hash. `theirs` is false for the lab's own records, with which a program may share a topic.
_FIELDS = {
    "offset": "i8",
    "id": "i8",
    "key": "i8",
    "tombstone": "?",
    "theirs": "?",
    "read": "f4",
    "stamped": "f4",
}
ENTRY = np.dtype(list(_FIELDS.items()))


def direct_settings(view: ClusterView) -> dict[str, object]:
    """For any client of the lab's that no fault is to touch."""
    return {
        **(without_security(view.clients) if view.lab.traits.ours else view.clients),
        "bootstrap.servers": _servers(view, view.lab.addresses()),
        # A deposed or frozen leader must not keep it, so it asks every broker, and often.
        "enable.sparse.connections": False,
        "topic.metadata.refresh.interval.ms": 500,
    }


def _servers(view: ClusterView, brokers: Container[int]) -> str:
    return ",".join(
        f"{host}:{port}" for broker, (host, port) in view.lab.addresses().items() if broker in brokers
    )


class Follower:
    """`topics` may name more as the run goes on. `steady` partitions have their stalls timed.

    `meet` is shown each record, and gives its id and whether it is the service's.
    """

    def __init__(
        self,
        view: ClusterView,
        topics: Callable[[], Sequence[str]],
        starts: Mapping[Key, int],
        meet: Callable[[Record], tuple[int, bool]],
    ) -> None:
        self._view, self.topics, self.starts, self._meet = view, topics, dict(starts), meet
        # The partitions that the lab has made in mid-run.
        self.created: frozenset[Key] = frozenset()
        self._origin = time.time() - view.now()
        self.steady: set[Key] = set()
        self.count = 0
        self._logs: dict[Key, bytearray] = {}
        self._lock = threading.Lock()
        self._reached: dict[Key, int] = {}
        self._begin()

    def start_over(self, topic: str) -> None:
        """The topic has been made again. A new consumer reads on, since the old one knows it by its old id."""
        self._worker.require_alive()
        self._end(self._view.lab.within)
        self.starts, self._reached = (
            {key: offset for key, offset in each.items() if key[0] != topic}
            for each in (self.starts, self._reached)
        )
        self._logs = {key: log for key, log in self._logs.items() if key[0] != topic}
        self.steady = {key for key in self.steady if key[0] != topic}
        self._begin()

    def partitions(self, topic: str | None = None) -> list[Key]:
        self._worker.require_alive()
        return sorted(key for key in list(self._logs) if topic in (None, key[0]))

    def since(self, key: Key, offset: int = 0) -> Column:
        with self._lock:
            log = self._logs.get(key, bytearray())
            return np.frombuffer(log[_position(log, offset) :], ENTRY)

    def after(self, key: Key, mark: Mark, *, theirs: bool = False) -> Column:
        entries = self.since(key, mark.ends.get(key, 0))
        return np.asarray(entries[(entries["read"] >= mark.at) & (entries["theirs"] | (not theirs))])

    def reached(self, key: Key) -> int:
        """The next offset that it would read."""
        return self._reached.get(key, self.starts.get(key, 0))

    def close(self) -> None:
        self._end(1)
        self._logs = {}

    def _begin(self) -> None:
        self._turned: set[tuple[Key, int]] = set()
        self._reader = Reader(
            {
                **direct_settings(self._view),
                "group.id": "kafkalab-never-joined",
                "isolation.level": "read_committed",
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "auto.offset.reset": "earliest",
                "socket.timeout.ms": 3000,
                "fetch.error.backoff.ms": 100,
            }
        )
        if self._logs:
            self._reader.assign({key: self.reached(key) for key in self._logs})
        self._worker = Worker("read along on your topics", self._read)

    def _end(self, wait: float) -> None:
        """A consumer may take long to close, and a deadlocked one never does."""
        if self._worker.close(wait):
            closing = threading.Thread(target=self._reader.close, daemon=True)
            closing.start()
            closing.join(1)

    def _read(self) -> None:
        """A service may create its topic, or add partitions to it."""
        views, topics = self._view.watch.situation().views, self.topics()
        if (
            new := {key for view in views.values() for key in view.partitions if key[0] in topics}
            - self._logs.keys()
        ):
            self._logs |= {key: bytearray() for key in new}
            self._reader.assign({key: self.starts.get(key, 0) for key in new})
        self._leave_deposed(views)
        self._take(self._reader.read(5000))

    def _leave_deposed(self, views: Mapping[int, View]) -> None:
        """Such a leader answers with no records, and the service would seem to have stopped."""
        deposed, elections = set(), set()
        for key in self._logs:
            claims = {
                b for b, view in views.items() if key in view.partitions and view.partitions[key].leader == b
            }
            if (true := newest(views.values(), key)) and claims > {true.leader}:
                deposed |= claims - {true.leader}
                elections.add((key, true.epoch))
        if elections - self._turned and (others := views.keys() - deposed):
            self._turned |= elections
            self._reader.turn_to(_servers(self._view, others))

    def _take(self, messages: Sequence[Message]) -> None:
        rows: dict[Key, list[tuple[int, int, int, bool, bool, float, float]]] = defaultdict(list)
        reached, now = {}, self._view.now()
        for message in messages:
            record, error = record_of(message), message.error()
            key = (record.topic, record.partition)
            if not error or error.code() == KafkaError._PARTITION_EOF:
                reached[key] = record.offset + (not error)
            if not error and record.offset >= self.starts.get(key, 0):
                kind, milliseconds = message.timestamp()
                stamped = milliseconds / 1000 - self._origin if kind == TIMESTAMP_CREATE_TIME else np.nan
                id, theirs = self._meet(record)
                while rows[key] and rows[key][-1][0] >= record.offset:
                    rows[key].pop()
                rows[key].append(
                    (record.offset, id, hash(record.key), record.value is None, theirs, now, stamped)
                )
        for key, new in rows.items():
            self._append(key, np.array(new, ENTRY))
        self._reached |= reached

    def _append(self, key: Key, new: Column) -> None:
        with self._lock:
            # What lies from there on was truncated, and is read again.
            log = self._logs[key]
            log[_position(log, int(new["offset"][0])) :] = new.tobytes()
        self.count += len(new)
        # The lab's own delay in reading is no part of their stall.
        offsets = new["offset"][new["theirs"]]
        some = [*offsets[:: len(offsets) // 50 + 1].tolist(), *offsets[-1:].tolist()]
        for t in {self._view.watch.readable_at(key, offset) or self._view.now() for offset in some}:
            for where in ("", f"partition {key[1]} of ")[: 1 + (key in self.steady)]:
                self._view.recorder.add(ClientProgress(t, f"writes to {where}{key[0]}"))


def _position(log: bytearray, offset: int) -> int:
    """Where the first entry at this offset or a later one begins."""
    return bisect_left(np.frombuffer(log, ENTRY)["offset"], offset) * ENTRY.itemsize
