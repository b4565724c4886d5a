"""Following the user's service through a run. It must be seen to work under each fault that Kafka survives."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from kafkalab.faults.base import ProcessFault
from kafkalab.phrases import listed
from kafkalab.proxy.tap.control import NoTap
from kafkalab.run.client.evicting import Evictions
from kafkalab.run.client.evidence import IdEvidence
from kafkalab.run.client.following import Follower
from kafkalab.run.client.habits import Habits, Learner
from kafkalab.run.client.ids import id_reader
from kafkalab.run.client.instances import Instances
from kafkalab.run.client.obstacles import Needs, Obstacle
from kafkalab.run.client.options import ClientOptions
from kafkalab.run.client.patience import COURTESY, ClientGaveUp, Patience
from kafkalab.run.client.pipeline import Pipeline, create_missing
from kafkalab.run.client.recovery import Recovery
from kafkalab.run.client.signs import Commits, Mark, Processed, Writes, mark_now
from kafkalab.run.client.stall import symptoms
from kafkalab.run.client.tapping import Listening, Traffic
from kafkalab.run.client.tracing import tracer
from kafkalab.run.context import RunContext
from kafkalab.workload.feed import Feed, read_template

_DEPOSED = (
    "still answered as if it led. A client can stay with such a leader until its next metadata refresh, by default "
    "five minutes on, and with such a group coordinator until its commits time out. To leave the leader sooner, "
    "lower metadata.max.age.ms (topic.metadata.refresh.interval.ms in librdkafka)"
)


class Client:
    """It is made before the lab's own topic, and started after it unless the service has named topics."""

    def __init__(
        self,
        options: ClientOptions,
        context: RunContext,
        clients: dict[str, Any],
        folder: Path,
        token: str,
        doing: Callable[[str], None],
    ) -> None:
        self._options, self._context, self._doing = options, context, doing
        self._who = "your program" if options.command else "your service"
        self._patience = Patience(context.recorder, self._who, self.check_program, self._symptoms)
        self._traffic = Traffic()
        create_missing(context, options)
        self._listening = self._listen()
        # The tap may find any topic to be theirs.
        starts = mark_now(context, None if self._listening else self._topics()).ends
        id_of, self._feed = id_reader(options.id_source), Feed(read_template(options.feed))
        trace = tracer(self._feed, options.input, options.id_from) if options.input else lambda _: ()
        self._follower = Follower(context, self._topics, dict(starts), clients, id_of, trace, options.input)
        self._evidence = IdEvidence(options, context, self._follower, self._traffic, clients, folder)
        self._learner = Learner(
            options, context, self._follower, self._evidence, self._traffic, self._patience
        )
        self.instances = Instances(context, options.command, *self._told(), folder / "logs", token)
        self._evictions = Evictions(context)
        self._pipeline: Pipeline | None = None
        # The last fault in a step's words, and when the cluster last changed, until the service is seen to cope.
        self._fault = ""
        self._changed: float | None = None
        self._over = threading.Event()

    @property
    def tapped(self) -> bool:
        """Whether its requests pass the tap, so that a step can act on one."""
        return bool(self._traffic.written or self._traffic.read or self._traffic.groups)

    @property
    def traffic(self) -> Traffic:
        return self._traffic

    @property
    def period(self) -> float:
        """Its gap between two writes."""
        return self._habits.period

    def start(self) -> Habits:
        """Run the program, and learn what it does. The other methods need that."""
        if self._options.input:
            self._pipeline = Pipeline(
                self._options, self._context, self._feed, self._follower, self._patience
            )
        threading.Thread(target=self._keep_looking, daemon=True).start()
        self.instances.launch()
        if self._pipeline:
            self._pipeline.learn()
        self._habits = habits = self._learner.learn()
        if len(named := self._options.written) > 1:
            first = "--topic" if self._options.topics else "--output"
            self._context.note(
                f"leader means the leader of {named[0]}, the first {first}; the others may have had no failover"
            )
        if self._listening and not self.tapped:
            self._context.note("none of your traffic passed the tap, so it is judged by its ids alone")
        self._needs = Needs(
            self._context,
            habits.topics,
            habits.groups,
            consumes=bool(habits.group) or self._evidence.has_seen,
            transactional=any(isinstance(sign, Writes) and sign.transactional for sign in habits.signs),
        )
        self._recovery = Recovery(self._context, self._follower, habits, self._patience)
        return habits

    def check_program(self) -> None:
        if self._listening:
            self._listening.require_alive()
        for name, code, program in self.instances.exited():
            if code == 0:
                text = f"{name} ended before the run did, so nothing was proved"
                self._patience.give_up("program", "untested", text)
            said = program.last_words()
            how = f"with exit code {code}" if code > 0 else f"on signal {-code}"
            self._patience.give_up(
                "program", "failed", f"{name} crashed {how}" + (f": {said}" if said else "")
            )

    def signal(self, fault: ProcessFault, numbers: Sequence[int]) -> None:
        """Make a fault on these instances of the program."""
        self.check_program()  # a kill must not hide a crash
        members = self._members(self.instances.ports(numbers)) if fault.signal in ("kill", "stop") else ()
        self.instances.signal(fault, numbers)
        self._learner.restarted |= fault.signal in ("kill", "stop")
        self._evictions.add(members)

    def changed(self, fault: str | None) -> None:
        """A step has made this fault, or mended one."""
        self._fault = fault or self._fault
        self._changed = time.monotonic() if self._context.scenario.wait_for_service else None

    def before_fault(self) -> None:
        """A service that still sits out the last change would sleep through this one.

        Faults that follow at once are meant to strike together, so Kafka is given no time to fail over.
        """
        if self._changed and not self._obstacle():
            self._require_recovery()

    def before_mending(self, *, prolong: bool = True) -> None:
        """With `prolong`, the faults are held until Kafka has failed over, if it can."""
        if not (changed := self._changed) or not (holding := self._holding()):
            return
        self._doing("waiting for Kafka to fail over")
        while (obstacle := self._obstacle()) and prolong and time.monotonic() < changed + obstacle.patience:
            self._patience.pause(0.1)
        if obstacle:
            self._changed = None
            text = f"{self._who} was not expected to work while {holding}, since {obstacle.text}"
            self._patience.check(f"recovery while {holding}", "unchecked", text)
        else:
            self._require_recovery()
        # A fault lasts for two of their gaps between writes, so that a slow producer meets it too.
        self._patience.pause(changed + 2 * self._habits.period - time.monotonic())

    def finish(self) -> None:
        """All is healed. Whatever came of the service, its program is ended and its records are judged."""
        habits, evidence, patience = self._habits, self._evidence, self._patience
        self.instances.restore()
        healed = mark_now(self._context, habits.topics)
        until = habits.ready  # if it fails, what it never got to is no skip
        if patience.gave_up:
            patience.linger(lambda: not evidence.has_acked or evidence.lists_after(healed))
        else:
            with suppress(ClientGaveUp):
                until = self._require_final_recovery(healed)
        self._doing("reading your records back")
        if self._pipeline:
            self._pipeline.stop_feeding()
        members = self._members(None) if self._options.command else ()
        self.instances.end()
        self._evictions.clear_away(members)
        if self._listening:
            self._listening.read_back()
        if self._pipeline:
            self._context.recorder.add(self._pipeline.collect(evidence.read_back().entries(), habits.groups))
        self._context.recorder.add(evidence.collect(habits.ready, until))
        if evidence.acked.size() and not patience.gave_up and not evidence.lists_after(healed):
            text = "lists no record from after recovery, so a loss may be hidden: flush each line"
            patience.check("acked", "untested", f"{evidence.acked.path.name} {text}")
        if self._context.lab.state.temporary:  # on any other lab, the ids may be those of a running service
            self._evictions.abort_transactions(self._traffic.transactional_ids)

    def close(self) -> None:
        self._over.set()
        if self._pipeline:
            self._pipeline.close()
        self.instances.end()
        self._follower.close()
        if self._listening:
            self._listening.close()

    def _listen(self) -> Listening | None:
        if not self._options.tap:
            return None
        try:
            controller = self._context.lab.tap()
        except NoTap as error:
            self._context.note(f"{error.message}, so your service is judged by its ids alone")
            return None
        return Listening(self._context, controller, self._traffic, mark_now(self._context, None).ends)

    def _topics(self) -> Sequence[str]:
        found = sorted(self._traffic.written | self._traffic.read)
        named = dict.fromkeys((*self._options.of_pipeline[:1], *self._options.written))
        return tuple(named) or found or (self._context.topic,)

    def _told(self) -> tuple[dict[str, str], dict[str, str]]:
        """The words to fill into the program's arguments, and its environment."""
        lab, evidence, options = self._context.lab, self._evidence, self._options
        topic = next(iter(options.topics), options.input or self._context.topic)
        words = {"bootstrap": lab.blueprint.bootstrap, "topic": topic}
        words |= zip(("network", "container_bootstrap"), lab.runtime.container_network() or (), strict=False)
        return words, {
            "KAFKA_BOOTSTRAP_SERVERS": words["bootstrap"],
            "KAFKALAB_TOPIC": topic,
            "KAFKALAB_ACKS": str(evidence.acked.path),
            "KAFKALAB_SEEN": str(evidence.seen.path),
            **lab.access.variables(),
        }

    def _keep_looking(self) -> None:
        while not self._over.wait(0.2):
            self._evictions.carry_out()
            self._learner.look()

    def _members(self, ports: Sequence[int] | None) -> Sequence[tuple[str, str]]:
        return self._listening.members(ports) if self._listening else ()

    def _symptoms(self) -> tuple[str, ...]:
        groups = self._options.groups or self._traffic.groups
        requests = self._listening.last_requests() if self._listening else {}
        return symptoms(self._context, self._topics(), groups, requests, self.instances)

    def _obstacle(self) -> Obstacle | None:
        """Nothing says that the other instances can do the work of one that is down."""
        out = self.instances.out()
        return Obstacle(listed(out), 0) if out else self._needs.obstacle()

    def _require_recovery(self, *, last: bool = False) -> None:
        holding, within, patience = self._holding(), self._options.recover_within, self._patience
        when = f"while {holding}" if holding else "after the healing"
        name = f"recovery {when}"
        self._doing(f"waiting for {self._who} to recover")
        deposed = self._needs.deposed() if holding else None
        began = time.monotonic()
        lack = self._recovery.lacking(min(within, COURTESY) if deposed else within, last=last)
        self._changed = None
        if lack is None:
            if holding:
                patience.check(name, "ok", f"{self._who} went on working {when}")
        elif deposed:
            stall = f"{self._who} {lack} for {time.monotonic() - began:.0f} s {when}"
            patience.check(name, "warning", f"{stall}. {deposed} {_DEPOSED}")
        elif obstacle := self._needs.obstacle():
            text = (
                f"{self._who} {lack} {when}, but Kafka faltered too: {obstacle.text}. So nothing was proved"
            )
            patience.give_up(name, "untested", text)
        elif self._pipeline and (starved := self._pipeline.starved()):
            text = f"{self._who} {lack} {when}, but the lab could not feed {starved}. So nothing was proved"
            patience.give_up(name, "untested", text)
        else:
            self._recovery.require_lab_kept_up()
            fault = f'. The fault was "{self._fault}"' if self._fault else ""
            late = f"had not recovered {within:g} s after Kafka was ready for it (--recover-within)"
            patience.give_up(name, "failed", f"{self._who} {lack} {when}, and {late}{fault}")

    def _require_final_recovery(self, healed: Mark) -> Mark:
        """Returns the mark up to which their consumer has had the time to process everything."""
        habits, evidence, patience = self._habits, self._evidence, self._patience
        within = self._options.recover_within
        self._require_recovery(last=True)
        if self._pipeline:
            self._pipeline.stop_feeding()
        until = mark_now(self._context, habits.topics)
        for sign in habits.signs:
            if isinstance(sign, Commits) and not patience.linger(partial(_caught_up, sign, until), within):
                text = f"{self._who} did not catch up in {within:g} s: {sign.behind(until)}"
                patience.give_up(sign.name, "failed", text)
        if self._pipeline:
            self._pipeline.drain()
        for sign in habits.signs:
            patience.check(sign.name, "ok", f"{self._who} {sign.resumed}")
        self._learner.note_unwatched(habits)
        if evidence.has_seen:
            all_seen = partial(evidence.all_seen, habits.ready, until)
            if processed := next((sign for sign in habits.signs if isinstance(sign, Processed)), None):
                patience.linger(lambda: all_seen() or not processed.missing(until), within)
            patience.linger(all_seen, COURTESY / 2)
        if evidence.acked.size():
            patience.linger(partial(evidence.lists_after, healed))
        self.check_program()
        return until

    def _holding(self) -> str:
        """The faults that hold, such as "broker-1 was paused"."""
        state = self._context.lab.state
        down = [
            f"{name} was {'paused' if how.how == 'paused' else 'down'}" for name, how in state.down.items()
        ]
        down += [f"{name} had a failed disk" for name in state.failed_disks if name not in state.down]
        return listed([*down, *(f"{each.node} was {each.fault.held}" for each in state.network)])


def _caught_up(commits: Commits, mark: Mark) -> bool:
    return commits.behind(mark) is None
