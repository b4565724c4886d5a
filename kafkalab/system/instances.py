"""The instances of the user's program, which a scenario may kill, stop or pause as it does a node."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from kafkalab.errors import UsageError
from kafkalab.faults.base import ProcessFault
from kafkalab.faults.resume import Resume
from kafkalab.faults.start import Start
from kafkalab.history.events import Fault
from kafkalab.lab import borrowing
from kafkalab.processes import INSTANCE
from kafkalab.system.description import Description
from kafkalab.system.program import GRACE, Program
from kafkalab.system.view import ClusterView


class Instances:
    """They count from 1. `words` and `env` are as for a `Program`."""

    def __init__(
        self,
        view: ClusterView,
        described: Description,
        words: dict[str, str],
        env: dict[str, str],
        logs: Path,
        token: str,
    ) -> None:
        self._view, self._command, self._words, self._env = view, described.command, words, env
        self._logs, self._token = logs, token
        self._programs: dict[int, Program] = {}
        # Each is running, paused or down, as a node is.
        self._states = dict.fromkeys(range(1, described.instances + 1) if described.command else (), "down")

    def launch(self) -> None:
        for number in self._states:
            self._start(number)

    def name(self, number: int) -> str:
        return "your program" if len(self._states) == 1 else f"service-{number}"

    def out(self) -> list[str]:
        """Those that a fault keeps from working, such as "service-2 was paused"."""
        return [f"{self.name(n)} was {state}" for n, state in self._states.items() if state != "running"]

    def exited(self) -> Iterator[tuple[int, int, Program]]:
        """Those that have ended by themselves, with their numbers and exit codes."""
        for number, program in self._programs.items():
            if self._states[number] != "down" and (code := program.exit_code()) is not None:
                yield number, code, program

    def ports(self, numbers: Sequence[int]) -> list[int] | None:
        """Where their connections come from. None, for all instances, stands for any port."""
        if len(numbers) == len(self._states):
            return None
        return [port for number in numbers for port in self._programs[number].ports()]

    def log_ends(self, lines: int) -> dict[str, list[str]]:
        return {program.log.name: program.last_lines(lines) for program in self._programs.values()}

    def require(self, fault: ProcessFault, among: Sequence[int]) -> None:
        """A fault that hit no instance would be shown as one that the service had survived."""
        if not any(self._states[number] in fault.states for number in among):
            raise UsageError(
                f"cannot {fault.verb} {self.name(among[0])}: it is {self._states[among[0]]}",
                "start or resume it in an earlier step",
            )

    def signal(self, fault: ProcessFault, among: Sequence[int]) -> None:
        """It passes over those that are in no state for it."""
        if numbers := tuple(number for number in among if self._states[number] in fault.states):
            recorder = self._view.recorder
            recorder.add(Fault(recorder.now(), fault.verb, (), instances=numbers))
        if fault.signal == "stop":
            self._stop(numbers)
            return
        for number in numbers:
            program = self._programs[number]
            self._states[number] = {"kill": "down", "pause": "paused"}.get(fault.signal, "running")
            acts = {"kill": program.kill, "pause": program.pause, "resume": program.resume}
            acts.get(fault.signal, partial(self._start, number))()

    def restore(self) -> None:
        for fault in (Resume(), Start()):
            self.signal(fault, list(self._states))

    def end(self) -> None:
        for number, state in self._states.items():
            if state == "paused":
                self._programs[number].resume()
        self._stop([number for number, state in self._states.items() if state != "down"])

    def _start(self, number: int) -> None:
        log = self._logs / ("program.log" if number == 1 else f"program-{number}.log")
        record = partial(borrowing.record_program, self._view.lab)
        env = self._env | {INSTANCE: str(number)}
        self._programs[number] = Program(
            self._command, self._words, env, log, self._token, record, self._view.mask
        )
        self._states[number] = "running"

    def _stop(self, numbers: Sequence[int]) -> None:
        """Side by side, or each would rebalance onto the next."""
        self._states |= dict.fromkeys(numbers, "down")
        with ThreadPoolExecutor(len(numbers) or 1) as pool:
            in_time = list(pool.map(Program.end, [self._programs[number] for number in numbers]))
        for number, ended in zip(numbers, in_time, strict=True):
            if not ended:
                self._view.note(
                    f"{self.name(number)} was still running {GRACE} s after SIGTERM, and was killed"
                    "; a `docker run` needs --rm --init to end with it"
                )
