"""Write orders until SIGTERM, and list each one that Kafka acknowledges.

kafkalab chaos client-safety --id-from json:id -- python producer.py --acks all
"""

import argparse
import json
import os
import signal
import threading
import uuid

from confluent_kafka import Producer

parser = argparse.ArgumentParser()
parser.add_argument("--acks", default="all")
parser.add_argument("--topic", default=os.environ.get("KAFKALAB_TOPIC", "orders"))
options = parser.parse_args()

stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())
# A secured lab sets these, as KAFKA_SECURITY_PROTOCOL and so on.
names = ["security.protocol", "sasl.mechanism", "sasl.username", "sasl.password", "ssl.ca.location"]
security = {name: value for name in names if (value := os.getenv(f"KAFKA_{name.upper().replace('.', '_')}"))}
producer = Producer(
    {
        "bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"],
        **security,
        "acks": options.acks,
        "enable.idempotence": options.acks == "all",
        # With more, a new producer's second batch can overtake a refused first one, which is then lost.
        "max.in.flight": 1,
        "socket.timeout.ms": 5000,
        "reconnect.backoff.max.ms": 500,
    }
)

# Line-buffered: an id that stays in a buffer cannot be checked.
with open(os.environ["KAFKALAB_ACKS"], "a", buffering=1) as acknowledged:

    def on_delivery(error, message):
        if error is None:
            print(json.loads(message.value())["id"], file=acknowledged)

    while not stopping.wait(0.02):
        order = {"id": uuid.uuid4().hex, "cents": 1999}
        producer.produce(options.topic, json.dumps(order), on_delivery=on_delivery)
        producer.poll(0)
    producer.flush(5)
