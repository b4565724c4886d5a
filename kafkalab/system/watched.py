"""A service that makes its own traffic, or is fed through a topic. It has coped once its habits show again."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial

from kafkalab.history.events import Created
from kafkalab.history.service_events import Awaited, Habit
from kafkalab.phrases import listed
from kafkalab.system.ids import id_reader
from kafkalab.system.patience import COURTESY, GaveUp
from kafkalab.system.recovery.habits import Habits
from kafkalab.system.recovery.recovery import Recovery
from kafkalab.system.recovery.signs import Acknowledges, Commits, Processed
from kafkalab.system.service import Service
from kafkalab.system.view import Mark
from kafkalab.system.witnesses.pipeline import Pipeline
from kafkalab.system.witnesses.read_back import FinalRead
from kafkalab.workload.records import Record


class WatchedService(Service):
    def unfed(self) -> AbstractContextManager[object]:
        return self._pipeline.unfed() if self._pipeline else nullcontext()

    def take_in(self, created: Created) -> None:
        super().take_in(created)
        if self._pipeline:
            self._pipeline.spread(created.partitions[-1] + 1)

    def _prepare(self) -> None:
        described = self._described
        self._id_of = id_reader(described.id_source)
        self._pipeline = (
            Pipeline(described, self._view, self.traffic, self._patience) if described.input else None
        )

    def _topics(self) -> Sequence[str]:
        found = sorted(self.traffic.written | self.traffic.read)
        named = dict.fromkeys((*self._described.of_pipeline[:1], *self._described.written))
        return tuple(named) or found or (self._view.topic,)

    def _meet(self, record: Record) -> tuple[int, bool]:
        # A pipeline may copy the lab's records to a topic of its own.
        labs = record.topic == self._view.topic and self._view.is_labs(record.value)
        fed = bool(self._pipeline and self._pipeline.meet(record) and record.topic == self._described.input)
        return self._numbers.of_text(self._id_of(record)), not (labs or fed)

    def _begin(self) -> Habits:
        if self._pipeline:
            self._pipeline.feed(self._follower)
            self._cleanup.callback(self._pipeline.stop_feeding, 0)
        self.instances.launch()
        if self._pipeline:
            self._pipeline.learn()
        habits = self._learner.learn()
        if self._listening and not self.tapped:
            self._view.note("none of your traffic passed the tap, so it is judged by its ids alone")
        self._recovery = Recovery(self._view, self._follower, habits, self._patience)
        return habits

    def _await_recovery(self, wait: Awaited, limit: float) -> None:
        view, lack = (
            self._view,
            self._recovery.lacking(limit, None if wait.stage == "healed" else self._changed),
        )
        if not lack:
            view.recorder.add(replace(wait, t=view.now(), deposed=None))
            return
        wait = replace(wait, t=view.now(), missing=lack.habit, lack=lack.lack)
        if wait.deposed is not None:
            view.recorder.add(wait)
        elif obstacle := self._needs.obstacle():
            self._patience.give_up(replace(wait, obstacle=f"Kafka faltered too: {obstacle.text}"))
        elif self._pipeline and (starved := self._pipeline.starved()):
            self._patience.give_up(replace(wait, obstacle=f"the lab could not feed {starved}"))
        elif lack.habit.doing == "writes" and (topics := self._learner.taken_up(self.habits)):
            self._patience.give_up(replace(wait, lack="moved", detail=listed(topics)))
        else:
            self._recovery.require_lab_kept_up()
            if self._listening:
                self._listening.catch_up()
            behind = None if lack.ask_again() else "the lab had fallen behind in reading its records"
            self._patience.give_up(replace(wait, obstacle=behind))

    def _settle(self, healed: Mark) -> Mark:
        view, habits, patience, limit = (
            self._view,
            self.habits,
            self._patience,
            self._described.recover_within,
        )
        self._require_recovery("healed")
        for late in self._learner.late_groups(habits):
            if not patience.linger(partial(_went_on, late, healed)):
                view.recorder.add(Awaited(view.now(), healed.at, "joined_late", missing=late.habit))
        if self._pipeline:
            self._pipeline.stop_feeding(view.lab.within)
        until = view.mark(habits.topics)
        for sign in habits.signs:
            if isinstance(sign, Commits | Acknowledges) and not patience.linger(
                partial(_caught_up, sign, until), limit
            ):
                detail = sign.behind(until) or ""
                patience.give_up(Awaited(view.now(), until.at, "catch_up", limit, sign.habit, detail=detail))
        if self._pipeline:
            self._pipeline.drain()
        if self._lists.seen.exists:
            processed = Processed(self._follower, self._lists.seen)
            all_seen = partial(processed.has_all, habits.ready, until)
            if any(isinstance(sign, Processed) for sign in habits.signs):
                patience.linger(lambda: not processed.missing(until) or all_seen(), limit)
            patience.linger(all_seen, COURTESY / 2)
        self.check()
        return until

    def _let_go(self, healed: Mark) -> None:
        with suppress(GaveUp):
            self._patience.linger(partial(self._lists.reach_past, healed, self._follower))
        if self._pipeline:
            self._pipeline.stop_feeding(self._view.lab.within)

    def _read_back(self, healed: Mark, until: Mark) -> None:
        view, lists, pipeline = self._view, self._lists, self._pipeline
        lists.look()
        if not (self._patience.gave_up or lists.reach_past(healed, self._follower)):
            view.recorder.add(
                Awaited(view.now(), healed.at, "listing", missing=Habit("lists", lists.acked.path.name))
            )
        files = lists.existing()
        # A pipeline's outputs may rightly share an id, and are counted by input.
        id_of = self._id_of if files or (self._described.id_from and not pipeline) else None
        final = FinalRead(
            view, self._follower, self.traffic, self._numbers, id_of, pipeline.meet if pipeline else None
        )
        final.record(files, self._follower.starts, self.habits.ready, until)
        if pipeline:
            view.recorder.add(pipeline.collect(final.kept, self.habits.groups))


def _went_on(commits: Commits, mark: Mark) -> bool:
    return commits.missing(mark) is None


def _caught_up(commits: Commits | Acknowledges, mark: Mark) -> bool:
    return commits.behind(mark) is None
