"""A producer and a consumer that are safe with no flags. Each flag makes one mistake, or one other choice."""

import argparse
import os
import signal
import socket
import threading
import uuid

from confluent_kafka import Consumer, Producer

parser = argparse.ArgumentParser()
parser.add_argument("--set", action="append", default=[], help="a setting of the consumer's")
parser.add_argument("--port", type=int, help="listen here, so that it cannot run twice")
parser.add_argument("--stock", action="store_true", help="keep librdkafka's own timeouts")
parser.add_argument("--no-ids", action="store_true")
options = parser.parse_args()

topic, stopping = os.environ["KAFKALAB_TOPIC"], threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())
listening = options.port and socket.create_server(("127.0.0.1", options.port))
names = ["security.protocol", "sasl.mechanism", "sasl.username", "sasl.password", "ssl.ca.location"]
shared = {name: value for name in names if (value := os.getenv(f"KAFKA_{name.upper().replace('.', '_')}"))}
shared["bootstrap.servers"] = os.environ["KAFKA_BOOTSTRAP_SERVERS"]
own = {"group.id": f"{topic}-readers", "auto.offset.reset": "earliest", "enable.auto.offset.store": False}
own |= dict(each.format(instance=os.environ["KAFKALAB_INSTANCE"]).split("=") for each in options.set)
if not options.stock:
    shared |= {"socket.timeout.ms": 5000, "reconnect.backoff.max.ms": 500}
    shared |= {"topic.metadata.refresh.interval.ms": 2000, "metadata.max.age.ms": 900_000}
    own |= {"auto.commit.interval.ms": 500}
    if "group.protocol" not in own:
        own |= {"session.timeout.ms": 6000, "heartbeat.interval.ms": 1000}


def lines(name):
    return open(os.devnull if options.no_ids else os.environ[name], "a", buffering=1)


def produce():
    producer = Producer({**shared, "enable.idempotence": True, "max.in.flight": 1})
    with lines("KAFKALAB_ACKS") as acknowledged:

        def delivered(error, message):
            if error is None:
                print(message.value().decode(), file=acknowledged)

        while not stopping.wait(0.04):
            producer.produce(topic, id := uuid.uuid4().hex, id, on_delivery=delivered)
            producer.poll(0)
        producer.flush(5)


writing = threading.Thread(target=produce)
writing.start()
consumer = Consumer({**shared, **own})
consumer.subscribe([topic])
with lines("KAFKALAB_SEEN") as seen:
    while not stopping.is_set():
        if (message := consumer.poll(0.2)) is not None and message.error() is None:
            print(message.value().decode(), file=seen)
            try:
                consumer.store_offsets(message)
            except Exception as error:  # the partition has just gone to another instance
                print(error, flush=True)
consumer.close()
writing.join()
