"""A search as it happens, on stderr, and its one-page result."""

import shutil
import sys

from kafkalab.cli.run_view import VERDICT_STYLES, labelled
from kafkalab.cli.terminal import Cell, progress, say, spelled, table, write
from kafkalab.explore.findings import Exploration, Run
from kafkalab.explore.schedule import Schedule, summary
from kafkalab.explore.search import SearchListener
from kafkalab.phrases import counted
from kafkalab.run.context import RunContext
from kafkalab.run.runner import RunListener


class Progress(RunListener, SearchListener):
    """One line for each run. In a terminal, a line below them says what the current run is doing."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._label = ""

    def progress(self, text: str) -> None:
        self.erase()
        progress(text)

    def playing(self, label: str, schedule: Schedule) -> None:
        self._label = label
        self._show(summary(schedule))

    def doing(self, text: str, context: RunContext | None) -> None:
        self._show(text)

    def played(self, label: str, run: Run) -> None:
        self.erase()
        verdict = "no verdict" if run.verdict == "error" else run.verdict
        line = f"{run.result.seconds:3.0f} s  {run.summary}"
        room = shutil.get_terminal_size().columns - 23 if self._live else len(line)
        say(
            (f"{label:<11}", "dim"),
            (f"{verdict:<11}", VERDICT_STYLES[run.verdict]),
            line if len(line) <= room else f"{line[: room - 1]}…",
            stream=sys.stderr,
        )
        if run.verdict == "error":
            progress(" " * 11 + run.reason)

    def shrinking(self, check: str, steps: int) -> None:
        self.progress(f"shrinking {steps} steps that fail the check {check}; Ctrl-C keeps the best so far")

    def stopped(self, reason: str) -> None:
        self.progress(reason)

    def erase(self) -> None:
        if self._live:
            write(["\r\x1b[K"], sys.stderr)

    def _show(self, text: str) -> None:
        if self._live:
            line = spelled(f"{self._label:<11}… {text}".replace("\n", " "), sys.stderr)
            write(["\r\x1b[K", line[: shutil.get_terminal_size().columns - 1]], sys.stderr)


def show(found: Exploration) -> None:
    say()
    if found.faults:
        rows: list[list[Cell]] = [["tried", "made", "skipped", "aimed at"]]
        for each in found.coverage:
            if each.made:
                aims = [*each.targets[:5], *(["…"] if each.targets[5:] else [])]
                rows.append([each.kind, f"{each.made:,}", f"{each.skipped or ''}", ", ".join(aims)])
        table(rows)
        say()
    for why, kinds in found.not_tried.items():
        labelled("untried", f"{', '.join(kinds)}: {why}", "yellow")
    for what, runs in found.not_checked.items():
        labelled("note", f"not checked in {counted(runs, 'run')}: {what}", "yellow")
    labelled("seed", f"{found.seed} · {found.scope.spec.summary}")
    labelled("runs", found.tally)
    labelled("faults", f"{found.faults:,} made · {found.faults_per_minute:g} a minute")
    if failure := found.failure:
        say()
        labelled("found", f"The check {failure.check} fails in {failure.account}", "bold")
        for number, step in enumerate(failure.run.result.steps, 1):
            labelled("", f"{number}. {step.step}" + (" (skipped)" if step.skipped else ""))
        labelled("saved", str(failure.scenario))
        say(("replay  ", "dim"), failure.command)  # on one line, to be copied
    say()
    say((f"{found.verdict.upper():<8}", VERDICT_STYLES[found.verdict]), str(found.page))
    labelled("", found.reason)
