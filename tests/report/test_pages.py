"""The pages as Chromium shows them."""

import pytest

from kafkalab.history.events import Fault, Note, StepDone
from kafkalab.report.files import write_index
from tests.history.building import TOPIC, changed, isolated_leader, leader_kill, step, with_final
from tests.report.browser import assert_report_matches_history, chromium, drawn, opened
from tests.report.runs import reported, skipped

MARKUP = "\"'></title></svg><img src=x onerror=alert(1)><script>alert(2)</script>{{ 7*7 }}&amp;"


def test_markup_stays_text(tmp_path):
    first = {"scenario": MARKUP, "variant": MARKUP, "about": MARKUP, "command": ("kafkalab", MARKUP)}
    words = dict.fromkeys(["text", "why", "problem", "cause", "writes"], MARKUP)
    events = changed(leader_kill(**first), StepDone, {"t": 4.3}, ok=False, **words)
    events += [Note(3.0, MARKUP), Fault(3.0, "cut", ("broker-3",), (MARKUP,)), Fault(3.5, "mute", (MARKUP,))]
    logs = tmp_path / "run" / "logs"
    logs.mkdir(parents=True)
    (logs / "program.log").write_text(f"{MARKUP}\x1b[0m\n")
    (logs / "broker-1.log").write_text(
        f"[2026-01-02 03:04:07,000] INFO Shrinking ISR {TOPIC}-0 {MARKUP} (a.B)\n"
    )
    write_index([reported(tmp_path / "run", events), skipped(MARKUP, MARKUP)], tmp_path / "index.html")

    with opened(tmp_path / "run" / "report.html") as page:
        assert page.locator("img, script").count() == 0
        assert page.inner_text(".about") == MARKUP
        assert page.inner_text("#steps").count(MARKUP) == len(words)
        assert page.inner_text("#program") == f"{MARKUP}\\x1b[0m"
        assert MARKUP in page.inner_text("#logs")
        assert MARKUP in page.text_content("[data-step='3']")
        assert drawn(page, "[data-fault=mute]")[0]["nodes"] == MARKUP
    with opened(tmp_path / "index.html") as page:
        assert page.locator("img, script").count() == 0
        assert page.inner_text("h2") == MARKUP


def test_the_index_shows_each_variants_worst_run_side_by_side(tmp_path):
    results = [
        reported(tmp_path / "a1", leader_kill(variant="mode=kraft")),
        reported(tmp_path / "b1", leader_kill(variant="mode=zookeeper", mode="zookeeper")),
        reported(tmp_path / "a2", with_final(leader_kill(variant="mode=kraft"), range(1, 94))),
        skipped(),
    ]
    write_index(results, tmp_path / "index.html")
    with opened(tmp_path / "index.html", "dark") as page:
        assert page.get_attribute("h1 [data-verdict]", "data-verdict") == "fail"
        rows = [row.split("\t") for row in page.locator("#comparison tbody tr").all_inner_texts()]
        assert [row[1:3] for row in rows] == [
            ["leader-kill (mode=kraft)", "1 of 2"],
            ["leader-kill (mode=zookeeper)", "1 of 1"],
            ["rack-loss", "not played"],
        ]
        assert page.locator("[data-total=lost]").all_text_contents() == ["7 lost", "0 lost"]
        left, right = (page.locator(".timeline").nth(place).bounding_box() for place in (0, 1))
        assert left["x"] + left["width"] < right["x"]
        assert "it pins --brokers 4" in page.locator("article").last.inner_text()


def test_in_a_crowd_every_step_is_marked_and_no_label_leaves_the_drawing(tmp_path):
    crowd = [step(t, "a long expectation " * 5) for t in (0.1, 5.0, 10.99) for _ in range(9)]
    reported(tmp_path, [*isolated_leader(), *crowd, Fault(10.98, "pause", ("controller-2", "controller-3"))])
    assert_report_matches_history(tmp_path)
    with opened(tmp_path / "report.html") as page:
        outside = """all => all.map(one => [one.getBBox(), one])
                               .filter(([box]) => box.x < -1 || box.x + box.width > 1161)
                               .map(([, one]) => one.textContent)"""
        assert page.eval_on_selector_all(".timeline text", outside) == []


def test_a_page_that_draws_another_history_is_caught(tmp_path):
    reported(tmp_path, isolated_leader())
    page = (tmp_path / "report.html").read_bytes()
    reported(tmp_path, with_final(isolated_leader(), range(1, 21)))
    (tmp_path / "report.html").write_bytes(page)
    with pytest.raises(AssertionError):
        assert_report_matches_history(tmp_path)


@pytest.mark.parametrize(("required", "outcome"), [("", pytest.skip), ("1", pytest.fail)])
def test_with_no_chromium_a_test_skips_unless_it_is_required(tmp_path, monkeypatch, required, outcome):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("KAFKALAB_REQUIRE_CHROMIUM", required)
    with pytest.raises(outcome.Exception, match="no chromium on PATH"):
        chromium()
