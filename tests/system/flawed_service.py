"""A producer and consumer for tests. Each argument, NAME or NAME=VALUE, gives it one trait or flaw."""

import itertools
import os
import signal
import sys
import threading

from confluent_kafka import OFFSET_END, Consumer, KafkaException, Producer

traits = dict(word.partition("=")[::2] for word in sys.argv[1:])
topic, over = os.environ["KAFKALAB_TOPIC"], threading.Event()
signal.signal(signal.SIGTERM, lambda *_: over.set())
shared = {
    "bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"],
    "socket.timeout.ms": 3000,
    "reconnect.backoff.max.ms": 300,
    "topic.metadata.refresh.interval.ms": traits.get("refresh", 1000),
    "metadata.max.age.ms": 900_000,
}


def consume():
    over.wait(float(traits.get("late", 0)))
    group = traits["group"].format(pid=os.getpid())
    settings = {"group.id": group, "auto.offset.reset": "earliest", "auto.commit.interval.ms": 300}
    consumer = Consumer(shared | settings | {"session.timeout.ms": 6000})
    consumer.subscribe([topic])
    with open(os.environ["KAFKALAB_SEEN"], "a", buffering=1) as seen:
        count = 0
        while not over.is_set():
            if (message := consumer.poll(0.1)) is not None and not message.error():
                count += 1
                if "drops" not in traits or count % 3:
                    print(message.value().decode(), file=seen)
                if "jumps" in traits and count % 50 == 0:
                    jump(consumer)
    consumer.close()


def jump(consumer):
    """Rest, and go on from the end of the log."""
    consumer.pause(partitions := consumer.assignment())
    over.wait(1)
    for partition in partitions:
        partition.offset = OFFSET_END
    consumer.assign(partitions)
    consumer.resume(partitions)


def produce(acknowledged):
    settings = {"acks": traits["acks"]} if "acks" in traits else {"enable.idempotence": True}
    if codec := traits.get("codec"):
        settings |= {"compression.type": codec, "client.id": codec}
    headers = (
        {"padding": codec * 200} if codec else None
    )  # librdkafka compresses only what that makes smaller
    stamp = {"timestamp": 1} if "event-time" in traits else {}
    producer = Producer(shared | settings | ({"transactional.id": topic} if "aborts" in traits else {}))
    if "aborts" in traits:
        producer.init_transactions()
    known = producer.list_topics(topic, 30).topics[topic].partitions
    leaders = {number: partition.leader for number, partition in known.items()}

    def report(error, message):
        if error is None:
            print(message.value().decode(), file=acknowledged)

    for number in itertools.count():
        if over.wait(0.02):
            break
        partition = number % len(leaders)
        if "hangs" in traits and len(producer) > 50:  # the client goes on to deliver what it holds
            if "late-bursts" in traits:
                send_late_bursts(producer, report, stamp)
            while not over.is_set():
                producer.poll(0.1)
        if "loyal" in traits and not in_sync(producer, partition, leaders[partition]):
            continue
        key = f"key-{number % int(traits.get('keys', 1 << 30))}"
        id = key if "shared-ids" in traits else f"id-{number}"
        if "aborts" in traits:
            producer.begin_transaction()
        producer.produce(topic, id, key, partition, on_delivery=report, headers=headers, **stamp)
        if "aborts" in traits:
            producer.flush()
            producer.abort_transaction()
        producer.poll(0)
    producer.flush(5)
    if "cut-short" in traits:
        acknowledged.write("id-1")


def send_late_bursts(producer, report, stamp):
    """Like the backlogs for three brokers, to which a client reconnects one after the other."""
    producer.flush()
    for burst in range(3):
        over.wait(3)
        for number in range(50):
            producer.produce(topic, f"late-{burst}-{number}", partition=0, on_delivery=report, **stamp)


def in_sync(producer, partition, broker):
    try:
        return broker in producer.list_topics(topic, 0.5).topics[topic].partitions[partition].isrs
    except KafkaException:
        return False


if "group" in traits:
    threading.Thread(target=consume).start()
with open(os.devnull if "unlisted" in traits else os.environ["KAFKALAB_ACKS"], "a", buffering=1) as file:
    produce(file)
