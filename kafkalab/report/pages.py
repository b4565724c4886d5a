"""The HTML pages: one for a run, and one for several. Each is a single file with no script."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from kafkalab.errors import UsageError
from kafkalab.history.loading import History, read_history
from kafkalab.phrases import printable
from kafkalab.report import formatting
from kafkalab.report.comparison import (
    SERVICE_FIGURES,
    Row,
    as_shown,
    fold,
    overall,
    repeats,
    unchecked,
    worst,
)
from kafkalab.report.drawing.layout import Drawing, brief_drawing, full_drawing
from kafkalab.report.evidence import gather
from kafkalab.report.logs import program_tail
from kafkalab.report.story import tell
from kafkalab.verdict.result import RunResult

PAGE = "report.html"
MOST_LOG_LINES = 60
MOST_LISTED = 20
BRIEF_BINS = 120


@dataclass(frozen=True)
class _Card:
    """One variant on the index. `shown` is its worst run; `trouble` says why that has no drawing."""

    row: Row
    shown: RunResult
    links: Sequence[tuple[RunResult, str]]
    about: str = ""
    story: Sequence[str] = ()
    drawing: Drawing | None = None
    trouble: str | None = None


def run_page(history: History, result: RunResult) -> str:
    evidence = gather(history, result)
    return render(
        "run.html",
        start=history.start,
        result=result,
        caveat=formatting.caveat(result.not_checked) if result.passed else "",
        focus=evidence.timeline.focus,
        name=evidence.timeline.name,
        story=tell(evidence),
        drawing=full_drawing(evidence),
        log_lines=evidence.log_lines,
        program_lines=program_tail(history.folder),
        command=shlex.join(history.start.command),
        program=shlex.join(history.start.client.command) if history.start.client else "",
    )


def index_page(results: Sequence[RunResult], folder: Path) -> str:
    """`folder` is where the page will lie. Histories are read one at a time."""
    groups = repeats([as_shown(result) for result in results])
    whole = {result.folder: result for result in results}
    scenarios: dict[str, list[_Card]] = {}
    for group in groups:
        scenario = group[0].scenario
        duration = max(worst(other).seconds for other in groups if other[0].scenario == scenario)
        scenarios.setdefault(scenario, []).append(_card(group, whole[worst(group).folder], duration, folder))
    cards = [card for variants in scenarios.values() for card in variants]
    return render(
        "index.html",
        verdict=overall(results),
        rows=[fold(group) for group in groups],
        caveat=formatting.caveat(unchecked(results)),
        whose=SERVICE_FIGURES if any(result.client for result in results) else "",
        scenarios=scenarios,
        legend=dict(key for card in cards if card.drawing for key in card.drawing.legend).items(),
    )


def _card(group: Sequence[RunResult], result: RunResult, duration: float, folder: Path) -> _Card:
    """`result` is the worst run, with the lab's own figures too."""
    shown = worst(group)
    links = [(run, _link(run.folder / PAGE, folder)) for run in group if run.folder]
    if shown.folder is None:
        return _Card(fold(group), shown, links)
    try:
        history = read_history(shown.folder)
    except UsageError as error:
        return _Card(fold(group), shown, links, trouble=error.message)
    evidence = gather(history, result, BRIEF_BINS)
    drawing = brief_drawing(evidence, duration)
    return _Card(fold(group), shown, links, history.start.about, tell(evidence), drawing)


def _link(page: Path, folder: Path) -> str:
    return quote(os.fsencode(Path(os.path.relpath(page.resolve(), folder.resolve())).as_posix()))


def render(template: str, **values: object) -> str:
    return printable(_environment().get_template(template).render(values))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("kafkalab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "seconds": formatting.seconds,
        "moment": formatting.moment,
        "number": formatting.number,
    }
    environment.filters |= {"shortened": formatting.shortened, "client_lines": formatting.client_lines}
    environment.globals.update(
        signs=formatting.VERDICT_SIGNS, most_log_lines=MOST_LOG_LINES, most_listed=MOST_LISTED
    )
    return environment
