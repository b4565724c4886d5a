"""A consumer group that reads along, so that a record which was seen and then vanished is caught too."""

import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from kafkalab.history.events import FOREIGN, Note, Read
from kafkalab.history.recorder import Recorder
from kafkalab.workload.reader import Reader
from kafkalab.workload.records import Record, record_of
from kafkalab.workload.tracker import Tracker

_BATCH = 2000
_MOST_ERRORS = 5
# Seconds for which the group waits for a silent member.
SESSION = 20


class GroupConsumer:
    def __init__(self, group: str, shared: dict[str, Any], tracker: Tracker, recorder: Recorder) -> None:
        self._tracker, self._recorder = tracker, recorder
        self._settings = {
            **shared,
            "group.id": group,
            "auto.offset.reset": "earliest",
            "auto.commit.interval.ms": 500,
            "session.timeout.ms": SESSION * 1000,
            "heartbeat.interval.ms": 500,
            "fetch.error.backoff.ms": 100,
        }
        self._reached: dict[int, int] = {}
        self._errors: set[str] = set()
        self._reader = Reader(self._settings, self._note_replaced)
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def has_read(self) -> bool:
        return bool(self._reached)

    def take_former(self) -> str | None:
        """A member id that it no longer answers to. Unless that is evicted, the group waits a session for it."""
        return self._reader.former.pop() if self._reader.former else None

    def behind(self, last: Mapping[int, int]) -> str | None:
        """A partition whose `last` offset the group has not been given."""
        return next(
            (f"partition {n}" for n, offset in last.items() if self._reached.get(n, -1) < offset), None
        )

    def close(self, wait: float) -> None:
        """Leaving a group takes as long as its coordinator is away, so the wait is bounded."""
        self._over.set()
        self._thread.join(wait)

    def _run(self) -> None:
        reader = self._reader
        reader.subscribe(self._tracker.topic)
        while not self._over.is_set():
            messages = reader.read(_BATCH)
            for error in filter(None, (message.error() for message in messages)):
                self._note(error)
            self._record(record_of(message) for message in messages if not message.error())
        with suppress(KafkaException):
            reader.close()

    def _record(self, records: Iterable[Record]) -> None:
        """Only the lab's own, since a service may write a million more to the same topic."""
        reads: dict[int, tuple[list[int], list[int]]] = {}
        last = {}
        for record in records:
            last[record.partition] = record.offset
            if (id := self._tracker.id_of(record.value)) != FOREIGN:
                offsets, ids = reads.setdefault(record.partition, ([], []))
                offsets.append(record.offset)
                ids.append(id)
        for partition, read in reads.items():
            self._recorder.add(Read(self._recorder.now(), "group", partition, *read))
        self._reached |= last

    def _note_replaced(self) -> None:
        text = "librdkafka deadlocked in the lab's consumer, so a new consumer joined its group"
        self._recorder.add(Note(self._recorder.now(), text))

    def _note(self, error: KafkaError) -> None:
        """These are the errors that an application is handed. Each kind is told once."""
        if error.name() not in self._errors and len(self._errors) < _MOST_ERRORS:
            self._errors.add(error.name())
            text = f"the lab's consumer got {error.name().lstrip('_')}: {error.str()}"
            self._recorder.add(Note(self._recorder.now(), text))
