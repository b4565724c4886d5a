"""confluent-kafka with its default settings."""

import os
import time
import uuid

from application import PAUSE, SERVERS, TOPIC, log, options, report, run, stopping, values
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer

SECURITY = ["security.protocol", "sasl.mechanism", "sasl.username", "sasl.password", "ssl.ca.location"]
CONNECTION = {"bootstrap.servers": SERVERS} | {
    name: value for name in SECURITY if (value := os.getenv(f"KAFKA_{name.upper().replace('.', '_')}"))
}


def on_delivery(error: KafkaError | None, message: Message) -> None:
    report(message.value().decode(), error)


def produce() -> None:
    safe = {"acks": "all", "enable.idempotence": True, "max.in.flight": 1} if options.safe else {}
    producer = Producer({**CONNECTION, **safe})
    for value in values():
        try:
            producer.poll(0)
            producer.produce(TOPIC, value.encode(), on_delivery=on_delivery)
        except (BufferError, KafkaException) as error:
            report(value, error)
        time.sleep(PAUSE)
    producer.flush(5)


def consume() -> None:
    consumer = Consumer({**CONNECTION, "group.id": options.group, "auto.offset.reset": "earliest"})
    try:
        consumer.subscribe([TOPIC])
        while not stopping.is_set():
            message = consumer.poll(0.5)
            if message is not None and message.error():
                log.error("read failed: %s", message.error())
    finally:
        consumer.close()


def transact() -> None:
    producer = Producer({"bootstrap.servers": SERVERS, "transactional.id": f"{TOPIC}-writer"})
    producer.init_transactions()
    while not stopping.is_set():
        pair = [str(uuid.uuid4()) for _ in range(2)]
        producer.begin_transaction()
        for value in pair:
            producer.produce(TOPIC, value.encode())
        producer.commit_transaction()
        for value in pair:
            report(value)
        time.sleep(PAUSE)


run(produce=produce, consume=consume, transact=transact)
