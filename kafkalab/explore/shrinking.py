"""Delta debugging: the fewest steps that still fail the same check, though a failure may not come every time."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from kafkalab.explore.schedule import (
    End,
    Fault,
    Schedule,
    Wait,
    faults_of,
    only,
    playable,
    steps_of,
    tidied,
)
from kafkalab.spec.cluster import ClusterSpec

# Plays of the best schedule, by which it is known how often it fails.
REPEATS = 5
# Plays that a smaller schedule gets, once the failure has shown that it does not come every time.
_FLAKY_TRIES = 3
# The share of the time after which the first search stops, so that some is left for the repeats.
_FIRST_SEARCH = 0.6


class _OutOfTime(Exception):
    pass


class Shrinker:
    """`best` is right at every moment, so the work can be interrupted.

    `fails` plays a schedule, and gives None for a run with no verdict. `spent` is the share of the time limit
    that one more run would bring it to. `suspects` are the groups of faults to try first, each by itself.
    `others` are short schedules of other faults, which may fail the same check more simply and more often.
    """

    def __init__(
        self,
        failed: Schedule,
        spec: ClusterSpec,
        fails: Callable[[Schedule], bool | None],
        spent: Callable[[], float],
        suspects: Collection[Collection[Fault]] = (),
        others: Collection[Schedule] = (),
    ) -> None:
        self._spec, self._fails, self._spent = spec, fails, spent
        self._suspects, self._others = suspects, others
        self._chain = [failed]  # each is smaller than the one before
        self._rejected: set[Schedule] = set()
        self._tries = Counter([failed])
        self._failures, self._verdicts = Counter([failed]), Counter([failed])
        self.finished = False

    @property
    def best(self) -> Schedule:
        return self._chain[-1]

    @property
    def repeats(self) -> tuple[int, int]:
        """How often the best has failed, and of how many runs that had a verdict."""
        return self._failures[self.best], self._verdicts[self.best]

    def shrink(self) -> None:
        with suppress(_OutOfTime):
            with suppress(_OutOfTime):
                self._reduce(1, _FIRST_SEARCH)
            measured = None
            while measured != self.best:
                self._repeat()
                measured, (failures, verdicts) = self.best, self.repeats
                self._reduce(1 if failures == verdicts else _FLAKY_TRIES, 1)
            self.finished = True
        # A schedule that cannot be smaller needs no more time, though its repeats were cut short.
        self.finished |= next(self._candidates(), None) is None

    def _reduce(self, tries: int, until: float) -> None:
        while True:
            found = (each for each in self._candidates() if self._ever_fails(each, tries, until))
            if (smaller := next(found, None)) is None:
                return
            self._chain.append(smaller)

    def _repeat(self) -> None:
        """One that failed by luck gives way to the one before it: the saved file should show the failure."""
        while True:
            while self._tries[self.best] < REPEATS:
                self._play(self.best, 1)
            if self._failures[self.best] > 1 or len(self._chain) == 1:
                return
            self._rejected.add(self._chain.pop())

    def _ever_fails(self, schedule: Schedule, tries: int, until: float) -> bool:
        """It gets one more play in place of a run with no verdict."""
        while (
            not self._failures[schedule]
            and self._verdicts[schedule] < tries
            and self._tries[schedule] <= tries
        ):
            self._play(schedule, until)
        return bool(self._failures[schedule])

    def _play(self, schedule: Schedule, until: float) -> None:
        if self._spent() > until:
            raise _OutOfTime
        failed = self._fails(schedule)
        self._tries[schedule] += 1
        self._verdicts[schedule] += failed is not None
        self._failures[schedule] += bool(failed)

    def _candidates(self) -> Iterator[Schedule]:
        found = smaller(self.best, self._spec, self._suspects, self._others)
        return (each for each in found if each not in self._rejected)


def smaller(
    schedule: Schedule,
    spec: ClusterSpec,
    suspects: Collection[Collection[Fault]] = (),
    others: Collection[Schedule] = (),
) -> Iterator[Schedule]:
    """The playable schedules with fewer steps, the likeliest to fail first."""
    size, faults = len(steps_of(schedule)), faults_of(schedule)
    suspected = [only(schedule, group) for group in suspects if set(group) <= set(faults)]
    # The failed run's own faults are given up only for far fewer steps.
    short = [each for each in others if 2 * len(steps_of(each)) < size]
    parts = [only(schedule, kept) for kept in _parts(faults)]
    for each in dict.fromkeys([*suspected, *short, *parts, *_without_one_step(schedule)]):
        if len(steps_of(each)) < size and playable(each, spec):
            yield each


def _parts(faults: list[Fault]) -> Iterator[list[Fault]]:
    """Halves, then quarters and all but a quarter, and so on down to single faults."""
    count = 1
    while count < len(faults):
        count = min(2 * count, len(faults))
        parts = [faults[len(faults) * n // count : len(faults) * (n + 1) // count] for n in range(count)]
        yield from parts
        yield from ([fault for fault in faults if fault not in part] for part in parts)


def _without_one_step(schedule: Schedule) -> Iterator[Schedule]:
    """A fault then holds until the run heals it, or the next step follows at once."""
    for place, move in reversed(list(enumerate(schedule))):
        if isinstance(move, Wait) or (isinstance(move, End) and move.fault.ends_with_the_run):
            yield tidied([*schedule[:place], *schedule[place + 1 :]])
