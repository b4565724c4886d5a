"""A share consumer (KIP-932) of the lab's topic. With a number, it stops for good after that many records."""

import os
import signal
import sys
import threading

from confluent_kafka import ShareConsumer

stopping, worked = threading.Event(), 0
signal.signal(signal.SIGTERM, lambda *_: stopping.set())
topic, most = os.environ["KAFKALAB_TOPIC"], float(sys.argv[1]) if sys.argv[1:] else float("inf")
consumer = ShareConsumer(
    {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"], "group.id": f"{topic}-workers"}
)
consumer.subscribe([topic])
while worked < most and not stopping.is_set():
    worked += len(consumer.poll(0.2))
consumer.close()
stopping.wait()
