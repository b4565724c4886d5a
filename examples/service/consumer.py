"""Process records until SIGTERM, and list each one before its offset is committed.

    kafkalab chaos client-safety --group billing -- python consumer.py

With --fragile it makes a common mistake: after one error it stops working, and stays alive.
"""

import argparse
import json
import os
import signal
import threading

from confluent_kafka import Consumer

parser = argparse.ArgumentParser()
parser.add_argument("--topic", default=os.environ.get("KAFKALAB_TOPIC", "orders"))
parser.add_argument("--group", default="billing")
parser.add_argument("--field", help="the JSON field that holds the id; by default the value is the id")
parser.add_argument("--fragile", action="store_true")
options = parser.parse_args()

stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())
errors = []
# A secured lab sets these, as KAFKA_SECURITY_PROTOCOL and so on.
names = ["security.protocol", "sasl.mechanism", "sasl.username", "sasl.password", "ssl.ca.location"]
security = {name: value for name in names if (value := os.getenv(f"KAFKA_{name.upper().replace('.', '_')}"))}
consumer = Consumer(
    {
        "bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"],
        **security,
        "group.id": options.group,
        "auto.offset.reset": "earliest",
        "enable.auto.offset.store": False,
        "auto.commit.interval.ms": 500,
        "session.timeout.ms": 10000,
        "socket.timeout.ms": 5000,
        "reconnect.backoff.max.ms": 500,
        "topic.metadata.refresh.interval.ms": 2000,
        "metadata.max.age.ms": 900000,
        "error_cb": errors.append,
    }
)
consumer.subscribe([options.topic])

with open(os.environ["KAFKALAB_SEEN"], "a", buffering=1) as seen:
    while not stopping.is_set() and not (options.fragile and errors):
        message = consumer.poll(0.2)
        if message is not None and message.error() is None:
            value = message.value().decode()
            print(json.loads(value)[options.field] if options.field else value, file=seen)
            consumer.store_offsets(message)

stopping.wait()
consumer.close()
