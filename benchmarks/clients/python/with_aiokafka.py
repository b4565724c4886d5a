"""aiokafka with its default settings."""

import asyncio
from functools import partial

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from application import PAUSE, SERVERS, TOPIC, log, options, report, run, stopping, values


def on_delivery(value: str, sent: asyncio.Future[object]) -> None:
    report(value, sent.exception())


async def produce() -> None:
    safe = {"acks": "all", "enable_idempotence": True} if options.safe else {}
    producer = AIOKafkaProducer(bootstrap_servers=SERVERS, **safe)
    try:
        await producer.start()
        for value in values():
            try:
                sent = await producer.send(TOPIC, value.encode())
                sent.add_done_callback(partial(on_delivery, value))
            except Exception as error:
                report(value, error)
            await asyncio.sleep(PAUSE)
    finally:
        await producer.stop()


async def consume() -> None:
    consumer = AIOKafkaConsumer(
        TOPIC, bootstrap_servers=SERVERS, group_id=options.group, auto_offset_reset="earliest"
    )
    try:
        await consumer.start()
        while not stopping.is_set():
            try:
                await consumer.getmany(timeout_ms=500)
            except Exception as error:
                log.error("read failed: %r", error)
                await asyncio.sleep(0.1)
    finally:
        await consumer.stop()


run(produce=lambda: asyncio.run(produce()), consume=lambda: asyncio.run(consume()))
