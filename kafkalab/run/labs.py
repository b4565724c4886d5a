"""Which lab a run is played on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from kafkalab.cluster.wire import NoAnswer
from kafkalab.errors import LabError, UsageError
from kafkalab.lab import borrowing, fitting, health, lifecycle
from kafkalab.lab.blueprints import Hosting
from kafkalab.lab.live import LiveLab
from kafkalab.lab.reaper import Reaper
from kafkalab.lab.state import Borrowed
from kafkalab.run.plan import PlannedRun
from kafkalab.runtimes.protocol import Progress
from kafkalab.runtimes.traits import TRAITS, Traits
from kafkalab.spec import review
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.system.description import Description
from kafkalab.verdict.result import RunResult


@dataclass(frozen=True)
class LabRules:
    """`service` may need a certain runtime. `why_temporary` is said when no lab is running.

    With `only_there` nothing but the running lab is used, and a misfit is an error.
    """

    service: Description | None = None
    keep: bool = False
    why_temporary: str = "none is running"
    only_there: bool = False


class LabProvider:
    """`running` is used where it fits."""

    def __init__(self, rules: LabRules, running: LiveLab | None, progress: Progress) -> None:
        self._service, self._keep, self._only_there = rules.service, rules.keep, rules.only_there
        self._why_temporary, self._running, self._progress = rules.why_temporary, running, progress
        self._needs_docker = rules.service and rules.service.needs_docker
        self._last: PlannedRun | None = None
        self._temporary: tuple[LiveLab, Reaper] | None = None
        self._runtimes: dict[Hosting, str] = {}

    def check(self, play: PlannedRun) -> None:
        if not (self._only_there and self._running):
            return
        name = play.scenario.name
        if play.needs_own_lab:
            raise UsageError(
                f"{name} cannot run on a lab of yours: {play.needs_own_lab}",
                "give your program after --, and it runs against a temporary lab",
            )
        if found := _differences(self._running, play):
            raise UsageError(f"{name} needs another cluster than this lab", *found[:5])
        self._running.traits.require(play.effects)
        if custody := self._running.runtime.custody:
            custody.require(play.effects, (step.verb for step in play.scenario.all_steps()))

    @contextmanager
    def lab_for(self, play: PlannedRun, *, again: bool) -> Iterator[tuple[LiveLab, Borrowed]]:
        """With `again`, a temporary lab stays up for a later run, unless this one spoils it."""
        if lab := self._running:
            with lab.locked():
                if lab.state.borrowed:  # by a run that died
                    borrowing.hand_back(lab)
                lab.revive_forwarder()
                if (why := self._misfit(play, lab)) is None:
                    self._require(lab.traits, play)
                    self.release()
                    for changed in review.differences(spec_played(lab), lab.spec):
                        self._progress(f"the lab's defaults were changed: {changed}")
                    with borrowing.borrow(lab, keep=self._keep, discard=False) as loan:
                        yield lab, loan
                    return
        else:
            why = self._why_temporary
        lab = self._temporary_for(play, why)
        reusable = again and not play.spoils_lab
        with borrowing.borrow(lab, keep=self._keep, discard=not self._keep) as loan:
            yield lab, loan
            if reusable and not self._keep:  # not after Ctrl-C, when the lab is about to go anyway
                borrowing.hand_back(lab)
        if not reusable:
            self.release()

    def release(self) -> None:
        if self._temporary is None:
            return
        (lab, reaper), self._temporary = self._temporary, None
        if self._keep:
            lab.update(temporary=False)
            flag = f"--name {lab.store.name}"
            self._progress(f"kept the lab: see `kafkalab status {flag}`, and `kafkalab down {flag}`")
        else:
            lifecycle.down(lab.store, self._progress)
        reaper.disarm()

    def _require(self, traits: Traits, play: PlannedRun) -> None:
        if self._service:
            self._service.check_runtime(traits)
        traits.require(play.effects)

    def _misfit(self, play: PlannedRun, lab: LiveLab) -> str | None:
        if play.needs_own_lab:
            return play.needs_own_lab
        if self._needs_docker and not lab.traits.containers and not self._only_there:
            return f'{self._needs_docker} needs Docker, and the lab "{lab.store.name}" is local'
        if found := _differences(lab, play):
            return f'in the lab "{lab.store.name}" {found[0]}'
        if lab.state.down or lab.state.network or lab.state.failed_disks:
            sick: str | None = "it has faults that were made by hand"
        else:
            # Someone may have started a node, or a whole project, a moment ago.
            sick = health.sickness(lab, lab.within if self._only_there else 5)
        if sick and self._only_there:
            raise LabError(f"the cluster is not healthy before the first fault: {sick}", "mend that first")
        return sick and f'the lab "{lab.store.name}" is not healthy: {sick}'

    def _temporary_for(self, play: PlannedRun, why: str) -> LiveLab:
        if self._last and not can_follow(self._last, play):
            self.release()
        self._last = play
        if self._temporary is None:
            hosting = play.hosting
            if self._running:
                hosting = fitting.beside(hosting, self._running.state)
            if hosting not in self._runtimes:
                self._runtimes[hosting] = hosting.choose_runtime(
                    self._progress, prefer_docker=bool(self._needs_docker)
                )
            self._require(TRAITS[self._runtimes[hosting]], play)
            self._progress(f"starting a temporary lab, because {why}")
            hosting = replace(hosting, runtime=self._runtimes[hosting])
            self._temporary = lifecycle.start_temporary(play.options, hosting, self._progress, play.upgrades)
        else:
            self._require(self._temporary[0].traits, play)
        return self._temporary[0]


def playing_order(plays: Sequence[PlannedRun | RunResult]) -> list[int]:
    """The positions of the runs, so that few labs start: cluster by cluster, and last those that spoil the lab."""
    clusters = [_cluster(play) if isinstance(play, PlannedRun) else None for play in plays]

    def rank(position: int) -> tuple[int, bool]:
        play = plays[position]
        if not isinstance(play, PlannedRun):
            return position, False
        return clusters.index(clusters[position]), play.spoils_lab

    return sorted(range(len(plays)), key=rank)


def can_follow(play: PlannedRun, later: PlannedRun) -> bool:
    """On the same temporary lab. A version to upgrade to is fetched before a lab starts."""
    return _cluster(later) == _cluster(play) and not later.upgrades


def spec_played(lab: LiveLab) -> ClusterSpec:
    """What a run goes by, and reports. A lab whose defaults were never changed is as its flags describe it."""
    return lab.spec_in_force() if lab.state.configured else lab.spec


def _cluster(play: PlannedRun) -> tuple[ClusterSpec, Hosting]:
    return play.spec, play.hosting


def _differences(lab: LiveLab, play: PlannedRun) -> list[str]:
    if found := fitting.differences(lab.state, play.spec, play.hosting):
        return found
    try:
        return review.departures(spec_played(lab), play.asked) if lab.traits.ours else []
    except NoAnswer:
        return ["the defaults were changed, and no broker says how"]
