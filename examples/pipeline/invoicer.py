"""Turn each order into an invoice, in one of three ways.

    kafkalab chaos pipeline-safety --input orders --output invoices --guarantee exactly-once \\
        -- python invoicer.py --mode transactional

commit-first    loses invoices when it dies
at-least-once   doubles invoices when it dies
transactional   does neither
"""

import argparse
import json
import os
import signal
import threading
import time

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

parser = argparse.ArgumentParser()
parser.add_argument(
    "--mode", choices=["commit-first", "at-least-once", "transactional"], default="transactional"
)
parser.add_argument("--input", default="orders")
parser.add_argument("--output", default="invoices")
options = parser.parse_args()

group = f"invoicer-of-{options.input}"
shared = {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"], "reconnect.backoff.max.ms": 500}
transactions = {
    # The same id after a restart, so that the new process aborts what the old one left open.
    "transactional.id": f"{group}-{os.environ.get('KAFKALAB_INSTANCE', 1)}",
    # Else send_offsets_to_transaction can hang once the group's coordinator has died (librdkafka issue 5511).
    "connections.max.idle.ms": 3000,
}
in_order = {"enable.idempotence": True, "max.in.flight": 1}
producer = Producer({**shared, **in_order, **(transactions if options.mode == "transactional" else {})})
consumer = Consumer(
    {**shared, "group.id": group, "enable.auto.commit": False, "auto.offset.reset": "earliest"}
)


def write_invoices(orders):
    for order in orders:
        invoice = {"order": json.loads(order.value())["id"], "vat": 20}
        producer.produce(options.output, json.dumps(invoice), order.key(), on_delivery=require_delivered)
    producer.flush()


def require_delivered(error, _):
    if error and options.mode != "transactional":  # a transaction fails as a whole, at its commit
        raise KafkaException(error)


def offsets_after(orders):
    ends = {order.partition(): order.offset() + 1 for order in orders}
    return [TopicPartition(options.input, partition, offset) for partition, offset in ends.items()]


def commit(orders):
    try:
        consumer.commit(offsets=offsets_after(orders), asynchronous=False)
    except KafkaException as error:  # the next commit covers these too
        print("could not commit:", error, flush=True)


def patiently(call, *arguments):
    while True:
        try:
            return call(*arguments)
        except KafkaException as error:
            if not error.args[0].retriable():
                raise
            time.sleep(0.1)


def commit_first(orders):
    commit(orders)
    write_invoices(orders)


def at_least_once(orders):
    write_invoices(orders)
    commit(orders)


def transactional(orders):
    producer.begin_transaction()
    try:
        write_invoices(orders)
        patiently(
            producer.send_offsets_to_transaction, offsets_after(orders), consumer.consumer_group_metadata()
        )
        patiently(producer.commit_transaction)
    except KafkaException as error:
        if not error.args[0].txn_requires_abort():
            raise
        print("aborting:", error, flush=True)
        patiently(producer.abort_transaction)
        # Read these orders again, on the partitions that are still ours.
        firsts = {order.partition(): order.offset() for order in reversed(orders)}
        for own in consumer.assignment():
            if own.partition in firsts:
                consumer.seek(TopicPartition(options.input, own.partition, firsts[own.partition]))


stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())
process = {"commit-first": commit_first, "at-least-once": at_least_once, "transactional": transactional}[
    options.mode
]
if options.mode == "transactional":
    patiently(producer.init_transactions)
consumer.subscribe([options.input])
while not stopping.is_set():
    if orders := [message for message in consumer.consume(100, 0.1) if not message.error()]:
        process(orders)
consumer.close()
