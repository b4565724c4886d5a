"""Waiting to see the user's service work again, once Kafka is ready for it."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from kafkalab.cluster import logs
from kafkalab.cluster.wire import attempt
from kafkalab.errors import LabError, WaitTimeout
from kafkalab.run.client.following import Follower
from kafkalab.run.client.habits import Habits
from kafkalab.run.client.patience import Patience
from kafkalab.run.client.signs import Mark, Writes, mark_now
from kafkalab.run.context import PATIENCE, RunContext
from kafkalab.waiting import wait_until

# A backlog has drained once a window of this many seconds brings no burst of records.
_WINDOW = 1.0
_MOST_WINDOWS = 10
# librdkafka waits up to this long before it connects to a broker again, and only then sends that broker's backlog.
_LATE_BACKLOG = 10.0
# A consumer commits every five seconds by default.
_LAST_CHANCE = 6.0


class Recovery:
    def __init__(self, context: RunContext, follower: Follower, habits: Habits, patience: Patience) -> None:
        self._context, self._follower, self._patience = context, follower, patience
        self._topics, self._period = habits.topics, habits.period
        self._writes = [sign for sign in habits.signs if isinstance(sign, Writes)]
        self._others = [sign for sign in habits.signs if not isinstance(sign, Writes)]

    def lacking(self, patience: float, *, last: bool = False) -> str | None:
        """What the service has not done in that time, or None when all that it did before goes on.

        Its first records prove nothing: a client delivers what it had buffered, even if the program has hung.
        The `last` look of a run lets a late backlog pass by too, unless timestamps tell it from new records.
        """
        deadline = time.monotonic() + patience + self._period
        ready = mark_now(self._context, self._topics)
        if not self._writes and not self._context.scenario.producer.rate:  # nothing else would feed it
            for partition in [number for topic, number in ready.ends if topic == self._context.topic]:
                self._context.write(partition, self._context.own_leader(partition), PATIENCE)
        if lack := self._wait([partial(sign.missing, ready) for sign in self._writes], deadline):
            return lack
        if last and not all(sign.timed for sign in self._writes):
            self._patience.pause(ready.at + _LATE_BACKLOG - time.time())
        drained = self._drain() if self._writes else ready
        deadline = max(deadline, time.monotonic() + 2 * self._period + _LAST_CHANCE)
        if lack := self._wait([partial(sign.missing, drained, ready.at) for sign in self._writes], deadline):
            return f"delivered its backlog and then {lack}"
        return self._wait([partial(sign.missing, ready) for sign in self._others], deadline)

    def require_lab_kept_up(self) -> None:
        """Before the service is blamed for records that the lab has not seen."""
        follower, stable = self._follower, {}

        def ask() -> None:
            for key in follower.partitions():
                seen = self._context.partition(key)
                with self._context.lab.admin.connect(seen.leader if seen else None) as connection:
                    stable[key] = logs.stable_offset(connection, key)

        try:
            wait_until("the end of your topics", lambda: attempt(ask), _LAST_CHANCE, 0.1)
            wait_until(
                "the lab to read your topics",
                lambda: next((key[0] for key, end in stable.items() if follower.reached(key) < end), None),
                _LAST_CHANCE,
            )
        except WaitTimeout as error:
            raise LabError("the lab could not keep up with your service", error.message) from None

    def _drain(self) -> Mark:
        for _ in range(_MOST_WINDOWS):
            mark = mark_now(self._context, self._topics)
            self._patience.pause(_WINDOW)
            seconds = time.time() - mark.at
            if all(sum(sign.counts(mark).values()) <= 2 * sign.rate * seconds + 2 for sign in self._writes):
                break
        return mark_now(self._context, self._topics)

    def _wait(self, lacks: Sequence[Callable[[], str | None]], deadline: float) -> str | None:
        def first() -> str | None:
            return next(filter(None, (ask() for ask in lacks)), None)

        return None if self._patience.linger(lambda: not first(), deadline - time.monotonic()) else first()
