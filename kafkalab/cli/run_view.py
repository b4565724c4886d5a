"""A run as it happens: one row per step and, in a terminal, a live line below them."""

import shutil
import sys
import textwrap
import threading
from collections.abc import Sequence
from typing import Self

from kafkalab.cli.terminal import Cell, ids, lab_line, progress, say, spelled, write
from kafkalab.history import events
from kafkalab.report.formatting import (
    caveat,
    client_lines,
    lab_records_line,
    records_line,
    service_line,
    transactions_line,
)
from kafkalab.run.context import RunContext
from kafkalab.run.runner import RunListener
from kafkalab.verdict.judge import step_result
from kafkalab.verdict.result import RunResult, StepResult

VERDICT_STYLES = {"pass": "bold green", "fail": "bold red", "error": "bold yellow", "skipped": "dim"}
_MARGIN = 8
_MARKS = {True: ("✓", "green"), False: ("✗", "bold red"), None: ("–", "yellow")}


def show_start(start: events.Start, focus: events.Focus | None) -> None:
    name = "temporary" if start.lab.temporary else start.lab.name
    say((f"{start.scenario} ({start.variant})" if start.variant else start.scenario, "bold"))
    labelled("about", start.about)
    labelled("lab", lab_line(name, start.spec, start.lab.runtime))
    if focus:
        whose = "" if focus.topic == start.topic else f"{focus.topic}, partition {focus.partition} · "
        acks = "" if whose else f" · producer acks={start.producer.acks_in_force}"
        labelled(
            "topic",
            f"{whose}replication factor {len(focus.replicas)} · min.insync.replicas {focus.min_isr}{acks}",
        )
    say()
    say((f"{'time':>6}  {'step':<{_step_width()}}{'leader':<8}{'ISR':<8}writes", "dim"))


def show_step(step: StepResult) -> None:
    width = _step_width()
    first, *rest = textwrap.wrap(step.step, width - 2, subsequent_indent="  ", break_on_hyphens=False) or [""]
    # Right after a fault the brokers have not noticed it yet, so only expectations show their view.
    state = (
        f"{'none' if step.leader is None else step.leader:<8}{ids(step.isr):<7} "
        if step.verb == "expect" and not step.skipped
        else " " * 16
    )
    mark = _MARKS[step.ok]
    writes = (
        "skipped" if step.skipped else step.writes or "",
        "" if step.writes == "accepted" else "yellow",
    )
    say(
        mark,
        f"{step.at:5.1f}  ",
        (f"{first:<{width}}", "" if step.verb == "expect" else "bold"),
        state,
        writes,
    )
    for line in rest:
        say(" " * _MARGIN + line)
    if step.ok:
        labelled("", step.why, "dim")
    else:
        labelled("  seen", step.problem, "red")
        labelled("  cause", step.cause, "bold")


def show_verdict(result: RunResult) -> None:
    """A service's figures come first, and the lab's own are then named as such."""
    if result.folder:
        say()
        if result.client:
            labelled("yours", service_line(result), "bold")
            for line, _ in client_lines(result.clients):
                labelled("client", line)
            labelled("lab", lab_records_line(result.records) if result.records.acknowledged else None)
        else:
            labelled("records", records_line(result.records))
        if result.transactions and not result.client:
            labelled("", transactions_line(result.transactions))
    timings = (
        [f"failover {', '.join(f'{each.seconds:.1f} s' for each in result.failovers)}"]
        if result.failovers
        else []
    )
    if result.write_stall is not None and not result.client:
        timings.append(f"longest write stall {result.write_stall:.1f} s")
    labelled("timing", " · ".join(timings))
    for check in result.checks:
        if check.note or check.not_checked:
            labelled(
                "note",
                None if check.text in (result.reason or "") else check.text,
                "" if check.note else "yellow",
            )
        elif check.ok is False or (check.evidence and check.name not in ("refused", "unknown")):
            whose = "Of the lab's own records: " if result.client and not check.yours else ""
            labelled("found", whose + check.text, "red" if check.ok is False else "")
            for line in check.evidence:
                labelled("", line)
    for warning in result.warnings:
        labelled("warning", warning, "yellow")
    for note in result.notes:
        labelled("note", note)
    verdict = (f"{result.verdict.upper():<{_MARGIN}}", VERDICT_STYLES[result.verdict])
    beside = (
        f"{caveat(result.not_checked)} · " if result.passed and result.not_checked else "",
        "bold yellow",
    )
    say(verdict, beside, str(result.folder / "report.html") if result.folder else result.title)
    if all(step.ok is not False for step in result.steps) or result.verdict != "fail":
        labelled("", result.reason or result.proved)
    say()


class Commentary(RunListener):
    """With `quiet`, stdout is left to the JSON and stderr gets the progress."""

    def __init__(self, *, quiet: bool) -> None:
        self._quiet = quiet
        self._live = sys.stdout.isatty() and not quiet
        self._doing: tuple[str, RunContext | None] | None = None
        self._lock = threading.Lock()
        self._over = threading.Event()

    def __enter__(self) -> Self:
        if self._live:
            threading.Thread(target=self._tick, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        with self._lock:
            self._erase()

    def progress(self, text: str) -> None:
        with self._lock:
            self._erase()
            progress(text)

    def began(self, start: events.Start, focus: events.Focus) -> None:
        with self._lock:
            self._erase()
            if not self._quiet:
                show_start(start, focus)

    def doing(self, text: str, context: RunContext | None) -> None:
        self._doing = (text, context)

    def stepped(self, step: events.StepDone) -> None:
        with self._lock:
            self._erase()
            if self._quiet:
                progress(f"{step.text}: {'skipped' if step.skipped else 'ok' if step.ok else 'failed'}")
            else:
                show_step(step_result(step))

    def ended(self, result: RunResult) -> None:
        with self._lock:
            self._doing = None
            self._erase()
            if self._quiet:
                progress(
                    f"{result.title}: {result.verdict}" + (f": {result.reason}" if result.reason else "")
                )
            else:
                show_verdict(result)

    def _erase(self) -> None:
        if self._live:
            write(["\r\x1b[K"])

    def _tick(self) -> None:
        while not self._over.wait(0.1):
            with self._lock:
                if self._doing and not self._over.is_set():
                    line = _live_line(*self._doing)
                    write(["\r\x1b[K", spelled(line.replace("\n", " "), sys.stdout)[: _columns() - 1]])


def _live_line(text: str, context: RunContext | None) -> str:
    if context is None:
        return f"… {text}"
    seen, width = context.partition(context.focus), _step_width()
    state = f"{'none' if seen.leader is None else seen.leader:<8}{ids(seen.isr)}" if seen else ""
    return f"…{context.recorder.now():5.1f}  {text[: width - 2]:<{width}}{state}"


def _columns() -> int:
    return min(shutil.get_terminal_size((110, 24)).columns, 120) if sys.stdout.isatty() else 110


def _step_width() -> int:
    return max(24, _columns() - _MARGIN - 16 - len("NOT_ENOUGH_REPLICAS") - 1)


def labelled(
    label: str, text: str | None, style: str = "", margin: int = _MARGIN, label_style: str = "dim"
) -> None:
    """Only a terminal gets wrapped lines, so that a log can be searched."""
    lines: Sequence[str] = (text or "").splitlines()
    if sys.stdout.isatty():
        lines = [
            part
            for line in lines
            for part in textwrap.wrap(line, max(20, _columns() - margin - 1), break_on_hyphens=False)
        ]
    for position, line in enumerate(lines):
        cell: Cell = (f"{'' if position else label:<{margin}}", label_style)
        say(cell, (line, style))
