"""Playing several runs, each on a lab that fits it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

from kafkalab.errors import UsageError
from kafkalab.lab import fitting
from kafkalab.lab.live import LiveLab
from kafkalab.run.folders import writable_folder
from kafkalab.run.jobs.crews import Alone, Crew, SideBySide
from kafkalab.run.jobs.job import Order
from kafkalab.run.labs import LabProvider, LabRules, can_follow, playing_order
from kafkalab.run.plan import PlannedRun
from kafkalab.run.runner import RunListener, RunOptions
from kafkalab.system.description import Description
from kafkalab.verdict.result import RunResult


def _raise(error: UsageError) -> None:
    raise error


class Batch:
    """Its temporary labs last until the `with` block ends. With several `jobs`, all its labs are temporary.

    `running` and `only_there` are as for `LabProvider`. `arguments` end the command that repeats a service's run.
    """

    def __init__(
        self,
        options: RunOptions,
        running: LiveLab | None,
        listener: RunListener | None = None,
        *,
        jobs: int = 1,
        only_there: bool = False,
        arguments: Callable[[Description | None], Sequence[str]] = lambda _: (),
        why_temporary: str = "none is running",
    ) -> None:
        self.options, self.jobs, self._arguments, self._running = options, jobs, arguments, running
        self._listener = listener or RunListener()
        why = why_temporary if jobs == 1 else "each job has its own"
        rules = LabRules(options.client, options.keep, why, only_there)
        self._labs = LabProvider(rules, running, self._listener.progress)
        self._crew: Crew = (
            Alone(self._labs, self._listener) if jobs == 1 else SideBySide(jobs, rules, self._listener)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._crew.close()

    def play(self, plays: Sequence[PlannedRun | RunResult]) -> list[RunResult]:
        """It goes on after a failure, and after a lab that could not start. Results are in the order asked for."""
        self._check([play for play in plays if isinstance(play, PlannedRun)], self.options)
        order, results = playing_order(plays), dict[int, RunResult]()
        for turn, position in enumerate(order):
            if isinstance(play := plays[position], RunResult):
                self._listener.ended(play)
                results[position] = play
                continue
            rest = (plays[later] for later in order[turn + 1 :])
            following = next((later for later in rest if isinstance(later, PlannedRun)), None)
            self.begin(
                play,
                partial(results.__setitem__, position),
                again=bool(following and can_follow(play, following)),
            )
        self.finish()
        return [results[position] for position in sorted(results)]

    def begin(
        self,
        play: PlannedRun,
        then: Callable[[RunResult], None],
        *,
        options: RunOptions | None = None,
        refused: Callable[[UsageError], None] = _raise,
        again: bool = True,
    ) -> None:
        """Returns once there is room for another run, which with one job is when this one has ended.

        `then` is called in this thread, from this method or from `finish`. With `again`, a healthy lab stays up.
        """
        options = options or self.options
        try:
            self._check([play], options)
        except UsageError as error:
            return refused(error)
        if self._running and self.jobs > 1:
            play = replace(play, hosting=fitting.beside(play.hosting, self._running.state))
        return self._crew.begin(
            Order(play, options, self._arguments(options.client), again),
            lambda outcome: then(outcome) if isinstance(outcome, RunResult) else refused(outcome),
        )

    def finish(self, enough: Callable[[], object] = lambda: False) -> None:
        """Wait for the runs that are under way, or until `enough` of them have ended."""
        while not enough() and self._crew.wait():
            pass

    def _check(self, plays: Sequence[PlannedRun], options: RunOptions) -> None:
        for play in plays:
            if options.client:
                options.client.check(play.scenario)
            self._labs.check(play)
        writable_folder(options.out, "trial").rmdir()
