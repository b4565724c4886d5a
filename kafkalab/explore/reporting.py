"""A search's page, and its JSON. The JSON's keys are a contract: only add to them."""

import json
from dataclasses import asdict
from typing import Any
from urllib.parse import quote

from kafkalab.explore.findings import Exploration, Failure, Run
from kafkalab.paths import write_whole
from kafkalab.report.documents import FORMAT
from kafkalab.report.pages import PAGE, render


def write_results(found: Exploration) -> None:
    """Links are relative, so the folder can be moved as a whole."""

    def link(run: Run) -> str | None:
        folder = run.result.folder
        return quote((folder.relative_to(found.folder) / PAGE).as_posix()) if folder else None

    write_whole(found.page, render("explore.html", found=found, link=link))
    write_whole(found.folder / "result.json", json.dumps(document(found), indent=2) + "\n")


def document(found: Exploration) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "verdict": found.verdict,
        "reason": found.reason,
        "seed": found.seed,
        "runs": len(found.runs),
        "passed": found.count("pass"),
        "no_verdict": found.count("error"),
        "interrupted": found.interrupted,
        "seconds": round(found.seconds, 1),
        "faults": found.faults,
        "faults_per_minute": found.faults_per_minute,
        "failure": _failure(found.failure) if found.failure else None,
        "kinds": [asdict(each) for each in found.coverage],
        "not_checked": list(found.not_checked),
        "page": str(found.page),
    }


def _failure(failure: Failure) -> dict[str, Any]:
    return {
        "scenario": str(failure.scenario),
        "steps": failure.steps,
        "check": failure.check,
        "failures": failure.failures,
        "plays": failure.plays,
        "shrinking": failure.shrinking,
        "command": failure.command,
        "folder": str(failure.run.result.folder),
    }
