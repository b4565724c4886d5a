"""The client libraries that kafkalab knows, and how each spells the settings that matter."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from kafkalab.history.loading import History
from kafkalab.history.wire_events import ClientSeen
from kafkalab.verdict.evidence_text import quoted

_RESENDS = (
    "Idempotence covers only a client's own retries, and not what your code or its successor sends again"
)


@dataclass(frozen=True)
class Library:
    """`software` matches the name that it gives Kafka. One that gives none is known by its default `client_id`."""

    name: str
    software: str | None = None
    client_id: str | None = None
    acks: str = "Set acks=all"
    idempotence: str = "Set enable.idempotence=true"
    isolation: str = "Set isolation.level=read_committed"
    earliest: str = "set auto.offset.reset=earliest"
    sequences: str = "That is a bug in the client: upgrade it, or send one batch at a time"
    resends: str = _RESENDS
    ordering: str = "Make the producer idempotent, and do not send a failed record again behind later ones"
    # The fix, if it takes an answer to a later batch for the acknowledgement of one that was refused.
    first_batch: str = ""
    # Whether it holds back aborted records when it asks for read_committed.
    filters: bool = True
    refresh: str = "metadata.max.age.ms"
    other_brokers: str = ""


_PYTHON: dict[str, Any] = {
    "refresh": "metadata_max_age_ms",
    "earliest": 'pass auto_offset_reset="earliest"',
    "acks": 'Pass acks="all"',
    "idempotence": "Pass enable_idempotence=True",
    "isolation": 'Pass isolation_level="read_committed"',
}
_RDKAFKA_RESENDS = (
    f"{_RESENDS}. If neither did, librdkafka itself can store a batch twice when a leader changes (its issue 4953): "
    "set max.in.flight=1"
)
_RDKAFKA: dict[str, Any] = {
    "resends": _RDKAFKA_RESENDS,
    "first_batch": "Set max.in.flight=1",
    "refresh": "topic.metadata.refresh.interval.ms",
    # By default it asks whichever broker it is connected to, and connects to no other.
    "other_brokers": "enable.sparse.connections=false",
}
LIBRARIES = (
    Library("the Java client", software="apache-kafka-java"),
    Library("confluent-kafka", software="confluent-kafka.*", **_RDKAFKA),
    Library("librdkafka", software=".*rdkafka.*", **_RDKAFKA),
    Library("kafka-python", software="kafka-python", client_id="kafka-python.*", **_PYTHON),
    Library("aiokafka", software="aiokafka", client_id="aiokafka.*", **_PYTHON),
    Library(
        "kafkajs",
        client_id="kafkajs",
        acks="Pass acks: -1 to send()",
        # After a failed send it hands the sequence number to whichever send comes next.
        idempotence="Pass idempotent: true to kafka.producer(), and await each send() before the next",
        sequences="Await each send() before the next",
        isolation="Pass readUncommitted: false to kafka.consumer()",
        earliest="subscribe with fromBeginning: true",
        refresh="metadataMaxAge",
    ),
    Library(
        "kafka-go",
        client_id=r"|.*\(github\.com/segmentio/kafka-go\)",  # its Writer sends an empty id
        acks="Set RequiredAcks: kafka.RequireAll on the Writer",
        idempotence="It has no idempotence, so its consumers must tolerate duplicates",
        isolation="No setting stops that: it hands on aborted records and markers at any level (its issue 1332)",
        earliest="set StartOffset: kafka.FirstOffset",
        filters=False,
        ordering="It has no idempotence, so only MaxAttempts: 1 keeps a retry from falling behind",
        refresh="the Transport's MetadataTTL",
    ),
    Library(
        "sarama",
        software="sarama",
        client_id="sarama",
        acks="Set Producer.RequiredAcks = WaitForAll",
        idempotence="Set Producer.Idempotent = true, with Net.MaxOpenRequests = 1",
        isolation="Set Consumer.IsolationLevel = ReadCommitted",
        ordering="Its AsyncProducer can retry a record behind later ones: use a SyncProducer, and send one at a time",
        earliest="set Consumer.Offsets.Initial = OffsetOldest",
        refresh="Metadata.RefreshFrequency",
    ),
    Library(
        "franz-go",
        software="kgo",
        acks="Pass kgo.RequiredAcks(kgo.AllISRAcks())",
        idempotence="Leave out kgo.DisableIdempotentWrite()",
        isolation="Pass kgo.FetchIsolationLevel(kgo.ReadCommitted())",
        earliest="pass kgo.ConsumeResetOffset(kgo.NewOffset().AtStart())",
        refresh="kgo.MetadataMaxAge",
    ),
)


@lru_cache(maxsize=4096)
def library_of(seen: ClientSeen) -> Library:
    """An unknown one goes by its own name, and is advised in Kafka's terms."""
    for library in LIBRARIES:
        pattern, said = (
            (library.software, seen.software) if seen.software else (library.client_id, seen.client_id)
        )
        if pattern is not None and re.fullmatch(pattern, said):
            return library
    return Library(seen.software or f"the client {quoted(seen.client_id)}")


def libraries(history: History) -> Mapping[int | None, Library]:
    """By the client's number."""
    known = {seen.client: library_of(seen) for seen in history.of(ClientSeen)}
    return defaultdict(lambda: Library("a client"), known.items())
