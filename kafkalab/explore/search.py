"""Playing one seed's schedules until one fails, and then shrinking that one."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from math import inf
from pathlib import Path

from kafkalab.errors import KafkalabError, as_lab_error
from kafkalab.explore.documents import Pins, scenario_text
from kafkalab.explore.findings import Exploration, Run
from kafkalab.explore.generating import schedules
from kafkalab.explore.kinds import Scope
from kafkalab.explore.narrowing import Narrowing
from kafkalab.explore.schedule import Schedule
from kafkalab.paths import write_whole
from kafkalab.run.batch import Batch
from kafkalab.run.plan import PlannedRun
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

    def played(self, label: str, run: Run) -> None: ...

    def shrinking(self, check: str, steps: int) -> None: ...

    def stopped(self, reason: str) -> None: ...


class Search:
    """`planned` plans a scenario file. Each schedule goes by way of one, so that `chaos` plays it in the same way."""

    def __init__(
        self,
        seed: int,
        scope: Scope,
        pins: Pins,
        folder: Path,
        batch: Batch,
        planned: Callable[[Path], PlannedRun],
        listener: SearchListener,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self._pins, self._batch, self._planned, self._listener, self._now = (
            pins,
            batch,
            planned,
            listener,
            now,
        )
        self._narrowing: Narrowing | None = None
        self._shrinks = count(1)
        self.found = Exploration(seed, scope, folder, (), 0)

    def run(self, limits: Limits) -> None:
        """Afterwards `found` holds the best so far, also after Ctrl-C or an error."""
        try:
            self._search(limits)
            if narrowing := self._narrowing:
                self._listener.shrinking(narrowing.failure.check, narrowing.failure.steps)
                narrowing.shrink(limits.shrinking)
        except KeyboardInterrupt:
            self.found = replace(self.found, interrupted=True, cut_short="The search was interrupted.")
        except (KafkalabError, OSError) as raised:
            if not self.found.runs:
                raise
            error = as_lab_error(raised) if isinstance(raised, OSError) else raised
            reason = f"The search could not go on: {'; '.join([error.message, *error.advice])}."
            self.found = replace(self.found, cut_short=reason)
            self._listener.stopped(reason)
        if self._narrowing:
            self.found = replace(self.found, failure=self._narrowing.failure)

    def _search(self, limits: Limits) -> None:
        """A run that has begun is played to its end, since it may be the one that fails."""
        began, seed = self._now(), self.found.seed

        def take(run: Run) -> None:
            runs = sorted((*self.found.runs, run), key=lambda each: each.number)
            self.found = replace(self.found, runs=tuple(runs), seconds=self._now() - began)
            if run.verdict == "fail" and not self._narrowing:
                self._narrowing = Narrowing(run, self.found, self._pins, self._play, self._now)
            errors = {each.number for each in runs if each.verdict == "error"}
            if any(errors.issuperset(range(first, first + _HOPELESS)) for first in errors):
                reason = f"The search gave up after {_HOPELESS} runs in a row with no verdict."
                self.found = replace(self.found, cut_short=reason)

        for number, schedule in enumerate(schedules(seed, self.found.scope), 1):
            text = scenario_text(schedule, self._pins, f"Schedule {number} of seed {seed}.")
            self._begin("run", number, schedule, text, take)
            if self._narrowing or self.found.cut_short:
                break
            if number >= limits.runs or self._now() - began >= limits.seconds:
                break
        self._batch.finish()

    def _play(self, schedule: Schedule, text: str) -> Run:
        played: list[Run] = []
        self._begin("shrink", next(self._shrinks), schedule, text, played.append)
        self._batch.finish()
        return played[0]

    def _begin(
        self, kind: str, number: int, schedule: Schedule, text: str, then: Callable[[Run], None]
    ) -> None:
        folder, label = self.found.folder, f"{kind} {number}"
        file = folder / "schedules" / f"{kind}-{number}.yaml"
        file.parent.mkdir(exist_ok=True)
        write_whole(file, text)

        def ended(result: RunResult) -> None:
            self._listener.played(label, run := Run(schedule, result, number))
            then(run)

        self._listener.playing(label, schedule)
        self._batch.begin(self._planned(file), ended, options=replace(self._batch.options, out=folder))
