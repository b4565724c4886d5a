"""Feeding a pipeline as fast as it keeps up, to a limit, so that a slow one is given no backlog."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from kafkalab.errors import LabError
from kafkalab.scenario.resolved import ProducerPlan
from kafkalab.workload.feed import Feed
from kafkalab.workload.producer import producer_settings

RATE = 100
# A partition with this many inputs beyond its last answered one gets only one more each second.
_AHEAD = 20
# With more in flight, librdkafka's idempotent producer spins.
_IN_FLIGHT = 5


class Fed(NamedTuple):
    """An input that Kafka acknowledged."""

    partition: int
    offset: int
    sent: float


class Feeder:
    """Inputs take turns in lanes. `answered` gives the highest input of a lane that has an output.

    A lane is one partition. When there are more `partitions`, each lane serves some of the new ones too.

    `fed` has the acknowledged inputs by number. The feeder's thread adds to it, so copy it before going through it.
    """

    def __init__(
        self,
        feed: Feed,
        topic: str,
        partitions: int,
        shared: dict[str, Any],
        answered: Callable[[int], int],
        now: Callable[[], float],
    ) -> None:
        self._feed, self._topic, self._partitions, self._answered, self._now = (
            feed,
            topic,
            partitions,
            answered,
            now,
        )
        self._settings = {**producer_settings(ProducerPlan(), shared), "error_cb": self._on_error}
        self.fed: dict[int, Fed] = {}
        self._next = list(range(partitions))
        self._last, self._in_flight = [0.0] * partitions, [0] * partitions
        self._refusal: str | None = None
        self._died, self._flush = False, 0.0
        self.partitions = partitions
        self.go()

    @property
    def closed(self) -> bool:
        return self._over.is_set()

    def go(self) -> None:
        """Begin, or go on after `close`."""
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def require_accepted(self) -> None:
        if self._refusal and not self.fed:
            raise LabError(
                f"Kafka refuses the inputs for {self._topic}: {self._refusal}", "check --input and --feed"
            )

    def close(self, flush: float) -> None:
        self._flush = flush
        self._over.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._over.is_set():
            # The loss of its acknowledged tail, as in an unclean election, ends an idempotent producer.
            producer, self._died, self._in_flight = Producer(self._settings), False, [0] * self._partitions
            with suppress(KafkaException, SystemError):
                self._send(producer)
                producer.flush(self._flush)
                producer.purge()

    def _send(self, producer: Producer) -> None:
        for partition in cycle(range(self._partitions)):
            if self._over.wait(1 / RATE) or self._died:
                return
            producer.poll(0)
            number = self._next[partition]
            waiting = number - self._answered(partition) > _AHEAD * self._partitions
            if self._in_flight[partition] >= _IN_FLIGHT or (
                waiting and time.monotonic() < self._last[partition] + 1
            ):
                continue
            self._next[partition] += self._partitions
            self._last[partition] = time.monotonic()
            report = partial(self._on_report, number, self._now())
            served = range(partition, self.partitions, self._partitions)
            to = served[number // self._partitions % len(served)]
            producer.produce(
                self._topic, self._feed.value(number), self._feed.id(number), to, on_delivery=report
            )
            self._in_flight[partition] += 1

    def _on_report(self, number: int, sent: float, error: KafkaError | None, message: Message) -> None:
        partition, offset = message.partition() or 0, message.offset()
        self._in_flight[number % self._partitions] -= 1
        if error:
            self._refusal = error.str()
        elif offset is not None and offset >= 0:
            self.fed[number] = Fed(partition, offset, sent)

    def _on_error(self, error: KafkaError) -> None:
        self._died |= error.fatal()
