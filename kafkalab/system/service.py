"""Following the user's service through a run. It must be seen to work under each fault that Kafka survives."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from kafkalab.faults.base import ProcessFault
from kafkalab.history.events import Trouble
from kafkalab.history.service_events import Awaited, Exited, Habit, Stage, Symptoms
from kafkalab.phrases import listed
from kafkalab.proxy.tap.control import NoTap
from kafkalab.system.description import MOST_RECORDS, TOO_MANY, Description
from kafkalab.system.evictions import Evictions
from kafkalab.system.ids import Numbers, id_reader
from kafkalab.system.instances import Instances
from kafkalab.system.participant import Participant
from kafkalab.system.patience import COURTESY, GaveUp, Patience
from kafkalab.system.recovery.habits import Habits, Learner
from kafkalab.system.recovery.obstacles import Needs, Obstacle
from kafkalab.system.recovery.recovery import Recovery
from kafkalab.system.recovery.signs import Commits, Processed, Writes
from kafkalab.system.recovery.symptoms import symptoms
from kafkalab.system.view import ClusterView, Mark
from kafkalab.system.witnesses.follower import Follower
from kafkalab.system.witnesses.lists import Lists
from kafkalab.system.witnesses.pipeline import Pipeline
from kafkalab.system.witnesses.read_back import FinalRead
from kafkalab.system.witnesses.tap import Listening, Traffic
from kafkalab.workers import Worker
from kafkalab.workload.records import Record


class Service(Participant):
    """It is made before the lab's own topic, and started after it unless the service has named topics.

    With `waits`, each fault is held until the service has been seen to cope. `cleanup` is given all that must end.
    """

    def __init__(
        self,
        described: Description,
        view: ClusterView,
        folder: Path,
        token: str,
        doing: Callable[[str], None],
        cleanup: ExitStack,
        *,
        waits: bool,
    ) -> None:
        self._described, self._view, self._doing, self._cleanup, self._waits = (
            described,
            view,
            doing,
            cleanup,
            waits,
        )
        self._patience = patience = Patience(view.recorder, self.check, self._symptoms)
        self.traffic, self._numbers, self._id_of = Traffic(), Numbers(), id_reader(described.id_source)
        self._lists = lists = Lists(described, view, self._numbers, folder, cleanup)
        self._pipeline = Pipeline(described, view, self.traffic, patience) if described.input else None
        # Taken first, so that all which the tap will see lies beyond it. The tap may find any topic to be theirs.
        self._starts = view.mark(None if described.tap else self._topics()).ends
        self._listening = self._listen(token)
        self._follower = Follower(view, self._topics, self._starts, self._meet)
        cleanup.callback(self._follower.close)
        self._learner = Learner(
            described, view, self._follower, self.traffic, (lists.acked, lists.seen), patience
        )
        self.instances = Instances(view, described, *self._told(), folder / "logs", token)
        cleanup.callback(self.instances.end)
        self._evictions = Evictions(view)
        self._looker = Worker("follow your service", self._look, 0.2)
        cleanup.callback(self._looker.close)
        # The last fault in a step's words, and when the cluster last changed, until the service is seen to cope.
        self._fault = ""
        self._changed: float | None = None

    @property
    def tapped(self) -> bool:
        """Whether its requests pass the tap, so that a step can act on one."""
        return bool(self.traffic.written or self.traffic.read or self.traffic.groups)

    def start(self) -> Habits:
        """Run the program, and learn what it does. The other methods need that."""
        view, named = self._view, self._described.written
        if self._pipeline:
            self._pipeline.feed(self._follower)
            self._cleanup.callback(self._pipeline.stop_feeding, 0)
        self.instances.launch()
        if self._pipeline:
            self._pipeline.learn()
        self.habits = habits = self._learner.learn()
        if len(named) > 1:
            first = "--topic" if self._described.topics else "--output"
            view.note(
                f"leader means the leader of {named[0]}, the first {first}; the others may have had no failover"
            )
        if self._listening and not self.tapped:
            view.note("none of your traffic passed the tap, so it is judged by its ids alone")
        self._needs = Needs(
            view.lab,
            habits.topics,
            habits.groups,
            consumes=bool(habits.group) or self._lists.seen.exists,
            transactional=any(isinstance(sign, Writes) and sign.transactional for sign in habits.signs),
        )
        self._recovery = Recovery(view, self._follower, habits, self._patience)
        return habits

    def check(self) -> None:
        self._looker.require_alive()
        if self._listening:
            self._listening.require_alive()
        if max(self._follower.count, self.traffic.count) > MOST_RECORDS:
            self.instances.end()
            self._patience.give_up(Trouble(self._view.now(), TOO_MANY))
        for number, code, program in self.instances.exited():
            self._patience.give_up(Exited(self._view.now(), number, code, program.last_words()))

    def signal(self, fault: ProcessFault, numbers: Sequence[int]) -> None:
        """Make a fault on these instances of the program."""
        self.check()  # a kill must not hide a crash
        members = self._members(self.instances.ports(numbers)) if fault.signal in ("kill", "stop") else ()
        self.instances.signal(fault, numbers)
        self._lists.look()  # the next start may empty them
        self._learner.restarted |= fault.signal in ("kill", "stop")
        self._evictions.add(members)

    def changed(self, fault: str | None) -> None:
        self._fault = fault or self._fault
        self._changed = self._view.now() if self._waits else None

    def before_fault(self) -> None:
        """A service that still sits out the last change would sleep through this one.

        Faults that follow at once are meant to strike together, so Kafka is given no time to fail over.
        """
        if self._changed and not self._obstacle():
            self._require_recovery("recovery")

    def before_mending(self, *, prolong: bool = True) -> None:
        """With `prolong`, the faults are held until Kafka has failed over, if it can."""
        if not (changed := self._changed) or not (holding := self._holding()):
            return
        view = self._view
        self._doing("waiting for Kafka to fail over")
        while (obstacle := self._obstacle()) and prolong and view.now() < changed + obstacle.patience:
            self._patience.pause(0.1)
        if obstacle:
            self._changed = None
            view.recorder.add(
                Awaited(view.now(), changed, "recovery", holding=holding, obstacle=obstacle.text)
            )
        else:
            self._require_recovery("recovery")
        # A fault lasts for two of their gaps between writes, so that a slow producer meets it too.
        self._patience.pause(changed + 2 * self.habits.period - view.now())

    def finish(self) -> None:
        """Whatever came of the service, its program is ended and its records are read back."""
        view, habits, patience, pipeline = self._view, self.habits, self._patience, self._pipeline
        until = habits.ready  # if it fails, what it never got to is no skip
        if not patience.gave_up:
            self.instances.restore()
        healed = view.mark(habits.topics)
        listed_since = partial(self._lists.reach_past, healed, self._follower)
        with suppress(GaveUp):
            until = until if patience.gave_up else self._require_final_recovery()
            patience.linger(listed_since)
        self._doing("reading your records back")
        if pipeline:
            pipeline.stop_feeding(view.lab.within)
        members = self._members(None) if self._described.command else ()
        self.instances.end()
        self._looker.close(5)
        self._evictions.clear_away(members)
        if self._listening:
            self._listening.stop()
        if view.lab.state.temporary:  # on any other lab, the ids may be those of a running service
            self._evictions.abort_transactions(self.traffic.transactional_ids)
        self._lists.look()
        if not (patience.gave_up or listed_since()):
            view.recorder.add(
                Awaited(view.now(), healed.at, "listing", missing=Habit("lists", self._lists.acked.path.name))
            )
        files = self._lists.existing()
        # A pipeline's outputs may rightly share an id, and are counted by input.
        id_of = self._id_of if files or (self._described.id_from and not pipeline) else None
        final = FinalRead(
            view, self._follower, self.traffic, self._numbers, id_of, pipeline.meet if pipeline else None
        )
        final.record(files, self._starts, habits.ready, until)
        if pipeline:
            view.recorder.add(pipeline.collect(final.kept, habits.groups))

    def _listen(self, token: str) -> Listening | None:
        if not self._described.tap:
            return None
        try:
            controller = self._view.lab.tap()
        except NoTap as error:
            self._view.note(f"{error.message}, so your service is judged by its ids alone")
            return None
        self._cleanup.callback(controller.close)
        several = self._described.instances > 1
        return Listening(self._view, controller, self.traffic, self._numbers, token if several else None)

    def _topics(self) -> Sequence[str]:
        found = sorted(self.traffic.written | self.traffic.read)
        named = dict.fromkeys((*self._described.of_pipeline[:1], *self._described.written))
        return tuple(named) or found or (self._view.topic,)

    def _meet(self, record: Record) -> tuple[int, bool]:
        # A pipeline may copy the lab's records to a topic of its own.
        labs = record.topic == self._view.topic and self._view.is_labs(record.value)
        fed = bool(self._pipeline and self._pipeline.meet(record) and record.topic == self._described.input)
        return self._numbers.of_text(self._id_of(record)), not (labs or fed)

    def _told(self) -> tuple[dict[str, str], dict[str, str]]:
        """The words to fill into the program's arguments, and its environment."""
        lab, described = self._view.lab, self._described
        topic = next(iter(described.topics), described.input or self._view.topic)
        words = {"bootstrap": lab.blueprint.bootstrap, "topic": topic}
        words |= zip(("network", "container_bootstrap"), lab.runtime.container_network() or (), strict=False)
        return words, {
            "KAFKA_BOOTSTRAP_SERVERS": words["bootstrap"],
            "KAFKALAB_TOPIC": topic,
            "KAFKALAB_ACKS": str(self._lists.acked.path),
            "KAFKALAB_SEEN": str(self._lists.seen.path),
            **lab.access.variables(),
        }

    def _look(self) -> None:
        self._evictions.carry_out()
        self._learner.look()

    def _members(self, ports: Sequence[int] | None) -> Sequence[tuple[str, str]]:
        return self._listening.members(ports) if self._listening else ()

    def _symptoms(self) -> Symptoms:
        groups = self._described.groups or self.traffic.groups
        requests = self._listening.last_requests() if self._listening else {}
        return symptoms(self._view, self._topics(), groups, requests, self.instances)

    def _obstacle(self) -> Obstacle | None:
        """Nothing says that the other instances can do the work of one that is down."""
        out = self.instances.out()
        return Obstacle(listed(out), 0) if out else self._needs.obstacle()

    def _require_recovery(self, stage: Stage) -> None:
        view, holding, limit = self._view, self._holding(), self._described.recover_within
        self._doing("waiting for your service to recover")
        deposed, began = self._needs.deposed() if holding else None, view.now()
        lack = self._recovery.lacking(
            limit if deposed is None else min(limit, COURTESY), last=stage == "healed"
        )
        self._changed = None
        wait = Awaited(view.now(), began, stage, limit, holding=holding, fault=self._fault)
        if lack:
            wait = replace(wait, missing=lack.habit, lack=lack.lack, deposed=deposed)
        if not lack or deposed is not None:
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

    def _require_final_recovery(self) -> Mark:
        """Returns the mark up to which their consumer has had the time to process everything."""
        view, habits, patience, limit = (
            self._view,
            self.habits,
            self._patience,
            self._described.recover_within,
        )
        healed = view.mark(habits.topics)
        self._require_recovery("healed")
        for late in self._learner.late_groups(habits):
            if not patience.linger(partial(_went_on, late, healed)):
                view.recorder.add(Awaited(view.now(), healed.at, "joined_late", missing=late.habit))
        if self._pipeline:
            self._pipeline.stop_feeding(view.lab.within)
        until = view.mark(habits.topics)
        for sign in habits.signs:
            if isinstance(sign, Commits) and not patience.linger(partial(_caught_up, sign, until), limit):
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

    def _holding(self) -> str:
        """The faults that hold, such as "broker-1 was paused"."""
        state = self._view.lab.state
        down = [
            f"{name} was {'paused' if how.how == 'paused' else 'down'}" for name, how in state.down.items()
        ]
        down += [f"{name} had a failed disk" for name in state.failed_disks if name not in state.down]
        return listed([*down, *(f"{each.node} was {each.fault.held}" for each in state.network)])


def _went_on(commits: Commits, mark: Mark) -> bool:
    return commits.missing(mark) is None


def _caught_up(commits: Commits, mark: Mark) -> bool:
    return commits.behind(mark) is None
