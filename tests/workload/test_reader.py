"""The lab's reader against librdkafka's own mock broker. A deadlock cannot be had at will, so a consumer acts one."""

import threading
from contextlib import closing
from unittest.mock import Mock

import pytest
from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, KafkaError, Producer

from kafkalab.waiting import wait_until
from kafkalab.workload.clients import client_settings
from kafkalab.workload.reader import Reader

SETTINGS = {
    "group.id": "readers",
    "auto.offset.reset": "earliest",
    "enable.partition.eof": True,
    "fetch.wait.max.ms": 10,
    "session.timeout.ms": 6000,
}


class Lockable(Consumer):
    """Once `locked`, it gives neither records nor statistics."""

    locked = False

    def consume(self, most, timeout):
        return [] if self.locked else super().consume(most, timeout)


@pytest.fixture
def consumers(monkeypatch):
    made = []

    def make(settings):
        made.append(Lockable(settings))
        return made[-1]

    monkeypatch.setattr("kafkalab.workload.reader.Consumer", make)
    return made


@pytest.fixture
def producer():
    return Producer({**client_settings(""), "test.mock.num.brokers": 1, "allow.auto.create.topics": True})


def write(producer, *values, partition=0):
    for value in values:
        producer.produce("orders", value, partition=partition)
    assert producer.flush(30) == 0


def settings_for(producer):
    (broker,) = producer.list_topics(timeout=30).brokers.values()
    return {**client_settings(f"{broker.host}:{broker.port}"), **SETTINGS}


def read_to_ends(reader, partitions):
    values, ended = [], set()

    def lacking():
        for message in reader.read(100):
            if message.error():
                ended.add(message.partition())
            else:
                values.append(message.value().decode())
        return None if len(ended) == partitions else "a partition has not ended"

    wait_until("the ends", lacking, 60, 0)
    return sorted(values)


@pytest.mark.parametrize(("start", "first"), [(OFFSET_BEGINNING, ["a", "b", "c"]), (OFFSET_END, [])])
def test_a_deadlocked_consumer_is_replaced_where_it_stopped(producer, consumers, start, first):
    write(producer, "a", "b")
    write(producer, "c", partition=1)
    with closing(Reader(settings_for(producer))) as reader:
        reader.assign({("orders", 0): start})
        reader.assign({("orders", 1): start})
        assert read_to_ends(reader, 2) == first
        consumers[0].locked = True
        write(producer, "d")
        write(producer, "e", partition=1)
        assert read_to_ends(reader, 2) == ["d", "e"]
    assert len(consumers) == 2


def test_the_new_consumer_has_the_epoch_of_the_last_record_and_not_that_of_the_end(monkeypatch):
    def message(offset, epoch, error=None):
        told = {"topic": "orders", "partition": 0, "offset": offset, "leader_epoch": epoch, "error": error}
        return Mock(**{f"{name}.return_value": value for name, value in told.items()})

    consumer = Mock()
    consumer.consume.side_effect = [[message(7, 3), message(8, 0, KafkaError(KafkaError._PARTITION_EOF))], []]
    monkeypatch.setattr("kafkalab.workload.reader.Consumer", lambda _: consumer)
    monkeypatch.setattr("kafkalab.workload.reader._SILENT_POLLS", 0)
    reader = Reader({})
    reader.assign({("orders", 0): 0})
    reader.read(100)
    reader.read(100)

    (position,) = consumer.incremental_assign.call_args.args[0]
    assert (position.offset, position.leader_epoch) == (8, 3)


def test_a_deadlocked_member_is_replaced_in_its_group(producer, consumers):
    write(producer, "a")
    replaced = threading.Event()
    with closing(Reader(settings_for(producer), replaced.set)) as reader:
        reader.subscribe("orders")
        consumers[0].locked = True
        assert read_to_ends(reader, len(producer.list_topics().topics["orders"].partitions)) == ["a"]
    assert replaced.is_set()


def test_a_consumer_that_reaches_no_broker_is_kept(consumers, monkeypatch):
    monkeypatch.setattr("kafkalab.workload.reader._SILENT_POLLS", 30)
    with closing(Reader(client_settings("") | SETTINGS)) as reader:
        reader.assign({("orders", 0): 0})
        assert not any(reader.read(1) for _ in range(35))
    assert len(consumers) == 1
