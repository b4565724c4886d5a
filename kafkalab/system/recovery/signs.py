"""The signs that a user's service is at work. Each says which habit has not shown since a mark, if any."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal, Protocol

import numpy as np

from kafkalab.cluster.wire import NoAnswer
from kafkalab.errors import KafkaRefusal
from kafkalab.history.service_events import Habit
from kafkalab.spec.views import Key
from kafkalab.system.ids import IdFile
from kafkalab.system.view import ClusterView, Mark
from kafkalab.system.witnesses.follower import ENTRY, Follower
from kafkalab.system.witnesses.tap import Activity, Traffic
from kafkalab.verdict.flow import Column, covered, distinct, find, joined

# A producer whose timestamps are never further than this from the lab's clock gives the time of sending.
_CLOCKS_AGREE = 1.0
# What comes less often than twice a second must go on for this many seconds. It may be part of a start-up.
LASTING = 8.0
# An instance that has fetched nothing for this many seconds has nothing to answer.
_IDLE = 5.0


class Sign(Protocol):
    habit: Habit

    def missing(self, mark: Mark) -> Habit | None: ...


def pace(times: Sequence[float] | Column, now: float) -> Literal["habit", "over", "unclear"]:
    """Whether what was done at these times goes on."""
    moments = (distinct(np.round(np.asarray(times, float) * 2)) / 2).tolist()
    gap = max((later - earlier for earlier, later in pairwise(moments[-6:])), default=0)
    if moments and now - moments[-1] > max(3, 2.5 * gap):
        return "over"
    brisk = len(moments) >= 4 and now - moments[-4] <= 2.5
    return "habit" if brisk or (len(moments) >= 3 and moments[-1] - moments[0] >= LASTING) else "unclear"


def is_fed(follower: Follower, topic: str, mark: Mark) -> bool:
    """Whether records came at several moments since the mark, and not in one burst."""
    times = joined((follower.after(key, mark)["read"] for key in follower.partitions(topic)), float)
    return len(distinct(np.round(times * 2))) >= 3


class Writes:
    """Records of theirs that a read_committed consumer is given. `skew` is known if they tell when they were sent."""

    def __init__(self, follower: Follower, topic: str) -> None:
        self._follower, self.topic, self.habit = follower, topic, Habit("writes", topic)
        self.rate, self.transactional = 0.0, False
        self.skew: float | None = None

    def times(self) -> Column:
        return joined((each["read"] for each in self._after(Mark(0, {})).values()), float)

    def counts(self, mark: Mark) -> dict[Key, int]:
        return {key: len(entries) for key, entries in self._after(mark).items()}

    def learn(self, mark: Mark, now: float, gap: float) -> None:
        """What it has been doing since the mark, with no fault, is what it must go on doing.

        A partition is steady if it came back to it again and again, with no pause of `gap` seconds. One that it
        merely stayed on does not count: a sticky partitioner may leave that for minutes.
        """
        logs = self._after(mark)
        theirs = np.concatenate([np.empty(0, ENTRY), *logs.values()])
        self.rate = len(theirs) / (now - mark.at)
        moments = sorted((t, key) for key, log in logs.items() for t in distinct(log["read"]).tolist())
        visits = [key for (_, before), (_, key) in pairwise([(0, None), *moments]) if key != before]
        for key, log in logs.items():
            if visits.count(key) >= 3 and np.diff([mark.at, *distinct(log["read"]), now]).max() < gap:
                self._follower.steady.add(key)
            # A transaction's marker takes up an offset.
            self.transactional |= bool((np.diff(self._follower.after(key, mark)["offset"]) > 1).any())
        ages = theirs["read"] - theirs["stamped"]
        if len(ages) and np.abs(ages).max() < _CLOCKS_AGREE:
            self.skew = float(ages.min())

    def unbroken(self, mark: Mark, now: float, gap: float) -> bool:
        """Whether it has no backlog: since the mark, neither it nor a steady partition has paused for `gap` seconds."""
        logs = {key: log["read"] for key, log in self._after(mark).items()}
        rows = [joined(logs.values(), float), *(logs[key] for key in self._follower.steady & logs.keys())]
        return all(np.diff([mark.at, *distinct(times), now]).max() < gap for times in rows)

    def oldest(self, made_after: float | None) -> float:
        """A record with an earlier timestamp is backlog."""
        return -np.inf if made_after is None or self.skew is None else made_after - self.skew

    def missing(self, mark: Mark, made_after: float | None = None) -> Habit | None:
        new = {
            key: not (log["stamped"] < self.oldest(made_after)).all()
            for key, log in self._after(mark).items()
        }
        if not any(new.values()):
            return self.habit
        idle = (key for key in new if key in self._follower.steady and not new[key])
        return next((replace(self.habit, partition=number) for _, number in idle), None)

    def _after(self, mark: Mark) -> dict[Key, Column]:
        return {
            key: self._follower.after(key, mark, theirs=True) for key in self._follower.partitions(self.topic)
        }


class Doer:
    """What one instance or client was seen to do by the tap, so that no other can cover for it.

    A client that had no such habit may take its place, as after a restart or when a standby takes over. An instance
    that `reads` may write only what it is given, from any of its clients and to any topic.
    """

    def __init__(
        self,
        traffic: Traffic,
        own: Activity,
        steady: Collection[Activity],
        topic: Writes | None,
        *,
        reads: bool,
    ) -> None:
        self._traffic, self._own, self._topic, self._reads = traffic, own, topic, reads
        self._others = set(steady) - {own}
        self._busy = {each.instance for each in steady if each.doing == own.doing} - {own.instance}
        self.habit = Habit(own.doing, own.topic, instance=own.instance, client=None if reads else own.client)

    def missing(self, mark: Mark, made_after: float | None = None) -> Habit | None:
        own, traffic = self._own, self._traffic
        last = {each: times[-1] for each, times in list(traffic.times.items())}
        oldest = self._topic.oldest(made_after) if self._topic else -np.inf
        if self._reads and own.doing == "writes":
            fetched = (t for each, t in last.items() if each[:2] == ("reads", own.instance))
            if max(fetched, default=0) < max(mark.at, max(last.values()) - _IDLE):
                return None
        for each, t in last.items():
            stands_in = each.instance not in self._busy and (
                self._reads or (each.topic == own.topic and each not in self._others)
            )
            if (
                each.doing == own.doing
                and stands_in
                and t > mark.at
                and traffic.stamped.get(each, np.inf) >= oldest
            ):
                return None
        return self.habit


class Commits:
    """`look` keeps it current. A `named` group owes every partition of its topics, even one that it never fetches.

    Some programs take a new group at each start. So `later` holds the groups that showed only after a restart,
    and the newest on the same topics stands in for this one, unless this one commits again.
    """

    def __init__(
        self, view: ClusterView, follower: Follower, traffic: Traffic, group: str, *, named: bool
    ) -> None:
        self._view, self._follower, self.group = view, follower, group
        self._traffic, self._named = traffic, named
        self.habit = Habit("commits", group, ", ".join(follower.topics()))
        self._offsets: dict[Key, int] | None = None
        self._moved: frozenset[Key] = frozenset()
        self.later: tuple[Commits, ...] = ()
        self.look()

    def look(self) -> bool:
        """Whether it has moved since the last look."""
        try:
            offsets = self._view.lab.coordinators.committed(self.group)
        except (KafkaRefusal, NoAnswer):
            return False
        before, self._offsets = offsets if self._offsets is None else self._offsets, offsets
        topics = self._follower.topics()
        moved = {key for key, offset in offsets.items() if key[0] in topics and offset > before.get(key, 0)}
        self._moved |= moved
        if moved:
            self.later = tuple(other for other in self.later if not other.topics)
        return bool(moved)

    @property
    def current(self) -> "Commits":
        return next((other for other in reversed(self.later) if other.topics >= self.topics), self)

    @property
    def topics(self) -> set[str]:
        """Those on which it has moved."""
        return {topic for topic, _ in self._moved}

    def is_fed(self, mark: Mark) -> bool:
        return bool(_firsts(self._follower, self._moved, mark))

    def missing(self, mark: Mark) -> Habit | None:
        """On each partition that it reads, it must pass the first record that was written after the mark."""
        if self.current is not self:
            return self.current.missing(mark)
        new = {key for key in self._follower.created if key[0] in self.topics}
        firsts, offsets = _firsts(self._follower, self._moved | new, mark), self._offsets or {}
        behind = sorted(key for key, first in firsts.items() if offsets.get(key, 0) <= first)
        if firsts and not behind:
            return None
        return Habit("commits", self.group, *behind[0]) if len(behind) < len(firsts) else self.habit

    def behind(self, mark: Mark) -> str | None:
        """What the group still lacks, up to the mark, of the topics that it reads."""
        if self.current is not self:
            return self.current.behind(mark)
        offsets = self._offsets or {}
        read = {topic for topic, _ in offsets}
        # One that begins at the latest offset commits nothing until a record comes.
        offsets, owed = (
            {**self._traffic.began, **offsets},
            {*self._traffic.began, *self._moved, *self._follower.created},
        )
        lag = {
            key: int((self._follower.since(key, offsets.get(key, 0))["offset"] < end).sum())
            for key, end in mark.ends.items()
            if key[0] in read and (self._named or key in owed)
        }
        return _worst(lag)


class Acknowledges:
    """A share group has no offset. It must say of each record that it is done with it."""

    def __init__(self, follower: Follower, traffic: Traffic, group: str) -> None:
        self._follower, self._traffic, self.group = follower, traffic, group
        self.habit = Habit("acknowledges", group)

    @property
    def topics(self) -> set[str]:
        return {topic for topic, _ in self._partitions()}

    def missing(self, mark: Mark) -> Habit | None:
        own = self._partitions()
        firsts = _firsts(self._follower, own, mark)
        passed = (any(end > first for _, end in own[key][1]) for key, first in firsts.items())
        return None if firsts and all(passed) else self.habit

    def behind(self, mark: Mark) -> str | None:
        lag = {}
        for key, (first, done) in self._partitions().items():
            end = mark.ends.get(key, 0)
            # Any offset that the lab has not read yet may hold a record.
            unread = np.arange(max(first, self._follower.reached(key)), end)
            offsets = np.union1d(self._follower.since(key, first)["offset"], unread)
            lag[key] = int((~covered(offsets, list(done)) & (offsets < end)).sum())
        return _worst(lag)

    def _partitions(self) -> dict[Key, tuple[int, list[tuple[int, int]]]]:
        own = {key: each for (group, key), each in self._traffic.sharing.items() if group == self.group}
        read = {topic for topic, _ in own}
        return {key: (0, []) for key in self._follower.created if key[0] in read} | own


class Fetches:
    """What the tap saw them fetch. It is all that shows of a consumer that never commits."""

    def __init__(self, follower: Follower, traffic: Traffic, topics: set[str]) -> None:
        self._follower, self._traffic, self.topics = follower, traffic, topics
        self.habit = Habit("reads", min(topics))

    def missing(self, mark: Mark) -> Habit | None:
        ends = {**dict.fromkeys(self._follower.created, 0), **self._traffic.fetched}
        fetched = {key: end for key, end in ends.items() if key[0] in self.topics}
        firsts = _firsts(self._follower, fetched, mark)
        behind = sorted(key for key, first in firsts.items() if fetched[key] <= first)
        return None if firsts and not behind else Habit("reads", min(behind or fetched)[0])


class Processed:
    """The ids in their consumer's file."""

    def __init__(self, follower: Follower, file: IdFile) -> None:
        self._follower, self._file, self.habit = follower, file, Habit("lists", file.path.name)
        listed, keys = file.ids(), follower.partitions()
        self._partitions = [key for key in keys if np.isin(follower.since(key)["id"], listed).any()]

    def missing(self, mark: Mark) -> Habit | None:
        """It must list a later record of each partition that it reads. If its ids match none, any line will do."""
        if len(listed := self._file.ids(since=mark.at)):
            later = [ids for key in self._partitions if (ids := self._follower.after(key, mark)["id"]).any()]
            if not self._partitions or (later and all(np.isin(ids, listed).any() for ids in later)):
                return None
        return self.habit

    def has_all(self, ready: Mark, until: Mark) -> bool:
        listed, logs = self._file.ids(), {key: self._follower.after(key, ready) for key in self._partitions}
        due = joined(log["id"][log["offset"] < until.ends.get(key, 0)] for key, log in logs.items())
        return bool((find(np.sort(listed), due[due != 0]) >= 0).all())


def _worst(lag: Mapping[Key, int]) -> str | None:
    worst = max(lag, key=lag.__getitem__, default=None)
    if worst is None or not lag[worst]:
        return None
    return f"it is {lag[worst]:,} records behind on partition {worst[1]} of {worst[0]}"


def _firsts(follower: Follower, keys: Collection[Key], mark: Mark) -> Mapping[Key, int]:
    """The offset of each partition's first record after the mark, if it has one."""
    return {key: int(first) for key in keys for first in follower.after(key, mark)["offset"][:1]}
