"""What an invocation leaves at its end: the summary, the index page, JUnit, and the exit code."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from kafkalab.cli.run_view import VERDICT_STYLES
from kafkalab.cli.terminal import Cell, number, progress, say, table, write
from kafkalab.errors import UsageError
from kafkalab.report.comparison import SERVICE_FIGURES, as_shown, compare, overall, unchecked
from kafkalab.report.documents import chaos_json
from kafkalab.report.files import write_index
from kafkalab.report.formatting import caveat
from kafkalab.report.junit import junit_xml
from kafkalab.report.markdown import summary_markdown
from kafkalab.verdict.result import RunResult

EXIT_CODES = {"pass": 0, "fail": 1, "skipped": 2, "error": 3}
INTERRUPTED = 130


def check_writable(junit: Path | None) -> None:
    """Before the run, not after it. An older file goes, so that a run that dies leaves no stale PASS."""
    if junit:
        try:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_bytes(b"")
        except OSError as error:
            raise UsageError(f"cannot write {junit}: {error.strerror}", "choose another --junit") from None


def conclude(results: Sequence[RunResult], first: Path | None, junit: Path | None, *, as_json: bool) -> int:
    """The index page lies beside the `first` run's folder, and takes its number."""
    index = None
    if first and len(results) > 1:
        index = first.parent / f"{first.name.partition('-')[0]}-index.html"
        write_index(results, index)
    publish(results, junit)
    if as_json:
        write(chaos_json(results))
    elif len(results) > 1:
        _summary(results, index)
    return EXIT_CODES[overall(results)]


def publish(results: Sequence[RunResult], junit: Path | None) -> None:
    """For a CI server."""
    if junit:
        junit.write_text(junit_xml(results), encoding="utf-8")
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(summary, "a", encoding="utf-8") as file:
                file.write(summary_markdown(results))
        except OSError as error:
            progress(f"warning: cannot write GITHUB_STEP_SUMMARY: {error.strerror}")


def _summary(results: Sequence[RunResult], index: Path | None) -> None:
    rows = compare([as_shown(result) for result in results])
    repeated, one_scenario = any(row.runs > 1 for row in rows), len({row.scenario for row in rows}) == 1

    def times(median: float | None, worst: float | None) -> str:
        return (
            f"{number(median, '.1f')} / {number(worst, '.1f')}"
            if repeated and worst is not None
            else number(worst, ".1f")
        )

    lines: list[list[Cell]] = [
        [
            "variant" if one_scenario else "scenario",
            "verdict",
            "passed",
            "failover s",
            "stall s",
            "acked",
            "lost",
            "duplicated",
        ]
    ]
    for row in rows:
        figures = [
            f"{row.passed}/{row.runs}" if repeated else "",
            times(row.failover_median, row.failover_worst),
            times(row.write_stall_median, row.write_stall_worst),
            *(number(count) for count in (row.acknowledged, row.lost, row.duplicated)),
        ]
        title = row.variant if one_scenario and row.variant else row.title
        lines.append(
            [title, (row.verdict.upper(), VERDICT_STYLES[row.verdict]), *(figures if row.runs else [""] * 6)]
        )
    table(lines)
    if repeated:
        say(("Times are the median / the worst. Counts are totals.", "dim"))
    if any(result.client for result in results):
        say((SERVICE_FIGURES, "dim"))
    say()
    for result in results:
        if result.verdict != "pass":
            say(
                (f"{result.verdict} ", VERDICT_STYLES[result.verdict]),
                f"{result.title}: {(result.reason or '').partition(chr(10))[0]}",
            )
    counts = Counter[str](result.verdict for result in results)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICT_STYLES if counts[verdict])
    say(
        (f"{overall(results).upper():<8}", VERDICT_STYLES[overall(results)]),
        tally,
        (f" · {caveat(left)}" if (left := unchecked(results)) else "", "bold yellow"),
        f" · {index}" if index else "",
    )
