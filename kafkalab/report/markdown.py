"""A summary in GitHub's Markdown, for the page of a workflow's run."""

import re
from collections.abc import Iterator, Sequence

from kafkalab.phrases import printable
from kafkalab.report.comparison import SERVICE_FIGURES, Row, as_shown, compare, overall, unchecked
from kafkalab.report.formatting import VERDICT_SIGNS, caveat, number, seconds, shortened
from kafkalab.verdict.result import RunResult

# GitHub drops a step's summary whole when it is over 1 MiB.
MOST_EXPLAINED = 30
MOST_FINDINGS = 8
LONGEST_TEXT = 500

_HEADINGS = (
    "Verdict",
    "Scenario",
    "Passed",
    "Failover, median / worst",
    "Write stall, median / worst",
    "Acknowledged",
    "Refused",
    "Lost",
    "Duplicated",
)
# Markdown's own marks, and GitHub's for mentions, references, emoji, mathematics and bare links.
_MARKS = re.compile(r"[\\`*_\[\]<>|~&#!@$]|:(?=\S)|(?<=www)\.")


def summary_markdown(results: Sequence[RunResult]) -> str:
    beside = f" · {_text(caveat(left))}" if (left := unchecked(results)) else ""
    lines = [f"### kafkalab: {overall(results).upper()}{beside}", ""]
    lines += [_line(_HEADINGS), _line(["---"] * 2 + ["--:"] * (len(_HEADINGS) - 2))]
    lines += [_line(_cells(row)) for row in compare([as_shown(result) for result in results])]
    if any(result.client for result in results):
        lines += ["", SERVICE_FIGURES]
    clusters = (f"{run.spec.summary} · {run.spec.timers} timers" for run in results if run.spec)
    for cluster in dict.fromkeys(clusters):
        lines += ["", _text(cluster)]
    troubled = [result for result in results if not result.passed]
    troubled.sort(key=lambda result: result.verdict == "skipped")
    for result in troubled[:MOST_EXPLAINED]:
        lines += ["", f"#### {result.verdict.upper()} {_text(result.title)}", ""]
        lines += [f"- {finding}" for finding in _findings(result)]
    if len(troubled) > MOST_EXPLAINED:
        lines += ["", f"{len(troubled) - MOST_EXPLAINED:,} more did not pass."]
    return "\n".join(lines) + "\n"


def _cells(row: Row) -> list[str]:
    head = [f"{VERDICT_SIGNS[row.verdict]} {row.verdict.upper()}", _text(row.title)]
    if not row.runs:
        return head + ["–"] * (len(_HEADINGS) - len(head))
    return [
        *head,
        f"{row.passed} of {row.runs}",
        _spread(row.failover_median, row.failover_worst),
        _spread(row.write_stall_median, row.write_stall_worst),
        *map(number, (row.acknowledged, row.refused, row.lost, row.duplicated)),
    ]


def _spread(median: float | None, worst: float | None) -> str:
    return "–" if worst is None else _text(f"{seconds(median)} / {seconds(worst)}")


def _findings(result: RunResult) -> Iterator[str]:
    # Each begins with a word of ours, so that a user's text cannot open a list or a heading.
    if result.reason:
        yield f"Reason: {_text(result.reason)}"
    for step in [step for step in result.steps if step.ok is False][:MOST_FINDINGS]:
        yield f"Step: {_text('. '.join(filter(None, (step.step, step.problem, step.cause))))}"
    for check in [check for check in result.checks if check.ok is False][:MOST_FINDINGS]:
        yield f"Check: {_text(check.text)}"
    if result.folder:
        yield f"Report: {_text(str(result.folder / 'report.html'))}"


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(text: str) -> str:
    one_line = shortened(" ".join(printable(text).split()), LONGEST_TEXT)
    return _MARKS.sub(r"\\\g<0>", one_line)
