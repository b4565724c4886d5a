"""Nothing passes by default: each test breaks one rule in a run that otherwise passes."""

import pytest

from kafkalab.history.events import End, Fault, Focus, Note, Phase, Settled, StepDone, Trouble, Write
from kafkalab.history.loading import read_history
from kafkalab.verdict.judge import judge
from kafkalab.verdict.result import Records, StepResult
from tests.history.building import (
    ALL,
    TOPIC,
    changed,
    history,
    isolated_leader,
    leader_kill,
    save,
    with_final,
    without,
)


def error_of(events):
    result = judge(history(events))
    assert result.verdict == "error", result.reason
    return result.reason


def unanswered(events, **which):
    return changed(events, Write, which, outcome="unknown", offset=None)


def failing(events, **changes):
    return changed(events, StepDone, {"text": "another broker leads"}, ok=False, **changes)


def test_a_sound_run_passes(tmp_path):
    result = judge(read_history(save([*leader_kill(), Note(3.0, "a producer was replaced")], tmp_path)))
    assert (result.verdict, result.reason, result.client) == ("pass", None, None)
    assert result.records == Records(acknowledged=100, lost=0, duplicated=0)
    assert result.steps[2] == StepResult(
        "another broker leads", "expect", True, 4.3, 2.2, 2, (2, 3), "accepted"
    )
    assert (result.folder, result.topic, result.seconds, result.complete) == (tmp_path, TOPIC, 11.0, True)
    assert result.notes == ("a producer was replaced",)


def test_the_topic_is_the_one_in_focus():
    assert judge(history(changed(leader_kill(), Focus, {}, topic="orders"))).topic == "orders"


def test_trouble():
    assert error_of([*leader_kill(), Trouble(10.8, "the disk is full")]) == "the disk is full."


def test_no_end():
    assert "incomplete" in error_of(without(leader_kill(), End))


def test_a_torn_line(tmp_path):
    file = save(leader_kill(), tmp_path)
    file.write_bytes(file.read_bytes() + b'{"t":')
    result = judge(read_history(file))
    assert (result.verdict, result.complete) == ("error", False)


@pytest.mark.parametrize(
    ("phase", "reason"),
    [("healing", "the end of its steps"), ("recovered", "not seen to recover"), ("read", "final read")],
)
def test_a_missing_phase(phase, reason):
    assert reason in error_of(without(leader_kill(), Phase, phase=phase))


def test_no_expectation():
    assert "No expect step" in error_of(without(leader_kill(), StepDone, verb="expect"))


def test_a_check_that_cannot_tell_matters_unless_anything_is_allowed():
    unknown_end = {"log_ends": {1: 100, 2: None, 3: 100}}
    assert "every replica of partition 0" in error_of(changed(leader_kill(), Settled, {}, **unknown_end))
    lenient = changed(leader_kill(outcome={"diverged": "any"}), Settled, {}, **unknown_end)
    assert judge(history(lenient)).verdict == "pass"


def test_nothing_acknowledged_before_the_first_fault():
    assert "before the first fault" in error_of(unanswered(leader_kill(), t=lambda t: t < 2.05))


def test_mending_is_no_first_fault():
    assert judge(history([*leader_kill(), Fault(0.01, "heal", ("broker-1",))])).verdict == "pass"


def test_nothing_attempted_under_the_fault():
    sent_before = changed(leader_kill(), Write, {"sent": lambda sent: 2.05 <= sent < 8.05}, sent=2.0)
    assert "No write was attempted" in error_of(sent_before)


def test_an_attempt_under_the_fault_need_not_succeed():
    assert judge(history(unanswered(leader_kill(), sent=lambda sent: 2.05 <= sent < 8.05))).verdict == "pass"


def test_nothing_acknowledged_after_recovery():
    assert "after recovery" in error_of(unanswered(leader_kill(), sent=lambda sent: sent > 9.05))


def test_an_old_record_acknowledged_after_recovery_does_not_count():
    assert "after recovery" in error_of(changed(leader_kill(), Write, {"t": lambda t: t > 9.05}, sent=9.0))


def test_without_a_fault_records_are_needed_before_healing_and_after_recovery():
    calm = without(leader_kill(), Fault)
    assert judge(history(calm)).verdict == "pass"
    assert "while the steps ran" in error_of(unanswered(calm, t=lambda t: t < 8.05))
    assert "after recovery" in error_of(unanswered(calm, t=lambda t: t > 9.05))


def test_a_stored_record_that_was_never_written():
    assert "not whole: record 50 " in error_of(without(leader_kill(), Write, id=50))


def test_a_failed_step_gives_its_problem_and_its_cause():
    events = failing(leader_kill(), problem="no broker led for 12 s", cause="min.insync.replicas is 3")
    result = judge(history(events))
    assert result.verdict == "fail"
    assert result.reason == (
        'The step "another broker leads" failed: no broker led for 12 s. min.insync.replicas is 3.'
    )


@pytest.mark.parametrize(
    "events", [failing(leader_kill()), isolated_leader(outcome={})], ids=["step", "loss"]
)
def test_what_follows_a_failure_does_not_make_it_an_error(events):
    assert judge(history([*without(events, End), Trouble(10.8, "interrupted")])).verdict == "fail"


def test_a_failed_step_stands_though_the_cluster_never_recovered():
    assert judge(history(without(failing(leader_kill()), Phase))).verdict == "fail"


def test_an_empty_final_read_is_the_loss_of_everything():
    events = changed(with_final(leader_kill(), []), Settled, {}, log_ends=dict.fromkeys(ALL, 0))
    result = judge(history(events))
    assert (result.verdict, result.records.lost) == ("fail", 100)
    assert result.reason == "100 acknowledged records were lost, but the scenario expects none."
