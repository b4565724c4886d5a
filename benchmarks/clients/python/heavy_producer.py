"""A safe producer at a given load: heavy_producer.py RECORDS_A_SECOND BYTES_EACH MB_OF_OUTPUT [ids]"""

import os
import signal
import sys
import threading
import time

from confluent_kafka import Producer

rate, size, chatter = map(int, sys.argv[1:4])
over = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: over.set())
for _ in range(chatter):
    sys.stdout.write(f"{'.' * 99}\r" * 10_000)
names = ["security.protocol", "sasl.mechanism", "sasl.username", "sasl.password", "ssl.ca.location"]
security = {name: value for name in names if (value := os.getenv(f"KAFKA_{name.upper().replace('.', '_')}"))}
settings = {"enable.idempotence": True, "linger.ms": 50, "message.max.bytes": 1_048_000, **security}
producer = Producer({"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"], **settings})

with open(os.environ["KAFKALAB_ACKS"] if "ids" in sys.argv else os.devnull, "a") as acknowledged:

    def report(error, message):
        if error is None:
            acknowledged.write(f"{message.key().decode()}\n")

    sent, began, value = 0, time.monotonic(), os.urandom(size)
    while not over.wait(0.02):
        while sent < (time.monotonic() - began) * rate and len(producer) < 50_000:
            producer.produce(os.environ["KAFKALAB_TOPIC"], value, f"order-{sent}", on_delivery=report)
            sent += 1
        producer.poll(0)
        acknowledged.flush()
    producer.flush(5)
