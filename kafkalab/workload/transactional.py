"""A producer that commits and aborts transactions across partitions, and takes orders from a scenario's steps."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from math import inf
from queue import Empty, SimpleQueue
from typing import Any, Literal

from confluent_kafka import KafkaError, KafkaException, Producer

from kafkalab.history.events import Note, Transaction
from kafkalab.history.recorder import Recorder
from kafkalab.scenario.resolved import ProducerPlan
from kafkalab.scenario.steps import TransactionOrder
from kafkalab.workload.producer import producer_settings
from kafkalab.workload.reports import Reports
from kafkalab.workload.tracker import Tracker

# Seconds for which a transaction that no step holds stays open between its halves.
_PAUSE = 0.1
# librdkafka resumes a call that timed out, so each is brief and the thread can be stopped.
_CALL = 0.5
_ABORT_EVERY = 4
# confluent-kafka gives a SystemError when a fatal error and a delivery report come in one poll.
_FAILURES = (KafkaException, SystemError, BufferError)


@dataclass(frozen=True)
class _Order:
    """`told` gets the error that the client met, or None."""

    verb: TransactionOrder
    told: Future[str | None] = field(default_factory=Future)


@dataclass(frozen=True)
class _Instance:
    number: int
    producer: Producer


class TransactionalProducer:
    """Each transaction writes half its records to even partitions, pauses, writes the rest to odd ones, and ends.

    The halves share no partition, so that a transaction which Kafka ends in the pause gives the client no error.
    The first of every four is aborted. One that a step begins stays in its pause until a step ends it.
    """

    def __init__(
        self,
        plan: ProducerPlan,
        shared: dict[str, Any],
        transactional_id: str,
        tracker: Tracker,
        partitions: int,
        recorder: Recorder,
    ) -> None:
        self._settings = producer_settings(plan, shared, transactional_id)
        self._tracker, self._recorder = tracker, recorder
        self._reports = Reports(tracker)
        self._half = max(1, round(plan.rate * _PAUSE / 2))
        self._period = 2 * self._half / plan.rate
        self._even, self._odd = range(0, partitions, 2), range(1, partitions, 2) or range(1)
        self._halves = (cycle(self._even), cycle(self._odd))
        self._numbers, self._instances = count(1), count(1)
        self._instance: _Instance | None = None
        self._orders: SimpleQueue[_Order] = SimpleQueue()
        self._give_up = inf
        self.last_error: str | None = None
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def order(self, verb: TransactionOrder) -> Future[str | None]:
        """`fence` starts a successor with the same transactional id, and leaves the open transaction paused."""
        self._orders.put(order := _Order(verb))
        return order.told

    def close(self, flush: float) -> None:
        """Stop, and wait that long for the last transaction to end."""
        self._give_up = time.monotonic() + flush
        self._over.set()
        self.order("abort")
        self._thread.join(flush + 10 * _CALL)

    def _run(self) -> None:
        due = time.monotonic()
        while time.monotonic() < self._give_up:
            # Also at the very end, since a successor aborts what a dead producer left open.
            if self._instance is None:
                if self._replace():
                    time.sleep(_CALL)
                continue
            if self._over.is_set():
                break
            try:
                order = self._orders.get(timeout=max(0, due - time.monotonic()))
            except Empty:
                due = max(due + self._period, time.monotonic() - 1)
                self._transact(self._instance, None, min(due, time.monotonic() + _PAUSE))
                continue
            if order.verb == "begin":
                self._transact(self._instance, order, inf)
                due = time.monotonic()
            else:
                order.told.set_result("no transaction is open")
        self._instance = None

    def _replace(self) -> str | None:
        producer = Producer(self._settings)
        try:
            self._call(producer.init_transactions)
        except _FAILURES as failure:
            self.last_error = _name(failure)
            return self.last_error
        self._instance = _Instance(next(self._instances), producer)
        return None

    def _transact(self, instance: _Instance, order: _Order | None, until: float) -> None:
        """`order` is the one that is waiting to hear."""
        producer, number, began = instance.producer, next(self._numbers), self._recorder.now()
        first, second = (cycle(self._even), cycle(self._odd)) if order else self._halves
        ids: list[int] = []
        outcome: Literal["committed", "aborted", "unknown"] = "aborted"
        error = None
        try:
            producer.begin_transaction()
            self._write(instance, first, ids)
            if order:
                order = self._stay_open(order)
            else:
                self._over.wait(until - time.monotonic())
            self._write(instance, second, ids)
            if order.verb == "commit" if order else number % _ABORT_EVERY != 1:
                outcome = "unknown"
                self._call(producer.commit_transaction)
                outcome = "committed"
            else:
                self._call(producer.abort_transaction)
        except _FAILURES as failure:
            try:
                self._call(producer.abort_transaction)
                outcome, error = "aborted", _name(failure)
            except _FAILURES as fatal:
                self._retire(instance, error := _name(fatal))
            self._reports.settle()
            self.last_error = error
        self._recorder.add(
            Transaction(self._recorder.now(), number, began, outcome, instance.number, ids, error)
        )
        if order:
            order.told.set_result(error)

    def _stay_open(self, begin: _Order) -> _Order:
        """Returns the order that ends the transaction."""
        begin.told.set_result(None)
        while (order := self._orders.get()).verb in ("begin", "fence"):
            order.told.set_result(
                self._replace() if order.verb == "fence" else "a transaction is already open"
            )
        return order

    def _write(self, instance: _Instance, partitions: Iterator[int], ids: list[int]) -> None:
        """An abort drops what is unsent, so it waits until every record is in the log."""
        for partition in islice(partitions, self._half):
            record, value = self._tracker.issue(partition, instance.number)
            ids.append(record)
            instance.producer.produce(
                self._tracker.topic, value, value.rstrip(), partition, on_delivery=self._reports.of(record)
            )
        while True:
            waiting = instance.producer.flush(_CALL)
            errors = self._reports.settle()
            if own := errors.keys() & ids:
                raise KafkaException(errors[min(own)])
            if not waiting:
                return
            if time.monotonic() > self._give_up:
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT))

    def _call(self, call: Callable[[float], object]) -> None:
        while True:
            try:
                call(_CALL)
                return
            except KafkaException as failure:
                if not failure.args[0].retriable() or time.monotonic() > self._give_up:
                    raise
                self.last_error = _name(failure)
                time.sleep(0.01)

    def _retire(self, instance: _Instance, error: str) -> None:
        with suppress(*_FAILURES):
            instance.producer.purge()
            instance.producer.poll(0)
        self._reports.settle()
        self._tracker.abandon(instance.number, error)
        if self._instance is instance:
            self._instance = None
            self._recorder.add(
                Note(self._recorder.now(), f"the lab's producer died and was replaced: {error}")
            )


def _name(failure: Exception) -> str:
    """librdkafka's, which is FENCED for each of the errors with which Kafka fences a producer."""
    error = failure.args[0] if failure.args else None
    return error.name().lstrip("_") if isinstance(error, KafkaError) else str(failure)
