"""A producer that takes a new transactional id at each start, and ends with a transaction open."""

import os
import signal
import threading

from confluent_kafka import Producer

over = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: over.set())
servers = os.environ["KAFKA_BOOTSTRAP_SERVERS"]
producer = Producer({"bootstrap.servers": servers, "transactional.id": f"careless-{os.getpid()}"})
producer.init_transactions()
while True:
    producer.begin_transaction()
    producer.produce("ledger", os.urandom(8).hex())
    producer.flush()
    if over.wait(0.05):
        os._exit(0)
    producer.commit_transaction()
