"""The instances of the user's processes, which a scenario may kill, stop or pause as it does a node."""

import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import inf
from pathlib import Path

from kafkalab.errors import LabError, UsageError, WaitTimeout
from kafkalab.faults.base import ProcessFault
from kafkalab.faults.resume import Resume
from kafkalab.faults.start import Start
from kafkalab.history.events import Fault
from kafkalab.history.service_events import Exited, Orphaned
from kafkalab.lab import borrowing
from kafkalab.processes import INSTANCE, NUMBER
from kafkalab.runtimes.protocol import Resident
from kafkalab.spec import targets
from kafkalab.system.container import Container
from kafkalab.system.description import Description
from kafkalab.system.parts import Process
from kafkalab.system.program import GRACE, Program
from kafkalab.system.roles import Roles
from kafkalab.system.surroundings import Surroundings, filled
from kafkalab.system.view import ClusterView
from kafkalab.waiting import wait_until

# Seconds after its database is back in which a process may still trip over the old connection.
_AFTERSHOCK = 10.0
# A database accepts connections a moment before it accepts statements.
_SETUP_RETRIES = 10.0


@dataclass
class _Instance:
    """It is running, paused or down, as a node is. It last came `back` from a fault at that second."""

    process: Process
    turn: int
    state: str = "down"
    program: Program | Container | None = None
    back: float = -inf
    orphaned: bool = False


