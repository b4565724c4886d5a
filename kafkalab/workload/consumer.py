"""A consumer group that reads along, so that a record which was seen and then vanished is caught too."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal

from confluent_kafka import Consumer, KafkaException

from kafkalab.history.events import FOREIGN, Read
from kafkalab.history.recorder import Recorder
from kafkalab.workload.reading import Record, record_of
from kafkalab.workload.tracker import Tracker

_BATCH = 2000


def record_reads(
    recorder: Recorder, tracker: Tracker, source: Literal["group", "final"], records: Iterable[Record]
) -> None:
    batches: dict[int, tuple[list[int], list[int]]] = {}
    for record in records:
        offsets, ids = batches.setdefault(record.partition, ([], []))
        offsets.append(record.offset)
        ids.append(tracker.id_of(record.value))
        if len(ids) == _BATCH:
            recorder.add(Read(recorder.now(), source, record.partition, *batches.pop(record.partition)))
    for partition, batch in batches.items():
        recorder.add(Read(recorder.now(), source, partition, *batch))


class GroupConsumer:
    def __init__(self, group: str, shared: dict[str, Any], tracker: Tracker, recorder: Recorder) -> None:
        self._tracker, self._recorder = tracker, recorder
        self._settings = {
            **shared,
            "group.id": group,
            "auto.offset.reset": "earliest",
            "auto.commit.interval.ms": 500,
            "session.timeout.ms": 20_000,
            "heartbeat.interval.ms": 500,
            "fetch.wait.max.ms": 100,
            "fetch.error.backoff.ms": 100,
        }
        self.has_read = False
        # By partition, the offset of the last record that some other program wrote.
        self.foreign: dict[int, int] = {}
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self, wait: float) -> None:
        """Leaving a group takes as long as its coordinator is away, so the wait is bounded."""
        self._over.set()
        self._thread.join(wait)

    def _run(self) -> None:
        consumer = Consumer(self._settings)
        consumer.subscribe([self._tracker.topic])
        while not self._over.is_set():
            records = [record_of(message) for message in consumer.consume(_BATCH, 0.1) if not message.error()]
            record_reads(self._recorder, self._tracker, "group", records)
            self.has_read |= bool(records)
            self.foreign |= {
                r.partition: r.offset for r in records if self._tracker.id_of(r.value) == FOREIGN
            }
        with suppress(KafkaException):
            consumer.close()
