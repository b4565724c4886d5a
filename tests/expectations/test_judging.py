"""Unless a test says otherwise, brokers 1, 2 and 3 hold the partition and all see broker-1 lead a full ISR."""

import pytest

from kafkalab.expectations.judging import unmet
from kafkalab.expectations.lagging import Lagging
from kafkalab.expectations.members import Elr, Isr, Replicas
from kafkalab.expectations.roles import Controller, Leader
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.views import PartitionView, Situation, View

SPEC = ClusterOptions(brokers=4).spec()
KEY = ("orders", 0)
ONE, TWO, THREE, FOUR = (f"broker-{n}" for n in range(1, 5))


def view(broker, leader=1, isr=(1, 2, 3), epoch=0, **more):
    return View(broker, 0, (1, 2, 3, 4), 0, {KEY: PartitionView(leader, epoch, (1, 2, 3), isr, **more)})


def agreed(*, down=(), controller="controller-1", **seen):
    witnesses = [node.id for node in SPEC.brokers if node.name not in down]
    return Situation(SPEC, {n: view(n, **seen) for n in witnesses}, witnesses, down, controller)


def among(*views, witnesses=None, earlier=()):
    by_broker = {each.broker: each for each in views}
    return Situation(SPEC, by_broker, list(by_broker) if witnesses is None else witnesses, earlier=earlier)


def problem(now, *expected, stays=False):
    return unmet(expected, now, KEY, stays=stays)


@pytest.mark.parametrize(
    ("wanted", "leader", "seen"),
    [
        (Leader(is_=ONE), 1, None),
        (Leader(is_=[ONE, TWO]), 2, None),
        (Leader(is_=TWO), 1, "the leader is broker-1"),
        (Leader(is_=ONE), None, "there is no leader"),
        (Leader(not_=TWO), 1, None),
        (Leader(not_=[ONE, TWO]), 2, "the leader is broker-2"),
        (Leader(not_=ONE), None, "there is no leader"),
        (Leader(none=True), None, None),
        (Leader(none=True), 1, "the leader is broker-1"),
    ],
)
def test_leader(wanted, leader, seen):
    assert problem(agreed(leader=leader), wanted) == seen


@pytest.mark.parametrize(
    ("wanted", "holds"),
    [
        (Isr(all=True), False),
        (Isr(count=2), True),
        (Isr(count=1), False),
        (Isr(count=0), False),
        (Isr(exactly=[THREE, ONE]), True),
        (Isr(exactly=[ONE]), False),
        (Isr(exactly=[ONE, TWO, THREE]), False),
        (Isr(with_=[ONE, THREE]), True),
        (Isr(with_=[ONE, TWO]), False),
        (Isr(without=[TWO, FOUR]), True),
        (Isr(without=[TWO, THREE]), False),
        (Isr(count=2, with_=ONE, without=THREE), False),
    ],
)
def test_isr(wanted, holds):
    assert problem(agreed(isr=(3, 1)), wanted) == (None if holds else "the ISR is broker-1, broker-3")


def test_all_means_every_replica_for_the_isr_and_every_broker_for_the_replicas():
    assert problem(agreed(), Isr(all=True)) is None
    assert problem(agreed(), Replicas(all=True)) == "the replicas are broker-1, broker-2, broker-3"


def test_every_part_must_hold_and_each_that_does_not_is_told():
    now = agreed(leader=None, isr=())
    assert problem(now, Leader(none=True), Isr(count=1)) == "the ISR is empty"
    assert problem(now, Leader(is_=ONE), Elr(with_=TWO)) == "there is no leader; the ELR is empty"


def test_a_dead_node_that_is_still_listed_satisfies_nothing():
    now = agreed(down=[ONE])
    for wanted in (Leader(is_=ONE), Leader(not_=TWO), Leader()):
        assert problem(now, wanted) == "the leader is still broker-1, which is down"
    for wanted in (
        Isr(all=True),
        Isr(count=3),
        Isr(with_=TWO),
        Isr(without=FOUR),
    ):
        assert problem(now, wanted) == "the ISR is broker-1, broker-2, broker-3, though broker-1 is down"


