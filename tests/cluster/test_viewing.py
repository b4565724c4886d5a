from types import SimpleNamespace as Part

import pytest
from kafka.protocol.admin import DescribeTopicPartitionsRequest, DescribeTopicPartitionsResponse

from kafkalab.cluster import viewing

KEYS = [(topic, number) for topic in ("orders", "payments") for number in range(3)]


class Paging:
    """A broker that holds no replica. Each partition has lost its ISR, and has one eligible replica."""

    def __init__(self, limit):
        self.limit = limit

    def speaks(self, request):
        return True

    def call(self, request, **fields):
        if request is not DescribeTopicPartitionsRequest:
            return Part(topics=self.topics(KEYS), brokers=[], controller_id=1)
        # Through the bytes, so that a cursor which cannot be sent fails here too.
        cursor = request.decode(request(version=0, **fields).encode(), version=0).cursor
        left = KEYS[KEYS.index((cursor.topic_name, cursor.partition_index)) if cursor else 0 :]
        page, rest = left[: self.limit], left[self.limit :]
        after = rest and DescribeTopicPartitionsResponse.Cursor(
            topic_name=rest[0][0], partition_index=rest[0][1]
        )
        return Part(topics=self.topics(page), next_cursor=after or None)

    def topics(self, keys):
        alike = {"leader_id": -1, "leader_epoch": 1, "replica_nodes": [2, 3], "isr_nodes": []}
        return [
            Part(
                name=name,
                partitions=[Part(partition_index=n, eligible_leader_replicas=[3], **alike) for n in ns],
            )
            for name, ns in viewing.by_topic(keys).items()
        ]


@pytest.mark.parametrize("limit", [1, 2, 3, 2000])
def test_eligible_replicas_are_read_from_every_page(limit):
    partitions = viewing.view(Paging(limit), 1, None).partitions
    assert {key: seen.elr for key, seen in partitions.items()} == dict.fromkeys(KEYS, (3,))
