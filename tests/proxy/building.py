"""Frames and batches, and a conversation whose two sides are lists."""

import struct
import time
import uuid
from contextlib import contextmanager

import cramjam
from kafka.protocol.consumer import FetchRequest, FetchResponse
from kafka.protocol.producer import ProduceRequest, ProduceResponse
from kafka.record.default_records import DefaultRecordBatchBuilder

from kafkalab.proxy.tap.batches import batches
from kafkalab.proxy.tap.control import Controller, ControlServer
from kafkalab.proxy.tap.journal import Journal
from kafkalab.proxy.tap.rules import Armed, Rule
from kafkalab.proxy.tap.tap import Tap

ORDERS = uuid.UUID(int=7)


def xerial(data):
    blocks = [bytes(cramjam.snappy.compress_raw(data[at : at + 100])) for at in range(0, len(data), 100)]
    return b"\x82SNAPPY\0\0\0\0\1\0\0\0\1" + b"".join(len(block).to_bytes(4) + block for block in blocks)


CODECS = {
    "none": (0, bytes),
    "gzip": (1, cramjam.gzip.compress),
    "snappy": (2, cramjam.snappy.compress_raw),
    "xerial": (2, xerial),
    "lz4": (3, cramjam.lz4.compress),
    "zstd": (4, cramjam.zstd.compress),
}


def batch(
    *values, base=0, deltas=None, codec="none", producer=-1, flags=0, key=None, headers=(), at=0, sequence=0
):
    builder = DefaultRecordBatchBuilder(2, 0, False, producer, 0, sequence, 1 << 30)
    for delta, value in zip(deltas or range(len(values)), values, strict=True):
        builder.append(delta, at * delta, key, value, list(headers))
    plain, (number, compress) = bytes(builder.build()), CODECS[codec]
    return repacked(base.to_bytes(8) + plain[8:], number | flags, bytes(compress(plain[61:])))


def repacked(plain, attributes, body):
    return (
        plain[:8] + (49 + len(body)).to_bytes(4) + plain[12:21] + attributes.to_bytes(2) + plain[23:61] + body
    )


def digests(*values):
    return list(next(batches(batch(*values))).records()[1])


def framed(message, correlation=1, client_id="app"):
    message.with_header(correlation, client_id)
    return bytes(message.encode(header=True, framed=True))


def raw_request(key, version, body, correlation=1):
    frame = struct.pack(">hhih3s", key, version, correlation, 3, b"app") + body
    return len(frame).to_bytes(4) + frame


def produce(records, correlation=1, acks=-1, version=9, client_id="app"):
    Topic = ProduceRequest.TopicProduceData
    parts = [Topic.PartitionProduceData(index=0, records=records)]
    topic = Topic(name="orders", topic_id=ORDERS, partition_data=parts)
    return framed(ProduceRequest(version=version, acks=acks, topic_data=[topic]), correlation, client_id)


def produced(offset, correlation=1, error=0, version=9):
    Topic = ProduceResponse.TopicProduceResponse
    parts = [Topic.PartitionProduceResponse(index=0, error_code=error, base_offset=offset)]
    topic = Topic(name="orders", topic_id=ORDERS, partition_responses=parts)
    return framed(ProduceResponse(version=version, responses=[topic]), correlation)


def fetch(offset, correlation=1, version=12):
    """With no offset it is a session's later request, which names nothing."""
    Topic = FetchRequest.FetchTopic
    parts = [Topic.FetchPartition(partition=0, fetch_offset=offset)]
    topics = [] if offset is None else [Topic(topic="orders", topic_id=ORDERS, partitions=parts)]
    return framed(FetchRequest(version=version, isolation_level=1, topics=topics), correlation)


def fetched(records, correlation=1, error=0, version=12):
    Topic = FetchResponse.FetchableTopicResponse
    parts = [Topic.PartitionData(partition_index=0, error_code=error, records=records)]
    topic = Topic(topic="orders", topic_id=ORDERS, partitions=parts)
    return framed(FetchResponse(version=version, responses=[topic]), correlation)


class Line:
    def __init__(self, tap=None, port=0):
        self.tap = tap or Tap()
        if not tap:
            self.tap.listen(Journal(time.time()), {})
        self.broker, self.client, self.closed, self.hits = [], [], set(), []
        closers = (lambda: self.closed.add("client"), lambda: self.closed.add("broker"))
        self.talk = self.tap.open(2, self.broker.append, self.client.append, *closers, port)

    def exchange(self, request, answer, deliver=True):
        self.talk.from_client(request)
        self.talk.from_broker(answer, deliver)

    def arm(self, action, request, **more):
        armed = Armed(Rule("rule", action, request, **more), self.hits.append)
        self.tap.arm(armed)
        return armed

    def events(self, *kinds):
        return [event for event in self.tap.journal.take() if not kinds or event.kind in kinds]


@contextmanager
def serving(lab, tap=None):
    """Give a fake lab a real tap."""
    tap = tap or Tap()
    tap.server = ControlServer(tap, lab.store.folder)
    lab.tap = lambda on_hit: Controller(lab.store.folder, on_hit)
    try:
        yield tap
    finally:
        tap.server.close()


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
