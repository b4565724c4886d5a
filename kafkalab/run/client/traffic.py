"""Following the user's service through a run, and judging its traffic apart from the lab's."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NoReturn

from kafkalab.errors import WaitTimeout
from kafkalab.history.events import ClientCheck
from kafkalab.lab import topics
from kafkalab.run.client.evidence import IdEvidence
from kafkalab.run.client.options import ClientOptions
from kafkalab.run.client.program import GRACE, Program
from kafkalab.run.client.signs import Commits, Lines, Sign, Writes, log_ends
from kafkalab.run.stage import Stage
from kafkalab.verdict.views import Key
from kafkalab.waiting import wait_until
from kafkalab.workload.consumer import GroupConsumer

# The status and the words to record when a sign does not move in time.
Complaint = Callable[[Sign], tuple[Literal["failed", "untested"], str]]


class ClientGaveUp(Exception):
    """Their service failed or was idle, which the history says by now. The rest of the steps would prove nothing."""


class Client:
    def __init__(
        self, options: ClientOptions, stage: Stage, clients: dict[str, Any], folder: Path, token: str
    ) -> None:
        self._options, self._stage, self._folder, self._token = options, stage, folder, token
        self._topics = options.topics or (stage.topic,)
        self._who = "your program" if options.command else "your service"
        self._evidence = IdEvidence(options, stage, self._topics, clients, folder)
        self._patience = max(options.ready_timeout, stage.lab.within)
        self._program: Program | None = None
        self._consumer: GroupConsumer | None = None
        self._writes = [Writes(stage, topic) for topic in options.topics]
        self._commits = [Commits(stage, group, self._topics) for group in options.groups]
        self._ready: dict[Key, int] = {}
        self._healed: dict[Key, int] = {}
        self._seen_lines = Lines(self._evidence.seen)
        self._idle: list[Sign] = []
        self._period: float | None = None
        self._hold_until = 0.0

    def start_on_their_topics(self) -> tuple[list[int], int] | None:
        """With --topic: the replicas, leader first, and the min ISR of the partition that they write to most."""
        if not self._options.topics:
            return None
        stage = self._stage
        self._start()
        growth = self._writes[0].growth()
        stage.focus = topic, number = min(growth, key=lambda key: (-growth[key], key))
        if len(self._topics) > 1:
            stage.note(
                f"leader means the leader of {topic}, the first --topic; the others may have had no failover"
            )
        seen = topics.partitions(stage.lab, topic)[number]
        replicas = sorted(seen.replicas, key=lambda replica: replica != seen.leader)
        return replicas, stage.lab.admin.min_isr(topic)

    def start_on_lab_topic(self, consumer: GroupConsumer) -> None:
        if not self._options.topics:
            self._consumer = consumer
            self._writes = [Writes(self._stage, self._stage.topic, consumer)]
            self._start()
            growth = self._writes[0].growth()
            self._stage.focus = min(growth, key=lambda key: (-growth[key], key), default=self._stage.focus)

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

    def before_fault(self) -> None:
        """A service that still sits out the last fault would sleep through the next one."""
        if self._period is None:
            self._ready = log_ends(self._stage, self._topics)
            writing = self._writing()
            for _ in range(2):  # the second wait runs from one write to the next
                began = time.monotonic()
                self._await_all(
                    writing, self._patience, lambda sign: ("untested", f"{sign.stopped} before any fault")
                )
            self._period = time.monotonic() - began
        else:
            self._await_all(self._signs(), self._patience, lambda sign: ("failed", sign.stopped))
        self._mark(self._writes)

    def after_fault(self) -> None:
        self._hold_until = time.monotonic() + 2 * (self._period or 0)

    def before_mending(self) -> None:
        """A fault lasts for two of their gaps between writes, so that a slow producer meets it too."""
        while time.monotonic() < self._hold_until:
            self.check_program()
            time.sleep(0.1)

    def before_healing(self) -> None:
        self.before_mending()
        self._idle = [sign for sign in self._writing() if not sign.moved()]

    def after_recovery(self) -> None:
        stage, evidence = self._stage, self._evidence
        self._healed = log_ends(stage, self._topics)
        signs = self._signs()
        self._await_all(signs, self._patience, lambda sign: ("failed", sign.stopped))
        ends = log_ends(stage, self._topics)
        for commits in self._commits:
            self._await_catching_up(commits, ends)
        for sign in signs:
            self._check(sign.name, "ok", f"{self._who} {sign.resumed}")
        for sign in self._idle:
            self._check(
                "traffic",
                "untested",
                f"{self._who} {sign.absent} between the last fault and the end of the steps, so nothing was proved",
            )
        if evidence.has_seen:
            evidence.await_seen(self._ready, ends, 5 if self._commits else self._patience)
        if evidence.has_acked:
            # Let the acknowledgement of a record from after recovery reach the file.
            listing = Lines(evidence.acked)
            listing.mark()
            with suppress(WaitTimeout):
                wait_until("ids", lambda: None if listing.moved() else "none", 5)
        self.check_program()
        self._collect()

    def _collect(self) -> None:
        """End the program, and record its ids beside what the topics hold."""
        clean = self.close()
        ids, whole = self._evidence.collect(self._healed, finished=clean)
        self._stage.recorder.add(ids)
        if not whole:
            name = self._evidence.acked.path.name
            self._check(
                "acked",
                "untested",
                f"{name} lists no record from after recovery, so a loss may be hidden: flush each line",
            )

    def close(self) -> bool:
        """Whether there was a program, and it ended when asked."""
        program, self._program = self._program, None
        if program is None:
            return False
        if not (clean := program.end()):
            self._stage.note(
                f"your program was still running {GRACE} s after SIGTERM, and was killed"
                "; a `docker run` needs --rm --init to end with it"
            )
        return clean

    def _start(self) -> None:
        options, lab, evidence = self._options, self._stage.lab, self._evidence
        # A running service has older ids in its file. Those listed after its next write are this run's.
        listing = [Lines(evidence.acked)] if options.acked and not options.command else []
        self._mark([*self._writes, *self._commits, self._seen_lines])
        if options.command:
            words = {"bootstrap": lab.blueprint.bootstrap, "topic": self._topics[0]}
            words |= zip(
                ("network", "container_bootstrap"), lab.runtime.container_network() or (), strict=False
            )
            env = {
                "KAFKA_BOOTSTRAP_SERVERS": words["bootstrap"],
                "KAFKALAB_TOPIC": words["topic"],
                "KAFKALAB_ACKS": str(evidence.acked.path),
                "KAFKALAB_SEEN": str(evidence.seen.path),
            }
            self._program = Program(
                options.command, words, env, self._folder / "logs" / "program.log", self._token
            )

        def idle(sign: Sign) -> tuple[Literal["untested"], str]:
            return "untested", f"{sign.absent} in {options.ready_timeout:g} s, so nothing was proved"

        self._await(self._signs, options.ready_timeout, idle)
        if listing:
            self._await_all(listing, options.ready_timeout, idle)
            evidence.acked.skip_so_far()

    def _signs(self) -> list[Sign]:
        """On the lab's topic their program may only consume: the lab's own records feed it."""
        consuming: list[Sign] = [*self._commits] or ([self._seen_lines] if self._evidence.has_seen else [])
        only_consumes = (
            self._consumer and consuming and not self._consumer.foreign and not self._evidence.has_acked
        )
        if self._options.command and not only_consumes:
            consuming = [*self._commits]  # a program may well flush its file only as it ends
        return consuming if only_consumes else [*self._writes, *consuming]

    def _writing(self) -> list[Sign]:
        return [sign for sign in self._signs() if sign in self._writes]

    def _await_catching_up(self, commits: Commits, ends: dict[Key, int]) -> None:
        def behind() -> str | None:
            self.check_program()
            return commits.behind(self._ready, ends)

        try:
            wait_until("the group", behind, self._patience, 0.2)
        except WaitTimeout:
            self._give_up(
                commits.name, "failed", f"{self._who} did not catch up in {self._patience:.0f} s: {behind()}"
            )

    def _await_all(self, signs: Sequence[Sign], patience: float, complaint: Complaint) -> None:
        self._mark(signs)
        self._await(lambda: signs, patience, complaint)

    def _await(self, signs: Callable[[], Sequence[Sign]], patience: float, complaint: Complaint) -> None:
        still: list[Sign] = []

        def waiting() -> str | None:
            self.check_program()
            still[:] = [sign for sign in signs() if not sign.moved()]
            return still[0].name if still else None

        try:
            wait_until("their traffic", waiting, patience, 0.1)
        except WaitTimeout:
            status, text = complaint(still[0])
            self._give_up(still[0].name, status, f"{self._who} {text}")

    @staticmethod
    def _mark(signs: Sequence[Sign]) -> None:
        for sign in signs:
            sign.mark()

    def _check(self, name: str, status: Literal["ok", "failed", "untested"], text: str) -> None:
        self._stage.recorder.add(ClientCheck(self._stage.recorder.now(), name, status, text))

    def _give_up(self, name: str, status: Literal["failed", "untested"], text: str) -> NoReturn:
        self._check(name, status, text)
        raise ClientGaveUp
