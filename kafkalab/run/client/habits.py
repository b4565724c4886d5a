"""Learning what the user's service does while nothing is broken. That is what it must go on doing."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from kafkalab.history.events import ClientProgress
from kafkalab.run.client.evidence import IdEvidence
from kafkalab.run.client.following import Follower
from kafkalab.run.client.options import ClientOptions
from kafkalab.run.client.patience import Patience
from kafkalab.run.client.signs import Commits, Fetches, Mark, Processed, Sign, Writes, is_steady, mark_now
from kafkalab.run.client.tapping import Traffic
from kafkalab.run.context import RunContext
from kafkalab.spec.views import Key

# Seconds for which the service is watched once it has begun.
_LEARNING = 2.0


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


class Learner:
    """Named topics and groups must show traffic. Those that the tap finds count only if their traffic is steady."""

    def __init__(
        self,
        options: ClientOptions,
        context: RunContext,
        follower: Follower,
        evidence: IdEvidence,
        traffic: Traffic,
        patience: Patience,
    ) -> None:
        self._options, self._context, self._follower = options, context, follower
        self._evidence, self._traffic, self._patience = evidence, traffic, patience
        self._writes: dict[str, Writes] = {}
        self._commits = {
            group: Commits(context, follower, traffic, group, named=True) for group in options.groups
        }
        self._processed = Processed(follower, evidence.seen)
        self._fetches = Fetches(follower, traffic)
        self._first = Mark(0, follower.starts)
        self._rare: list[Sign] = []
        self.restarted = False

    def look(self) -> None:
        """Keep the signs current. It is called all through the run, from one thread."""
        context, recorder = self._context, self._context.recorder
        context.watch.follow(self._follower.topics())
        for group in () if self._options.groups else self._traffic.groups:
            if group not in self._commits:
                found = Commits(context, self._follower, self._traffic, group, named=False)
                for earlier in self._commits.values() if self.restarted else ():
                    earlier.later += (found,)
                self._commits = {**self._commits, group: found}
        signs: list[Commits | Processed] = [*self._commits.values()]
        for sign in signs if self._options.groups else [*signs, self._processed]:
            if sign.look():
                recorder.add(ClientProgress(recorder.now(), sign.name))

    def learn(self) -> Habits:
        options, evidence, patience = self._options, self._evidence, self._patience
        self._require(self._not_begun)
        if options.acked and not options.command:
            # A running service has older ids in its file. Those listed after its next write are this run's.
            listing = Processed(self._follower, evidence.acked)
            self._require(lambda: None if listing.look() else listing.absent)
            evidence.acked.skip_so_far()
        began = self._mark()
        self._fetches.watch()
        patience.pause(_LEARNING)
        # Its consumer may still be joining its group, and commits every five seconds by default.
        patience.linger(self._consumer_has_shown)
        self._require(self._not_begun)  # by now it may have begun to write as well
        consuming = self._consuming(began)
        writes = self._writing(began, optional=bool(consuming))
        period = 0.0
        for _ in range(2):  # the second wait runs from one write to the next
            mark, since = self._mark(), time.monotonic()
            self._require(partial(_first_missing, writes, mark), " before any fault")
            period = time.monotonic() - since
        if not writes and not consuming:
            self._require(lambda: None if self._consuming(began) else self._idle_reader())
            consuming = self._consuming(began)
        consuming = self._fed(consuming, writes, began)
        for sign in writes:
            sign.learn(began, options.recover_within / 10)
        groups = options.groups or [sign.group for sign in consuming if isinstance(sign, Commits)]
        group = next(iter(groups or self._traffic.groups), None)
        topics = self._follower.topics()
        return Habits(
            [*writes, *consuming], period, self._mark(), self._busiest(writes), group, topics, groups
        )

    def note_unwatched(self, habits: Habits) -> None:
        """A consumer that showed late, or on a topic that was not named, could have stopped unseen."""
        signs = [*habits.signs, *self._rare]
        known = {each for sign in signs if isinstance(sign, Commits) for each in (sign, *sign.later)}
        reads = any(isinstance(sign, Fetches | Processed) for sign in signs)
        for sign in self._commits.values():
            only_reads = reads and sign.group not in self._traffic.committing
            if not (sign in known or only_reads or sign.topics == {self._options.input}):
                text = (
                    f"the group {sign.group} committed nothing on {', '.join(habits.topics)} before the first fault, "
                    "so it was not expected to after one. To have it checked, name it and its topic with --group "
                    "and --topic"
                )
                self._patience.check(f"recovery of {sign.name}", "unchecked", text)

    def _mark(self) -> Mark:
        return mark_now(self._context, self._follower.topics())

    def _writes_to(self, topic: str) -> Writes:
        return self._writes.setdefault(topic, Writes(self._follower, topic))

    def _written(self) -> list[Writes]:
        """Where it has tried to write, as far as can be told."""
        if named := self._options.written or sorted(self._traffic.written):
            return [self._writes_to(topic) for topic in named]
        own = self._writes_to(self._context.topic)
        return [own] if own.began() or self._evidence.has_acked else []

    def _not_begun(self) -> str | None:
        """On the lab's topic their program may only consume: the lab's own records feed it."""
        options, written = self._options, self._written()
        required: list[Sign] = [self._commits[group] for group in options.groups]
        if options.written:
            required = [*written, *required]
        elif written and not any(sign.began() for sign in written):
            return written[0].absent
        reading = self._traffic.read or options.groups
        # A program may well flush its file only as it ends, but nothing else may show that it reads.
        if self._evidence.has_seen and not reading and not (written and options.command):
            required.append(self._processed)
        if not required and not written and not reading:
            return self._writes_to(self._context.topic).absent
        return next((sign.absent for sign in required if not sign.began()), None)

    def _consumer_has_shown(self) -> bool:
        if self._options.groups:
            return True
        committed = all(sign.began() for sign in self._commits.values())
        found = set(self._traffic.groups) <= self._commits.keys()
        return committed and found and (self._processed.began() or not self._evidence.has_seen)

    def _consuming(self, began: Mark) -> list[Sign]:
        """A consumer whose topics get no new record has nothing to show."""
        if self._options.groups:
            return list(self._commits.values())
        commits = [sign for sign in self._commits.values() if sign.is_fed(began)]
        if self._processed.began():
            self._processed.learn()
            if not self._traffic.read or self._fetches.is_fed(began):
                return [*commits, self._processed]
        committed = {topic for sign in commits for topic in sign.topics}
        return [*commits, self._fetches] if self._fetches.learn(began, but=committed) else [*commits]

    def _fed(self, consuming: list[Sign], writes: Sequence[Writes], began: Mark) -> list[Sign]:
        """A stray record is no promise of more, and a consumer with nothing to read would seem to have stopped."""
        written = {sign.topic for sign in writes}
        rare = [
            sign
            for sign in consuming
            if isinstance(sign, Commits | Fetches)
            and sign.topics.isdisjoint(written)
            and not any(is_steady(self._follower, topic, began, only_theirs=False) for topic in sign.topics)
        ]
        if self._options.groups or (not writes and rare == consuming):
            return consuming
        self._rare = [*rare]
        for sign in rare:
            text = f"too few records came before the first fault for {sign.name} to be expected after one"
            self._patience.check(f"recovery of {sign.name}", "unchecked", text)
        return [sign for sign in consuming if sign not in rare]

    def _writing(self, began: Mark, *, optional: bool) -> list[Writes]:
        """A topic that it wrote to once, as it started, is no habit. A slow writer's only topic is."""
        written = self._written()
        if self._options.written or (self._evidence.has_acked and len(written) == 1):
            return written

        def steady() -> list[Writes]:
            return [
                sign for sign in written if is_steady(self._follower, sign.topic, began, only_theirs=True)
            ]

        if optional or len(written) > 1:  # some clients send only once a second
            self._patience.linger(lambda: steady() == written)
        busiest = sorted(written, key=lambda sign: -sum(sign.counts(self._first).values()))[:1]
        chosen = steady() or ([] if optional else busiest)
        for sign in written:
            if sign not in chosen:
                text = f"{sign.name} were too rare before the first fault to be expected after one"
                self._patience.check(f"recovery of {sign.name}", "unchecked", text)
        return chosen

    def _busiest(self, writes: Sequence[Writes]) -> Key | None:
        """Of the first --topic or --output, or else of all that it writes, or else of all that it reads."""
        follower, counts = self._follower, dict[Key, int]()
        for sign in writes[:1] if self._options.written else writes:
            counts |= sign.counts(self._first)
        counts = counts or {key: sum(1 for _ in follower.since(key)) for key in self._traffic.fetched}
        return min(counts, key=lambda key: (-counts[key], key)) if any(counts.values()) else None

    def _idle_reader(self) -> str:
        topics = ", ".join(sorted(self._traffic.read)) or "its topic"
        return f"wrote nothing, and nothing wrote a new record to {topics} for it to read,"

    def _require(self, lack: Callable[[], str | None], when: str = "") -> None:
        """Before the first fault, a service that does not do its part has not been tested."""
        timeout, patience = self._options.ready_timeout, self._patience
        if not patience.linger(lambda: not lack(), timeout) and (text := lack()):
            text = f"{patience.who} {text}{when} in {timeout:g} s, so nothing was proved"
            if (spec := self._context.lab.spec).secured:
                text += f". The lab admits only clients that are set up for {spec.security_protocol}"
            patience.give_up("traffic", "untested", text)


def _first_missing(signs: Sequence[Sign], mark: Mark) -> str | None:
    return next(filter(None, (sign.missing(mark) for sign in signs)), None)
