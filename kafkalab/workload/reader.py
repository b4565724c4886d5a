"""A consumer that goes on reading when librdkafka deadlocks.

librdkafka can deadlock when it drops a dead broker that it was about to ask for a leader epoch: its issue 5476.
Two brokers that die one after the other bring that about. The client then reports no error, and reads nothing more.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from kafkalab.spec.views import Key

_POLL = 0.1
# By default librdkafka keeps 64 MB for each partition, whatever the records' size.
_BUFFERS = {
    "queued.max.messages.kbytes": 2048,
    "queued.min.messages": 10_000,
    "fetch.max.bytes": 2 << 20,
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": 100,
}
# Its main thread sends statistics each second, with or without brokers. Polls are counted, and not seconds, so
# that a process which was suspended does not look deadlocked.
_SILENT_POLLS = 50


class Reader:
    """A new consumer takes the place of a deadlocked one: at the same offsets, or at those of its group.

    `replaced` is called each time. `former` has the ids that it gave up in its group without leaving.
    """

    def __init__(self, settings: Mapping[str, Any], replaced: Callable[[], None] = lambda: None) -> None:
        self._settings = {**settings, "statistics.interval.ms": 1000, "stats_cb": self._heard, **_BUFFERS}
        self._replaced = replaced
        self._subscribed: list[str] = []
        self._starts: dict[Key, int] = {}
        self._last: dict[Key, Message] = {}
        self._silent, self._member = 0, ""
        self.former: list[str] = []
        self._consumer = Consumer(self._settings)

    def subscribe(self, topic: str) -> None:
        self._subscribed = [topic]
        self._consumer.subscribe(self._subscribed, on_assign=self._joined, on_lost=self._dropped_out)

    def assign(self, starts: Mapping[Key, int]) -> None:
        """Read these partitions too."""
        self._starts |= starts
        self._consumer.incremental_assign([self._position(key) for key in starts])

    def partitions(self) -> list[int]:
        return [each.partition for each in self._consumer.assignment()]

    def read(self, most: int) -> list[Message]:
        """The records and errors that come within a tenth of a second."""
        messages = self._consumer.consume(most, _POLL)
        self._silent = 0 if messages else self._silent + 1
        if self._starts:
            self._keep_places(messages)
        if self._silent > _SILENT_POLLS:
            self._replace()
            self._replaced()
        return messages

    def turn_to(self, servers: str) -> None:
        """Go on with what these brokers say. librdkafka keeps asking the one that it reads from, deposed or not."""
        self._replace({"bootstrap.servers": servers})

    def close(self) -> None:
        self._consumer.close()

    def _joined(self, consumer: Consumer, _partitions: object) -> None:
        self._member = consumer.memberid() or ""

    def _dropped_out(self, *_: object) -> None:
        self.former += filter(None, [self._member])
        self._member = ""

    def _heard(self, _statistics: str) -> None:
        self._silent = 0

    def _keep_places(self, messages: Sequence[Message]) -> None:
        for message in messages:
            key, error = (message.topic() or "", message.partition() or 0), message.error()
            if error is None:
                self._last[key] = message
            elif error.code() == KafkaError._PARTITION_EOF:
                self._starts[key] = message.offset() or 0

    def _position(self, key: Key) -> TopicPartition:
        """The epoch lets librdkafka notice a truncation. Only a record has a true one: an end claims epoch 0."""
        if (last := self._last.get(key)) is None:
            return TopicPartition(*key, self._starts[key])
        epoch = last.leader_epoch()
        return TopicPartition(*key, (last.offset() or 0) + 1, leader_epoch=-1 if epoch is None else epoch)

    def _replace(self, changed: Mapping[str, str] | None = None) -> None:
        threading.Thread(target=self._consumer.close, daemon=True).start()  # which may never return
        self._consumer, self._silent = Consumer({**self._settings, **(changed or {})}), 0
        if self._subscribed:
            self._dropped_out()
            self.subscribe(*self._subscribed)
        else:
            self.assign(self._starts)
