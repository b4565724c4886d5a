"""Two runs on real brokers, recorded in format 1. Every later kafkalab must judge and draw them alike."""

import json
import subprocess
import sys

import pytest

from kafkalab.history.loading import read_history
from kafkalab.verdict.result import Records
from tests.report.browser import assert_report_matches_history, chromium, drawn, opened
from tests.report.runs import SAVED, copy_of_saved, reported, story

RUNS = {
    "not-enough-replicas": Records(acknowledged=835, refused=1, unknown=0, lost=0, duplicated=0),
    "isolated-leader": Records(acknowledged=500, refused=0, unknown=0, lost=312, duplicated=0),
}


@pytest.fixture
def run(name, tmp_path):
    return reported(copy_of_saved(name, tmp_path))


@pytest.mark.parametrize("name", RUNS)
def test_format_1_still_opens_with_the_same_verdict(name, run):
    assert read_history(run.folder).start.format == 1
    assert (run.verdict, run.records) == ("pass", RUNS[name])
    (saved,) = json.loads((run.folder / "result.json").read_bytes())["runs"]
    assert len(saved["losses"]) == RUNS[name].lost


@pytest.mark.parametrize("name", RUNS)
def test_the_page_draws_what_the_history_holds(run):
    assert_report_matches_history(run.folder)


@pytest.mark.parametrize("name", ["not-enough-replicas"])
def test_the_story_of_a_refusal(run):
    assert story(read_history(run.folder), run) == [
        "broker-1, the leader, was stopped at 2.0 s; broker-2 led 0.2 s later; 2 replicas stayed in sync.",
        "broker-2, the leader, was stopped at 2.9 s; broker-3 led 0.1 s later;"
        " 1 replica stayed in sync, below the minimum of 2.",
        "At 3.7 s, 1 write was refused with NOT_ENOUGH_REPLICAS.",
        "broker-1 and broker-2 were started at 3.8 s; 3 replicas were in sync by 8.1 s.",
        "Writes stalled for 4.6 s; none of 835 acknowledged records was lost.",
    ]


@pytest.mark.parametrize("name", ["isolated-leader"])
def test_the_stale_leader_and_its_truncation_can_be_seen_in_both_themes(run):
    backgrounds = set()
    for scheme in ("light", "dark"):
        with opened(run.folder / "report.html", scheme) as page:
            assert [stretch["node"] for stretch in drawn(page, "[data-state=stale]")] == ["broker-1"]
            assert drawn(page, "[data-link]") == [{"node": "broker-1", "link": "cut"}]
            assert "broker-1's log is cut back to 103" in page.text_content(".timeline")
            assert "Fencing broker 1" in page.inner_text("#logs")
            assert "Truncating to offset 103" in page.inner_text("#logs")
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_the_readmes_picture_can_be_made_again(tmp_path):
    chromium()
    script, picture = SAVED.parents[2] / "scripts" / "readme_picture.py", tmp_path / "report.png"
    subprocess.run([sys.executable, script, "-o", picture], check=True, capture_output=True)
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert 20_000 < picture.stat().st_size < 300_000
