"""Who plays a batch's runs: this process alone, or several side by side."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from queue import SimpleQueue
from typing import Any, Protocol

from kafkalab.errors import UsageError
from kafkalab.run.jobs import job
from kafkalab.run.jobs.job import Order
from kafkalab.run.jobs.process import JobProcess, Message
from kafkalab.run.labs import LabProvider, LabRules
from kafkalab.run.runner import RunListener
from kafkalab.verdict.result import Check, RunResult

Then = Callable[[RunResult | UsageError], None]


class Crew(Protocol):
    def begin(self, order: Order, then: Then) -> None:
        """Returns once there is room for another run."""

    def wait(self) -> bool:
        """For the next thing to happen. False when no run is under way."""

    def close(self) -> None:
        """Runs that are under way are interrupted, and the labs are removed."""


class Alone:
    def __init__(self, labs: LabProvider, listener: RunListener) -> None:
        self._labs, self._listener = labs, listener

    def begin(self, order: Order, then: Then) -> None:
        outcomes: list[RunResult | UsageError] = []

        def ended(result: RunResult) -> None:
            outcomes.append(result)
            self._listener.ended(result)

        try:
            job.play(order, self._labs, self._listener, ended)
        except UsageError as error:
            outcomes.append(error)
        finally:
            for outcome in outcomes:
                then(outcome)

    def wait(self) -> bool:
        return False

    def close(self) -> None:
        self._labs.release()


@dataclass
class _Turn:
    """`account` is kept until the run has ended, so that the lines of two runs do not mix."""

    order: Order
    then: Then | None
    account: list[Callable[[], None]] = field(default_factory=list)


class SideBySide:
    """A job's process starts when it is first needed."""

    def __init__(self, jobs: int, rules: LabRules, listener: RunListener) -> None:
        self._jobs, self._rules, self._listener = jobs, rules, listener
        self._inbox = SimpleQueue[Message]()
        self._processes: dict[int, JobProcess] = {}
        self._turns: dict[int, _Turn] = {}

    def begin(self, order: Order, then: Then) -> None:
        number = min(set(range(1, self._jobs + 1)) - self._turns.keys())
        if number not in self._processes:
            self._processes[number] = JobProcess(number, self._rules, self._inbox)
        self._turns[number] = _Turn(order, then)
        self._processes[number].send(order)
        while len(self._turns) == self._jobs:
            self.wait()

    def wait(self) -> bool:
        if not self._turns:
            return False
        self._take(*self._inbox.get())
        return True

    def close(self) -> None:
        for number, process in self._processes.items():
            process.interrupt() if self._turns.pop(number, None) else process.send(None)
        while self._processes:
            self._take(*self._inbox.get())

    def _take(self, number: int, kind: str, arguments: tuple[Any, ...]) -> None:
        listener, turn = self._listener, self._turns.get(number)
        if kind == "progress":
            listener.progress(f"job {number}: {arguments[0]}")
        elif kind == "gone":
            self._processes.pop(number).interrupt()
            if turn := self._turns.pop(number, None):
                self._end(
                    turn, _crashed(turn.order, f"job {number} ended with code {arguments[0]} in mid-run")
                )
        elif turn is None:
            return
        elif kind == "free":
            del self._turns[number]
        elif kind == "doing":
            listener.doing(f"{turn.order.play.scenario.name}: {arguments[0]}", None)
        elif kind in ("ended", "refused"):
            self._end(turn, arguments[0] if kind == "ended" else UsageError(*arguments))
        else:
            turn.account.append(partial(getattr(listener, kind), *arguments))

    def _end(self, turn: _Turn, result: RunResult | UsageError) -> None:
        then, turn.then = turn.then, None
        if then is None:
            return
        if isinstance(result, RunResult):
            for tell in turn.account:
                tell()
            self._listener.ended(result)
        then(result)


def _crashed(order: Order, reason: str) -> RunResult:
    """It may have seen a failure first. So it lacks evidence, which no search overlooks as it does a lab's trouble."""
    return replace(order.unplayed(reason), checks=(Check("run", None, reason, not_checked="run"),))
