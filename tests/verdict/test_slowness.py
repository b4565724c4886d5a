"""broker-1 is killed at 2.05 s, and the step that ends at 4.3 s fails."""

import pytest

from kafkalab.history.events import Controller, Fault, Late, Members, StepDone
from kafkalab.verdict.judge import judge
from tests.history.building import changed, history, isolated_leader, leader_kill, without

FENCED = Members(3.0, 2, (1, 2))


def verdict(*extra, events=None, **step_changes):
    events = changed(events or leader_kill(), StepDone, {"t": 4.3}, ok=False, **step_changes)
    return judge(history([*events, *extra])).verdict


def test_an_untouched_broker_that_vanished_is_named():
    result = judge(history([*changed(leader_kill(), StepDone, {"t": 4.3}, ok=False), FENCED]))
    assert result.verdict == "error"
    assert "too slow: broker-3, which no fault had touched, vanished from broker-2's list" in result.reason
    assert "at 3.0 s" in result.reason


def test_slowness_alone_spoils_no_run():
    assert judge(history([*leader_kill(), FENCED])).verdict == "pass"


@pytest.mark.parametrize(
    "extra",
    [
        pytest.param([], id="only the killed broker vanished"),
        pytest.param([Members(4.4, 2, (2,))], id="after the step"),
        pytest.param([Members(3.0, 3, (1, 2))], id="from its own list"),
        pytest.param([Members(3.0, 2, None)], id="a broker did not answer"),
        pytest.param([Fault(2.5, "mute", ("broker-3",)), FENCED], id="named as a node"),
        pytest.param([Fault(2.5, "cut", ("broker-2",), ("broker-3",)), FENCED], id="named as a peer"),
        pytest.param([Fault(2.5, "kill", ("controller-2",)), FENCED], id="the quorum was touched"),
        pytest.param([Fault(2.5, "cut", ("broker-1",), ("controller-2",)), FENCED], id="or was a peer"),
        pytest.param([Fault(2.5, "start", ("broker-1",)), Members(3.0, 1, (1,))], id="still starting"),
    ],
)
def test_what_is_no_evidence(extra):
    assert verdict(*extra) == "fail"


def test_a_fault_after_the_vanishing_does_not_explain_it():
    assert verdict(FENCED, Fault(3.5, "kill", ("broker-3", "controller-1"))) == "error"


def test_a_known_cause_or_a_failed_action_is_never_excused():
    assert verdict(FENCED, cause="min.insync.replicas is 3") == "fail"
    assert verdict(FENCED, verb="elect") == "fail"


def test_a_step_that_failed_on_silence_alone_is_listed_and_leaves_no_verdict():
    events = changed(leader_kill(), StepDone, {"t": 4.3}, ok=False, problem="broker-3 is silent", blind=True)
    result = judge(history(events))
    assert (result.verdict, [step.problem for step in result.steps if not step.ok]) == (
        "error",
        ["broker-3 is silent"],
    )
    assert "could not be judged: broker-3 is silent" in result.reason


def test_an_unexpected_loss_is_never_excused():
    early = Members(1.0, 2, (1, 2))
    assert verdict(early, events=isolated_leader()) == "error"
    assert verdict(early, events=isolated_leader(outcome={})) == "fail"


def test_in_zookeeper_mode_a_fault_on_the_controller_explains_any_vanishing():
    events = leader_kill(mode="zookeeper")
    assert verdict(FENCED, events=events) == "error"
    assert verdict(FENCED, Controller(1.0, "broker-1"), events=events) == "fail"
    assert verdict(FENCED, events=without(events, Controller)) == "fail"


def test_in_combined_mode_every_broker_is_of_the_quorum():
    assert verdict(FENCED, events=leader_kill(mode="kraft-combined")) == "fail"


def failing_last(*extra):
    """An expectation holds at 4.3 s, and the one that ends at 7.1 s fails."""
    return judge(history([*changed(leader_kill(), StepDone, {"t": 7.1}, ok=False), *extra]))


def test_only_an_absence_since_the_last_expectation_that_held_is_an_excuse():
    assert failing_last(Members(0.2, 2, (1, 2)), Members(0.3, 2, (1, 2, 3))).verdict == "fail"
    assert failing_last(Members(5.2, 2, (2,)), Members(5.3, 2, (2, 3))).verdict == "error"
    assert failing_last(Members(4.2, 2, (2,)), Members(5.3, 2, (2, 3))).verdict == "error"


def test_a_lab_that_held_up_its_own_links_gives_no_verdict():
    assert "held up a link that no fault had touched for 1.5 s" in failing_last(Late(6.0, 1.5)).reason
    assert failing_last(Late(6.0, 1.5)).verdict == "error"
    assert failing_last(Late(6.0, 0.6)).verdict == failing_last(Late(3.0, 1.5)).verdict == "fail"
