import json
import re
from dataclasses import replace
from urllib.parse import unquote

import pytest
from junitparser import JUnitXml

from kafkalab.errors import LabError, UsageError
from kafkalab.history.events import End, Fault, Write
from kafkalab.history.loading import History, read_history
from kafkalab.report.files import write_index, write_reports
from kafkalab.report.pages import run_page
from kafkalab.verdict.judge import judge
from kafkalab.verdict.result import Loss, Records
from tests.driving import kafkalab
from tests.history.building import ALL, isolated_leader, leader_kill, log_ends, opening, save, start
from tests.report.runs import chaos_document, judged, reported, skipped


def test_a_run_gets_its_three_reports(tmp_path):
    result = reported(tmp_path, isolated_leader())
    assert {path.name for path in tmp_path.iterdir()} == {
        "history.jsonl",
        "result.json",
        "junit.xml",
        "report.html",
    }
    assert json.loads((tmp_path / "result.json").read_bytes()) == chaos_document([result])
    assert [suite.name for suite in JUnitXml.fromfile(str(tmp_path / "junit.xml"))] == [result.title]


def test_a_history_cut_off_anywhere_is_drawn_and_marked_incomplete(tmp_path):
    file = save(isolated_leader(), tmp_path)
    whole = file.read_bytes()
    first = whole.index(b"\n") + 1
    for size in [*range(first, first + 900, 90), *range(first, len(whole) - 5, len(whole) // 25)]:
        file.write_bytes(whole[:size])
        assert reported(tmp_path).verdict != "pass"
        assert "data-incomplete" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_whole_history_is_not_marked_incomplete():
    assert "data-incomplete" not in run_page(*judged(leader_kill()))


def test_a_million_records_give_a_small_page():
    events = [*opening(start()), Fault(100.0, "kill", ("broker-1",)), End(600.0)]
    events += [event for n in range(30, 6000) for event in log_ends(n / 10, ALL, n * 160 + n % 7 * 900, 1)]
    outcomes = ["acknowledged", "acknowledged", "refused", "unknown"]
    writes = [Write(n * 0.0006, n, n * 0.00059, outcomes[n % 4], 0, 1, n) for n in range(1_000_000)]
    losses = tuple(Loss(write.id, 0, write.offset, 1, write.t, "nothing") for write in writes[::20])
    small = History.from_events(events)
    records = Records(500_000, 250_000, 250_000, len(losses), 0)
    page = run_page(
        History.from_events([*events, *writes]), replace(judge(small), records=records, losses=losses)
    )
    assert len(page.encode()) < 2_000_000
    assert sum(map(int, re.findall(r'data-count="(\d+)"', page))) == 20 + len(writes) + len(losses)


def test_a_report_that_cannot_be_written_is_a_clear_error(tmp_path):
    (tmp_path / "report.html").mkdir()
    with pytest.raises(LabError, match=r"cannot write .*report\.html"):
        reported(tmp_path, leader_kill())
    assert not list(tmp_path.glob(".*"))


def test_a_history_with_no_folder_is_refused():
    with pytest.raises(UsageError, match="no folder"):
        write_reports(*judged(leader_kill()))


def test_the_index_links_to_every_report_by_a_relative_path(tmp_path):
    folders = [tmp_path / name for name in ("mode=a #1", "b?é%20", "javascript:c")]
    results = [reported(folder, leader_kill()) for folder in folders]
    for index in (tmp_path / "index.html", tmp_path / "deeper" / "index.html"):
        write_index([*results, skipped()], index)
        links = re.findall(r'<a href="([^#"]+)"', index.read_text(encoding="utf-8"))
        assert not any(link.startswith("/") or ":" in link or "?" in link for link in links)
        assert [(index.parent / unquote(link)).resolve() for link in links] == [
            folder.resolve() / "report.html" for folder in folders
        ]


def test_the_index_outlives_a_run_whose_history_is_gone(tmp_path):
    result = judge(read_history(save(leader_kill(), tmp_path / "run")))
    (tmp_path / "run" / "history.jsonl").unlink()
    write_index([result], tmp_path / "index.html")
    assert "There is no timeline: there is no " in (tmp_path / "index.html").read_text(encoding="utf-8")


def test_several_runs_can_be_reported_from_inside_the_first(tmp_path):
    for name in ("0001-one", "0002-other"):
        save(leader_kill(), tmp_path / name)
    done = kafkalab("report", ".", "../0002-other", "--json", cwd=tmp_path / "0001-one")
    assert done.returncode == 0, done.stderr
    assert len(json.loads(done.stdout)["runs"]) == 2
