"""Runs for the report's tests: judged from a list of events, copied from `saved/`, or only a result."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from kafkalab.history.loading import read_history
from kafkalab.report.documents import chaos_json
from kafkalab.report.evidence import gather
from kafkalab.report.files import write_reports
from kafkalab.report.story import tell
from kafkalab.verdict.judge import judge
from kafkalab.verdict.result import Failover, Records, RunResult
from tests.history.building import history, save

SAVED = Path(__file__).parent / "saved"


def judged(events):
    whole = history(events)
    return whole, judge(whole)


def story(whole, result):
    return tell(gather(whole, result))


def chaos_document(results):
    return json.loads("".join(chaos_json(results)).encode())


def reported(folder, events=None):
    """Write the reports of the run in this folder, or of these events, and return its result."""
    if events is not None:
        save(events, folder)
    whole = read_history(folder)
    result = judge(whole)
    write_reports(whole, result)
    return result


def copy_of_saved(name, parent):
    return shutil.copytree(SAVED / name, parent / name)


def result(verdict="pass", *, failovers=(), lost=0, **changes):
    plain = RunResult(
        "leader-kill",
        None,
        verdict,
        records=Records(acknowledged=100, refused=2, lost=lost, duplicated=0),
        failovers=tuple(Failover(2.0, 1, 2, seconds) for seconds in failovers),
    )
    return replace(plain, **changes)


def skipped(scenario="rack-loss", reason="it pins --brokers 4"):
    return RunResult(scenario, None, "skipped", reason)
