"""aiokafka 0.5 and later. The argument picks a shape:

plain  write with an idempotent producer, and read in a group
relay  copy orders to invoices in transactions
"""

import asyncio
import os
import sys
from functools import partial

import aiokafka
from aiokafka.errors import KafkaError
from common import GROUP, INSTANCE, PAUSE, SERVERS, TOPIC, log, over, unique

CLUSTER = {"bootstrap_servers": SERVERS, "request_timeout_ms": 10_000, "metadata_max_age_ms": 5000}
READER = {
    "auto_offset_reset": "earliest",
    "auto_commit_interval_ms": 1000,
    "session_timeout_ms": 6000,
    "heartbeat_interval_ms": 1000,
}


async def connect(kind, *topics, **settings):
    if aiokafka.__version__.startswith("0.5."):
        settings["loop"] = asyncio.get_running_loop()
    while True:
        client = kind(*topics, **CLUSTER, **settings)
        try:
            await client.start()
            return client
        except KafkaError as error:
            log.warning("cannot connect: %r", error)
            await client.stop()
            await asyncio.sleep(1)


def report(acknowledged, value, delivery):
    if delivery.cancelled():
        return
    if delivery.exception():
        log.warning("not delivered: %r", delivery.exception())
    else:
        acknowledged.write(value + b"\n")


async def write(acknowledged):
    producer = await connect(aiokafka.AIOKafkaProducer, acks="all", enable_idempotence=True)
    while not over.is_set():
        try:
            value = unique()
            (await producer.send(TOPIC, value)).add_done_callback(partial(report, acknowledged, value))
        except KafkaError as error:
            log.warning("cannot write: %r", error)
        await asyncio.sleep(PAUSE)
    await producer.stop()


async def read():
    consumer = await connect(aiokafka.AIOKafkaConsumer, TOPIC, group_id=GROUP, **READER)
    while not over.is_set():
        try:
            await consumer.getmany(timeout_ms=200)
        except KafkaError as error:
            log.warning("cannot read: %r", error)
            await asyncio.sleep(0.2)
    await consumer.stop()


async def copy(consumer, producer):
    batches = await consumer.getmany(timeout_ms=200)
    if not batches:
        return
    async with producer.transaction():
        for records in batches.values():
            for record in records:
                await producer.send("invoices", record.value, key=record.key)
        await asyncio.sleep(0.2)  # the work
        ends = {partition: records[-1].offset + 1 for partition, records in batches.items()}
        await producer.send_offsets_to_transaction(ends, "invoices")


async def relay():
    """After a failed transaction, new clients start from the committed offsets."""
    exact = {"group_id": "invoices", "enable_auto_commit": False, "isolation_level": "read_committed"}
    while not over.is_set():
        producer = await connect(aiokafka.AIOKafkaProducer, transactional_id=f"invoices-{INSTANCE}")
        consumer = await connect(aiokafka.AIOKafkaConsumer, "orders", **exact, **READER)
        try:
            while not over.is_set():
                await copy(consumer, producer)
        except KafkaError as error:
            log.warning("starting again: %r", error)
        await asyncio.gather(consumer.stop(), producer.stop(), return_exceptions=True)


async def main(shape, acknowledged):
    if shape == "relay":
        await relay()
    else:
        await asyncio.gather(write(acknowledged), read())


with open(os.environ.get("KAFKALAB_ACKS", os.devnull), "ab", buffering=0) as file:
    asyncio.run(main(sys.argv[1], file))
