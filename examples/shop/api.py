"""api.py PORT DB_PORT: takes an order over HTTP, and writes it to Kafka."""

import json
import queue
import sys
import threading

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic
from shop import KAFKA, MADE, TOPIC, Handler, insert, serve

port, db = map(int, sys.argv[1:])
admin = AdminClient(KAFKA)
admin.create_topics([NewTopic(TOPIC, 3)])[TOPIC].exception()  # it may be there already
producer = Producer({**KAFKA, "enable.idempotence": True, "max.in.flight": 1})


class Api(Handler):
    def do_POST(self) -> None:
        order = self.read()
        id = json.loads(order)["id"]
        # A crash between these two writes leaves an order that nobody bills.
        if "dual-write" in MADE and not insert(db, ["orders"], [id]):
            return self.answer(503)
        reports = queue.SimpleQueue()
        producer.produce(TOPIC, order, id, on_delivery=lambda error, _: reports.put(error))
        # Until the report comes, the order is only in this process's memory.
        error = None if "answer-early" in MADE else reports.get()
        return self.answer(503 if error else 201)


def deliver_reports() -> None:
    while True:
        producer.poll(0.1)


threading.Thread(target=deliver_reports, daemon=True).start()
try:
    serve(port, Api)
finally:
    producer.flush(5)
