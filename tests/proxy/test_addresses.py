"""Rewriting the brokers' addresses, against kafka-python's own encoding of each answer."""

import struct

import pytest
from kafka.protocol.consumer import FetchResponse
from kafka.protocol.metadata import FindCoordinatorResponse, MetadataResponse
from kafka.protocol.producer import ProduceResponse

from kafkalab.proxy.links.addresses import Addresses, Readdressing

THEIRS = {n: (f"my-cluster-brokers-{n}.my-cluster-kafka-brokers.staging.svc", 9092) for n in range(3)}
OURS = {n: ("127.0.0.1", 20000 + n) for n in range(3)}
RECORDS = struct.pack(">ib", 0, len(THEIRS[0][0]) + 1) + THEIRS[0][0].encode() + struct.pack(">i", 9092)


def listed(kind, where):
    return [
        kind(node_id=n, host=host, port=port, rack=[None, "a", "b"][n]) for n, (host, port) in where.items()
    ]


def metadata(version, where):
    brokers = listed(MetadataResponse.MetadataResponseBroker, where)
    return MetadataResponse(
        version=version, brokers=brokers, topics=[MetadataResponse.MetadataResponseTopic(name="t")]
    )


def coordinator(version, where):
    one = {"node_id": 1, "host": where[1][0], "port": where[1][1]}
    return FindCoordinatorResponse(
        version=version, **one, coordinators=[FindCoordinatorResponse.Coordinator(key="g", **one)]
    )


def produce(version, where):
    return ProduceResponse(version=version, node_endpoints=listed(ProduceResponse.NodeEndpoint, where))


def fetch(version, where):
    topic = FetchResponse.FetchableTopicResponse
    responses = [topic(partitions=[topic.PartitionData(records=RECORDS)])]
    return FetchResponse(
        version=version, responses=responses, node_endpoints=listed(FetchResponse.NodeEndpoint, where)
    )


def passed(connection, answer, number):
    """In pieces, and after a write that gets no answer."""
    for key, version, correlation in ((0, 7, -number), (answer.API_KEY, answer.version, number)):
        connection.sent(struct.pack(">ihhih", 10, key, version, correlation, -1))
    frame = framed(answer, number)
    return b"".join(connection.answered(frame[at : at + 7]) for at in range(0, len(frame), 7))


def framed(answer, number):
    answer.with_header(correlation_id=number)
    return bytes(answer.encode(framed=True, header=True))


@pytest.mark.parametrize(
    ("make", "version"),
    [
        *((metadata, version) for version in (0, 1, 3, 8, 9, 12, 13)),
        *((coordinator, version) for version in (0, 2, 3, 4, 6)),
        *((produce, 9), (produce, 12), (fetch, 12), (fetch, 17)),
    ],
)
def test_an_answer_is_as_if_the_brokers_had_our_addresses(make, version):
    connection = Readdressing(Addresses({n: port for n, (_, port) in OURS.items()}))
    passed(connection, metadata(9, THEIRS), 1)
    assert passed(connection, make(version, THEIRS), 2) == framed(make(version, OURS), 2)


def test_a_broker_that_has_moved_is_learnt_again():
    connection = Readdressing(Addresses({n: port for n, (_, port) in OURS.items()}))
    passed(connection, metadata(12, THEIRS), 1)
    assert passed(connection, metadata(12, THEIRS | {1: ("10.0.0.7", 31000)}), 2) == framed(
        metadata(12, OURS), 2
    )
