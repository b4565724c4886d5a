"""A consumer group that reads along, so that a record which was seen and then vanished is caught too."""

import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal

from confluent_kafka import KafkaError, KafkaException

from kafkalab.history.events import Note, Read
from kafkalab.history.recorder import Recorder
from kafkalab.workload.reader import Reader
from kafkalab.workload.records import Record, record_of
from kafkalab.workload.tracker import Tracker

_BATCH = 2000
_MOST_ERRORS = 5
# Seconds for which the group waits for a silent member.
SESSION = 20


def record_reads(
    recorder: Recorder, tracker: Tracker, source: Literal["group", "final"], records: Iterable[Record]
) -> dict[int, int]:
    """Returns the last offset of each partition."""
    batches: dict[int, tuple[list[int], list[int]]] = {}
    last = {}
    for record in records:
        last[record.partition] = record.offset
        offsets, ids = batches.setdefault(record.partition, ([], []))
        offsets.append(record.offset)
        ids.append(tracker.id_of(record.value))
        if len(ids) == _BATCH:
            recorder.add(Read(recorder.now(), source, record.partition, *batches.pop(record.partition)))
    for partition, batch in batches.items():
        recorder.add(Read(recorder.now(), source, partition, *batch))
    return last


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
            "fetch.wait.max.ms": 100,
            "fetch.error.backoff.ms": 100,
        }
        self._reached: dict[int, int] = {}
        self._errors: set[str] = set()
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def has_read(self) -> bool:
        return bool(self._reached)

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
        reader = Reader(self._settings, self._note_replaced)
        reader.subscribe(self._tracker.topic)
        while not self._over.is_set():
            messages = reader.read(_BATCH)
            for error in filter(None, (message.error() for message in messages)):
                self._note(error)
            records = (record_of(message) for message in messages if not message.error())
            self._reached |= record_reads(self._recorder, self._tracker, "group", records)
        with suppress(KafkaException):
            reader.close()

    def _note_replaced(self) -> None:
        text = "librdkafka deadlocked in the lab's consumer, so a new consumer joined its group"
        self._recorder.add(Note(self._recorder.now(), text))

    def _note(self, error: KafkaError) -> None:
        """These are the errors that an application is handed. Each kind is told once."""
        if error.name() not in self._errors and len(self._errors) < _MOST_ERRORS:
            self._errors.add(error.name())
            text = f"the lab's consumer got {error.name().lstrip('_')}: {error.str()}"
            self._recorder.add(Note(self._recorder.now(), text))
