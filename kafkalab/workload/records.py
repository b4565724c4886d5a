"""Reading a topic to a known end."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from kafkalab.errors import LabError
from kafkalab.spec.views import Key


class Record(NamedTuple):
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, Any]]


def record_of(message: Message) -> Record:
    where = (message.topic(), message.partition(), message.offset())
    return Record._make((*where, message.key(), message.value(), message.headers() or ()))


def read_to(
    ends: Mapping[Key, int], shared: dict[str, Any], patience: float, starts: Mapping[Key, int] | None = None
) -> Iterator[Record]:
    """Every committed record below `ends`, with no group, from `starts` or else from the beginning.

    It raises rather than stop short: a record that was not reached is not a record that is absent.
    """
    starts = starts or {}
    waiting = {key for key, end in ends.items() if end > starts.get(key, 0)}
    if not waiting:
        return
    settings = {
        **shared,
        "group.id": "kafkalab-never-joined",
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "auto.offset.reset": "earliest",
        "fetch.wait.max.ms": 10,
        "fetch.queue.backoff.ms": 10,
    }
    with closing(Consumer(settings)) as consumer:
        consumer.assign([TopicPartition(*key, starts.get(key, 0)) for key in waiting])
        deadline = time.monotonic() + patience
        while waiting:
            if time.monotonic() > deadline:
                topic, partition = min(waiting)
                raise LabError(f"partition {partition} of {topic} could not be read to its end")
            for message in consumer.consume(5000, 0.05):
                record, error = record_of(message), message.error()
                key = (record.topic, record.partition)
                if key not in waiting or (error and error.code() != KafkaError._PARTITION_EOF):
                    continue
                # The end-of-partition event passes the transaction markers, which are no records.
                if record.offset + (0 if error else 1) >= ends[key]:
                    waiting.remove(key)
                if not error and record.offset < ends[key]:
                    deadline = time.monotonic() + patience
                    yield record
