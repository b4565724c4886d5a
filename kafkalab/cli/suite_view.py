"""A suite as it happens, on stderr, and its one-page result."""

import sys
import threading
import time
from typing import Self

from kafkalab.cli.explore_view import Progress
from kafkalab.cli.run_view import VERDICT_STYLES, labelled
from kafkalab.cli.terminal import say
from kafkalab.explore.findings import clock
from kafkalab.explore.schedule import Schedule
from kafkalab.run.context import RunContext
from kafkalab.suite.outcome import Entry, Outcome

_WORDS = {"pass": "survived", "fail": "failed", "error": "no verdict", "skipped": "not played"}
_MARGIN = 12
_MOST_EVIDENCE = 12


class SuiteProgress(Progress):
    """A line as each scenario begins and ends. In a terminal, the line below them counts the time down."""

    def __init__(self) -> None:
        super().__init__()
        self._ends: float | None = None
        self._doing = ""
        self._over = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._tick, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._ends = None
        self.erase()

    def starting(self, name: str, number: int, of: int, seconds_left: float) -> None:
        self.progress(f"playing {name} ({number} of {of}), {_left(seconds_left)}")
        self._label, self._ends, self._doing = f"{number} of {of}", time.monotonic() + seconds_left, ""

    def finished(self, entry: Entry) -> None:
        self._ends, result = None, entry.result
        self.erase()
        if entry.page or result.verdict != "skipped":
            took = f"in {clock(result.seconds)}" if result.seconds else ""
            say(_word(result.verdict), f"{result.scenario} {took}", stream=sys.stderr)

    def playing(self, label: str, schedule: Schedule) -> None:
        self._ends = None
        super().playing(label, schedule)

    def doing(self, text: str, context: RunContext | None) -> None:
        self._doing = text
        if self._ends is None:
            super().doing(text, context)

    def _tick(self) -> None:
        while not self._over.wait(0.2):
            if (ends := self._ends) and self._doing:
                self._show(f"{_left(ends - time.monotonic())} · {self._doing}")


def show(outcome: Outcome) -> None:
    say()
    for entry in outcome.those("pass"):
        _line("pass", f"{entry.result.scenario}: {entry.about}")
    by_reason: dict[str | None, list[str]] = {}
    for entry in outcome.those("skipped"):
        by_reason.setdefault(entry.result.reason, []).append(entry.result.scenario)
    for reason, names in by_reason.items():
        _line("skipped", f"{', '.join(names)}: {reason}")
    for entry in outcome.entries:
        for why, steps in entry.left_out.items():
            more = f" and {len(steps) - 1} more" if steps[1:] else ""
            _line("skipped", f'"{steps[0]}"{more} in {entry.result.scenario}: {why}')
    for warning in dict.fromkeys(text for result in outcome.results for text in result.warnings):
        labelled("warning", warning, "yellow", _MARGIN)
    for entry in outcome.those("fail", "error"):
        say()
        _line(entry.result.verdict, f"{entry.result.scenario}: {entry.about}".removesuffix(": "))
        for place, line in enumerate(entry.findings[:_MOST_EVIDENCE]):
            labelled("", line, "dim" if place else "bold", _MARGIN)
        if entry.command:
            say((f"{'repeat':<{_MARGIN}}", "dim"), entry.command)  # on one line, to be copied
    say()
    say((f"{'report':<{_MARGIN}}", "dim"), f"{outcome.page} · {clock(outcome.seconds)}")
    say((f"{outcome.verdict.upper():<{_MARGIN}}", VERDICT_STYLES[outcome.verdict]), outcome.reason)


def _word(verdict: str) -> tuple[str, str]:
    return f"{_WORDS[verdict]:<{_MARGIN}}", VERDICT_STYLES[verdict]


def _line(verdict: str, text: str) -> None:
    labelled(_WORDS[verdict], text, margin=_MARGIN, label_style=VERDICT_STYLES[verdict])


def _left(seconds: float) -> str:
    return f"about {round(seconds / 60)} min left" if seconds >= 45 else "under a minute left"
