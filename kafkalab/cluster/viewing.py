"""Asking one broker for its own view."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from kafka.protocol.admin import DescribeTopicPartitionsRequest
from kafka.protocol.consumer import ListOffsetsRequest
from kafka.protocol.metadata import MetadataRequest

from kafkalab.cluster.wire import Connection, NoAnswer
from kafkalab.spec.ports import Address
from kafkalab.spec.views import Key, PartitionView, View

# As a consumer, ListOffsets gives the high watermark. As a debugger, any replica's own log end.
_CONSUMER, _DEBUGGER = -1, -2
_LATEST, _EARLIEST = -1, -2


def metadata(connection: Connection, topics: Sequence[str] | None, *, create: bool = False) -> Any:
    """None means every topic. Asking creates none, unless `create`."""
    named = None if topics is None else [MetadataRequest.MetadataRequestTopic(name=name) for name in topics]
    return connection.call(MetadataRequest, topics=named, allow_auto_topic_creation=create)


def view(connection: Connection, broker: int, topics: Sequence[str] | None) -> View:
    asked = time.monotonic()
    answer = metadata(connection, topics)
    listed = {(topic.name, p.partition_index): p for topic in answer.topics for p in topic.partitions}
    held = [key for key, p in listed.items() if broker in p.replica_nodes]
    # The watermark first, so that it never seems to be ahead of the log's end.
    marks = _offsets(connection, _CONSUMER, [key for key in held if listed[key].leader_id == broker])
    ends = _offsets(connection, _DEBUGGER, held)
    eligible = eligible_leaders(
        connection, {key[0] for key, p in listed.items() if len(p.isr_nodes) < len(p.replica_nodes)}
    )
    partitions = {
        key: PartitionView(
            p.leader_id if p.leader_id >= 0 else None,
            p.leader_epoch,
            tuple(p.replica_nodes),
            tuple(sorted(p.isr_nodes)),
            eligible.get(key),
            ends.get(key),
            marks.get(key),
        )
        for key, p in listed.items()
    }
    brokers = tuple(sorted(known.node_id for known in answer.brokers))
    return View(broker, asked, brokers, answer.controller_id, partitions)


def views(addresses: Mapping[int, Address], topics: Sequence[str] | None) -> dict[int, View]:
    """One view from each broker that answers in time. A frozen one delays no other."""

    def ask(broker: int) -> View | None:
        with Connection(addresses[broker]) as connection:
            try:
                return view(connection, broker, topics)
            except NoAnswer:
                return None

    with ThreadPoolExecutor(len(addresses) or 1) as pool:
        return {found.broker: found for found in pool.map(ask, addresses) if found}


def leads(address: Address, key: Key) -> bool:
    """Whether a broker acts as leader. It names itself in Metadata a moment before it does.

    The earliest offset tells: the latest is withheld until the high watermark moves, which may be never.
    """
    with Connection(address) as connection:
        try:
            return key in _offsets(connection, _CONSUMER, [key], _EARLIEST)
        except NoAnswer:
            return False


def by_topic(keys: Iterable[Key]) -> dict[str, list[int]]:
    grouped = defaultdict(list)
    for topic, partition in keys:
        grouped[topic].append(partition)
    return grouped


def _offsets(
    connection: Connection, replica_id: int, keys: Sequence[Key], at: int = _LATEST
) -> dict[Key, int]:
    if not keys:
        return {}
    topic = ListOffsetsRequest.ListOffsetsTopic
    wanted = [
        topic(
            name=name,
            partitions=[topic.ListOffsetsPartition(partition_index=n, timestamp=at) for n in numbers],
        )
        for name, numbers in by_topic(keys).items()
    ]
    answer = connection.call(ListOffsetsRequest, replica_id=replica_id, topics=wanted)
    return {
        (t.name, p.partition_index): p.offset for t in answer.topics for p in t.partitions if not p.error_code
    }


def eligible_leaders(connection: Connection, topics: set[str]) -> dict[Key, tuple[int, ...]]:
    request = DescribeTopicPartitionsRequest
    if not topics or not connection.speaks(request):
        return {}
    named = [request.TopicRequest(name=name) for name in topics]
    found: dict[Key, tuple[int, ...]] = {}
    cursor = None
    # A broker answers with max.request.partition.size.limit partitions at most, and says where to go on.
    while True:
        answer = connection.call(request, topics=named, response_partition_limit=2000, cursor=cursor)
        found |= {
            (topic.name, p.partition_index): tuple(sorted(p.eligible_leader_replicas))
            for topic in answer.topics
            for p in topic.partitions
            if p.eligible_leader_replicas
        }
        if (rest := answer.next_cursor) is None:
            return found
        cursor = request.Cursor(topic_name=rest.topic_name, partition_index=rest.partition_index)