def test_a_dead_node_counts_where_the_claim_is_that_it_stays_listed():
    now = agreed(down=[ONE])
    assert problem(now, Leader(is_=ONE), Isr(all=True), stays=True) is None
    assert problem(now, Leader(not_=TWO), stays=True) == "the leader is still broker-1, which is down"


def test_the_elr_and_the_replicas_rightly_list_a_dead_node():
    now = agreed(down=[TWO], isr=(1,), elr=(2,))
    assert problem(now, Elr(exactly=TWO), Replicas(with_=TWO)) is None


@pytest.mark.parametrize(
    ("wanted", "active", "seen"),
    [
        (Controller(not_="controller-1"), "controller-2", None),
        (Controller(not_="controller-1"), None, "there is no controller"),
        (Controller(none=True), None, None),
        (Controller(none=True), "controller-2", "the controller is controller-2"),
        (
            Controller(is_="controller-1"),
            "controller-1",
            "the controller is still controller-1, which is down",
        ),
    ],
)
@pytest.mark.parametrize("stays", [False, True])
def test_controller_after_controller_1_was_killed(wanted, active, seen, stays):
    assert problem(agreed(down=["controller-1"], controller=active), wanted, stays=stays) == seen


def test_one_witness_that_disagrees_is_enough_to_wait():
    now = among(view(2, leader=2, epoch=1), view(3))
    assert problem(now, Leader(is_=TWO)) == (
        "the brokers disagree: broker-2 says leader broker-2; broker-3 says leader broker-1"
    )


def test_witnesses_need_agree_only_on_what_is_expected_and_in_any_order():
    now = among(view(2, leader=2, isr=(3, 2)), view(3, leader=1, isr=(2, 3)))
    assert problem(now, Isr(count=2)) is None


def test_only_witnesses_count():
    isolated, others = view(1), view(2, leader=2, epoch=1)
    assert problem(among(isolated, others, witnesses=[2]), Leader(is_=TWO)) is None
    assert problem(among(isolated, others, witnesses=[1]), Leader(is_=TWO)) == "the leader is broker-1"


@pytest.mark.parametrize(
    ("now", "gap"),
    [
        (among(view(1), witnesses=[]), "no broker is left that could be asked"),
        (among(view(1, leader=None), witnesses=[1, 2]), "broker-2 does not answer"),
        (among(View(1, 0, (1,), 0, {})), "broker-1 does not know partition 0 of orders"),
    ],
)
@pytest.mark.parametrize("expected", [[], [Leader(none=True)], [Isr(without=FOUR)]])
def test_a_gap_satisfies_nothing_not_even_an_absence(now, gap, expected):
    assert problem(now, *expected) == gap


@pytest.mark.parametrize(
    ("own", "earlier", "seen"),
    [
        (99, [view(1, log_end=100)], None),
        (100, [view(1, log_end=100)], "broker-2 keeps up with the leader"),
        (150, [view(1, log_end=100)], "broker-2 keeps up with the leader"),
        (None, [view(1, log_end=100)], "the log end of broker-2 is not known"),
        (99, [], "the log end of the leader is not known"),
        (99, [view(3, log_end=100)], "the log end of the leader is not known"),
    ],
)
def test_a_follower_lags_when_it_lacks_what_the_leader_had_a_second_ago(own, earlier, seen):
    now = among(view(1, log_end=200), view(2, log_end=own), earlier=earlier)
    assert problem(now, Lagging(target=TWO)) == seen


def test_a_follower_that_does_not_answer_is_not_shown_to_lag():
    now = among(view(1, log_end=200), earlier=[view(1, log_end=100)])
    assert problem(now, Lagging(target=TWO)) == "the log end of broker-2 is not known"
