"""Learning what the user's service does while nothing is broken. That is what it must go on doing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from kafkalab.history.service_events import Awaited, ClientProgress, Habit, Lack, Learnt
from kafkalab.spec.views import Key
from kafkalab.system.description import Description
from kafkalab.system.ids import IdFile
from kafkalab.system.patience import COURTESY, Patience
from kafkalab.system.recovery.signs import (
    Acknowledges,
    Commits,
    Doer,
    Fetches,
    Processed,
    Sign,
    Writes,
    is_fed,
    pace,
)
from kafkalab.system.view import ClusterView, Mark
from kafkalab.system.witnesses.follower import Follower
from kafkalab.system.witnesses.tap import Traffic

# Seconds for which the service is watched once it has begun, and for its other instances to begin too.
_LEARNING, _OTHER_INSTANCES = 2.0, 30.0


@dataclass(frozen=True)
class Habits:
    """`period` is its gap between two writes, and `ready` the moment before the first fault.

    `focus` is its busiest partition, and `group` its group, if it has them.
    """

    signs: Sequence[Sign]
    period: float
    ready: Mark
    focus: Key | None
    group: str | None
    topics: Sequence[str]
    groups: Sequence[str]
    transactional: bool


class Learner:
    """Named topics and groups must show traffic. Those that the tap finds count only if their traffic goes on."""

    def __init__(
        self,
        described: Description,
        view: ClusterView,
        follower: Follower,
        traffic: Traffic,
        files: tuple[IdFile, IdFile],
        patience: Patience,
    ) -> None:
        self._described, self._view, self._follower = described, view, follower
        self._traffic, (self._acked, self._seen), self._patience = traffic, files, patience
        self._writes: dict[str, Writes] = {}
        self.commits = {
            group: Commits(view, follower, traffic, group, named=True) for group in described.groups
        }
        self._rare: list[Sign] = []
        self.restarted = False
        # With no tap, groups may be found by asking the brokers.
        self.listed_groups: Sequence[str] = ()

    def look(self) -> None:
        """Keep the signs current. It is called all through the run, from one thread."""
        view, named = self._view, self._described.groups
        view.watch.follow(self._follower.topics())
        for group in () if named else (*self._traffic.groups, *self.listed_groups):
            if group not in self.commits:
                found = Commits(view, self._follower, self._traffic, group, named=False)
                for earlier in self.commits.values() if self.restarted else ():
                    earlier.later += (found,)
                self.commits = {**self.commits, group: found}
        moved = [f"commits of {group}" for group, sign in self.commits.items() if sign.look()]
        moved += [f"ids in {self._seen.path.name}"] if self._seen.look() and not named else []
        self._acked.look()
        for activity in moved:
            view.recorder.add(ClientProgress(view.now(), activity))

    def learn(self) -> Habits:
        described, patience, view = self._described, self._patience, self._view
        self._require(self._not_begun, "absent")
        if described.acked and not described.processes:
            # A running service has older ids in its file. Those listed after its next write are this run's.
            lists, since = Habit("lists", self._acked.path.name), view.now()
            self._require(lambda: None if len(self._acked.ids(since)) else lists, "absent")
            self._acked.skip_so_far()
        # What it has read so far is no habit: a service may read a topic once, as it starts.
        began, read = self._mark(), self._traffic.fetched
        patience.pause(_LEARNING)
        # Its consumer may still be joining its group, and commits every five seconds by default.
        patience.linger(self._consumer_has_shown)
        self._require(self._not_begun, "absent")  # by now it may have begun to write as well
        writes, period = self._writing(optional=bool(self._consuming(began, read)))
        if not writes:
            unfed = Habit("reads", ", ".join(sorted(self._traffic.read)) or "its topic")
            self._require(lambda: None if self._consuming(began, read) else unfed, "unfed")
        consuming = self._fed(self._consuming(began, read), writes, began)
        for sign in writes:
            # It is measured from when this topic was taken up, which may be after a start-up.
            since = max(began.at, float(sign.times().min(initial=view.now())))
            sign.learn(Mark(since, began.ends), view.now(), described.recover_within / 10)
        if described.instances > 1 and any(each.instance for each in list(self._traffic.times)):
            everyone = {
                n for each in described.processes if each.instances > 1 for n in described.numbers(each.name)
            }
            patience.linger(
                lambda: everyone <= {sign.habit.instance for sign in self._doers(writes)},
                min(described.ready_timeout, _OTHER_INSTANCES),
            )
        signs: list[Sign] = [*writes, *consuming, *self._doers(writes)]
        view.recorder.add(
            Learnt(view.now(), [sign.habit for sign in signs], [sign.habit for sign in self._rare])
        )
        groups = described.groups or [sign.group for sign in consuming if isinstance(sign, Commits)]
        group = next(iter(groups or self._traffic.groups), None)
        topics, transactional = self._follower.topics(), any(sign.transactional for sign in writes)
        return Habits(
            signs, period, self._mark(), self._busiest(writes), group, topics, groups, transactional
        )

    def groups(self) -> list[Commits | Acknowledges]:
        """Those that have been seen to get through records."""
        return [*(sign for sign in self.commits.values() if sign.topics), *self._sharing()]

    def late_groups(self, habits: Habits) -> list[Commits]:
        """Those that showed only after the first fault, or on a topic that was not named."""
        signs = [*habits.signs, *self._rare]
        known = {each for sign in signs if isinstance(sign, Commits) for each in (sign, *sign.later)}
        return [
            sign
            for sign in self.commits.values()
            if sign not in known
            and sign.group in self._traffic.committing
            and sign.topics != {self._described.input}
        ]

    def taken_up(self, habits: Habits) -> list[str]:
        """The topics that it began to write only after it was watched, and still writes."""
        times = {sign.topic: sign.times() for sign in self._written()}
        new = (topic for topic, each in times.items() if len(each) and each.min() > habits.ready.at)
        return [topic for topic in new if pace(times[topic], self._view.now()) == "habit"]

    def _mark(self) -> Mark:
        return self._view.mark(self._follower.topics())

    def _sharing(self) -> list[Acknowledges]:
        groups = sorted({group for group, _ in self._traffic.sharing})
        return [Acknowledges(self._follower, self._traffic, group) for group in groups]

    def _written(self) -> list[Writes]:
        """Where it has tried to write, as far as can be told."""
        named = self._described.written or sorted(self._traffic.written - self._traffic.deleted)
        signs = [
            self._writes.setdefault(topic, Writes(self._follower, topic))
            for topic in named or [self._view.topic]
        ]
        return signs if named or self._acked.exists or len(signs[0].times()) else []

    def _not_begun(self) -> Habit | None:
        """On the lab's topic their program may only consume: the lab's own records feed it."""
        described, written = self._described, self._written()
        silent = [sign.habit for sign in written if not len(sign.times())]
        absent = silent if described.written or len(silent) == len(written) else []
        absent += [self.commits[group].habit for group in described.groups if not self.commits[group].topics]
        reading = self._traffic.read or described.groups
        # A program may well flush its file only as it ends, but nothing else may show that it reads.
        if self._seen.exists and not reading and not (written and described.processes):
            absent += [] if self._seen.growth else [Habit("lists", self._seen.path.name)]
        elif not written and not reading:
            absent.append(Habit("writes", self._view.topic))
        return next(iter(absent), None)

    def _consumer_has_shown(self) -> bool:
        committed = all(sign.topics for sign in self.commits.values())
        found = set(self._traffic.groups) <= self.commits.keys()
        # A member of a share group sends heartbeats for some seconds before it is given a record.
        members = any(each.doing == "belongs" for each in list(self._traffic.times))
        found &= bool(self._traffic.groups or self._traffic.sharing or not members)
        return bool(
            self._described.groups or (committed and found and (self._seen.growth or not self._seen.exists))
        )

    def _consuming(self, began: Mark, read: Mapping[Key, int]) -> list[Sign]:
        """A consumer whose topics get no new record has nothing to show."""
        if self._described.groups:
            return list(self.commits.values())
        commits: list[Commits | Acknowledges] = [*self._sharing()]
        commits += (sign for sign in self.commits.values() if sign.is_fed(began))
        fetched = self._traffic.fetched
        fed = {key for key in fetched if len(self._follower.after(key, began))}
        if self._seen.growth and (fed or not fetched):
            return [*commits, Processed(self._follower, self._seen)]
        topics = {key[0] for key in fed if fetched[key] > read.get(key, 0)}
        topics -= {topic for sign in commits for topic in sign.topics}
        return [*commits, Fetches(self._follower, self._traffic, topics)] if topics else [*commits]

    def _fed(self, consuming: list[Sign], writes: Sequence[Writes], began: Mark) -> list[Sign]:
        """A stray record is no promise of more, and a consumer with nothing to read would seem to have stopped."""
        written = {sign.topic for sign in writes}
        rare = [
            sign
            for sign in consuming
            if isinstance(sign, Commits | Acknowledges | Fetches)
            and sign.topics.isdisjoint(written)
            and not any(is_fed(self._follower, topic, began) for topic in sign.topics)
        ]
        if self._described.groups or (not writes and rare == consuming):
            return consuming
        self._rare += rare
        return [sign for sign in consuming if sign not in rare]

    def _writing(self, *, optional: bool) -> tuple[list[Writes], float]:
        """The topics that it keeps writing, and its gap between two writes. Those of a start-up come to an end."""
        view, named = self._view, bool(self._described.written)
        deadline = view.now() + self._described.ready_timeout

        def going(*paces: str) -> list[Writes]:
            return [sign for sign in self._written() if named or pace(sign.times(), view.now()) in paces]

        while True:
            if not (
                optional
                or self._patience.linger(lambda: going("habit") or not self._written(), deadline - view.now())
            ):
                self._require(self._busiest_topic, "stopped", 0)
            self._patience.linger(lambda: named or not going("unclear"), COURTESY + _LEARNING)
            chosen, period = going("habit"), 0.0
            for _ in range(2):  # the second wait runs from one write to the next
                mark = self._mark()
                self._require(
                    partial(_first_missing, chosen, partial(going, "habit", "unclear"), mark), "stopped"
                )
                period = view.now() - mark.at
            chosen = [sign for sign in chosen if sign in going("habit", "unclear")]
            if chosen or optional or not self._written():
                self._rare += [sign for sign in self._written() if sign not in chosen]
                return chosen, period

    def _busiest_topic(self) -> Habit:
        return max(self._written(), key=lambda sign: len(sign.times())).habit

    def _doers(self, writes: Sequence[Writes]) -> list[Doer]:
        """One for each instance or client that another could cover for."""
        traffic, topics = self._traffic, {sign.topic: sign for sign in writes}
        paces = {each: pace(times, self._view.now()) for each, times in list(traffic.times.items())}
        members = {each.instance: each for each in paces if each.doing == "belongs" and each.instance}
        readers = {each.instance: each for each in paces if each.doing == "reads" and paces[each] == "habit"}
        writers = [
            each
            for each in paces
            if each.doing == "writes" and each.topic in topics and paces[each] == "habit"
        ]
        steady = [*(each for each in (readers | members).values() if each.instance), *writers]
        several = len(writers) > len(topics)
        chosen = {
            (each.doing, each.instance) if each.instance in readers or each.doing != "writes" else each: each
            for each in steady
            if each.instance or (several and None not in readers)
        }
        return [
            Doer(
                traffic,
                each,
                steady,
                topics.get(each.topic) if each.doing == "writes" else None,
                reads=key != each,
            )
            for key, each in chosen.items()
        ]

    def _busiest(self, writes: Sequence[Writes]) -> Key | None:
        """Of the first --topic or --output, or else of all that it writes, or else of all that it reads."""
        counts = dict[Key, int]()
        for sign in writes[:1] if self._described.written else writes:
            counts |= sign.counts(Mark(0, {}))
        read = [*self._traffic.fetched, *(key for _, key in self._traffic.sharing)]
        counts = counts or {key: len(self._follower.since(key)) for key in read}
        return min(counts, key=lambda key: (-counts[key], key)) if any(counts.values()) else None

    def _require(self, missing: Callable[[], Habit | None], lack: Lack, seconds: float | None = None) -> None:
        """Before the first fault, a service that does not do its part has not been tested."""
        began, limit = self._view.now(), self._described.ready_timeout
        if not self._patience.linger(lambda: not missing(), limit if seconds is None else seconds) and (
            habit := missing()
        ):
            self._patience.give_up(Awaited(self._view.now(), began, "start", limit, habit, lack))


def _first_missing(
    signs: Sequence[Writes], alive: Callable[[], Sequence[Writes]], mark: Mark
) -> Habit | None:
    return next(filter(None, (sign.missing(mark) for sign in alive() if sign in signs)), None)
