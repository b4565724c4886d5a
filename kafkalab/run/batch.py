"""Playing several runs, each on a lab that fits it."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from kafkalab.errors import KafkaRefusal, LabError, UsageError, as_lab_error
from kafkalab.lab.live import LiveLab
from kafkalab.run.labs import LabProvider, playing_order
from kafkalab.run.plan import PlannedRun
from kafkalab.run.runner import Runner, RunOptions
from kafkalab.spec.options import ClusterOptions
from kafkalab.system.description import Description
from kafkalab.verdict.result import RunResult


class Batch:
    """`running` and `only_there` are as for `LabProvider`. `arguments` end the command that repeats a run."""

    def __init__(
        self,
        options: RunOptions,
        running: LiveLab | None,
        *,
        only_there: bool = False,
        arguments: Sequence[str] = (),
        why_temporary: str = "none is running",
    ) -> None:
        self._options, self._arguments, self._listener = options, arguments, options.listener
        self._latest: RunResult | None = None
        check_runtime = options.client.check_runtime if options.client else lambda _: None
        self._labs = LabProvider(
            running,
            self._listener.progress,
            check_runtime,
            only_there=only_there,
            keep=options.keep,
            needs_docker=options.client.needs_docker if options.client else None,
            why_temporary=why_temporary,
        )

    def play(self, plays: Sequence[PlannedRun | RunResult]) -> list[RunResult]:
        """It goes on after a failure, and after a lab that could not start. Results are in the order asked for."""
        self._check([play for play in plays if isinstance(play, PlannedRun)])
        order, results = playing_order(plays), {}
        try:
            for turn, position in enumerate(order):
                play, rest = plays[position], (plays[later] for later in order[turn + 1 :])
                following = next((later for later in rest if isinstance(later, PlannedRun)), None)
                results[position] = (
                    self._one(play, following) if isinstance(play, PlannedRun) else self._told(play)
                )
        finally:
            self._labs.release()
        return [results[position] for position in sorted(results)]

    @contextmanager
    def open_ended(self) -> Iterator[Callable[[PlannedRun], RunResult]]:
        """For runs on one cluster that are not known ahead. Each leaves its lab to the next, if it is healthy.

        Ctrl-C while a lab is being handed back does not cost the run its verdict. The next run raises it.
        """
        interrupted = False

        def play(planned: PlannedRun) -> RunResult:
            nonlocal interrupted
            if interrupted:
                raise KeyboardInterrupt
            self._check([planned])
            before = self._latest
            try:
                return self._one(planned, planned)
            except KeyboardInterrupt:
                if self._latest is None or self._latest is before:
                    raise
                interrupted = True
                return self._latest

        try:
            yield play
        finally:
            self._labs.release()

    def change(self, out: Path, client: Description, arguments: Sequence[str]) -> None:
        """For the runs from now on. Their service has the same commands, in another number of instances."""
        self._options, self._arguments = replace(self._options, out=out, client=client), arguments

    def _check(self, plays: Sequence[PlannedRun]) -> None:
        for play in plays:
            if self._options.client:
                self._options.client.check(play.scenario)
            self._labs.check(play)
        writable_folder(self._options.out, "trial").rmdir()

    def _one(self, play: PlannedRun, following: PlannedRun | None) -> RunResult:
        scenario, result = play.scenario, None
        try:
            with self._labs.lab_for(play, following) as (lab, loan):
                folder = new_folder(self._options.out, f"{scenario.name}-{scenario.variant or ''}")
                result = self._told(
                    Runner(play, lab, loan, folder, self._command(play, lab), self._options).play()
                )
        except (LabError, KafkaRefusal, OSError) as raised:
            error = as_lab_error(raised) if isinstance(raised, OSError) else raised
            self._labs.release()
            if result is None:
                return self._told(
                    RunResult(scenario.name, scenario.variant, "error", str(error), spec=play.spec)
                )
            self._listener.progress(f"warning: the lab could not be handed back healthy: {error}")
        if result.verdict == "error":
            self._labs.release()
        return result

    def _told(self, result: RunResult) -> RunResult:
        self._latest = result
        self._listener.ended(result)
        return result

    def _command(self, play: PlannedRun, lab: LiveLab) -> tuple[str, ...]:
        words = ["kafkalab", "chaos", play.source, *(["--variant", play.variant] if play.variant else [])]
        if lab.traits.ours:
            words += [*_flags(play.options, play.scenario.cluster), "--runtime", lab.blueprint.runtime]
        given = {
            "--image": play.hosting.image,
            "--zookeeper-image": play.hosting.zookeeper_image,
            "--acks": play.acks,
        }
        words += [word for flag, value in given.items() if value for word in (flag, value)]
        return (*words, *self._arguments)


def writable_folder(out: Path, title: str) -> Path:
    try:
        out.mkdir(parents=True, exist_ok=True)
        return new_folder(out, title)
    except OSError as error:
        raise UsageError(f"cannot write to {out}: {error.strerror}", "choose another --out") from None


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


def _flags(options: ClusterOptions, pinned: ClusterOptions) -> list[str]:
    words = []
    for name, value in replace(options, nodes=(), origin=None).given().items():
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
