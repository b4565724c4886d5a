"""Faults at one request and skipped steps, from the history to each report."""

from junitparser import JUnitXml

from kafkalab.cli import run_view
from kafkalab.history.events import Fault, RequestHit
from kafkalab.report.junit import junit_xml
from tests.history.building import changed, in_order, leader_kill, step, without
from tests.report.runs import chaos_document, judged, reported, story
from tests.verdict.stories import service

TEXT = "drop the answer to Produce"
SKIPPED = step(1.0, TEXT, "drop_answer", ok=None, skipped="your service has written nothing")


def run_with(*events, base=None):
    return in_order([*(base or leader_kill()), *events])


def test_a_skipped_step_is_never_shown_as_passed(tmp_path, capsys):
    result = reported(tmp_path, run_with(SKIPPED))
    (run,) = chaos_document([result])["runs"]
    assert (run["verdict"], run["not_checked"]) == ("pass", [])
    assert (run["steps"][1]["ok"], run["steps"][1]["skipped"]) == (None, SKIPPED.skipped)
    (suite,) = JUnitXml.fromstring(junit_xml([result]).encode())
    assert [case.name for case in suite if case.is_skipped] == ["check: step 2"]
    assert (suite.failures, suite.errors) == (0, 0)
    assert f"Skipped: {SKIPPED.skipped}" in (tmp_path / "report.html").read_text()
    run_view.show_step(result.steps[1])
    run_view.show_verdict(result)
    row, *rest = capsys.readouterr().out.strip().splitlines()
    assert row.startswith("–") and row.endswith("skipped")
    assert f'note    The step "{TEXT}" was skipped: {SKIPPED.skipped}.' in rest


def test_a_run_whose_every_fault_was_skipped_has_no_verdict():
    _, result = judged(run_with(SKIPPED, base=without(leader_kill(), Fault)))
    assert (result.verdict, SKIPPED.skipped in result.reason) == ("error", True)


def test_a_request_that_never_came_leaves_no_verdict():
    never = step(8.0, TEXT, "drop_answer", ok=False, blind=True, problem="no Produce request came in 30 s")
    _, result = judged(run_with(never))
    assert result.verdict == "error"
    assert "no Produce request came in 30 s" in result.reason


def test_skipped_steps_neither_prove_anything_nor_fail_an_outcome():
    unproved = changed(leader_kill(), type(SKIPPED), {"verb": "expect"}, ok=None, skipped="no name")
    assert "No expect step ran" in judged(unproved)[1].reason
    assert judged(run_with(SKIPPED, base=leader_kill(outcome={"duplicated": "some"})))[1].verdict == "error"


def test_the_story_and_the_drawing_show_each_fault_and_the_failover_stays_with_its_kill(tmp_path):
    def hit(t, rule, action, request, **more):
        return RequestHit(t, rule, action, request, "kafkalab-workload", 2, **more)

    events = run_with(
        hit(2.0, "1", "at", "Produce"),
        Fault(2.5, "refuse", (), request="Fetch", rule="2"),
        *(hit(t, "2", "refuse", "Fetch", error="NOT_LEADER_OR_FOLLOWER") for t in (2.5, 3.0)),
        Fault(6.0, "hold", (), request="EndTxn", rule="3"),
        hit(6.0, "3", "hold", "EndTxn"),
        Fault(7.5, "release", (), request="EndTxn", rule="3"),
        hit(7.6, "3", "hold", "EndTxn", stage="answered", error="PRODUCER_FENCED"),
    )
    assert story(*judged(events))[:-1] == [
        "At 2.0 s one Produce request of the lab's workload to broker-2 was made to wait for the next action.",
        "broker-1, the leader, was killed at 2.0 s; broker-2 led 2.0 s later; 2 replicas stayed in sync.",
        "2 Fetch requests of the lab's workload were refused with NOT_LEADER_OR_FOLLOWER from 2.5 s to 3.0 s.",
        "broker-1 was started at 5.0 s; 3 replicas were in sync by 7.0 s.",
        "1 EndTxn request of the lab's workload was held back at 6.0 s.",
        "The held EndTxn request was delivered at 7.5 s; broker-2 refused it with PRODUCER_FENCED.",
    ]
    assert reported(tmp_path, events).passed
    assert "2.5 s: refuse Fetch" in (tmp_path / "report.html").read_text()


def test_a_stall_is_measured_from_a_fault_at_a_request():
    events = without(leader_kill(), Fault)
    assert judged(events)[1].write_stall is None
    assert (
        judged(run_with(Fault(2.05, "refuse", (), request="Produce", rule="1"), base=events))[1].write_stall
        > 2
    )


def test_a_fault_at_a_request_that_also_names_instances_is_told_once(tmp_path):
    refusal = Fault(3.0, "refuse", (), request="Produce", rule="1", instances=(1,))
    reported(
        tmp_path,
        service(refusal, RequestHit(3.0, "1", "refuse", "Produce", "app", 1, error="NOT_ENOUGH_REPLICAS")),
    )
    assert (tmp_path / "report.html").read_text().count("refused with NOT_ENOUGH_REPLICAS") == 1
