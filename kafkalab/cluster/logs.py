"""Asking one broker about its own copy of a partition's log."""

import hashlib
import struct
from collections.abc import Iterator

from kafka.protocol.consumer import FetchRequest, ListOffsetsRequest

from kafkalab.cluster.wire import Connection, NoAnswer, check
from kafkalab.spec.views import Key

# A consumer is served only by the leader. A debugger is served by any replica.
_CONSUMER, _DEBUGGER = -1, -2
_LATEST, _EARLIEST = -1, -2
# How a batch begins: its first offset, the length of the rest, the leader's epoch, the format, the checksum of
# all that follows, the attributes, and the distance to its last offset.
_BATCH = struct.Struct(">qiibIhi")
_BEFORE_THE_REST = 12


def first_offset(connection: Connection, key: Key) -> int:
    """Retention has deleted what lies below it."""
    return _offset(connection, key, _EARLIEST, replica_id=_DEBUGGER)


def stable_offset(connection: Connection, key: Key) -> int:
    """How far a read_committed consumer gets: to the first open transaction. Only the leader knows."""
    return _offset(connection, key, _LATEST, replica_id=_CONSUMER, isolation_level=1)


def digest(connection: Connection, key: Key, start: int, end: int) -> str:
    """Of the batches from `start` to `end`. Followers copy batches byte for byte, so their checksums will do."""
    topic = FetchRequest.FetchTopic
    summed = hashlib.sha256()
    while start < end:
        wanted = topic.FetchPartition(partition=key[1], fetch_offset=start, partition_max_bytes=1 << 20)
        answer = connection.call(
            FetchRequest,
            replica_id=_DEBUGGER,
            max_wait_ms=0,
            topics=[topic(topic=key[0], partitions=[wanted])],
        )
        check(result := answer.responses[0].partitions[0])
        batches = [batch for batch in _batches(bytes(result.records or b"")) if batch[0] < end]
        if (
            not batches
        ):  # a follower learns the high watermark with its next fetch, and serves nothing above it
            raise NoAnswer(f"offset {start} of partition {key[1]} cannot be read yet")
        summed.update(b"".join(header for _, _, header in batches))
        start = batches[-1][1] + 1
    return summed.hexdigest()[:16]


def _batches(records: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each whole batch's first and last offset, and its header. An answer may end in part of one."""
    at = 0
    while at + _BATCH.size <= len(records):
        first, length, *_, distance = _BATCH.unpack_from(records, at)
        if at + _BEFORE_THE_REST + length > len(records):
            return
        yield first, first + distance, records[at : at + _BATCH.size]
        at += _BEFORE_THE_REST + length


def _offset(connection: Connection, key: Key, which: int, **fields: int) -> int:
    topic = ListOffsetsRequest.ListOffsetsTopic
    wanted = topic(
        name=key[0], partitions=[topic.ListOffsetsPartition(partition_index=key[1], timestamp=which)]
    )
    answer = connection.call(ListOffsetsRequest, wait=None, topics=[wanted], **fields)
    check(result := answer.topics[0].partitions[0])
    return int(result.offset)