class Instances:
    """They are counted in one row, from 1."""

    def __init__(
        self, view: ClusterView, described: Description, around: Surroundings, roles: Roles, logs: Path
    ) -> None:
        self._view, self._described, self._around, self._roles, self._logs = (
            view,
            described,
            around,
            roles,
            logs,
        )
        self._info = described.recorded()
        self._all = {
            number: _Instance(process, turn)
            for process in described.processes
            for turn, number in enumerate(described.numbers(process.name))
        }
        self._services: dict[str, Resident] = {}

    def launch(self) -> None:
        """Each process starts once all that it needs are ready and set up."""
        lab = self._view.lab
        for process in self._described.processes:
            if process.resident:
                self._services[process.name] = service = lab.runtime.resident(process.resident)
                borrowing.record_containers(lab, service.ids)
                self._around.ports[process.name] = ports = service.published()
                if not ports and self._described.uses_port_of(process):
                    raise UsageError(
                        f"{{{process.name}.port}} is used, and the service {process.resident} publishes no port",
                        f"add one under its ports in {'the compose file' if process.compose else 'its manifest'}",
                    )
        for level in self._levels(self._all):
            for number in level:
                self._start(number)
            for number in level:
                self._require_ready(number)
            for number in level:
                self._set_up(number)

    def meant_by(self, word: str) -> list[list[int]] | None:
        """A role has a group for each of its processes, and any other word one for each instance."""
        described = self._described
        if word in targets.ROLES:
            return [described.numbers(each.name) for each in self._roles.of(word) if not each.in_container]
        numbers = described.numbers(word) or (self._roles.member() if word == targets.MEMBER else [])
        return [[number] for number in numbers] if numbers or word == targets.SERVICE else None

    def named(self, numbers: Sequence[int]) -> list[str]:
        """By the names that a system file gave them."""
        return self._info.names(numbers) if self._info.processes else []

    def out(self) -> list[str]:
        """Those that a fault keeps from working, such as "service-2 was paused"."""
        return [
            f"{self._info.one(n)} was {each.state}"
            for n, each in self._all.items()
            if each.state != "running"
        ]

    def paused(self, numbers: Sequence[int]) -> bool:
        return all(self._all[number].state == "paused" for number in numbers)

    def crashes(self) -> Iterator[Exited]:
        """Those that have ended by themselves. One that lacked its database is started again when that is back."""
        now = self._view.now()
        for number, each in self._all.items():
            if each.program and each.state != "down" and (code := each.program.exit_code()) is not None:
                if not (without := self._lacking(each, now - _AFTERSHOCK)):
                    yield Exited(now, number, code, each.program.last_words())
                    continue
                self._view.recorder.add(Orphaned(now, number, code, without, each.program.last_words()))
                each.program.kill()
                each.state, each.orphaned = "down", True
            elif each.orphaned and not self._lacking(each, now):
                self._view.recorder.add(Fault(now, Start.verb, (), instances=(number,)))
                self._start(number)

    def ports(self, numbers: Sequence[int]) -> list[int] | None:
        """Where their connections come from. None, for all instances, stands for any port."""
        if len(numbers) == len(self._all):
            return None
        return [port for program in self._programs(numbers) for port in program.ports()]

    def log_ends(self, lines: int) -> dict[str, list[str]]:
        return {program.log.name: program.last_lines(lines) for program in self._programs(self._all)}

    def require(self, fault: ProcessFault, among: Sequence[int]) -> None:
        """A fault that hit no instance would be shown as one that the service had survived."""
        if not any(self._all[number].state in fault.states for number in among):
            raise UsageError(
                f"cannot {fault.verb} {self._info.one(among[0])}: it is {self._all[among[0]].state}",
                "start or resume it in an earlier step",
            )

    def signal(self, fault: ProcessFault, among: Sequence[int]) -> None:
        """It passes over those that are in no state for it."""
        if numbers := tuple(number for number in among if self._all[number].state in fault.states):
            recorder = self._view.recorder
            recorder.add(Fault(recorder.now(), fault.verb, (), instances=numbers))
        if fault.signal == "stop":
            self._stop(numbers)
        elif fault.signal == "start":
            self._start_again(numbers)
        else:
            for number in numbers:
                self._all[number].state = {"kill": "down", "pause": "paused"}.get(fault.signal, "running")
            _together(lambda program: getattr(program, fault.signal)(), self._programs(numbers))
        for number in numbers:
            self._all[number].back = self._view.now()

    def restore(self) -> None:
        for fault in (Resume(), Start()):
            self.signal(fault, list(self._all))

    def end(self) -> None:
        """The user's containers are left as they are, for the end of the loan to start again."""
        for each in self._all.values():
            if each.program and each.state == "paused":
                each.program.resume()
            if isinstance(each.program, Container):
                each.program.save_log()
                each.state = "down"
            each.orphaned = False
        self._stop([number for number, each in self._all.items() if each.state != "down"])

    def _programs(self, numbers: Iterable[int]) -> list[Program | Container]:
        return [program for number in numbers if (program := self._all[number].program)]

    def _levels(self, numbers: Iterable[int]) -> list[list[int]]:
        """In an order in which they can start."""
        levels = self._described.levels
        found = ([n for n in numbers if self._all[n].process.name in level] for level in levels)
        return list(filter(None, found))

    def _lacking(self, instance: _Instance, since: float) -> tuple[int, ...]:
        """Those that it may depend on, and that have been out since then."""
        names = {*instance.process.needs, *(each.name for each in self._roles.of(targets.DEPENDENCIES))}
        names -= {instance.process.name}
        return tuple(
            number
            for number, each in self._all.items()
            if each.process.name in names
            and not each.orphaned
            and (each.state != "running" or each.back > since)
        )

    def _start(self, number: int) -> None:
        each, around, view = self._all[number], self._around, self._view
        process, suffix = each.process, f"-{each.turn + 1}" if each.turn else ""
        log = self._logs / f"{process.name if self._info.processes else 'program'}{suffix}.log"
        if service := self._services.get(process.name):
            each.program = Container(service, log, view.mask)
            around.ports[process.name] = service.published()
        else:
            words = around.words(each.turn, process.name)
            command = [filled(word, words) for word in process.run]
            env = around.env | self._env(each) | {NUMBER: str(number)}
            record = partial(borrowing.record_program, view.lab)
            each.program = Program(command, env, log, around.token, record, view.mask, around.folder)
        each.state, each.orphaned = "running", False

    def _env(self, instance: _Instance) -> dict[str, str]:
        words = self._around.words(instance.turn, instance.process.name)
        own = {name: filled(value, words) for name, value in instance.process.env.items()}
        return {INSTANCE: str(instance.turn + 1), **own}

    def _start_again(self, numbers: Sequence[int]) -> None:
        """Others may wait for a database. Whether anything else works again is for the recovery to show."""
        dependencies = self._roles.of(targets.DEPENDENCIES)
        for level in self._levels(numbers):
            for number in level:
                self._start(number)
            for number in level:
                process = self._all[number].process
                if process in dependencies or self._described.is_needed(process):
                    with suppress(LabError):
                        self._require_ready(number)

    def _require_ready(self, number: int) -> None:
        each, around, name = self._all[number], self._around, self._info.one(number)
        process, program, limit = each.process, each.program, self._described.ready_timeout
        words = around.words(each.turn, process.name)
        if not (program and (process.ready or (process.run and "port" in words))):
            return

        def unready() -> str | None:
            if (code := program.exit_code()) is not None:
                last = program.last_words() or "it printed nothing"
                raise LabError(f"{name} exited with code {code} before it was ready: {last}")
            if process.ready:
                reply = around.reach(process.ready, words, min(limit, 10))
                return None if reply.ok else reply.said
            with suppress(OSError), socket.create_connection(("localhost", int(words["port"])), 1):
                return None
            return f"nothing listens on its port, {words['port']}"

        try:
            wait_until(name, unready, limit, 0.2)
        except WaitTimeout as error:
            fix = f"see logs/{program.log.name}, or raise ready_timeout"
            raise LabError(f"{name} was not ready in {limit:g} s", *error.advice, fix) from None

    def _set_up(self, number: int) -> None:
        each, around = self._all[number], self._around
        if each.turn or not each.process.setup:
            return

        def failure() -> str | None:
            words, limit = around.words(0, each.process.name), self._described.ready_timeout
            reply = around.run(each.process.setup, words, limit, env=self._env(each))
            return None if reply.ok else reply.said

        try:
            wait_until("its setup", failure, _SETUP_RETRIES, 1)
        except WaitTimeout as error:
            raise LabError(f"the setup of {each.process.name} failed", *error.advice) from None

    def _stop(self, numbers: Sequence[int]) -> None:
        """Before what they need. Otherwise side by side, or each would rebalance onto the next."""
        for number in numbers:
            self._all[number].state = "down"
        for level in reversed(self._levels(numbers)):
            in_time = _together(lambda program: program.end(), self._programs(level))
            for number in (number for number, ended in zip(level, in_time, strict=True) if not ended):
                process = self._all[number].process
                when = "after its grace period" if process.resident else f"{GRACE} s after SIGTERM"
                fix = "; a `docker run` needs --rm --init to end with it" * process.in_container
                self._view.note(f"{self._info.one(number)} was still running {when}, and was killed{fix}")


def _together(
    action: Callable[[Program | Container], object], programs: Sequence[Program | Container]
) -> list[object]:
    with ThreadPoolExecutor(len(programs) or 1) as pool:
        return list(pool.map(action, programs))
