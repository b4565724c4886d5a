"""A program that lists nothing. Its argument is the one thing that is odd about it."""

import itertools
import os
import signal
import sys
import threading

from confluent_kafka import OFFSET_END, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

oddity, topic, over = sys.argv[1], os.environ["KAFKALAB_TOPIC"], threading.Event()
signal.signal(signal.SIGTERM, lambda *_: over.set())
cluster = {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"], "reconnect.backoff.max.ms": 300}
failed = []


def write(to, count=None, gap=0.02, **settings):
    producer = Producer({**cluster, "enable.idempotence": True, "error_cb": failed.append, **settings})
    for number in itertools.islice(itertools.count(), count):
        if over.wait(gap) or (oddity == "second-hangs" and failed and os.environ["KAFKALAB_INSTANCE"] == "2"):
            break
        producer.produce(to, f"{os.getpid()}-{number}")
        producer.poll(0)
    producer.flush(5)


def keep_a_scratch_topic():
    admin = AdminClient(cluster)
    for _ in range(2):
        admin.create_topics([NewTopic("scratch", 1)])["scratch"].result()
        write("scratch", 20, 0)
        admin.delete_topics(["scratch"])["scratch"].result()
        over.wait(1)


def read_with_no_group():
    consumer = Consumer({**cluster, "group.id": "unused", "enable.auto.commit": False})
    while not over.is_set():
        consumer.assign([TopicPartition(topic, 0, OFFSET_END)])
        consumer.consume(100, 1)
        consumer.unassign()
        over.wait(0.3)


def roll_back_and_read_everything():
    producer = Producer({**cluster, "transactional.id": topic})
    settings = {"group.id": topic, "isolation.level": "read_uncommitted", "auto.commit.interval.ms": 300}
    consumer = Consumer(cluster | settings)
    consumer.subscribe([topic])
    producer.init_transactions()
    for number in itertools.count():
        if over.wait(0.05):
            break
        producer.begin_transaction()
        producer.produce(topic, str(number))
        producer.flush()
        (producer.commit_transaction if number % 4 else producer.abort_transaction)()
        consumer.consume(100, 0)
    consumer.close()


def send_again_late():
    producer = Producer({**cluster, "retries": 0})
    for number in itertools.count():
        if over.wait(0.02):
            break
        for value in [str(number), *(failed.pop().value() for _ in failed[:])]:
            producer.produce(topic, value, on_delivery=lambda error, sent: error and failed.append(sent))
        producer.flush()


if oddity == "starts-up":
    write("settings", 4, 1.5)
if oddity == "deletes":
    threading.Thread(target=keep_a_scratch_topic).start()
others = {"no-group": read_with_no_group, "dirty": roll_back_and_read_everything, "late": send_again_late}
others.get(oddity, lambda: write(topic, **({"message.timeout.ms": 500} if oddity == "gives-up" else {})))()
over.wait()
