"""confluent-kafka 1.4 and later. The argument picks a shape:

plain       write, and read in a group
revoke      the same, but commit by hand, and once more after giving up the partitions
idempotent  only write, with several requests in flight
aborts      write compressed transactions, abort every fourth, and list the ids that were read
relay       copy orders to invoices in transactions
"""

import os
import sys
import time

from common import GROUP, INSTANCE, PAUSE, SERVERS, TOPIC, log, over, side_by_side, unique
from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

CLUSTER = {
    "bootstrap.servers": SERVERS,
    "socket.timeout.ms": 10_000,
    "topic.metadata.refresh.interval.ms": 5000,
    "reconnect.backoff.max.ms": 1000,
}
WRITER = {**CLUSTER, "acks": "all", "retries": 1_000_000, "request.timeout.ms": 5000}
TRANSACTOR = {**WRITER, "transactional.id": f"{TOPIC}-{INSTANCE}", "transaction.timeout.ms": 30_000}
READER = {
    **CLUSTER,
    "group.id": GROUP,
    "auto.offset.reset": "earliest",
    "auto.commit.interval.ms": 1000,
    "session.timeout.ms": 6000,
    "heartbeat.interval.ms": 1000,
    "max.poll.interval.ms": 30_000,
}


def report(error, _):
    if error:
        log.warning("not delivered: %s", error)


def write(settings=WRITER, pause=PAUSE):
    producer = Producer(settings)
    while not over.wait(pause):
        try:
            producer.produce(TOPIC, unique(), key=os.urandom(2).hex(), on_delivery=report)
        except (BufferError, KafkaException) as error:
            log.warning("cannot write: %s", error)
        producer.poll(0)
    producer.flush(4)


def write_idempotently():
    write({**WRITER, "enable.idempotence": True, "linger.ms": 0}, pause=0.002)


def read(handle=lambda record: None):
    consumer = Consumer(READER)
    consumer.subscribe([TOPIC])
    while not over.is_set():
        record = consumer.poll(0.2)
        if record is not None and record.error():
            log.warning("cannot read: %s", record.error())
        elif record is not None:
            handle(record)
    consumer.close()


def read_and_commit_by_hand():
    consumer, done = Consumer({**READER, "enable.auto.commit": False}), {}

    def commit():
        try:
            if done:
                consumer.commit(offsets=[TopicPartition(TOPIC, *place) for place in done.items()])
        except KafkaException as error:
            log.warning("cannot commit: %s", error)

    def revoked(*_):
        consumer.unassign()
        time.sleep(3.5)  # finishes the work in hand
        commit()
        done.clear()

    consumer.subscribe([TOPIC], on_revoke=revoked)
    committed = time.monotonic()
    while not over.is_set():
        record = consumer.poll(0.2)
        if record is not None and not record.error():
            done[record.partition()] = record.offset() + 1
        if time.monotonic() > committed + 1:
            commit()
            committed = time.monotonic()
    consumer.close()


def insist(call, *arguments):
    """Repeats a transactional call for as long as the client says that it may be repeated."""
    while True:
        try:
            return call(*arguments)
        except KafkaException as error:
            if over.is_set() or not error.args[0].retriable():
                raise
            log.warning("trying again: %s", error)
            time.sleep(0.2)


def afresh(job):
    """Starts a job again, with new clients, when a transaction fails. The new producer aborts it."""

    def repeat():
        while not over.is_set():
            try:
                job()
            except KafkaException as error:
                log.warning("starting again: %s", error)
                over.wait(1)

    return repeat


def write_and_abort():
    producer = Producer({**TRANSACTOR, "compression.type": "gzip", "linger.ms": 20})
    insist(producer.init_transactions, 10)
    with open(os.environ.get("KAFKALAB_ACKS", os.devnull), "ab", buffering=0) as acknowledged:
        count = 0
        while not over.wait(0.1):
            count += 1
            ids = [unique() for _ in range(5)]
            producer.begin_transaction()
            for one in ids:
                producer.produce(TOPIC, b" " * 200, key=one)
            producer.flush(30)
            if count % 4:
                insist(producer.commit_transaction, 30)
                acknowledged.write(b"\n".join(ids) + b"\n")
            else:
                insist(producer.abort_transaction, 30)


def read_and_list():
    with open(os.environ.get("KAFKALAB_SEEN", os.devnull), "ab", buffering=0) as seen:
        read(lambda record: seen.write((record.key() or b"") + b"\n"))


def relay():
    producer = Producer(TRANSACTOR)
    insist(producer.init_transactions, 10)
    consumer = Consumer({**READER, "group.id": "invoices", "enable.auto.commit": False})
    batch = []
    consumer.subscribe(["orders"], on_revoke=lambda *_: batch.clear())
    try:
        while not over.is_set():
            began = time.monotonic()
            while time.monotonic() < began + 0.2:
                record = consumer.poll(0.05)
                if record is not None and not record.error():
                    batch.append(record)
            if not batch:
                continue
            membership = consumer.consumer_group_metadata()
            ends = {record.partition(): record.offset() + 1 for record in batch}
            producer.begin_transaction()
            for record in batch:
                producer.produce("invoices", record.value(), key=record.key())
            offsets = [TopicPartition("orders", *end) for end in ends.items()]
            insist(producer.send_offsets_to_transaction, offsets, membership, 30)
            insist(producer.commit_transaction, 30)
            batch.clear()
    finally:
        consumer.close()


SHAPES = {
    "plain": (write, read),
    "revoke": (write, read_and_commit_by_hand),
    "idempotent": (write_idempotently,),
    "aborts": (afresh(write_and_abort), read_and_list),
    "relay": (afresh(relay),),
}
side_by_side(*SHAPES[sys.argv[1]])
