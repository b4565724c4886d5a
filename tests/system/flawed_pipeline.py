"""A pipeline with one of several habits: flawed_pipeline.py HABIT INPUT OUTPUT..."""

import os
import signal
import sys
import threading
import zlib

from confluent_kafka import Consumer, Producer

habit, source, *sinks = sys.argv[1:]
shared = {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"]}
producer = Producer({**shared, "enable.idempotence": True})
automatic = {"enable.auto.commit": habit == "auto-commit", "auto.commit.interval.ms": 500}
consumer = Consumer({**shared, **automatic, "group.id": source, "auto.offset.reset": "earliest"})
consumer.subscribe([source])
stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())
while not stopping.is_set():
    if not (batch := [message for message in consumer.consume(100, 0.1) if not message.error()]):
        continue
    for message in batch:
        share = zlib.crc32(message.key())
        if habit == "route":  # two records, to one topic or the other, with the id only in a header
            for part in ("head", "tail"):
                producer.produce(sinks[share % 2], part, headers={"cause": b"\x1e" + message.value()})
        elif habit == "count":
            producer.produce(sinks[0], str(message.offset()))
        elif habit != "filter" or share % 10:
            producer.produce(sinks[0], message.value().upper())
    producer.flush()
    if habit != "auto-commit":
        consumer.commit(asynchronous=False)
consumer.close()
