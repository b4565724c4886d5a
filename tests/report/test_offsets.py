from kafkalab.history.events import Offsets
from kafkalab.history.timeline import Timeline
from kafkalab.report.logs import LogLine
from kafkalab.report.offsets import Truncation, replica_offsets
from tests.history.building import TOPIC, history, isolated_leader, leader_kill, without


def offsets_of(events, *lines):
    whole = history(events)
    return replica_offsets(whole, Timeline.of(whole), lines)


def truncating(t, node, offset):
    return LogLine(t, node, "truncation", f"Truncating to offset {offset}")


def test_a_log_end_that_falls_is_a_truncation():
    assert offsets_of(isolated_leader()).truncations == [Truncation(6.09, 1, 60, 20)]


def test_a_truncation_that_was_seen_and_logged_is_one():
    cuts = offsets_of(isolated_leader(), truncating(6.07, "broker-1", 20)).truncations
    assert cuts == [Truncation(6.07, 1, 60, 20)]


def test_the_log_reveals_a_truncation_that_was_refilled_between_samples():
    events = without(isolated_leader(), Offsets, broker=1, t=lambda t: t > 6.05)
    events.append(Offsets(6.2, 1, TOPIC, 0, 70, None))
    assert offsets_of(events).truncations == []
    told = offsets_of(events, truncating(6.1, "broker-1", 20))
    assert told.truncations == [Truncation(6.1, 1, 60, 20)]
    assert told.log_ends[1][-2:] == [(6.1, 20), (6.2, 70)]


def test_truncating_to_the_log_end_cuts_nothing():
    assert offsets_of(leader_kill(), truncating(4.06, "broker-3", 20)).truncations == []


def test_a_stale_leaders_high_watermark_does_not_count():
    marks = offsets_of([*isolated_leader(), Offsets(5.0, 1, TOPIC, 0, 50, 999)]).high_watermark
    assert max(mark for _, mark in marks) == 60


def test_a_killed_brokers_log_end_is_unknown_until_it_answers():
    points = offsets_of(leader_kill()).log_ends[1]
    assert [point for point in points if 2.03 < point[0] < 7] == [(2.05, None)]
