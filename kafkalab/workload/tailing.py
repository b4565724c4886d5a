"""Reading a topic as a console consumer does."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, KafkaError

from kafkalab.errors import LabError
from kafkalab.spec.security import Security
from kafkalab.workload.clients import client_settings
from kafkalab.workload.reader import Reader
from kafkalab.workload.records import Record, record_of

# A group may have to wait for a member that left without a word.
_GIVE_UP = 20


@dataclass(frozen=True)
class Tail:
    """Unless it `waits`, it stops at the end of the topic. It always stops after `idle` seconds with no record."""

    topic: str
    partitions: Sequence[int]
    group: str | None
    from_beginning: bool
    waits: bool
    idle: float | None


def tail(bootstrap: str, wanted: Tail, security: Security | None = None) -> Generator[Record, None, None]:
    settings = {
        **client_settings(bootstrap, security=security),
        "group.id": wanted.group or "kafkalab-never-joined",
        "enable.auto.commit": bool(wanted.group),
        "enable.partition.eof": True,
        "auto.offset.reset": "earliest" if wanted.from_beginning else "latest",
        "session.timeout.ms": 10_000,
        "fetch.wait.max.ms": 100,
    }
    with closing(Reader(settings)) as reader:
        if wanted.group:
            reader.subscribe(wanted.topic)
        else:
            start = OFFSET_BEGINNING if wanted.from_beginning else OFFSET_END
            reader.assign({(wanted.topic, number): start for number in wanted.partitions})
        ended: set[int | None] = set()
        last = time.monotonic()
        while wanted.waits or not ended or not ended.issuperset(reader.partitions()):
            message, quiet = next(iter(reader.read(1)), None), time.monotonic() - last
            if message is not None and (error := message.error()):
                if error.code() == KafkaError._PARTITION_EOF:
                    ended.add(message.partition())
            elif message is not None:
                last = time.monotonic()
                yield record_of(message)
            elif wanted.idle and quiet > wanted.idle:
                return
            elif not wanted.waits and not wanted.idle and quiet > _GIVE_UP:
                raise LabError(
                    f"the end of {wanted.topic} was not reached",
                    "a partition or the group's coordinator may have no leader: see `kafkalab status --internal`",
                )
