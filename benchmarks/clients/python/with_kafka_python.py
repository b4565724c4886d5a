"""kafka-python with its default settings."""

import time

from application import PAUSE, SERVERS, TOPIC, log, options, report, run, stopping, values
from kafka import KafkaConsumer, KafkaProducer


def produce() -> None:
    safe = {"acks": "all", "enable_idempotence": True} if options.safe else {}
    producer = KafkaProducer(bootstrap_servers=SERVERS.split(","), **safe)
    for value in values():
        try:
            sent = producer.send(TOPIC, value.encode())
            sent.add_callback(lambda _, value=value: report(value))
            sent.add_errback(report, value)
        except Exception as error:
            report(value, error)
        time.sleep(PAUSE)
    producer.close(timeout=5)


def consume() -> None:
    consumer = KafkaConsumer(
        TOPIC, bootstrap_servers=SERVERS.split(","), group_id=options.group, auto_offset_reset="earliest"
    )
    while not stopping.is_set():
        try:
            consumer.poll(timeout_ms=500)
        except Exception as error:
            log.error("read failed: %r", error)
            time.sleep(0.1)
    consumer.close()


run(produce=produce, consume=consume)
