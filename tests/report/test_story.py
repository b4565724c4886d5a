from dataclasses import replace

from kafkalab.history.events import Controller, End, Fault, Offsets, Phase, Read
from kafkalab.verdict.result import ClientRecords, Tally
from tests.history.building import (
    ALL,
    TOPIC,
    isolated_leader,
    leader_kill,
    opening,
    start,
    step,
    views,
    with_final,
    without,
    write,
)
from tests.report.runs import judged, story


def told(events):
    return story(*judged(events))


def after_opening(*events):
    return told([*opening(start()), *events, End(60.0)])[:-1]


def test_a_failover():
    assert told(leader_kill()) == [
        "broker-1, the leader, was killed at 2.0 s; broker-2 led 2.0 s later; 2 replicas stayed in sync.",
        "broker-1 was started at 5.0 s; 3 replicas were in sync by 7.0 s.",
        "Writes stalled for 2.1 s; none of 100 acknowledged records was lost.",
    ]


def test_a_stale_leader_its_truncation_and_the_loss():
    sentences = told(isolated_leader())
    assert sentences[0].startswith(
        "broker-1, the leader, was cut off from the cluster at 2.0 s; broker-2 led"
    )
    assert "From 4.0 s to 6.1 s broker-1 still believed that it led, so two brokers claimed" in sentences[1]
    assert sentences[-2:] == [
        "At 6.1 s broker-1's log was cut back to offset 20.",
        "40 of 100 acknowledged records were lost.",
    ]


def test_an_unread_topic_is_never_said_to_have_lost_nothing():
    events = without(without(without(leader_kill(), Read, source="final"), Phase, phase="read"), End)
    assert told(events)[-2:] == [
        "The history breaks off at 10.5 s, before the run's end.",
        "Writes stalled for 2.1 s; the topic was not read to its end,"
        " so the fate of 100 acknowledged records is not known.",
    ]


def test_one_loss_and_one_duplicate():
    last = told(with_final(leader_kill(), [*range(1, 100), 99]))[-1]
    assert last.endswith("1 of 100 acknowledged records was lost; 1 was stored more than once.")


def test_too_few_replicas_and_the_refusals():
    assert after_opening(
        Fault(3.0, "stop", ("broker-2",)),
        Fault(3.01, "stop", ("broker-3",)),
        *views(3.5, (1,), 1, 0, (1,)),
        write(4.0, 30, "refused", error="NOT_ENOUGH_REPLICAS"),
    ) == [
        "broker-2 and broker-3 were stopped at 3.0 s; 1 replica stayed in sync, below the minimum of 2.",
        "At 4.0 s, 1 write was refused with NOT_ENOUGH_REPLICAS.",
    ]


def test_no_failover_without_a_quorum():
    assert after_opening(
        Fault(3.0, "kill", ("controller-1", "controller-2")),
        Controller(4.0, None),
        Fault(5.0, "kill", ("broker-1",)),
        Fault(12.0, "start", ("controller-1",)),
        Controller(14.0, "controller-3"),
        *views(17.0, (2, 3), 2, 1, (1, 2, 3)),
    ) == [
        "controller-1 and controller-2 were killed at 3.0 s; no controller was left.",
        "broker-1, the leader, was killed at 5.0 s; no other broker took over by 12.0 s.",
        "controller-1 was started at 12.0 s; controller-3 became the controller 2.0 s later;"
        " broker-2 led 5.0 s later.",
    ]


def test_a_partition_left_without_a_leader():
    (sentence,) = after_opening(Fault(3.0, "kill", ("broker-1",)), *views(5.0, (2, 3), None, 1, (1, 2, 3)))
    assert sentence.endswith("killed at 3.0 s; the partition had no leader from 5.0 s.")


def test_many_faults_still_make_a_few_sentences():
    sentences = after_opening(*(Fault(3.0 + n, ("pause", "resume")[n % 2], ("broker-3",)) for n in range(40)))
    assert sentences[4:] == ["36 more faults and repairs followed, until 42.0 s."]


def test_the_users_own_records_are_told_apart_from_the_labs():
    whole, result = judged(leader_kill())
    sentences = story(
        whole,
        replace(result, client=ClientRecords(), tallies=[Tally("ids", 50, {"lost": 2, "skipped": 0}, {})]),
    )
    assert sentences[:2] == [
        "Your program: 2 of 50 acknowledged records were lost.",
        "Your consumer skipped no record.",
    ]
    assert sentences[-1].endswith("kafkalab wrote 100 test records of its own; all of those were kept.")


def test_a_leader_from_outside_the_isr():
    sentences = after_opening(
        *views(3.0, ALL, 1, 0, (1,)), Fault(4.0, "kill", ("broker-1",)), *views(6.0, (2, 3), 2, 1, (2,))
    )
    assert sentences[0].endswith("killed at 4.0 s; broker-2 led 2.0 s later, although it was not in sync.")


def test_an_election_that_was_called_is_not_put_down_to_the_fault_before_it():
    assert after_opening(
        Fault(3.0, "resume", ("broker-2",)),
        step(5.5, "elect preferred", "elect", began=5.0),
        *views(5.2, ALL, 2, 1, ALL),
    ) == ["broker-2 was resumed at 3.0 s.", "An election was called at 5.0 s; broker-2 led 0.2 s later."]


def test_nobody_is_said_to_have_failed_to_take_over_before_they_could():
    sentences = after_opening(Fault(3.0, "kill", ("broker-1",)), Fault(3.5, "start", ("broker-1",)))
    assert sentences[0] == "broker-1, the leader, was killed at 3.0 s."


def test_dropping_a_record_that_was_in_flight_is_not_worth_a_sentence():
    assert told([*leader_kill(), Offsets(4.06, 3, TOPIC, 0, 19, None)]) == told(leader_kill())


def test_a_write_that_reached_no_broker_is_not_said_to_be_refused():
    sentences = after_opening(*(write(t, 30 + t, "refused", error="NO_LEADER") for t in (4, 6)))
    assert sentences[-1] == "From 4.0 s to 6.0 s, 2 writes could not be sent, since there was no leader."


def test_a_delay_and_a_one_way_cut_say_what_sets_them_apart():
    sentences = after_opening(
        Fault(2.0, "delay", ("broker-2",), ("broker-1",), "by 200 ms"),
        Fault(4.0, "cut", ("broker-3",), ("broker-1",), "one way"),
    )
    assert sentences[0].startswith("broker-2 was delayed by 200 ms on the way to broker-1 at 2.0 s")
    assert sentences[1].startswith("broker-3 was cut off one way from broker-1 at 4.0 s")
