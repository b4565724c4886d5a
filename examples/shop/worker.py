"""worker.py DB_PORT: reads orders from Kafka, and stores each with its invoice."""

import json
import signal
import sys
import threading
from contextlib import suppress
from itertools import count

from confluent_kafka import Consumer, KafkaException
from shop import KAFKA, MADE, TOPIC, insert

stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())
consumer = Consumer(
    {
        **KAFKA,
        "group.id": "billing",
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
        "session.timeout.ms": 10000,
        "heartbeat.interval.ms": 500,
        "socket.timeout.ms": 5000,
    }
)
consumer.subscribe([TOPIC])


def commit() -> None:
    with suppress(KafkaException):  # in a rebalance; the records then come again
        consumer.commit(asynchronous=False)


def store(ids: list[str]) -> bool:
    """Whether the worker is done with them."""
    tables = ["invoices"] if "dual-write" in MADE else ["orders", "invoices"]
    for attempt in count(1):
        if insert(int(sys.argv[1]), tables, ids) or ("give-up" in MADE and attempt == 10):
            return True
        if stopping.wait(0.2):
            break
    return False


while not stopping.is_set():
    if ids := [json.loads(each.value())["id"] for each in consumer.consume(100, 0.2) if not each.error()]:
        if "commit-early" in MADE:
            commit()
        if store(ids) and "commit-early" not in MADE:
            commit()
consumer.close()
