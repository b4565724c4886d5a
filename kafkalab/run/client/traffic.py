"""Following the user's service through a run. It must be seen to work under each fault that Kafka survives."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NoReturn

from kafkalab.errors import WaitTimeout
from kafkalab.history.events import ClientCheck, ClientProgress
from kafkalab.lab import borrowing
from kafkalab.phrases import listed
from kafkalab.run.client.evidence import IdEvidence
from kafkalab.run.client.following import Follower
from kafkalab.run.client.ids import id_reader
from kafkalab.run.client.obstacles import Needs, Obstacle
from kafkalab.run.client.options import ClientOptions
from kafkalab.run.client.program import GRACE, Program
from kafkalab.run.client.recovery import Recovery
from kafkalab.run.client.signs import Commits, Mark, Processed, Sign, Writes, mark_now
from kafkalab.run.context import RunContext
from kafkalab.spec.views import Key
from kafkalab.waiting import wait_until

Status = Literal["ok", "failed", "untested", "unchecked", "warning"]

# Seconds for which the service is watched before the first fault, to learn what it does.
_LEARNING = 2.0
# Seconds for what may rightly never come: a line in a buffered file, or a client leaving a deposed leader.
_COURTESY = 10.0
_DEPOSED = (
    "still answered as if it led. A client can stay with such a leader until its next metadata refresh, by default "
    "five minutes on, and with such a group coordinator until its commits time out. To leave the leader sooner, "
    "lower metadata.max.age.ms (topic.metadata.refresh.interval.ms in librdkafka)"
)


class ClientGaveUp(Exception):
    """Their service failed or was idle, which the history says by now. The rest of the steps would prove nothing."""


@dataclass(frozen=True)
class _Habits:
    """What the service did before the first fault, which came at `ready`."""

    signs: Sequence[Sign]
    period: float
    ready: Mark
    needs: Needs
    recovery: Recovery


class Client:
    """It is made before the lab's own topic, and started after it unless the service has topics of its own."""

    def __init__(
        self,
        options: ClientOptions,
        context: RunContext,
        clients: dict[str, Any],
        folder: Path,
        token: str,
        doing: Callable[[str], None],
    ) -> None:
        self._options, self._context, self._folder, self._token, self._doing = (
            options,
            context,
            folder,
            token,
            doing,
        )
        self._topics = options.topics or (context.topic,)
        self._who = "your program" if options.command else "your service"
        self._first = mark_now(context, self._topics)
        id_of = id_reader(options.id_from or "value")
        self._follower = Follower(context, self._topics, dict(self._first.ends), clients, id_of)
        self._evidence = IdEvidence(options, context, self._follower, clients, folder)
        self._writes = [Writes(self._follower, topic) for topic in self._topics]
        self._commits = [Commits(context, self._follower, group, self._topics) for group in options.groups]
        self._processed = Processed(self._follower, self._evidence.seen)
        self._program: Program | None = None
        self._habits: _Habits | None = None
        self._gave_up = False
        # The last fault in a step's words, and when the cluster last changed, until the service is seen to cope.
        self._fault = ""
        self._changed: float | None = None
        self._over = threading.Event()

    def start(self) -> Key:
        """Run the program, learn what it does, and return the partition that it writes to most."""
        options, context, evidence = self._options, self._context, self._evidence
        threading.Thread(target=self._keep_looking, daemon=True).start()
        if options.command:
            self._program = self._run_program()
        self._await_first(self._expected)
        if options.acked and not options.command:
            # A running service has older ids in its file. Those listed after its next write are this run's.
            listing = Processed(self._follower, evidence.acked)
            self._require(lambda: None if listing.look() else listing.absent)
            evidence.acked.skip_so_far()
        self._habits = self._learn()
        if len(self._topics) > 1:
            context.note(
                f"leader means the leader of {self._topics[0]}, the first --topic; the others may have had no failover"
            )
        counts = self._writes[0].counts(self._first)
        return min(counts, key=lambda key: (-counts[key], key)) if any(counts.values()) else context.focus

    def check_program(self) -> None:
        code = self._program.exit_code() if self._program else None
        if code is None or self._program is None:
            return
        if code == 0:
            self._give_up(
                "program", "untested", "your program ended before the run did, so nothing was proved"
            )
        said = self._program.last_words()
        how = f"with exit code {code}" if code > 0 else f"on signal {-code}"
        self._give_up("program", "failed", f"your program crashed {how}" + (f": {said}" if said else ""))

    def changed(self, fault: str | None) -> None:
        """A step has made this fault, or mended one."""
        self._fault, self._changed = fault or self._fault, time.monotonic()

    def before_fault(self) -> None:
        """A service that still sits out the last change would sleep through this one.

        Faults that follow at once are meant to strike together, so Kafka is given no time to fail over.
        """
        if self._changed and not self._learnt.needs.obstacle():
            self._require_recovery()

    def before_mending(self, *, prolong: bool = True) -> None:
        """With `prolong`, the faults are held until Kafka has failed over, if it can."""
        if not self._changed or not self._holding():
            return
        habits, changed = self._learnt, self._changed
        self._doing("waiting for Kafka to fail over")
        while (
            (obstacle := habits.needs.obstacle())
            and prolong
            and time.monotonic() < changed + obstacle.patience
        ):
            self._pause(0.1)
        if obstacle:
            self._excuse(obstacle)
        else:
            self._require_recovery()
        # A fault lasts for two of their gaps between writes, so that a slow producer meets it too.
        self._pause(changed + 2 * habits.period - time.monotonic())

    def finish(self) -> None:
        """All is healed. Whatever came of the service, its program is ended and its records are judged."""
        habits, evidence = self._learnt, self._evidence
        healed = until = mark_now(self._context, self._topics)
        with suppress(ClientGaveUp):
            if self._gave_up:
                until = habits.ready  # it has failed already, and what it never got to is no skip
                self._linger(lambda: not evidence.has_acked or evidence.lists_after(healed))
            else:
                until = self._require_final_recovery(healed)
        self._end_program()
        self._context.recorder.add(
            evidence.collect(habits.ready, until if not self._gave_up else habits.ready)
        )
        if evidence.acked.size() and not self._gave_up and not evidence.lists_after(healed):
            text = "lists no record from after recovery, so a loss may be hidden: flush each line"
            self._check("acked", "untested", f"{evidence.acked.path.name} {text}")

    def close(self) -> None:
        self._over.set()
        self._end_program()
        self._follower.close()

    @property
    def _learnt(self) -> _Habits:
        assert self._habits
        return self._habits

    def _run_program(self) -> Program:
        lab, evidence = self._context.lab, self._evidence
        words = {"bootstrap": lab.blueprint.bootstrap, "topic": self._topics[0]}
        words |= zip(("network", "container_bootstrap"), lab.runtime.container_network() or (), strict=False)
        env = {
            "KAFKA_BOOTSTRAP_SERVERS": words["bootstrap"],
            "KAFKALAB_TOPIC": words["topic"],
            "KAFKALAB_ACKS": str(evidence.acked.path),
            "KAFKALAB_SEEN": str(evidence.seen.path),
        }
        log = self._folder / "logs" / "program.log"
        return Program(
            self._options.command, words, env, log, self._token, partial(borrowing.record_program, lab)
        )

    def _end_program(self) -> None:
        program, self._program = self._program, None
        if program and not program.end():
            self._context.note(
                f"your program was still running {GRACE} s after SIGTERM, and was killed"
                "; a `docker run` needs --rm --init to end with it"
            )

    def _keep_looking(self) -> None:
        recorder = self._context.recorder
        signs: list[Commits | Processed] = [*self._commits] or [self._processed]
        while not self._over.wait(0.2):
            for sign in signs:
                if sign.look():
                    recorder.add(ClientProgress(recorder.now(), sign.name))

    def _expected(self) -> list[Sign]:
        """On the lab's topic their program may only consume: the lab's own records feed it."""
        options, evidence = self._options, self._evidence
        consuming: list[Sign] = [*self._commits] or ([self._processed] if evidence.has_seen else [])
        if consuming and not options.topics and not evidence.has_acked and not self._writes[0].began():
            return consuming
        # A program may well flush its file only as it ends.
        return [*self._writes, *(self._commits if options.command else consuming)]

    def _await_first(self, signs: Callable[[], Sequence[Sign]]) -> None:
        self._require(lambda: next((sign.absent for sign in signs() if not sign.began()), None))

    def _learn(self) -> _Habits:
        options, context, processed = self._options, self._context, self._processed
        if self._evidence.has_seen and not self._commits:
            self._linger(processed.began)  # its consumer may still be joining its group
        began = mark_now(context, self._topics)
        self._pause(_LEARNING)
        self._await_first(self._expected)  # by now it may have begun to write as well
        signs = self._expected()
        writes = [sign for sign in self._writes if sign in signs]
        waited = 0.0
        for _ in range(2):  # the second wait runs from one write to the next
            mark, since = mark_now(context, self._topics), time.monotonic()
            self._require(partial(_first_missing, writes, mark), " before any fault")
            waited = time.monotonic() - since
        for sign in writes:
            sign.learn(began, options.recover_within / 10)
        if not self._commits and processed.began():
            processed.learn()
            signs = list(dict.fromkeys([*signs, processed]))
        needs = Needs(
            context,
            self._topics,
            options.groups,
            consumes=bool(options.groups) or self._evidence.has_seen,
            transactional=any(sign.transactional for sign in writes),
        )
        recovery = Recovery(context, self._follower, self._topics, signs, waited, self.check_program)
        return _Habits(signs, waited, mark_now(context, self._topics), needs, recovery)

    def _require(self, lack: Callable[[], str | None], when: str = "") -> None:
        """Before the first fault, a service that does not do its part has not been tested."""
        timeout = self._options.ready_timeout
        if not self._linger(lambda: not lack(), timeout) and (text := lack()):
            self._give_up(
                "traffic", "untested", f"{self._who} {text}{when} in {timeout:g} s, so nothing was proved"
            )

    def _require_recovery(self) -> None:
        habits, holding, within = self._learnt, self._holding(), self._options.recover_within
        when = f"while {holding}" if holding else "after the healing"
        self._doing(f"waiting for {self._who} to recover")
        deposed = habits.needs.deposed() if holding else None
        began = time.monotonic()
        lack = habits.recovery.lacking(min(within, _COURTESY) if deposed else within)
        self._changed = None
        if lack is None:
            if holding:
                self._check(f"recovery {when}", "ok", f"{self._who} went on working {when}")
        elif deposed:
            stall = f"{self._who} {lack} for {time.monotonic() - began:.0f} s {when}"
            self._check(f"recovery {when}", "warning", f"{stall}. {deposed} {_DEPOSED}")
        elif obstacle := habits.needs.obstacle():
            text = (
                f"{self._who} {lack} {when}, but Kafka faltered too: {obstacle.text}. So nothing was proved"
            )
            self._give_up(f"recovery {when}", "untested", text)
        else:
            habits.recovery.require_lab_kept_up()
            self._give_up(
                f"recovery {when}",
                "failed",
                f"{self._who} {lack} {when}, and had not recovered {within:g} s after Kafka was ready for it "
                f'(--recover-within). The fault was "{self._fault}"',
            )

    def _require_final_recovery(self, healed: Mark) -> Mark:
        """Returns the mark up to which their consumer has had the time to process everything."""
        habits, evidence, within = self._learnt, self._evidence, self._options.recover_within
        self._require_recovery()
        until = mark_now(self._context, self._topics)
        for commits in self._commits:
            if not self._linger(partial(_caught_up, commits, until), within):
                text = f"{self._who} did not catch up in {within:g} s: {commits.behind(until)}"
                self._give_up(commits.name, "failed", text)
        for sign in habits.signs:
            self._check(sign.name, "ok", f"{self._who} {sign.resumed}")
        if evidence.has_seen:
            all_seen = partial(evidence.all_seen, habits.ready, until)
            if self._processed in habits.signs:
                self._linger(lambda: all_seen() or not self._processed.missing(until), within)
            self._linger(all_seen, _COURTESY / 2)
        if evidence.acked.size():
            self._linger(partial(evidence.lists_after, healed))
        self.check_program()
        return until

    def _excuse(self, obstacle: Obstacle) -> None:
        self._changed, when = None, f"while {self._holding()}"
        text = f"{self._who} was not expected to work {when}, since {obstacle.text}"
        self._check(f"recovery {when}", "unchecked", text)

    def _holding(self) -> str:
        """The faults that hold, such as "broker-1 was paused"."""
        state = self._context.lab.state
        down = [
            f"{name} was {'paused' if how.how == 'paused' else 'down'}" for name, how in state.down.items()
        ]
        return listed([*down, *(f"{each.node} was {each.fault.held}" for each in state.network)])

    def _linger(self, done: Callable[[], bool], patience: float = _COURTESY) -> bool:
        def waiting() -> str | None:
            if not self._gave_up:
                self.check_program()
            return None if done() else "not yet"

        try:
            wait_until("their service", waiting, patience, 0.1)
        except WaitTimeout:
            return False
        return True

    def _pause(self, seconds: float) -> None:
        if seconds > 0:
            self._linger(lambda: False, seconds)

    def _check(self, name: str, status: Status, text: str) -> None:
        self._context.recorder.add(ClientCheck(self._context.recorder.now(), name, status, text))

    def _give_up(self, name: str, status: Literal["failed", "untested"], text: str) -> NoReturn:
        self._gave_up = True
        self._check(name, status, text)
        raise ClientGaveUp


def _first_missing(signs: Sequence[Sign], mark: Mark) -> str | None:
    return next(filter(None, (sign.missing(mark) for sign in signs)), None)


def _caught_up(commits: Commits, mark: Mark) -> bool:
    return commits.behind(mark) is None
