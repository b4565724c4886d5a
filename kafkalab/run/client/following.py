"""Reading the user's topics as they are written, as a read_committed consumer sees them.

What is read now can still be judged after compaction or retention has removed it.
"""

import threading
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from operator import attrgetter
from typing import Any, NamedTuple

from confluent_kafka import TIMESTAMP_CREATE_TIME, KafkaError, Message

from kafkalab.errors import LabError
from kafkalab.history.events import FOREIGN, ClientProgress
from kafkalab.run.context import RunContext
from kafkalab.spec.views import Key
from kafkalab.workload.clients import without_security
from kafkalab.workload.reader import Reader
from kafkalab.workload.records import Record, record_of


class Entry(NamedTuple):
    """One record. `read` is the Unix time at which the lab got it, and `stamped` the one that its producer gave it.

    `key` is a hash. `theirs` is false for the lab's own records, with which a program may share a topic.
    `inputs` are the numbers of the fed records whose ids it holds, and `content` is a hash of its key and value.
    """

    offset: int
    id: str | None
    theirs: bool
    key: int
    tombstone: bool
    read: float
    stamped: float | None
    inputs: tuple[int, ...] = ()
    content: int = 0


def activity(topic: str, partition: int | None = None) -> str:
    return f"writes to {topic}" if partition is None else f"writes to partition {partition} of {topic}"


class Follower:
    """It reads over the observer's listener, which no fault touches.

    `topics` may name more as the run goes on. `steady` partitions have their stalls timed.
    The lab feeds the topic `fed`, and `trace` finds those records' numbers in any record.
    """

    def __init__(
        self,
        context: RunContext,
        topics: Callable[[], Sequence[str]],
        starts: dict[Key, int],
        clients: dict[str, Any],
        id_of: Callable[[Record], str | None],
        trace: Callable[[Record], tuple[int, ...]],
        fed: str | None,
    ) -> None:
        self._context, self.topics, self.starts = context, topics, starts
        self._id_of, self._trace, self._fed = id_of, trace, fed
        # For any client of the lab's that no fault is to touch.
        self.direct = {
            **(without_security(clients) if context.lab.traits.private_listener else clients),
            "bootstrap.servers": ",".join(
                f"{host}:{port}" for host, port in context.lab.addresses().values()
            ),
            # A deposed or frozen leader must not keep it, so it asks every broker, and often.
            "enable.sparse.connections": False,
            "topic.metadata.refresh.interval.ms": 500,
        }
        self._settings = {
            **self.direct,
            "group.id": "kafkalab-never-joined",
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
            "socket.timeout.ms": 3000,
            "fetch.wait.max.ms": 100,
            "fetch.error.backoff.ms": 100,
            "fetch.queue.backoff.ms": 10,
        }
        self.steady: set[Key] = set()
        self._logs: dict[Key, list[Entry]] = {}
        self._reached: dict[Key, int] = {}
        self._failure: Exception | None = None
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def partitions(self, topic: str | None = None) -> list[Key]:
        if self._failure:
            raise LabError(f"the lab could not read along on {', '.join(self.topics())}", str(self._failure))
        return sorted(key for key in list(self._logs) if topic in (None, key[0]))

    def since(self, key: Key, offset: int = 0) -> Iterator[Entry]:
        log = self._logs.get(key, [])
        first = bisect_left(log, offset, key=attrgetter("offset"))
        return (log[index] for index in range(first, len(log)))

    def reached(self, key: Key) -> int:
        """The next offset that it would read."""
        return self._reached.get(key, self.starts.get(key, 0))

    def entry(self, record: Record, stamped: float | None = None) -> Entry:
        # A pipeline may copy the lab's records to a topic of its own.
        theirs = record.topic != self._context.topic or self._context.tracker.id_of(record.value) == FOREIGN
        inputs = self._trace(record)
        return Entry(
            record.offset,
            self._id_of(record),
            theirs and not (inputs and record.topic == self._fed),
            hash(record.key),
            record.value is None,
            time.time(),
            stamped,
            inputs,
            hash((record.key, record.value)),
        )

    def close(self) -> None:
        self._over.set()
        self._thread.join(1)

    def _run(self) -> None:
        try:
            with closing(Reader(self._settings)) as reader:
                while not self._over.is_set():
                    self._assign_new(reader)
                    self._take(reader.read(5000))
        except Exception as error:  # raised again in the run's own thread
            self._failure = error

    def _assign_new(self, reader: Reader) -> None:
        """A service may create its topic, or add partitions to it."""
        views = self._context.situation().views.values()
        topics = self.topics()
        known = {key for view in views for key in view.partitions if key[0] in topics}
        if new := known - self._logs.keys():
            self._logs |= {key: [] for key in new}
            reader.assign({key: self.starts.get(key, 0) for key in new})

    def _take(self, messages: Sequence[Message]) -> None:
        moments: dict[Key, set[float]] = defaultdict(set)
        for message in messages:
            record, error = record_of(message), message.error()
            key = (record.topic, record.partition)
            if error:
                if error.code() == KafkaError._PARTITION_EOF:
                    self._reached[key] = record.offset
                continue
            log = self._logs[key]
            if log and log[-1].offset >= record.offset:  # the log was truncated, and is read again
                log = self._logs[key] = [entry for entry in log if entry.offset < record.offset]
            if record.offset >= self.starts.get(key, 0):
                kind, milliseconds = message.timestamp()
                log.append(self.entry(record, milliseconds / 1000 if kind == TIMESTAMP_CREATE_TIME else None))
                if log[-1].theirs:
                    # The lab's own delay in reading is no part of their stall.
                    moments[key].add(self._context.watch.readable_at(key, record.offset) or 0)
            self._reached[key] = record.offset + 1
        recorder = self._context.recorder
        for key, times in moments.items():
            for name in [activity(key[0]), *([activity(*key)] if key in self.steady else [])]:
                for t in times:
                    recorder.add(ClientProgress(t or recorder.now(), name))
