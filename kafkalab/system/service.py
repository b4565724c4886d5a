"""Following the user's service through a run. It must be seen to work under each fault that Kafka survives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from kafkalab.faults.base import ProcessFault
from kafkalab.history.events import Created, Trouble
from kafkalab.history.service_events import Awaited, Stage, Symptoms
from kafkalab.phrases import listed
from kafkalab.proxy.tap.control import NoTap
from kafkalab.system.description import MOST_RECORDS, TOO_MANY, Description
from kafkalab.system.evictions import Evictions
from kafkalab.system.ids import Numbers
from kafkalab.system.instances import Instances
from kafkalab.system.participant import Participant
from kafkalab.system.patience import COURTESY, GaveUp, Patience
from kafkalab.system.recovery.habits import Habits, Learner
from kafkalab.system.recovery.obstacles import Needs, Obstacle
from kafkalab.system.recovery.symptoms import symptoms
from kafkalab.system.roles import Roles
from kafkalab.system.surroundings import Surroundings
from kafkalab.system.upkeep import Upkeep
from kafkalab.system.view import ClusterView, Mark
from kafkalab.system.witnesses.follower import Follower
from kafkalab.system.witnesses.lists import Lists
from kafkalab.system.witnesses.tap import Listening, Traffic
from kafkalab.workers import Worker
from kafkalab.workload.records import Record


class Service(Participant, ABC):
    """It is made before the lab's own topic, and started after it unless the service has named topics.

    With `waits`, each fault is held until the service has been seen to cope. `cleanup` is given all that must end.
    What it means to cope is for the two kinds to say: `WatchedService` and `WholeSystem`.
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
        self._described, self._view, self._doing = described, view, doing
        self._cleanup, self._waits = cleanup, waits
        self._patience = Patience(view.recorder, self.check, self._symptoms)
        self.traffic, self._numbers = Traffic(), Numbers()
        self._lists = lists = Lists(described, view, self._numbers, folder, cleanup)
        files = {"KAFKALAB_ACKS": str(lists.acked.path), "KAFKALAB_SEEN": str(lists.seen.path)}
        self._around, self._roles = (
            Surroundings(view, described, files, token),
            Roles(described, self.traffic),
        )
        cleanup.callback(self._around.close)
        self._prepare()
        # Taken first, so that all which the tap will see lies beyond it. Any topic may turn out to be theirs.
        starts = view.mark(None if described.tap or described.send else self._topics()).ends
        self._listening = self._listen(token)
        self._follower = Follower(view, self._topics, starts, self._meet)
        cleanup.callback(self._follower.close)
        self._learner = Learner(
            described, view, self._follower, self.traffic, (lists.acked, lists.seen), self._patience
        )
        self.instances = Instances(view, described, self._around, self._roles, folder / "logs")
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

    @property
    def apart(self) -> bool:
        """Whether some of it dials the brokers of the user's own cluster, and not kafkalab's ports."""
        return not (self._view.lab.traits.ours or self._described.started_here)

    @property
    def blind_to_a_kill(self) -> bool:
        """Whether it consumes, and only the tap sees that."""
        return (
            bool(self.traffic.read)
            and self._described.needs_a_list_to_be_killed
            and not self._lists.seen.exists
        )

    def requests(self) -> dict[str, float]:
        """When it last sent each kind of request."""
        return self._listening.last_requests() if self._listening else {}

    def start(self) -> Habits:
        """Run the processes, and learn what they do. The other methods need that."""
        view, named = self._view, self._described.written
        self.habits = habits = self._begin()
        if len(named) > 1:
            first = "--topic" if self._described.topics else "--output"
            view.note(
                f"leader means the leader of {named[0]}, the first {first}; the others may have had no failover"
            )
        if apart := [
            each.name for each in self._described.processes if each.in_container and self._described.file
        ]:
            view.note(f"no fault was aimed at {listed(apart)}, since a signal would not reach its container")
        self._needs = Needs(
            view.lab,
            habits.topics,
            habits.groups,
            consumes=bool(habits.group) or self._lists.seen.exists,
            transactional=habits.transactional,
            shares=bool(self.traffic.sharing),
        )
        self.upkeep = Upkeep(
            self._described, view, habits, self.traffic, self._follower, self._learner, self._patience
        )
        return habits

    def check(self) -> None:
        self._looker.require_alive()
        if self._listening:
            self._listening.require_alive()
        if max(self._follower.count, self.traffic.count) > MOST_RECORDS:
            self.instances.end()
            self._patience.give_up(Trouble(self._view.now(), TOO_MANY))
        for crash in self.instances.crashes():
            self._patience.give_up(crash)

    def signal(self, fault: ProcessFault, numbers: Sequence[int]) -> None:
        """Make a fault on these instances."""
        self.check()  # a kill must not hide a crash
        members = self._members(self.instances.ports(numbers)) if fault.signal in ("kill", "stop") else ()
        self.instances.signal(fault, numbers)
        self._lists.look()  # the next start may empty them
        self._learner.restarted |= fault.signal in ("kill", "stop")
        self._evictions.add(members)
        self.check()  # those that were waiting for their database start now

    def take_in(self, created: Created) -> None:
        """The lab has made partitions of one of its topics."""
        topic = created.topic
        self._follower.created |= {(topic, number) for number in created.partitions}
        if created.remade is not None:
            if self._listening:
                self._listening.catch_up()
            self.traffic.forget(topic)
            self._follower.start_over(topic)
            ready = self.habits.ready
            ends = {key: end for key, end in ready.ends.items() if key[0] != topic}
            self.habits = replace(self.habits, ready=Mark(ready.at, ends))

    def await_idle(self) -> str | None:
        """With no more inputs coming, until it is done with those that it has. Returns what it still lacks."""
        return self.upkeep.await_consumers()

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
        """Whatever came of the service, its processes are ended and its records are read back."""
        view, patience = self._view, self._patience
        until = self.habits.ready  # if it fails, what it never got to is no skip
        if not patience.gave_up:
            self.instances.restore()
        healed = view.mark(self.habits.topics)
        with suppress(GaveUp):
            until = until if patience.gave_up else self._settle(healed)
        self._doing("reading your records back")
        self._let_go(healed)
        members = self._members(None) if self._described.processes else ()
        self.instances.end()
        self._looker.close(5)
        self._evictions.clear_away(members)
        if self._listening:
            self._listening.stop()
        if view.lab.state.temporary:  # on any other lab, the ids may be those of a running service
            self._evictions.abort_transactions(self.traffic.transactional_ids)
        self._read_back(healed, until)

    @abstractmethod
    def unfed(self) -> AbstractContextManager[object]:
        """The lab gives it no input inside the block, and a new client of the lab's goes on afterwards."""

    @abstractmethod
    def _prepare(self) -> None:
        """Before anything is watched or started."""

    @abstractmethod
    def _topics(self) -> Sequence[str]:
        """Those to read along, as far as they are known."""

    @abstractmethod
    def _meet(self, record: Record) -> tuple[int, bool]:
        """A record's id, and whether it is the service's."""

    @abstractmethod
    def _begin(self) -> Habits:
        """Launch the processes, and wait until they work."""

    @abstractmethod
    def _await_recovery(self, wait: Awaited, limit: float) -> None:
        """Wait for up to `limit` seconds, and then record this wait with its outcome, or give up with it."""

    @abstractmethod
    def _settle(self, healed: Mark) -> Mark:
        """All is healed. Returns the mark up to which their consumer has had the time to process everything."""

    @abstractmethod
    def _let_go(self, healed: Mark) -> None:
        """The processes are about to end."""

    @abstractmethod
    def _read_back(self, healed: Mark, until: Mark) -> None:
        """The processes have ended."""

    def _require_recovery(self, stage: Stage) -> None:
        now, holding, limit = self._view.now(), self._holding(), self._described.recover_within
        self._doing("waiting for your service to recover")
        deposed = self._needs.deposed() if holding else None
        wait = Awaited(now, now, stage, limit, holding=holding, fault=self._fault, deposed=deposed)
        self._await_recovery(wait, limit if deposed is None else min(limit, COURTESY))
        self._changed = None

    def _listen(self, token: str) -> Listening | None:
        if not self._described.tap:
            return None
        try:
            if self.apart:
                raise NoTap("on your own cluster, only a program that kafkalab starts passes the tap")
            controller = self._view.lab.tap()
        except NoTap as error:
            if not self._described.send:
                self._view.note(f"{error.message}, so your service is judged by its ids alone")
            return None
        self._cleanup.callback(controller.close)
        several = self._described.instances > 1
        return Listening(self._view, controller, self.traffic, self._numbers, token if several else None)

    def _look(self) -> None:
        self._evictions.carry_out()
        self._learner.look()

    def _members(self, ports: Sequence[int] | None) -> Sequence[tuple[str, str]]:
        return self._listening.members(ports) if self._listening else ()

    def _symptoms(self) -> Symptoms:
        groups = self._described.groups or (*self.traffic.groups, *self._learner.listed_groups)
        return symptoms(self._view, self._topics(), groups, self.requests(), self.instances)

    def _obstacle(self) -> Obstacle | None:
        """Nothing says that the other instances can do the work of one that is down."""
        out = self.instances.out()
        return Obstacle(listed(out), 0) if out else self._needs.obstacle()

    def _holding(self) -> str:
        """The faults that hold, such as "broker-1 was paused"."""
        state = self._view.lab.state
        down = [
            f"{name} was {'paused' if how.how == 'paused' else 'down'}" for name, how in state.down.items()
        ]
        down += [f"{name} had a failed disk" for name in state.failed_disks if name not in state.down]
        return listed([*down, *(f"{each.node} was {each.fault.held}" for each in state.network)])
