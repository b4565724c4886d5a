"""The signs that a user's service is at work: its writes, its commits, and the ids that it lists as processed."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Protocol

from kafkalab.cluster.wire import NoAnswer
from kafkalab.errors import KafkaRefusal
from kafkalab.run.client.following import Entry, Follower, activity
from kafkalab.run.client.ids import IdFile
from kafkalab.run.client.tapping import Traffic
from kafkalab.run.context import RunContext
from kafkalab.spec.views import Key, newest
from kafkalab.waiting import wait_until

# A producer whose timestamps are never further than this from the lab's clock gives the time of sending.
_CLOCKS_AGREE = 1.0


@dataclass(frozen=True)
class Mark:
    """A moment, as a Unix time and as the end of each partition. What lies beyond it was written later."""

    at: float
    ends: Mapping[Key, int]

    def after(self, follower: Follower, key: Key) -> Iterator[Entry]:
        return (entry for entry in follower.since(key, self.ends.get(key, 0)) if entry.read >= self.at)


class Sign(Protocol):
    name: str
    absent: str  # "wrote nothing to orders"
    resumed: str

    def began(self) -> bool:
        """Whether it has shown at all since the run began."""

    def missing(self, mark: Mark) -> str | None:
        """What the service has not done since the mark, such as "stopped writing to orders"."""


def mark_now(context: RunContext, topics: Sequence[str] | None) -> Mark:
    """No answer must not pass for an empty log, so it waits for every partition's leader."""
    at = time.time()
    ends: dict[Key, int] = {}

    def unknown() -> str | None:
        views = context.lab.views(topics)
        for key in {key for view in views.values() for key in view.partitions}:
            seen = newest(views.values(), key)
            if not seen or seen.leader not in views or seen.log_end is None:
                return "a leader does not answer"
            ends[key] = seen.log_end
        return None if views else "no broker answers"

    wait_until(f"the end of {', '.join(topics or ['every topic'])}", unknown, context.lab.within, 0.1)
    return Mark(at, ends)


def is_steady(follower: Follower, topic: str, mark: Mark, *, only_theirs: bool) -> bool:
    """Whether records came at several moments since the mark, and not in one burst."""
    entries = (entry for key in follower.partitions(topic) for entry in mark.after(follower, key))
    return len({round(entry.read * 2) for entry in entries if entry.theirs or not only_theirs}) >= 3


class Writes:
    """Records of theirs that a read_committed consumer is given."""

    def __init__(self, follower: Follower, topic: str) -> None:
        self._follower, self.topic = follower, topic
        self.name = activity(topic)
        self.absent = f"wrote nothing to {topic} that a read_committed consumer can see"
        self.resumed = f"writes to {topic} again after recovery"
        self.rate = 0.0
        self.transactional = False
        self._skew: float | None = None

    def began(self) -> bool:
        return any(next(self._theirs(key), None) for key in self._follower.partitions(self.topic))

    @property
    def timed(self) -> bool:
        """Whether its records tell when they were sent."""
        return self._skew is not None

    def counts(self, mark: Mark) -> dict[Key, int]:
        keys = self._follower.partitions(self.topic)
        return {key: sum(entry.theirs for entry in mark.after(self._follower, key)) for key in keys}

    def learn(self, mark: Mark, gap: float) -> None:
        """What it has been doing since the mark, with no fault, is what it must go on doing.

        A partition is steady if it came back to it again and again, with no pause of `gap` seconds. One that it
        merely stayed on does not count: a sticky partitioner may leave that for minutes.
        """
        now, follower = time.time(), self._follower
        logs = {key: list(mark.after(follower, key)) for key in follower.partitions(self.topic)}
        theirs = sorted((entry.read, key) for key, log in logs.items() for entry in log if entry.theirs)
        self.rate = len(theirs) / (now - mark.at)
        visits = [key for key, _ in groupby(key for _, key in theirs)]
        for key in set(visits):
            times = [mark.at, *(read for read, other in theirs if other == key), now]
            if visits.count(key) >= 3 and max(b - a for a, b in pairwise(times)) < gap:
                follower.steady.add(key)
        # A transaction's marker takes up an offset.
        self.transactional = any(b.offset > a.offset + 1 for log in logs.values() for a, b in pairwise(log))
        ages = [entry.read - (entry.stamped or 0) for log in logs.values() for entry in log if entry.theirs]
        if ages and max(map(abs, ages)) < _CLOCKS_AGREE:
            self._skew = min(ages)

    def missing(self, mark: Mark, made_after: float | None = None) -> str | None:
        """With `made_after`, a record that its timestamp shows to be older is backlog, and does not count."""
        oldest = made_after - self._skew if made_after and self._skew is not None else None

        def has_new(key: Key) -> bool:
            entries = (entry for entry in mark.after(self._follower, key) if entry.theirs)
            return any(
                oldest is None or entry.stamped is None or entry.stamped >= oldest for entry in entries
            )

        keys = self._follower.partitions(self.topic)
        if not any(map(has_new, keys)):
            return f"stopped writing to {self.topic}"
        idle = (key for key in keys if key in self._follower.steady and not has_new(key))
        return next((f"stopped writing to partition {number} of {topic}" for topic, number in idle), None)

    def _theirs(self, key: Key) -> Iterator[Entry]:
        return (entry for entry in self._follower.since(key) if entry.theirs)


