"""Services that once got a wrong verdict, on real brokers."""

import sys
from pathlib import Path

import pytest

from tests.driving import chaos

pytestmark = [pytest.mark.kafka, pytest.mark.slow, pytest.mark.usefixtures("lab")]
BRIEF = "{pause: follower, as: old}, {resume: old}"


def play(steps, oddity, *flags, code):
    Path("steps.yaml").write_text(f"wait_for_service: false\nsteps: [{steps}, {{expect: {{isr: all}}}}]\n")
    program = [sys.executable, Path(__file__).with_name("odd_service.py"), oddity]
    return chaos("steps.yaml", *flags, "--", *program, code=code)[0]


def test_one_instance_does_not_cover_for_another():
    run = play(
        "{kill: leader, as: old}, {start: old}",
        "second-hangs",
        "--instances",
        2,
        "--recover-within",
        5,
        code=1,
    )
    assert run["reason"].startswith("service-2 ")


def test_a_client_that_gives_up_needs_ids_or_consent():
    steps = "{refuse: Produce, with: NOT_ENOUGH_REPLICAS, for: 2s}, {wait: 2s}"
    assert "a client gave up on" in play(steps, "gives-up", code=3)["reason"]
    assert play(steps, "gives-up", "--allow-unchecked", "loss", code=0)["not_checked"] == ["loss"]


def test_traffic_at_the_start_is_no_habit():
    run = play(BRIEF, "starts-up", code=0)
    assert run["topic"].startswith("kafkalab-")
    assert any("finished writing to settings" in check["text"] for check in run["checks"])


def test_a_topic_that_the_program_deletes_is_no_loss():
    assert any(
        "deleted the topic scratch" in check["text"] for check in play(BRIEF, "deletes", code=0)["checks"]
    )


def test_a_reader_with_no_group_that_returns_to_the_end_skips():
    assert "that it never fetched" in play(BRIEF, "no-group", code=1)["reason"]


def test_aborted_records_that_reach_a_reader_fail():
    run = play(BRIEF, "dirty", code=1)
    assert "of aborted transactions" in run["reason"]
    assert [each["lost"] for each in run["tallies"]] == [0, 0]


def test_a_late_resend_is_counted_and_fails_only_if_order_is_promised():
    steps = "{refuse: Produce, with: NOT_ENOUGH_REPLICAS}, {wait: 1s}"
    assert play(steps, "late", code=0)["tallies"][-1]["reordered"] == 1
    assert "first sent later" in play(steps, "late", "--ordered", code=1)["reason"]


def test_a_run_stops_at_the_limit_and_its_records_are_judged(lab, monkeypatch):
    monkeypatch.setattr("kafkalab.system.service.MOST_RECORDS", 1500)
    Path("long.yaml").write_text(
        f"wait_for_service: false\nsteps: [{BRIEF}, {{wait: 5m}}, {{expect: {{isr: all}}}}]\n"
    )
    result = lab.run(
        "long.yaml", command=[sys.executable, str(Path(__file__).with_name("odd_service.py")), "none"]
    )
    assert (result.verdict, result.clients[0].lost) == ("error", 0)
    assert result.reason.startswith("the run was stopped at kafkalab's limit")


@pytest.mark.extra
def test_an_aggregate_is_told_so_long_before_the_timeout(lab):
    count = [sys.executable, Path(__file__).with_name("flawed_pipeline.py"), "count", "counted", "counts"]
    (run,) = chaos("pipeline-safety", "--input", "counted", "--output", "counts", "--", *count, code=3)
    assert "had an input's id" in run["reason"] and "in 60 s" not in run["reason"]
