"""confluent-kafka with its default settings."""

import time

from application import PAUSE, SERVERS, TOPIC, log, options, report, run, stopping, values
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer


def on_delivery(error: KafkaError | None, message: Message) -> None:
    report(message.value().decode(), error)


def produce() -> None:
    safe = {"acks": "all", "enable.idempotence": True} if options.safe else {}
    producer = Producer({"bootstrap.servers": SERVERS, **safe})
    for value in values():
        try:
            producer.poll(0)
            producer.produce(TOPIC, value.encode(), on_delivery=on_delivery)
        except (BufferError, KafkaException) as error:
            report(value, error)
        time.sleep(PAUSE)
    producer.flush(5)


def consume() -> None:
    consumer = Consumer(
        {"bootstrap.servers": SERVERS, "group.id": options.group, "auto.offset.reset": "earliest"}
    )
    try:
        consumer.subscribe([TOPIC])
        while not stopping.is_set():
            message = consumer.poll(0.5)
            if message is not None and message.error():
                log.error("read failed: %s", message.error())
    finally:
        consumer.close()


run(produce=produce, consume=consume)
