"""kafka-python 2.0 and later: writes, and reads in a group. It logs in if the cluster asks for SASL."""

import os

from common import GROUP, PAUSE, SERVERS, TOPIC, log, over, side_by_side, unique
from kafka import KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError

CLUSTER = {
    "bootstrap_servers": SERVERS.split(","),
    "request_timeout_ms": 10_000,
    "metadata_max_age_ms": 5000,
    "reconnect_backoff_max_ms": 1000,
}
if "KAFKA_SASL_USERNAME" in os.environ:
    CLUSTER.update(
        security_protocol=os.environ["KAFKA_SECURITY_PROTOCOL"],
        sasl_mechanism=os.environ["KAFKA_SASL_MECHANISM"],
        sasl_plain_username=os.environ["KAFKA_SASL_USERNAME"],
        sasl_plain_password=os.environ["KAFKA_SASL_PASSWORD"],
    )


def connect(client, *topics, **settings):
    while not over.is_set():
        try:
            return client(*topics, **CLUSTER, **settings)
        except KafkaError as error:
            log.warning("cannot connect: %r", error)
            over.wait(1)
    raise SystemExit


def write():
    # Idempotence is on by default only in later releases. All are given the same job.
    plain = {"enable_idempotence": False} if "enable_idempotence" in KafkaProducer.DEFAULT_CONFIG else {}
    producer = connect(KafkaProducer, acks="all", retries=1000, max_block_ms=5000, **plain)
    while not over.wait(PAUSE):
        try:
            producer.send(TOPIC, unique()).add_errback(lambda error: log.warning("not delivered: %r", error))
        except KafkaError as error:
            log.warning("cannot write: %r", error)
    producer.close(4)


def read():
    consumer = connect(
        KafkaConsumer,
        TOPIC,
        group_id=GROUP,
        auto_offset_reset="earliest",
        auto_commit_interval_ms=1000,
        session_timeout_ms=6000,
        heartbeat_interval_ms=1000,
        max_poll_interval_ms=9000,
    )
    while not over.is_set():
        try:
            consumer.poll(200)
        except KafkaError as error:
            log.warning("cannot read: %r", error)
            for partition, place in getattr(error, "divergent_offsets", {}).items():
                if place is not None:
                    consumer.seek(partition, place.offset)
            over.wait(0.2)
    consumer.close()


side_by_side(write, read)
