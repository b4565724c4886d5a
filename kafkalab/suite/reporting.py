"""A suite's page, its JUnit file and its JSON. The JSON's keys are a contract: only add to them."""

import json
from typing import Any
from urllib.parse import quote

from kafkalab.explore.findings import clock
from kafkalab.paths import write_whole
from kafkalab.report.documents import FORMAT
from kafkalab.report.junit import junit_xml
from kafkalab.report.pages import render
from kafkalab.suite.outcome import Entry, Outcome


def write_results(outcome: Outcome) -> None:
    """Links are relative, so the folder can be moved as a whole."""

    def link(entry: Entry) -> str | None:
        return quote(entry.page.relative_to(outcome.folder).as_posix()) if entry.page else None

    page = render("test.html", outcome=outcome, link=link, clock=clock)
    write_whole(outcome.page, page)
    write_whole(outcome.folder / "junit.xml", junit_xml(outcome.results))
    write_whole(outcome.folder / "result.json", json.dumps(document(outcome), indent=2) + "\n")


def document(outcome: Outcome) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "verdict": outcome.verdict,
        "reason": outcome.reason,
        "interrupted": outcome.interrupted,
        "seconds": round(outcome.seconds, 1),
        "page": str(outcome.page),
        "scenarios": [
            {
                "scenario": entry.result.scenario,
                "verdict": entry.result.verdict,
                "reason": entry.result.reason,
                "seconds": round(entry.result.seconds, 1),
                "skipped_steps": entry.left_out,
                "command": entry.command or None,
                "page": str(entry.page) if entry.page else None,
            }
            for entry in outcome.entries
        ],
    }
