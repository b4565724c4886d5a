"""Playing one seed's schedules until one fails, and then shrinking that one."""

import shlex
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from math import inf
from pathlib import Path

from kafkalab.errors import KafkalabError, as_lab_error
from kafkalab.explore.documents import Pins, scenario_text
from kafkalab.explore.findings import Exploration, Failure, Run
from kafkalab.explore.generating import commonest, schedules
from kafkalab.explore.kinds import FAMILIES, Scope
from kafkalab.explore.schedule import Fault, Schedule, faults_of, steps_of, summary
from kafkalab.explore.shrinking import Shrinker
from kafkalab.history.loading import read_history
from kafkalab.paths import write_whole
from kafkalab.verdict.result import RunResult

# So many runs in a row with no verdict mean that the lab or the service does not work at all.
_HOPELESS = 5


@dataclass(frozen=True)
class Limits:
    """`seconds` and `runs` end the search: no run begins after either. `shrinking` is seconds more."""

    runs: float = inf
    seconds: float = inf
    shrinking: float = inf


class SearchListener:
    """Told of a search as it goes. This one does not listen."""

    def playing(self, label: str, schedule: Schedule) -> None: ...

    def played(self, run: Run) -> None: ...

    def shrinking(self, check: str, steps: int) -> None: ...

    def stopped(self, reason: str) -> None: ...


class Search:
    """`play` plays a scenario file. Each schedule goes by way of one, so that `chaos` plays it in the same way."""

    def __init__(
        self,
        seed: int,
        scope: Scope,
        pins: Pins,
        folder: Path,
        play: Callable[[Path], RunResult],
        listener: SearchListener,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self._seed, self._scope, self._pins, self._folder = seed, scope, pins, folder
        self._play_file, self._listener, self._now = play, listener, now
        self._last_took = 0.0
        self.found = Exploration(seed, scope, folder, (), 0)

    def run(self, limits: Limits) -> None:
        """`found` is kept current, and holds the best so far after Ctrl-C or an error."""
        try:
            if failed := self._search(limits):
                self._shrink(failed, limits.shrinking)
        except KeyboardInterrupt:
            self.found = replace(self.found, interrupted=True, cut_short="The search was interrupted.")
        except (KafkalabError, OSError) as raised:
            if not self.found.runs:
                raise
            error = as_lab_error(raised) if isinstance(raised, OSError) else raised
            reason = f"The search could not go on: {'; '.join([error.message, *error.advice])}."
            self.found = replace(self.found, cut_short=reason)
            self._listener.stopped(reason)

    def _search(self, limits: Limits) -> Run | None:
        began = self._now()
        for number, schedule in enumerate(schedules(self._seed, self._scope), 1):
            about = f"Schedule {number} of seed {self._seed}."
            run = self._play(f"run {number}", schedule, scenario_text(schedule, self._pins, about))
            runs = (*self.found.runs, run)
            self.found = replace(self.found, runs=runs, seconds=self._now() - began)
            if run.verdict == "fail":
                return run
            if [each.verdict for each in runs[-_HOPELESS:]] == ["error"] * _HOPELESS:
                reason = f"The search gave up after {_HOPELESS} runs in a row with no verdict."
                self.found = replace(self.found, cut_short=reason)
                break
            if number >= limits.runs or self.found.seconds >= limits.seconds:
                break
        return None

    def _shrink(self, first: Run, seconds: float) -> None:
        check, began, numbers = next(iter(first.failed)), self._now(), count(1)
        file, steps = self._folder / "failure.yaml", len(steps_of(first.schedule))
        command = _command(first.result, file)
        failed, earlier = {first.schedule: first}, len(self.found.runs) - 1

        def text_of(schedule: Schedule) -> str:
            about = f"Seed {self._seed} failed the check {check} after {summary(schedule)}."
            return scenario_text(schedule, self._pins, about, check)

        def save() -> Failure:
            text = text_of(shrinker.best)
            write_whole(file, text)
            best = failed[shrinker.best]
            failure = Failure(
                check, best, file, text, command, first.schedule, earlier, *shrinker.repeats, "interrupted"
            )
            self.found = replace(self.found, failure=failure)
            return failure

        def fails(schedule: Schedule) -> bool | None:
            save()
            run = self._play(f"shrink {next(numbers)}", schedule, text_of(schedule))
            # The service's topics and files outlive a run, so the last failure may have left it unable to begin.
            if first.result.steps and not run.result.steps:
                return None
            if check in run.failed:
                failed[schedule] = run
            return None if run.verdict == "error" else check in run.failed

        def spent() -> float:
            # The failed run was longer than its candidates will be.
            expected = 0 if len(failed) == 1 else self._last_took
            return (self._now() - began + expected) / seconds

        usual = _usual_families(check, of_system=bool(self._scope.processes))
        others = [each for each in commonest(self._seed, self._scope) if faults_of(each)[0].family in usual]
        shrinker = Shrinker(
            first.schedule, self._scope.spec, fails, spent, _suspects(first.made, usual), others
        )
        try:
            self._listener.shrinking(check, steps)
            shrinker.shrink()
        finally:
            failure = save()
        self.found = replace(
            self.found, failure=replace(failure, shrinking="finished" if shrinker.finished else "out of time")
        )

    def _play(self, label: str, schedule: Schedule, text: str) -> Run:
        file = self._folder / "schedules" / f"{label.replace(' ', '-')}.yaml"
        file.parent.mkdir(exist_ok=True)
        write_whole(file, text)
        self._listener.playing(label, schedule)
        began = self._now()
        run = Run(schedule, self._play_file(file))
        self._last_took = self._now() - began
        self._listener.played(run)
        return run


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
