"""An asyncio producer whose ids are in a header.

kafkalab chaos client-safety --id-from header:id -- python aiokafka_producer.py
"""

import asyncio
import itertools
import os

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError


async def main():
    async with AIOKafkaProducer(
        bootstrap_servers=os.environ["KAFKA_BOOTSTRAP_SERVERS"],
        enable_idempotence=True,
        request_timeout_ms=5000,
    ) as producer:
        with open(os.environ["KAFKALAB_ACKS"], "a", buffering=1) as acknowledged:
            for number in itertools.count():
                headers = [("id", str(number).encode())]
                try:
                    await producer.send_and_wait(os.environ["KAFKALAB_TOPIC"], b"order", headers=headers)
                except KafkaError as error:
                    print(f"{number} may not be written: {error}")
                else:
                    print(number, file=acknowledged)
                await asyncio.sleep(0.02)


asyncio.run(main())
