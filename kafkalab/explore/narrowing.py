"""Narrowing a failed run down to a small scenario file that fails in the same way."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from math import inf
from pathlib import Path

from kafkalab.explore.documents import Pins, scenario_text
from kafkalab.explore.findings import Exploration, Failure, Run
from kafkalab.explore.generating import commonest
from kafkalab.explore.kinds import FAMILIES
from kafkalab.explore.schedule import Fault, Schedule, faults_of, summary
from kafkalab.explore.shrinking import Shrinker
from kafkalab.history.loading import read_history
from kafkalab.paths import write_whole
from kafkalab.verdict.result import RunResult


class Narrowing:
    """`play` plays a schedule from the text of its file. `failure` and its file always hold the best so far."""

    failure: Failure

    def __init__(
        self,
        first: Run,
        found: Exploration,
        pins: Pins,
        play: Callable[[Schedule, str], Run],
        now: Callable[[], float],
    ) -> None:
        self._first, self._seed, self._pins, self._play, self._now = first, found.seed, pins, play, now
        self._check, self._file = next(iter(first.failed)), found.folder / "failure.yaml"
        self._command, self._failed = _command(first.result, self._file), {first.schedule: first}
        before = (
            run.number
            for run in found.runs
            if run.number < first.number and run.result.lab == first.result.lab
        )
        self._earlier = max(before, default=0)
        self._began, self._seconds, self._last_took = 0.0, inf, 0.0
        usual = _usual_families(self._check, of_system=bool(found.scope.processes))
        others = [each for each in commonest(found.seed, found.scope) if faults_of(each)[0].family in usual]
        self._shrinker = Shrinker(
            first.schedule, found.scope.spec, self._fails, self._spent, _suspects(first.made, usual), others
        )
        self._save()

    def shrink(self, seconds: float) -> None:
        self._began, self._seconds = self._now(), seconds
        try:
            self._shrinker.shrink()
        finally:
            self._save()
        self.failure = replace(
            self.failure, shrinking="finished" if self._shrinker.finished else "out of time"
        )

    def _text(self, schedule: Schedule) -> str:
        about = f"Seed {self._seed} failed the check {self._check} after {summary(schedule)}."
        return scenario_text(schedule, self._pins, about, self._check)

    def _save(self) -> None:
        best = self._shrinker.best
        write_whole(self._file, text := self._text(best))
        self.failure = Failure(
            *(self._check, self._failed[best], self._file, text, self._command, self._first.schedule),
            *(self._earlier, *self._shrinker.repeats, "interrupted"),
        )

    def _fails(self, schedule: Schedule) -> bool | None:
        self._save()
        began, run = self._now(), self._play(schedule, self._text(schedule))
        self._last_took = self._now() - began
        # The service's topics and files outlive a run, so the last failure may have left it unable to begin.
        if self._first.result.steps and not run.result.steps:
            return None
        if self._check in run.failed:
            self._failed[schedule] = run
        return None if run.verdict == "error" else self._check in run.failed

    def _spent(self) -> float:
        # The failed run was longer than its candidates will be.
        expected = 0 if len(self._failed) == 1 else self._last_took
        return (self._now() - self._began + expected) / self._seconds


def _usual_families(check: str, *, of_system: bool) -> tuple[str, ...]:
    """The families of faults that most often cause this failure."""
    if "duplicate" in check:
        return ("requests", "service")
    if check in ("lost", "loss", "conflicting", "diverged"):
        return ("service",) if of_system else ("nodes", "links", "disks")
    return ("service",)


def _suspects(made: list[Fault], usual: tuple[str, ...]) -> list[list[Fault]]:
    """The pattern and each family of faults, the usual causes first. Then all that were made."""
    groups = [[fault for fault in made if fault.of_pattern]]
    groups += [[fault for fault in made if fault.family == family] for family in FAMILIES if family in usual]
    return [*sorted(filter(None, groups), key=lambda group: group[0].family not in usual), made]


def _command(result: RunResult, file: Path) -> str:
    """The one that the run recorded, with another file."""
    assert result.folder
    program, verb, _, *flags = read_history(result.folder).start.command
    return shlex.join([program, verb, str(file), *flags])
