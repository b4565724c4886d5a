import pytest

from kafkalab.history.events import Fault, Focus, Phase, Seen, Write
from kafkalab.verdict.judge import judge
from kafkalab.verdict.result import Failover
from tests.history.building import ALL, TOPIC, changed, history, leader_kill, start, views, without, write

ONE, TWO = ("broker-1",), ("broker-2",)
QUORUM = ("controller-1", "controller-2", "controller-3")
ELECTED = views(5.0, (2,), 2, 1, (2, 3))


def failovers(*events):
    opening = [start(), Focus(0.0, TOPIC, 0, ALL, 2), *views(0.0, ALL, 1, 0, ALL)]
    return judge(history([*opening, *events])).failovers


def stall(events):
    return judge(history(events)).write_stall


@pytest.mark.parametrize(
    "fault",
    [
        Fault(2.0, "kill", ONE),
        Fault(2.0, "stop", ONE),
        Fault(2.0, "pause", ONE),
        Fault(2.0, "cut", ONE, QUORUM),
        Fault(2.0, "cut", QUORUM, ONE),
    ],
)
def test_a_failover_lasts_until_any_broker_sees_another_leader(fault):
    leaderless = Seen(3.0, 2, TOPIC, 0, None, 1, ALL, (1,))
    elected = [*views(5.0, (3,), 2, 2, (2, 3)), *views(5.5, (2,), 2, 2, (2, 3))]
    assert failovers(fault, leaderless, *elected) == (Failover(2.0, 1, 2, 3.0),)


@pytest.mark.parametrize(
    "events",
    [
        pytest.param([Fault(2.0, "kill", ("broker-3",))], id="a follower"),
        pytest.param([Fault(2.0, "cut", ("broker-3",), ONE)], id="a follower's link"),
        pytest.param([Fault(2.0, "mute", ONE)], id="muted"),
        pytest.param([Fault(2.0, "kill", ONE), Fault(4.0, "start", ONE)], id="started first"),
        pytest.param([Fault(2.0, "pause", ONE), Fault(4.0, "resume", ONE)], id="resumed first"),
        pytest.param([Fault(2.0, "cut", ONE, QUORUM), Fault(4.0, "heal", QUORUM)], id="healed first"),
        pytest.param([Focus(1.0, "orders", 0, ALL, 2), Fault(2.0, "kill", ONE)], id="another topic"),
    ],
)
def test_a_change_of_leader_that_is_no_failover(events):
    assert failovers(*events, *ELECTED) == ()


def test_healing_does_not_bring_back_a_killed_leader():
    assert len(failovers(Fault(2.0, "kill", ONE), Fault(3.0, "heal", ONE), *ELECTED)) == 1


def test_two_faults_on_one_leader_are_timed_from_the_one_that_unseats_it():
    kill = Fault(3.0, "kill", ONE)
    assert failovers(Fault(2.0, "cut", ONE, TWO), kill, *ELECTED) == (Failover(3.0, 1, 2, 2.0),)
    assert failovers(Fault(2.0, "pause", ONE), kill, *ELECTED) == (Failover(2.0, 1, 2, 3.0),)


def test_a_stale_view_neither_names_the_leader_nor_ends_a_failover():
    stale = [*views(5.5, (1,), 1, 0, ALL), Fault(6.0, "stop", TWO), *views(6.1, (1,), 1, 0, (1,))]
    found = failovers(Fault(2.0, "pause", ONE), *ELECTED, *stale, *views(6.5, (3,), 3, 2, (3,)))
    assert found == (Failover(2.0, 1, 2, 3.0), Failover(6.0, 2, 3, 0.5))


def test_the_stall_runs_from_the_last_acknowledgement_before_the_fault():
    assert stall(leader_kill()) == 2.1


def test_only_the_workloads_acknowledgements_end_a_stall():
    assert stall([*leader_kill(), write(3.0, 101, producer=0), write(3.0, 102, "refused")]) == 2.1


def test_gaps_before_the_fault_and_after_recovery_are_no_stall():
    events = without(leader_kill(), Write, id=lambda id: 20 < id < 41)
    events = changed(events, Fault, {"action": "kill"}, t=4.15)
    assert stall([*events, write(20.0, 101)]) == 0.1


def test_a_stall_may_outlast_recovery():
    assert stall(without(leader_kill(), Write, t=lambda t: 2.05 < t < 9.5)) == 7.5


@pytest.mark.parametrize(
    "events",
    [
        pytest.param(without(leader_kill(), Fault), id="no fault"),
        pytest.param(without(leader_kill(), Phase, phase="recovered"), id="no recovery"),
        pytest.param(without(leader_kill(), Write, t=lambda t: t < 2.05), id="no beginning"),
        pytest.param(without(leader_kill(), Write, t=lambda t: t > 8), id="no end"),
    ],
)
def test_a_stall_that_cannot_be_told(events):
    assert stall(events) is None
