"""Playing several runs, each on a lab that fits it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from kafkalab.errors import LabError, UsageError
from kafkalab.lab import borrowing, fitting, health, lifecycle
from kafkalab.lab.live import LiveLab
from kafkalab.lab.reaper import Reaper
from kafkalab.lab.state import Borrowed
from kafkalab.run.planning import Play
from kafkalab.run.player import Player, Setting
from kafkalab.spec.options import ClusterOptions
from kafkalab.verdict.result import RunResult
from kafkalab.waiting import wait_until


class Series:
    """`running` is used where it fits. With `only_there`, nothing else is, and a misfit is an error.

    `arguments` are the further words of the command that repeats a run.
    """

    def __init__(
        self,
        setting: Setting,
        running: LiveLab | None,
        *,
        only_there: bool = False,
        arguments: Sequence[str] = (),
    ) -> None:
        self._setting, self._running, self._only_there, self._arguments = (
            setting,
            running,
            only_there,
            arguments,
        )
        self._progress = setting.audience.progress
        self._temporary: tuple[LiveLab, Reaper] | None = None
        self._runtimes: dict[object, str] = {}

    def play(self, plays: Sequence[Play | RunResult]) -> list[RunResult]:
        """It goes on after a failure, and after a lab that could not start."""
        self._check(plays)
        results = []
        try:
            for position, play in enumerate(plays):
                following = next((later for later in plays[position + 1 :] if isinstance(later, Play)), None)
                results.append(self._one(play, following) if isinstance(play, Play) else self._told(play))
        finally:
            self._release()
        return results

    def _check(self, plays: Sequence[Play | RunResult]) -> None:
        if client := self._setting.client:
            for play in plays:
                if isinstance(play, Play):
                    client.check(play.scenario)
        try:
            self._setting.out.mkdir(parents=True, exist_ok=True)
            new_folder(self._setting.out, "trial").rmdir()
        except OSError as error:
            raise UsageError(
                f"cannot write to {self._setting.out}: {error.strerror}", "choose another --out"
            ) from None

    def _one(self, play: Play, following: Play | None) -> RunResult:
        result = None
        try:
            if self._running:
                with self._running.locked():
                    if not self._misfit(play, self._running):
                        self._release()
                        with borrowing.borrow(self._running, keep=self._setting.keep, discard=False) as loan:
                            result = self._told(self._on(play, self._running, loan))
                        return result  # noqa: RET504  (kept for when the handing back fails)
            lab = self._temporary_for(play)
            reusable = (
                following
                and not play.alters_lab
                and (following.spec, following.hosting) == (play.spec, play.hosting)
            )
            with borrowing.borrow(
                lab, keep=self._setting.keep, discard=not (reusable or self._setting.keep)
            ) as loan:
                result = self._told(self._on(play, lab, loan))
            if not reusable or result.verdict == "error":
                self._release()
        except LabError as error:
            self._release()
            if result is None:
                return self._told(
                    RunResult(play.scenario.name, play.scenario.variant, "error", str(error), spec=play.spec)
                )
            self._progress(f"warning: the lab could not be handed back healthy: {error}")
        return result

    def _misfit(self, play: Play, lab: LiveLab) -> bool:
        if lab.state.borrowed:
            borrowing.hand_back(lab)
        name, found = lab.store.name, fitting.differences(lab.state, play.spec, play.hosting)
        if self._only_there and found:
            raise UsageError(f"{play.scenario.name} needs another cluster than this lab", *found[:5])
        why = (
            None if self._only_there else play.needs_own_lab or (found and f'in the lab "{name}" {found[0]}')
        )
        if not why and (sick := _sickness(lab)):
            if self._only_there:
                raise LabError(
                    f"the cluster is not healthy before the first fault: {sick}", "mend that first"
                )
            why = f'the lab "{name}" is not healthy: {sick}'
        if why:
            self._progress(f"using a temporary lab, because {why}")
        else:
            self._check_runtime(lab.blueprint.runtime)
        return bool(why)

    def _temporary_for(self, play: Play) -> LiveLab:
        if self._temporary is None:
            hosting = play.hosting
            if self._running and hosting.asked_runtime == "auto" and not (hosting.image or hosting.ui):
                hosting = replace(
                    fitting.inherited(hosting, self._running.state),
                    ui=False,
                    advertise_host=hosting.advertise_host,
                )
            if hosting not in self._runtimes:
                self._runtimes[hosting] = hosting.choose_runtime(self._progress)
            self._check_runtime(self._runtimes[hosting])
            if not self._running:
                self._progress("starting a temporary lab, because none is running")
            hosting = replace(hosting, runtime=self._runtimes[hosting])
            self._temporary = lifecycle.start_temporary(play.options, hosting, self._progress)
        return self._temporary[0]

    def _check_runtime(self, runtime: str) -> None:
        if self._setting.client:
            self._setting.client.check_runtime(runtime)

    def _on(self, play: Play, lab: LiveLab, loan: Borrowed) -> RunResult:
        scenario = play.scenario
        folder = new_folder(self._setting.out, f"{scenario.name}-{scenario.variant or ''}")
        return Player(play, lab, loan, folder, self._command(play, lab), self._setting).play()

    def _told(self, result: RunResult) -> RunResult:
        self._setting.audience.ended(result)
        return result

    def _release(self) -> None:
        if self._temporary:
            (lab, reaper), self._temporary = self._temporary, None
            name = lab.store.name
            if self._setting.keep:
                lab.update(temporary=False)
                self._progress(
                    f"kept the lab: see `kafkalab status --name {name}`, and `kafkalab down --name {name}`"
                )
            else:
                lifecycle.down(lab.store, self._progress)
            reaper.disarm()

    def _command(self, play: Play, lab: LiveLab) -> tuple[str, ...]:
        words = ["kafkalab", "chaos", play.source, *(["--variant", play.variant] if play.variant else [])]
        if lab.blueprint.runtime != "attached":
            words += [*_flags(play.options, play.scenario.cluster), "--runtime", lab.blueprint.runtime]
        if play.acks:
            words += ["--acks", play.acks]
        return (*words, *self._arguments)


def new_folder(out: Path, title: str) -> Path:
    """The next free number, also when several runs start at once."""
    name = re.sub(r"[^\w.]+", "-", title).strip("-")[:100]
    taken = [int(found[0]) for entry in out.iterdir() if (found := re.match(r"[0-9]+(?=-)", entry.name))]
    for number in count(max(taken, default=0) + 1):
        folder = out / f"{number:04}-{name}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder
    raise AssertionError


def _sickness(lab: LiveLab) -> str | None:
    if lab.state.down or lab.state.network:
        return "it has faults that were made by hand"
    try:
        # Someone may have started a node, or the whole project, a moment ago.
        patience = lab.within if lab.blueprint.runtime == "attached" else 5
        wait_until("health", lambda: health.unhealthy(lab), patience, 0.2)
    except LabError as error:
        return error.advice[-1].removeprefix("last seen: ")
    return None


def _flags(options: ClusterOptions, pinned: ClusterOptions) -> list[str]:
    if options.nodes:
        options = replace(options, nodes=(), settings={})
    words = []
    for name, value in options.given().items():
        if name == "settings":
            words += [
                w
                for key, text in value.items()
                if key not in pinned.settings
                for w in ("--set", f"{key}={text}")
            ]
        elif name == "rack" and not pinned.rack:
            words += [
                word for rack, nodes in value.items() for word in ("--rack", f"{rack}={','.join(nodes)}")
            ]
        elif name not in pinned.given():
            words += [f"--{name.replace('_', '-')}", str(value)]
    return words
