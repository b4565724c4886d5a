"""Asking one broker about its own copy of a partition's log."""

import hashlib
import struct
from collections.abc import Iterator

from kafka.protocol.admin import DescribeProducersRequest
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


def open_transactions(connection: Connection, key: Key) -> dict[int, int]:
    """The offset at which each one began, by producer id."""
    wanted = DescribeProducersRequest.TopicRequest(name=key[0], partition_indexes=[key[1]])
    check(result := connection.call(DescribeProducersRequest, topics=[wanted]).topics[0].partitions[0])
    starts = {each.producer_id: each.current_txn_start_offset for each in result.active_producers}
    return {producer: offset for producer, offset in starts.items() if offset >= 0}


def raw_batches(connection: Connection, key: Key, start: int, end: int) -> Iterator[memoryview]:
    """The batches from `start` to `end` as they are stored, with those of aborted and open transactions."""
    topic = FetchRequest.FetchTopic
    while start < end:
        wanted = topic.FetchPartition(partition=key[1], fetch_offset=start, partition_max_bytes=1 << 20)
        answer = connection.call(
            FetchRequest,
            replica_id=_DEBUGGER,
            max_wait_ms=0,
            topics=[topic(topic=key[0], partitions=[wanted])],
        )
        check(result := answer.responses[0].partitions[0])
        data, at, asked = memoryview(result.records or b""), 0, start
        while at + _BATCH.size <= len(data) and start < end:
            first, length, *_, distance = _BATCH.unpack_from(data, at)
            if (after := at + _BEFORE_THE_REST + length) > len(data):  # an answer may end in part of a batch
                break
            if first < end:
                yield data[at:after]
            at, start = after, first + distance + 1
        if (
            start == asked
        ):  # a follower learns the high watermark with its next fetch, and serves nothing above it
            raise NoAnswer(f"offset {start} of partition {key[1]} of {key[0]} cannot be read yet")


def digest(connection: Connection, key: Key, start: int, end: int) -> str:
    """Followers copy batches byte for byte, so their headers, which hold their checksums, will do."""
    summed = hashlib.sha256()
    for batch in raw_batches(connection, key, start, end):
        summed.update(batch[: _BATCH.size])
    return summed.hexdigest()[:16]


def _offset(connection: Connection, key: Key, which: int, **fields: int) -> int:
    topic = ListOffsetsRequest.ListOffsetsTopic
    wanted = topic(
        name=key[0], partitions=[topic.ListOffsetsPartition(partition_index=key[1], timestamp=which)]
    )
    answer = connection.call(ListOffsetsRequest, wait=None, newest=False, topics=[wanted], **fields)
    check(result := answer.topics[0].partitions[0])
    return int(result.offset)
