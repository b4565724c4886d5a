"""Waiting to see the user's service work again, once Kafka is ready for it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from kafkalab.cluster import logs
from kafkalab.cluster.wire import attempt
from kafkalab.errors import LabError, WaitTimeout
from kafkalab.history.service_events import Habit, Lack
from kafkalab.system.patience import Patience
from kafkalab.system.recovery.habits import Habits
from kafkalab.system.recovery.signs import Doer, Writes
from kafkalab.system.view import ClusterView, Mark
from kafkalab.system.witnesses.follower import Follower
from kafkalab.waiting import wait_until

# A backlog has drained once a window of this many seconds brings no burst of records.
_WINDOW = 1.0
_MOST_WINDOWS = 10
# A shorter pause in its writes leaves no backlog.
_STALL = 0.5
# librdkafka waits up to this long before it connects to a broker again, and only then sends that broker's backlog.
_LATE_BACKLOG = 10.0
# A consumer commits every five seconds by default.
_LAST_CHANCE = 6.0

Ask = Callable[[], Habit | None]


class Lacking(NamedTuple):
    habit: Habit
    lack: Lack
    ask_again: Ask


class Recovery:
    def __init__(self, view: ClusterView, follower: Follower, habits: Habits, patience: Patience) -> None:
        self._view, self._follower, self._patience = view, follower, patience
        self._topics, self._period = habits.topics, habits.period
        self._drained = habits.ready
        self._writes = [sign for sign in habits.signs if isinstance(sign, Writes)]
        self._writers = [
            s for s in habits.signs if isinstance(s, Writes | Doer) and s.habit.doing == "writes"
        ]
        self._others = [sign for sign in habits.signs if sign.habit.doing != "writes"]

    def lacking(self, patience: float, changed: float | None) -> Lacking | None:
        """What the service has not done in that time, or None when all that it did before goes on.

        Its first records prove nothing: a client delivers what it had buffered, even if the program has hung.
        `changed` is when the cluster last did, and None for the last look of a run. That lets a late backlog pass by
        too, unless timestamps tell it from new records.
        """
        view = self._view
        deadline, ready = view.now() + patience + self._period, view.mark(self._topics)
        for topic, partition in () if self._writes else ready.ends:
            if topic == view.topic:  # nothing else may feed it
                view.nudge(partition)
        if lack := self._wait([partial(sign.missing, ready) for sign in self._writers], deadline):
            return lack
        if changed is None and any(sign.skew is None for sign in self._writes):
            self._patience.pause(ready.at + _LATE_BACKLOG - view.now())
        self._drained = drained = self._past_the_backlog(changed) if self._writes else ready
        deadline = max(deadline, view.now() + 2 * self._period + _LAST_CHANCE)
        if lack := self._wait([partial(sign.missing, drained, ready.at) for sign in self._writers], deadline):
            lately = Mark(view.now() - 2 * _WINDOW, drained.ends)
            return lack._replace(
                lack="backlog" if any(sign.missing(lately) for sign in self._writers) else "draining"
            )
        return self._wait([partial(sign.missing, ready) for sign in self._others], deadline)

    def require_lab_kept_up(self) -> None:
        """Before the service is blamed for records that the lab has not seen."""
        follower, stable = self._follower, {}

        def ask() -> None:
            for key in follower.partitions():
                if (leader := self._view.leader(key)) is not None:
                    with self._view.lab.admin.connect(leader) as connection:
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

    def _past_the_backlog(self, changed: float | None) -> Mark:
        """One that never paused has none, so its window may begin with the change."""
        if changed is not None and self._unbroken():
            self._patience.pause(changed + _WINDOW - self._view.now())
            if self._unbroken():
                return self._view.mark(self._topics)
        return self._drain()

    def _unbroken(self) -> bool:
        now = self._view.now()
        return all(
            sign.skew is not None and sign.unbroken(self._drained, now, _STALL) for sign in self._writes
        )

    def _drain(self) -> Mark:
        for _ in range(_MOST_WINDOWS):
            mark = self._view.mark(self._topics)
            self._patience.pause(_WINDOW)
            seconds = self._view.now() - mark.at
            if all(sum(sign.counts(mark).values()) <= 2 * sign.rate * seconds + 2 for sign in self._writes):
                break
        return self._view.mark(self._topics)

    def _wait(self, asks: Sequence[Ask], deadline: float) -> Lacking | None:
        """An instance that has stopped is a better account than the partition that it leaves idle."""

        def missing() -> list[Lacking]:
            return [Lacking(habit, "stopped", ask) for ask in asks if (habit := ask())]

        found = [] if self._patience.linger(lambda: not missing(), deadline - self._view.now()) else missing()
        doers = [each for each in found if each.habit.instance or each.habit.client is not None]
        everyone = sum(isinstance(sign, Doer) for sign in self._writers)
        return next(iter(doers if 0 < len(doers) != everyone else found), None)
