"""Giving a system its inputs, and noting what it answers. The sender is no part of the system, so no fault hits it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from kafkalab.history.service_events import Answer
from kafkalab.scenario.resolved import ProducerPlan
from kafkalab.system.parts import Send
from kafkalab.system.surroundings import Surroundings
from kafkalab.system.view import ClusterView
from kafkalab.system.witnesses.follower import direct_settings
from kafkalab.workers import Worker
from kafkalab.workload.feed import Ids
from kafkalab.workload.producer import producer_settings

MOST_INPUTS = 200_000
# With this many accepted inputs beyond the last that arrived, a system gets only one more each second.
_AHEAD = 100
# At once. Requests that hang on one partition must leave room for others. With more records, librdkafka spins.
_REQUESTS, _COMMANDS, _RECORDS = 100, 8, 5


class Sent(NamedTuple):
    sent: float
    answered: float
    answer: Answer
    said: str


class Sender:
    """`answers` has each input by its number, once that has ended. Other threads add to it, so copy it first.

    `arrived` gives the highest number that has reached every sink, or None if there is no sink.
    """

    def __init__(
        self, send: Send, ids: Ids, around: Surroundings, view: ClusterView, arrived: Callable[[], int | None]
    ) -> None:
        self._send, self._ids, self._around, self._view, self._arrived = send, ids, around, view, arrived
        self.answers: dict[int, Sent] = {}
        self.count, self._last, self._held = 0, 0.0, True
        self._pending: dict[int, float] = {}
        self._most = _RECORDS if send.topic else _REQUESTS if send.url else _COMMANDS
        self._pool = ThreadPoolExecutor(self._most)
        self._producer: Producer | None = None
        self._sending = threading.Lock()
        self._worker = Worker("send inputs to your system", self._tick, 1 / send.rate)

    @property
    def busy(self) -> bool:
        return bool(self._pending)

    def require_alive(self) -> None:
        self._worker.require_alive()

    def go(self) -> None:
        self._held = False

    def hold(self) -> None:
        """No further input is begun."""
        with self._sending:
            self._held = True

    def renew(self) -> None:
        """While it is held and not busy. The next record goes by a new producer, which knows the topic as it is."""
        with self._sending:
            self._producer = None

    def numbers(self, answer: Answer, since: float = 0) -> list[int]:
        """Those that were sent since then, and got this answer."""
        return sorted(
            n for n, each in list(self.answers.items()) if each.answer == answer and each.sent >= since
        )

    def close(self) -> None:
        """What has no answer yet is unknown."""
        self.hold()
        self._worker.close(1)
        self._pool.shutdown(wait=False, cancel_futures=True)
        for number in list(self._pending):
            self._end(number, "unknown", "no answer came before the run ended")
        if self._producer is not None:
            self._producer.purge()
            self._producer = None

    def _tick(self) -> None:
        if (producer := self._producer) is not None:
            producer.poll(0)
        with self._sending:
            now = self._view.now()
            if self._held or len(self._pending) >= self._most or (now < self._last + 1 and self._far_ahead()):
                return
            number, self._last = self.count, now
            self._pending[number] = now
            self.count += 1
        id = self._ids.id(number)
        body = self._send.body.replace(b"{id}", id.encode())
        if self._send.topic:
            self._produce(number, self._send.topic, id, body)
        else:
            self._pool.submit(self._call, number, id, body).add_done_callback(partial(self._called, number))

    def _far_ahead(self) -> bool:
        if (arrived := self._arrived()) is None:
            return False
        later = (self.answers.get(number) for number in range(arrived + 1, self.count))
        return sum(each is not None and each.answer == "accepted" for each in later) > _AHEAD

    def _call(self, number: int, id: str, body: bytes) -> tuple[Answer, str]:
        """Only a 4xx says that nothing was done. A 5xx or a failed command may have done half."""
        words = self._around.words(number) | {"id": id}
        reply = self._around.reach(self._send, words, self._send.timeout, body)
        refused = not reply.reached or bool(self._send.url and 400 <= (reply.code or 0) < 500)
        return "accepted" if reply.ok else "refused" if refused else "unknown", "" if reply.ok else reply.said

    def _called(self, number: int, call: Future[tuple[Answer, str]]) -> None:
        if not call.cancelled():
            failure = call.exception()
            self._end(
                number, *(("unknown", f"the lab failed with {failure!r}") if failure else call.result())
            )

    def _produce(self, number: int, topic: str, id: str, body: bytes) -> None:
        if self._producer is None:
            settings = producer_settings(ProducerPlan(), direct_settings(self._view))
            self._producer = Producer({**settings, "message.timeout.ms": round(self._send.timeout * 1000)})
        try:
            self._producer.produce(topic, body, id, on_delivery=partial(self._delivered, number))
        except KafkaException as error:
            self._end(number, "refused", error.args[0].str())
            # The loss of its acknowledged tail, as in an unclean election, ends an idempotent producer.
            if error.args[0].code() == KafkaError._FATAL:
                self._producer.flush(1)
                self._producer = None

    def _delivered(self, number: int, error: KafkaError | None, _: Message) -> None:
        self._end(number, "unknown" if error else "accepted", error.str() if error else "")

    def _end(self, number: int, answer: Answer, said: str) -> None:
        if (sent := self._pending.get(number)) is not None:
            self.answers.setdefault(number, Sent(sent, self._view.now(), answer, said))
            self._pending.pop(number, None)
