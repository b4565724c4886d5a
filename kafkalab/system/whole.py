"""A system of which the lab holds both ends. It has coped once an input that it accepts reaches every sink."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from kafkalab.errors import KafkalabError
from kafkalab.history.events import Created, Trouble
from kafkalab.history.service_events import Awaited, Habit, Journey, Journeys, Learnt, Verified
from kafkalab.lab import topics
from kafkalab.spec.targets import CONSUMERS, PRODUCERS
from kafkalab.system.ends.sender import MOST_INPUTS, Sender
from kafkalab.system.ends.sinks import READ_WITHIN, Sinks
from kafkalab.system.ends.verifier import Verifier
from kafkalab.system.patience import COURTESY
from kafkalab.system.recovery.habits import Habits
from kafkalab.system.service import Service
from kafkalab.system.view import Mark
from kafkalab.system.witnesses.read_back import FinalRead
from kafkalab.workload.feed import Ids
from kafkalab.workload.records import Record

_PARTITIONS, _MOST_PLACES = 3, 6
# Seconds. A second copy may follow the first by this much, and `verify` is given this long a stretch of inputs.
_SPREAD = 2.0


class WholeSystem(Service):
    def check(self) -> None:
        self._sender.require_alive()
        self._sinks.require_alive()
        if self._sender.count > MOST_INPUTS:
            text = (
                f"the run was stopped at kafkalab's limit of {MOST_INPUTS:,} inputs; lower the rate of send"
            )
            self._patience.give_up(Trouble(self._view.now(), text))
        super().check()

    @contextmanager
    def unfed(self) -> Iterator[None]:
        self._stop_sending()
        try:
            yield
        finally:
            self._sender.renew()
            self._sender.go()

    def await_idle(self) -> str | None:
        """An input that it has accepted may not have reached Kafka yet, as in an outbox."""
        self._patience.pause(_SPREAD)
        if self._sinks.holdings and not self._patience.linger(self._all_arrived, self._described.drain):
            return "an input that it accepted has not reached every sink"
        return super().await_idle()

    def take_in(self, created: Created) -> None:
        super().take_in(created)
        if created.remade is not None:
            self._sinks.start_over(created.topic)

    def _prepare(self) -> None:
        described, view, self._ids = self._described, self._view, Ids()
        assert described.send
        self._send = send = described.send
        if send.topic:
            topics.ensure(
                view.lab, [send.topic], max([_PARTITIONS, *(each.instances for each in described.processes)])
            )
        self._sinks = Sinks(described.stored, self._ids, self._around, view)
        self._sender = Sender(send, self._ids, self._around, view, self._sinks.arrived)
        self._verifier = Verifier(described.verify, self._ids, self._around) if described.verify else None
        self._grown: Sequence[str] = ()
        # When a group was last seen to be behind, during a drain.
        self._lagged, self._drained = 0.0, False
        self._cleanup.callback(self._sinks.close)
        self._cleanup.callback(self._sender.close)

    def _topics(self) -> Sequence[str]:
        named = [self._send.topic, *(sink.topic for sink in self._described.stored), *self._described.topics]
        found = sorted({*self.traffic.written, *self.traffic.read, *self._grown} - self.traffic.deleted)
        return tuple(dict.fromkeys(filter(None, [*named, *found]))) or (self._view.topic,)

    def _meet(self, record: Record) -> tuple[int, bool]:
        return 0, self._sinks.meet(record) and record.topic != self._send.topic

    def _begin(self) -> Habits:
        view, patience, limit = self._view, self._patience, self._described.ready_timeout
        self.instances.launch()
        self._cleanup.callback(self._sender.close)  # before the processes
        self._sender.go()
        self._sinks.begin()
        began = view.now()
        if lack := self._lacking(Awaited(began, began, "start", limit, lack="absent"), limit):
            patience.give_up(lack)
        patience.pause(_SPREAD)
        if not self.tapped:
            self._discover()
        if self._verifier:
            self._verify(self._verifier, "", canary=True)
        # A step can wait for a commit only once one has been seen. By default they come every five seconds.
        patience.linger(lambda: self.traffic.committing or not self._reads_inputs(), COURTESY)
        habits = [Habit("stores", sink.name) for sink in self._described.stored] or [Habit("verifies", "")]
        view.recorder.add(Learnt(view.now(), habits))
        groups = self._described.groups or [*self.traffic.groups, *self._learner.listed_groups]
        ready = view.mark(self._topics())
        carrying = self._sinks.topics()
        counts = {key: end - self._follower.starts.get(key, 0) for key, end in ready.ends.items()}
        return Habits(
            (),
            1 / self._send.rate,
            ready,
            min(counts, key=lambda key: (key[0] not in carrying, -counts[key], key), default=None),
            next(iter(sorted(groups, key=lambda group: group not in self.traffic.committing)), None),
            sorted({topic for topic, _ in ready.ends}),
            groups,
            self.traffic.transactional,
        )

    def _reads_inputs(self) -> bool:
        return bool(self.traffic.groups and self.traffic.read & self._sinks.topics())

    def _discover(self) -> None:
        """With no tap, its topics are those that have grown, and its groups those that have committed there."""
        view, lab = self._view, self._view.lab
        grown = {
            key[0] for key, end in view.mark(None).ends.items() if end > self._follower.starts.get(key, 0)
        }
        self._grown = [topic for topic in grown if not topic.startswith(("__", view.topic))]
        with suppress(KafkalabError):  # a user who may not list them can name them
            known = (group for node in lab.spec.brokers for group in lab.coordinators.groups_of(node.id))
            self._learner.listed_groups = [
                group
                for group in known
                if not group.startswith(view.topic)
                and any(topic in self._grown for topic, _ in lab.coordinators.committed(group))
            ]

    def _await_recovery(self, wait: Awaited, limit: float) -> None:
        view, lack = self._view, self._lacking(wait, limit)
        if lack and wait.deposed is not None:
            view.recorder.add(lack)
            return
        if lack:
            obstacle = self._needs.obstacle()
            self._patience.give_up(
                replace(lack, obstacle=f"Kafka faltered too: {obstacle.text}") if obstacle else lack
            )
        if self._verifier and not self._described.stored and wait.stage != "healed" and wait.deposed is None:
            self._patience.pause(_SPREAD)
            self._verify(self._verifier, wait.fault, canary=False)
        view.recorder.add(replace(wait, t=view.now(), deposed=None))

    def _lacking(self, wait: Awaited, limit: float) -> Awaited | None:
        """None once an input that was sent since the wait began has been accepted, and has reached every sink."""
        sender, sinks = self._sender, self._sinks

        def arrived() -> bool:
            accepted = sender.numbers("accepted", wait.began)
            return not sinks.everywhere.isdisjoint(accepted) if sinks.holdings else bool(accepted)

        if self._patience.linger(arrived, limit):
            return None
        wait, accepted = replace(wait, t=self._view.now()), sender.numbers("accepted", wait.began)
        if not accepted:
            last = max(list(sender.answers.values()), default=None)
            detail = f"the last one got: {last.said}" if last and last.said else "none was answered"
            stuck = f"the lab could not write to {self._send.topic}" if self._send.topic else None
            return replace(wait, missing=Habit("accepts", ""), detail=detail, obstacle=stuck)
        lagging = min(sinks.holdings, key=lambda each: (not each.problem, len(each.copies.keys() & accepted)))
        page = ", as one page of results would" * (len(lagging.copies) % 10 == 0 and bool(lagging.copies))
        unread = lagging.problem and f"{lagging.sink.name} could not be read: {lagging.problem}"
        detail = (
            f"it shows {len(lagging.copies):,} of the {len(sender.numbers('accepted')):,} accepted ids{page}"
        )
        return replace(wait, missing=Habit("stores", lagging.sink.name), detail=detail, obstacle=unread)

    def _settle(self, healed: Mark) -> Mark:
        view, sinks = self._view, self._sinks
        self._require_recovery("healed")
        self._doing("waiting for your system to drain")
        self._stop_sending()
        if not self.tapped:  # a group may have made its first commit since
            self._discover()
        until = view.mark(self._topics())

        def complete() -> bool:
            read = min(each.read for each in sinks.holdings)
            return self._all_arrived() and read > max(until.at, sinks.changed, self._lagged) + _SPREAD

        if sinks.holdings:
            self._drain(complete)
            self._require_readable()
            self._drained = True
        if self._verifier:
            self._verify(self._verifier, "", canary=True, final=True)
        self.check()
        return until

    def _all_arrived(self) -> bool:
        anywhere = {number for each in self._sinks.holdings for number in each.copies}
        first = min(anywhere, default=0)
        due = anywhere | {number for number in self._sender.numbers("accepted") if number >= first}
        return due <= self._sinks.everywhere

    def _stop_sending(self) -> None:
        self._sender.hold()
        self._patience.linger(lambda: not self._sender.busy, self._send.timeout + COURTESY)

    def _behind(self, mark: Mark) -> tuple[Habit, str] | None:
        """Others may keep writing to its topics. So beyond the mark, only the records of inputs count."""
        ends = {key: max(mark.ends.get(key, 0), end) for key, end in self._sinks.ends().items()}
        due = Mark(mark.at, {**mark.ends, **ends})
        lags = ((each.habit, each.behind(due)) for each in self._learner.groups())
        return next(((habit, lag) for habit, lag in lags if lag), None)

    def _drain(self, done: Callable[[], bool]) -> None:
        """Until all is `done`, or nothing has happened for the time of `drain`.

        A group that is behind may yet bring what is missing, or a second copy. So it has the time of a recovery.
        """
        view, limit, quiet = self._view, self._described.recover_within, self._described.drain
        began = view.mark(self._topics())
        self._lagged = began.at
        while True:
            if behind := self._behind(began):
                self._lagged = view.now()
                if view.now() > began.at + limit:
                    habit, detail = behind
                    self._patience.give_up(
                        Awaited(view.now(), began.at, "catch_up", limit, habit, detail=detail)
                    )
            elif done() or view.now() > max(self._lagged, self._sinks.changed) + quiet:
                return
            elif view.now() > began.at + limit + quiet + COURTESY:
                text = "your sinks were still changing when recover_within was over, so nothing was counted"
                self._patience.give_up(Trouble(view.now(), f"{text}; raise it, or lower the rate of send"))
            self._patience.pause(0.3)

    def _require_readable(self) -> None:
        """A read that is out of date would make the last inputs look lost."""
        since, holdings = self._view.now(), self._sinks.holdings
        if not self._patience.linger(lambda: all(each.read > since for each in holdings), 2 * READ_WITHIN):
            stale = min(holdings, key=lambda each: each.read)
            text = f"{stale.sink.name} could not be read at the end: {stale.problem or 'it did not answer'}"
            self._patience.give_up(Trouble(self._view.now(), text))
        ends = self._view.mark([each.sink.topic for each in holdings if each.sink.topic]).ends
        limit = self._described.recover_within
        if not self._patience.linger(lambda: all(self._follower.reached(k) >= ends[k] for k in ends), limit):
            text = f"a transaction on {min(ends)[0]} was still open at the end; lower transaction.timeout.ms"
            self._patience.give_up(Trouble(self._view.now(), text))

    def _verify(self, verifier: Verifier, fault: str, *, canary: bool, final: bool = False) -> None:
        """Results can be compared only with inputs that stand still."""
        self._stop_sending()
        accepted, unknown = self._sender.numbers("accepted"), self._sender.numbers("unknown")
        replies = []

        def passes() -> bool:
            replies.append(verifier.ask(accepted, unknown))
            return replies[-1].ok

        self._drain(passes)
        last = replies[-1]
        verified = Verified(self._view.now(), "passed", len(accepted), len(unknown), fault=fault, final=final)
        if not last.ok:
            failed = replace(verified, outcome="silent" if last.code is None else "failed", said=last.said)
            self._patience.give_up(failed)
        if canary and verifier.is_fooled(accepted, unknown):
            self._patience.give_up(replace(verified, outcome="fooled"))
        self._view.recorder.add(verified)
        if not final:
            self._sender.go()

    def _let_go(self, healed: Mark) -> None:
        self._sender.close()
        self._sinks.close()

    def _read_back(self, healed: Mark, until: Mark) -> None:
        view, sinks, roles = self._view, self._sinks, self._roles
        final = FinalRead(view, self._follower, self.traffic, self._numbers, None, sinks.meet)
        final.record({}, self._follower.starts, self.habits.ready, until)
        places, holdings = sinks.places(final.kept), sinks.holdings
        inputs = [
            Journey(
                self._ids.id(number),
                *sent,
                tuple(sorted(places.get(number, ()))[:_MOST_PLACES]),
                tuple(each.copies.get(number, 0) for each in holdings),
                tuple(each.seen.get(number) for each in holdings),
                tuple(None if number in each.copies else each.gone.get(number) for each in holdings),
            )
            for number, sent in sorted(self._sender.answers.items())
        ]
        named = re.search(r"\{([\w.-]+)\.port\}", " ".join(self._send.texts()))
        view.recorder.add(
            Journeys(
                view.now(),
                "Kafka" if self._send.topic else named[1] if named else None,
                tuple(each.sink.name for each in holdings),
                inputs,
                self._drained,
                tuple(each.sink.name for each in holdings if each.crowded),
                roles.numbers(PRODUCERS),
                roles.numbers(CONSUMERS),
            )
        )
