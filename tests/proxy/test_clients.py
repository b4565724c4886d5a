"""Real clients through a pump, against librdkafka's mock broker. It checks the tap, and no claim about Kafka."""

import asyncio
import socket
import threading
import time
from contextlib import suppress
from functools import partial

import aiokafka
import confluent_kafka
import kafka
import pytest

from kafkalab.proxy.tap.control import Controller, ControlServer
from kafkalab.proxy.tap.rules import Rule
from kafkalab.proxy.tap.tap import Tap
from tests.proxy.building import digests, until

VALUES = [b"%d" % n * 200 for n in range(20)]


def shut(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


def pump(source, feed, closed):
    with suppress(OSError):
        while data := source.recv(1 << 18):
            feed(data)
    closed()


class Pump:
    def __init__(self, tap, port):
        self.tap, self.behind, self.listener = tap, port, socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError), self.listener:
            while True:
                threading.Thread(target=self.carry, args=self.listener.accept()[:1], daemon=True).start()

    def carry(self, near):
        with near, suppress(OSError), socket.create_connection(("127.0.0.1", self.behind)) as far:
            # The mock advertises its own port, which would lead clients around the tap.
            real, ours = (b"127.0.0.1" + port.to_bytes(4) for port in (self.behind, self.port))
            talk = self.tap.open(1, far.sendall, near.sendall, partial(shut, near), partial(shut, far))
            arguments = (far, lambda data: talk.from_broker(data.replace(real, ours)), talk.broker_closed)
            answers = threading.Thread(target=pump, args=arguments, daemon=True)
            answers.start()
            pump(near, talk.from_client, talk.client_closed)
            answers.join()


@pytest.fixture
def lab(tmp_path):
    owner = confluent_kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
    [broker] = owner.list_topics("orders", timeout=30).brokers.values()
    lab = Pump(Tap(), broker.port)
    server, lab.events, lab.hits = ControlServer(lab.tap, tmp_path), [], []
    with Controller(tmp_path, lab.hits.append) as lab.control:
        lab.control.listen(lab.events.append, time.time())
        yield lab
    shut(lab.listener)
    server.close()


def seen(lab, kind):
    lab.control.flush()
    return [event for event in lab.events if event.kind == kind]


def with_confluent(lab, codec="none"):
    producer = confluent_kafka.Producer({"bootstrap.servers": lab.address, "compression.type": codec})
    for value in VALUES:
        producer.produce("orders", value, partition=0)
    assert producer.flush(30) == 0


def with_kafka_python(lab):
    # It cannot read how the mock turns down a newer ApiVersions.
    producer = kafka.KafkaProducer(bootstrap_servers=lab.address, compression_type="gzip", api_version=(2, 3))
    for sent in [producer.send("orders", value, partition=0) for value in VALUES]:
        sent.get(30)
    producer.close()


def with_aiokafka(lab):
    async def write():
        async with aiokafka.AIOKafkaProducer(
            bootstrap_servers=lab.address, enable_idempotence=True
        ) as producer:
            await asyncio.gather(*[await producer.send("orders", value, partition=0) for value in VALUES])

    asyncio.run(write())


def acknowledged(lab):
    return [event for event in seen(lab, "produced") if event.outcome == "acknowledged"]


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_librdkafkas_codecs(lab, codec):
    with_confluent(lab, codec)
    written = [pair for event in acknowledged(lab) for pair in zip(event.offsets, event.digests, strict=True)]
    assert written == list(enumerate(digests(*VALUES)))
    assert [client.software for client in seen(lab, "client_seen")] == ["confluent-kafka-python"]


@pytest.mark.parametrize("write", [with_confluent, with_kafka_python, with_aiokafka])
def test_clients_recover_from_a_refusal_and_a_lost_answer(lab, write):
    lab.control.add(Rule("no", "refuse", "Produce", error="NOT_ENOUGH_REPLICAS"))
    lab.control.add(Rule("lost", "drop_answer", "Produce"))
    write(lab)
    assert sorted(each for event in acknowledged(lab) for each in event.digests) == sorted(digests(*VALUES))
    assert {event.outcome for event in seen(lab, "produced")} == {"failed", "unanswered", "acknowledged"}
    assert ([hit.rule for hit in lab.hits], seen(lab, "undecoded")) == (["no", "lost"], [])


def test_a_consumer_recovers_from_refusals_and_its_reads_and_commit_are_seen(lab):
    with_confluent(lab)
    errors = {
        "FindCoordinator": "COORDINATOR_NOT_AVAILABLE",
        "ConsumerGroupHeartbeat": "COORDINATOR_LOAD_IN_PROGRESS",
        "OffsetFetch": "COORDINATOR_LOAD_IN_PROGRESS",
        "ListOffsets": "NOT_LEADER_OR_FOLLOWER",
        "Fetch": "NOT_LEADER_OR_FOLLOWER",
    }
    for name, error in errors.items():
        lab.control.add(Rule(name, "refuse", name, error=error))
    settings = {"group.id": "g", "group.protocol": "consumer", "auto.offset.reset": "earliest"}
    consumer = confluent_kafka.Consumer({"bootstrap.servers": lab.address, **settings})
    consumer.subscribe(["orders"])
    assert [message.value() for message in consumer.consume(20, 30)] == VALUES
    consumer.close()
    assert max(event.end for event in seen(lab, "fetched") if event.partition == 0) == 20
    assert [(e.group, e.topic, e.partition, e.offset) for e in seen(lab, "committed")][-1] == (
        "g",
        "orders",
        0,
        20,
    )
    assert {event.group for event in seen(lab, "joined")} == {"g"}
    assert ({hit.rule for hit in lab.hits}, seen(lab, "undecoded")) == (set(errors), [])


def test_a_held_end_of_a_transaction_is_sent_again_and_arrives_late(lab):
    lab.control.add(Rule("late", "hold", "EndTxn"))
    producer = confluent_kafka.Producer({"bootstrap.servers": lab.address, "transactional.id": "t"})
    producer.init_transactions(30)
    producer.begin_transaction()
    producer.produce("orders", b"a", partition=0)
    producer.commit_transaction(30)
    assert lab.control.release("late") == 1
    until(lambda: len(lab.hits) == 2)
    assert [hit.stage for hit in lab.hits] == ["hit", "answered"]
    assert [event.transactional for event in acknowledged(lab)] == [True]
