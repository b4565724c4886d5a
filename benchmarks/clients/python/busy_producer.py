"""An idempotent confluent-kafka producer that keeps several requests in flight, to six partitions.

Its argument is max.in.flight.
"""

import os
import signal
import sys
import threading
import uuid

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

TOPIC, PARTITIONS = "busy", 6
over = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: over.set())
cluster = {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"]}

admin = AdminClient(cluster)
if TOPIC not in admin.list_topics(timeout=30).topics:
    admin.create_topics([NewTopic(TOPIC, PARTITIONS)])[TOPIC].result()

producer = Producer(
    {**cluster, "enable.idempotence": True, "max.in.flight": int(sys.argv[1]), "linger.ms": 0}
)
while not over.wait(0.001):
    producer.produce(TOPIC, uuid.uuid4().hex, key=os.urandom(2))
    producer.poll(0)
producer.flush(5)
