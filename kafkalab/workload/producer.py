"""A producer that behaves like an application's: steady, retrying, and replaced when it dies."""

import re
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from kafkalab.errors import UsageError
from kafkalab.scenario.resolved import ProducerPlan
from kafkalab.workload.clients import client_settings
from kafkalab.workload.reports import Reports
from kafkalab.workload.tracker import Tracker

# With this many of a partition's records in flight, librdkafka's idempotent producer sends no more of them,
# and spins a whole core for as long as one is waiting. So they wait on our side.
_IN_FLIGHT = 5
# Seconds between two batches while a node starts. A request for each record would cost the brokers up to a
# core, which that node needs. At any other time a fault should be likely to meet a request in flight.
_BATCH_EVERY = 0.1
_MOST_AT_ONCE = 100


def producer_settings(
    plan: ProducerPlan, shared: dict[str, Any], transactional_id: str = "unused"
) -> dict[str, Any]:
    settings = {
        **shared,
        "acks": plan.acks_in_force,
        "enable.idempotence": plan.idempotent,
        # With more, librdkafka answers a follow-on OUT_OF_ORDER_SEQUENCE_NUMBER with a new epoch, which can
        # duplicate a record despite idempotence (librdkafka issue 4953). That would be blamed on Kafka.
        **({"max.in.flight": 1} if plan.idempotent else {}),
        "request.timeout.ms": 5000,
        "message.timeout.ms": 300_000,
    }
    if plan.transactional:
        # A step may hold a transaction open through a long fault. librdkafka wants no other timeout above its.
        timeout = int(plan.config.get("transaction.timeout.ms", 300_000))
        settings |= {
            "transactional.id": transactional_id,
            "transaction.timeout.ms": timeout,
            "message.timeout.ms": timeout,
            "socket.timeout.ms": min(timeout, shared.get("socket.timeout.ms", timeout)),
        }
    return {**settings, **plan.config}


def check_producer(plan: ProducerPlan) -> None:
    """Let librdkafka judge the scenario's settings, before any cluster starts."""
    if plan.transactional and not plan.idempotent:
        raise UsageError(
            f"a transactional producer needs acks all, and acks is {plan.acks}", "leave out --acks"
        )
    if plan.config or plan.idempotence:
        try:
            settings = producer_settings(plan, client_settings(""))
            del settings["bootstrap.servers"]
            Producer(settings)
        except (KafkaException, TypeError, ValueError) as error:
            said = error.args[0].str() if isinstance(error.args[0], KafkaError) else str(error)
            raise UsageError(
                f"the producer refuses its settings: {said}", "mend the scenario's producer block"
            ) from None


class SteadyProducer:
    """`node_starts` says whether the lab is waiting for a node to start."""

    def __init__(
        self,
        plan: ProducerPlan,
        shared: dict[str, Any],
        tracker: Tracker,
        partitions: int,
        note: Callable[[str], None],
        node_starts: Callable[[], bool] = lambda: False,
    ) -> None:
        self._settings = producer_settings(plan, shared)
        self._rate, self._tracker, self._partitions, self._note = plan.rate, tracker, partitions, note
        self._reports = Reports(tracker)
        self._sent = 0
        # A scenario's own timeouts and queue limits must apply from the moment that a record is due.
        self._holds_back = plan.idempotent and not plan.config
        self._batches: Callable[[], bool] = lambda: node_starts() and not plan.config
        self._waiting: defaultdict[int, list[tuple[int, bytes]]] = defaultdict(list)
        self._in_flight: Counter[int] = Counter()
        self._fatal: str | None = None
        self._flush_until = 0.0
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        if plan.rate:
            self._thread.start()

    def close(self, flush: float) -> None:
        """Stop, and wait that long for the records still under way. The rest end as unknown."""
        self._flush_until = time.monotonic() + flush
        self._over.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        while not self._over.is_set():
            number = next(self._tracker.producers)
            self._fatal = None
            producer = Producer({**self._settings, "error_cb": self._on_error})
            try:
                self._send(producer, number)
            except (KafkaException, SystemError) as error:
                self._fatal = self._fatal or next(iter(re.findall(r"code=(\w+)", str(error))), str(error))
            with suppress(KafkaException, SystemError):
                producer.purge()
                producer.poll(0)
            self._reports.settle()
            self._tracker.abandon(number, "NO_REPORT")
            del producer
            self._waiting.clear()
            self._in_flight.clear()
            if self._fatal:
                # Losing an idempotent producer's acknowledged tail does this.
                self._note(f"the lab's producer died and was replaced: {self._fatal}")

    def _send(self, producer: Producer, number: int) -> None:
        due = time.monotonic()
        while not self._over.is_set() and not self._fatal:
            wait = due + (_BATCH_EVERY if self._batches() else 0) - time.monotonic()
            if wait <= 0:
                due = self._issue(number, due)
            self._serve(producer, min(0.05, max(0.001, wait)) if wait > 0 else 0)
        while (self._waiting or len(producer)) and not self._fatal and time.monotonic() < self._flush_until:
            self._serve(producer, 0.02)

    def _issue(self, number: int, due: float) -> float:
        """The records that are due, but not so many that reports wait. Returns when the next is due."""
        for _ in range(_MOST_AT_ONCE):
            if due > time.monotonic():
                break
            partition = self._sent % self._partitions
            self._sent += 1
            self._waiting[partition].append(self._tracker.issue(partition, number))
            # After a hiccup of this machine, make up for a second at most.
            due = max(due + 1 / self._rate, time.monotonic() - 1)
        return due

    def _serve(self, producer: Producer, wait: float) -> None:
        for partition in list(self._waiting):
            if not self._holds_back or self._in_flight[partition] < _IN_FLIGHT:
                for record, value in self._waiting.pop(partition):
                    self._produce(producer, partition, record, value)
        producer.poll(wait)
        self._reports.settle()

    def _produce(self, producer: Producer, partition: int, record: int, value: bytes) -> None:
        try:
            report = partial(self._on_report, partition, record)
            producer.produce(self._tracker.topic, value, value.rstrip(), partition, on_delivery=report)
            self._in_flight[partition] += 1
        except BufferError:
            self._tracker.settle(record, "refused", error="QUEUE_FULL")
        except KafkaException as error:
            if error.args[0].code() == KafkaError._FATAL:
                raise
            self._tracker.settle(record, "refused", error=error.args[0].name())

    def _on_report(self, partition: int, record: int, error: KafkaError | None, message: Message) -> None:
        self._in_flight[partition] -= 1
        self._reports.of(record)(error, message)

    def _on_error(self, error: KafkaError) -> None:
        if error.fatal():
            self._fatal = error.name()