class Commits:
    """`look` keeps it current. A `named` group owes every partition of its topics, even one that it never fetches.

    Some programs take a new group at each start. So `later` holds the groups that showed only after a restart,
    and the newest on the same topics stands in for this one, unless this one commits again.
    """

    def __init__(
        self, context: RunContext, follower: Follower, traffic: Traffic, group: str, *, named: bool
    ) -> None:
        self._context, self._follower, self.group = context, follower, group
        self._traffic, self._named = traffic, named
        self.name = f"commits of {group}"
        self.absent = f"committed nothing on {', '.join(follower.topics())} as the group {group}"
        self.resumed = f"has caught up as the group {group} after recovery"
        self._offsets: dict[Key, int] | None = None
        self._moved: frozenset[Key] = frozenset()
        self.later: tuple[Commits, ...] = ()
        self.look()

    def look(self) -> bool:
        """Whether it has moved since the last look."""
        try:
            offsets = self._context.lab.coordinators.committed(self.group)
        except (KafkaRefusal, NoAnswer):
            return False
        before, self._offsets = offsets if self._offsets is None else self._offsets, offsets
        topics = self._follower.topics()
        moved = {key for key, offset in offsets.items() if key[0] in topics and offset > before.get(key, 0)}
        self._moved |= moved
        if moved:
            self.later = tuple(other for other in self.later if not other.began())
        return bool(moved)

    @property
    def current(self) -> "Commits":
        return next((other for other in reversed(self.later) if other.topics >= self.topics), self)

    def began(self) -> bool:
        return bool(self._moved)

    @property
    def topics(self) -> set[str]:
        return {topic for topic, _ in self._moved}

    def is_fed(self, mark: Mark) -> bool:
        return any(next(mark.after(self._follower, key), None) for key in self._moved)

    def missing(self, mark: Mark) -> str | None:
        """On each partition that it reads, it must pass the first record that was written after the mark."""
        if self.current is not self:
            return self.current.missing(mark)
        firsts = {key: entry for key in self._moved if (entry := next(mark.after(self._follower, key), None))}
        offsets = self._offsets or {}
        behind = sorted(key for key, first in firsts.items() if offsets.get(key, 0) <= first.offset)
        if firsts and not behind:
            return None
        where = f" on partition {behind[0][1]} of {behind[0][0]}" if len(behind) < len(firsts) else ""
        return f"stopped committing as the group {self.group}{where}"

    def behind(self, mark: Mark) -> str | None:
        """What the group still lacks, up to the mark, of the topics that it reads."""
        if self.current is not self:
            return self.current.behind(mark)
        offsets = self._offsets or {}
        read = {topic for topic, _ in offsets}
        # One that begins at the latest offset commits nothing until a record comes.
        offsets = {**self._traffic.began, **offsets}
        lag = {
            key: sum(entry.offset < end for entry in self._follower.since(key, offsets.get(key, 0)))
            for key, end in mark.ends.items()
            if key[0] in read and (self._named or key in self._traffic.began or key in self._moved)
        }
        worst = max(lag, key=lag.__getitem__, default=None)
        if worst is None or not lag[worst]:
            return None
        return f"it is {lag[worst]:,} records behind on partition {worst[1]} of {worst[0]}"


class Fetches:
    """What the tap saw them fetch. It is all that shows of a consumer that never commits."""

    name = "reads"
    absent = "read nothing"
    resumed = "reads again after recovery"

    def __init__(self, follower: Follower, traffic: Traffic) -> None:
        self._follower, self._traffic = follower, traffic
        self._before: Mapping[Key, int] = {}
        self.topics: set[str] = set()

    def watch(self) -> None:
        """What it has read so far is no habit: a service may read a topic once, as it starts."""
        self._before = self._traffic.fetched

    def learn(self, mark: Mark, but: Collection[str] = ()) -> bool:
        """Whether it has read on since `watch`, in any topic `but` these that has new records since the mark."""
        self.topics = {
            key[0]
            for key, end in self._traffic.fetched.items()
            if key[0] not in but and end > self._before.get(key, 0) and any(mark.after(self._follower, key))
        }
        return bool(self.topics)

    def began(self) -> bool:
        return bool(self._traffic.fetched)

    def is_fed(self, mark: Mark) -> bool:
        return any(next(mark.after(self._follower, key), None) for key in self._traffic.fetched)

    def missing(self, mark: Mark) -> str | None:
        fetched = {key: end for key, end in self._traffic.fetched.items() if key[0] in self.topics}
        firsts = {key: entry for key in fetched if (entry := next(mark.after(self._follower, key), None))}
        behind = sorted(key for key, first in firsts.items() if fetched[key] <= first.offset)
        return None if firsts and not behind else f"stopped reading {min(behind or fetched)[0]}"


class Processed:
    """The ids in their consumer's file. `look` keeps it current."""

    def __init__(self, follower: Follower, file: IdFile) -> None:
        self._follower, self._file = follower, file
        self.name = f"ids in {file.path.name}"
        self.absent = f"added no id to {file.path.name}"
        self.resumed = f"adds ids to {file.path.name} again after recovery"
        self._size = file.size()
        self._grew: float | None = None
        self._partitions: list[Key] = []

    def look(self) -> bool:
        before, self._size = self._size, self._file.size()
        if self._size != before:
            self._grew = time.time()
        return self._size != before

    def began(self) -> bool:
        return self._grew is not None

    def learn(self) -> None:
        listed, follower = set(self._file.read().ids), self._follower
        self._partitions = [
            key for key in follower.partitions() if any(e.id in listed for e in follower.since(key))
        ]

    def missing(self, mark: Mark) -> str | None:
        """It must list a later record of each partition that it reads. If its ids match none, any line will do."""
        if (self._grew or 0) > mark.at:
            listed = set(self._file.read().ids)
            later = [
                {entry.id for entry in mark.after(self._follower, key)} - {None} for key in self._partitions
            ]
            if not later or (any(later) and not any(ids and ids.isdisjoint(listed) for ids in later)):
                return None
        return f"stopped adding the ids of new records to {self._file.path.name}"
