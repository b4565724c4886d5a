from kafkalab.history.events import Fault, Offsets
from kafkalab.verdict.explanations.acknowledgers import Acknowledgers
from kafkalab.verdict.judge import judge
from tests.history.building import ALL, history, isolated_leader, log_ends, start, views, write

OPENING = [start(), *views(0.0, ALL, 1, 0, ALL), *log_ends(1.0, ALL, 10, leader=1)]
# broker-1 still believes that it leads.
SPLIT = [*OPENING, *views(3.0, (2, 3), 2, 1, (2, 3))]


def broker(events, t, offset, **changes):
    return Acknowledgers(history(events)).of(write(t, 1, offset=offset, **changes))


def test_an_isolated_leader_acknowledged_all_that_was_lost():
    assert {loss.broker for loss in judge(history(isolated_leader())).losses} == {1}


def test_followers_pass_the_offset_too_and_do_not_count():
    assert broker(OPENING, 0.95, 9) == 1


def test_of_two_leaders_it_is_the_one_whose_log_passed_the_offset_then():
    events = [*SPLIT, *log_ends(4.0, (1,), 20, leader=1), *log_ends(7.0, (2, 3), 20, leader=2)]
    assert [broker(events, t, 15) for t in (3.95, 6.95, 9.0)] == [1, 2, None]


def test_two_leaders_that_passed_the_offset_together_cannot_be_told_apart():
    events = [*SPLIT, *log_ends(4.0, (1,), 20, leader=1), *log_ends(4.0, (2, 3), 13, leader=2)]
    assert [broker(events, 3.95, offset) for offset in (12, 13)] == [None, 1]


def test_an_append_may_come_long_before_its_acknowledgement():
    assert broker(OPENING, 4.0, 9, sent=0.9) == 1


def test_a_leader_may_be_killed_before_its_last_records_are_sampled():
    assert broker(OPENING, 1.05, 10) is None
    killed = [*OPENING, Fault(1.06, "kill", ("broker-1",))]
    assert broker(killed, 1.05, 10) == 1
    assert broker(killed, 5.0, 10, sent=1.05) is None


def test_another_topic_or_partition_says_nothing():
    events = [*OPENING, Offsets(2.0, 2, "orders", 0, 50, 50)]
    assert broker(events, 1.95, 20) is None
    assert broker(events, 0.95, 9, partition=1) is None


def test_a_single_request_knows_its_broker():
    assert broker(OPENING, 0.95, 9, producer=0, broker=3) == 3
