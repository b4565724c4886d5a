"""verify.py ACCEPTED UNKNOWN: the latest counts must add up to the orders that were sent."""

import os
import sys
from pathlib import Path

from confluent_kafka import Consumer, TopicPartition

consumer = Consumer(
    {
        "bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"],
        "group.id": "verify",
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "fetch.wait.max.ms": 10,
    }
)
left = set(consumer.list_topics("invoices", 10).topics["invoices"].partitions)
consumer.assign([TopicPartition("invoices", number, 0) for number in left])
counts = {}
while left and (message := consumer.poll(10)) is not None:
    if message.error():
        left.discard(message.partition())
    else:
        counts[message.key()] = int(message.value())
accepted, unknown = (len(Path(file).read_text().split()) for file in sys.argv[1:])
if not accepted <= sum(counts.values()) <= accepted + unknown:
    sys.exit(f"the counts add up to {sum(counts.values())}, and {accepted} orders were accepted")
