import pytest

from kafkalab.history.events import Controller, End, Fault, Focus, Members, Seen
from kafkalab.history.timeline import Timeline, replay
from tests.history.building import ALL, TOPIC, history, isolated_leader, leader_kill, opening, start, views


def after_opening(*events):
    return Timeline.of(history([*opening(start()), *events, End(10.0)]))


def changes(spans):
    return [(span.start, span.value) for span in spans if span.seconds]


def test_a_killed_leader_is_down_then_starting_then_a_follower():
    timeline = Timeline.of(history(leader_kill()))
    assert changes(timeline.nodes["broker-1"]) == [
        (0, "leader"),
        (2.05, "killed"),
        (5.05, "starting"),
        (7.0, "in-sync"),
    ]
    assert changes(timeline.nodes["broker-2"]) == [(0, "in-sync"), (4.05, "leader")]
    assert changes(timeline.leaders) == [(0, 1), (4.05, 2)]


def test_a_cut_leader_is_stale_from_the_election_until_it_hears_of_it():
    timeline = Timeline.of(history(isolated_leader()))
    assert changes(timeline.nodes["broker-1"]) == [
        (0, "leader"),
        (4.05, "stale"),
        (6.08, "out-of-sync"),
        (7.0, "in-sync"),
    ]
    assert [(link.start, link.end, link.value.nodes) for link in timeline.links] == [
        (2.05, 6.05, ("broker-1",))
    ]


def test_hearing_of_an_election_one_sample_late_is_not_stale():
    timeline = after_opening(*views(3.0, (2, 3), 2, 1, ALL), *views(3.1, (1,), 2, 1, ALL))
    assert changes(timeline.nodes["broker-1"]) == [(0, "leader"), (3.0, "in-sync")]


def test_an_old_view_from_a_woken_broker_is_no_election():
    timeline = after_opening(
        Fault(3.0, "pause", ("broker-1",)),
        *views(5.0, (2, 3), 2, 1, (2, 3)),
        Fault(6.0, "resume", ("broker-1",)),
        *views(6.1, (1,), 1, 0, ALL),
        *views(7.0, (1,), 2, 1, (2, 3)),
    )
    assert changes(timeline.leaders) == [(0, 1), (5.0, 2)]
    assert changes(timeline.nodes["broker-1"])[1:] == [(3.0, "paused"), (6.0, "stale"), (7.0, "out-of-sync")]


def test_other_partitions_are_ignored():
    timeline = after_opening(Seen(3.0, 1, TOPIC, 1, 3, 9, ALL, ALL), Seen(4.0, 1, "other", 0, 2, 9, ALL, ALL))
    assert changes(timeline.leaders) == [(0, 1)]


def test_the_minimum_follows_a_new_setting_and_is_capped_at_the_replicas():
    timeline = after_opening(
        *views(3.0, ALL, 1, 0, (2, 1)), Focus(4.0, TOPIC, 0, ALL, 5), *views(5.0, ALL, 1, 0, ALL)
    )
    assert [(t, isr.too_small) for t, isr in changes(timeline.isrs)] == [
        (0, False),
        (3.0, False),
        (4.0, True),
        (5.0, False),
    ]


def test_an_added_broker_gets_a_lane_among_the_brokers():
    timeline = after_opening(Fault(3.0, "add_broker", ("broker-4",)), Members(5.0, 4, (1, 2, 3, 4)))
    assert list(timeline.nodes)[3] == timeline.name(4) == "broker-4"
    assert changes(timeline.nodes["broker-4"]) == [(3.0, "starting"), (5.0, "up")]


def test_the_quorum_and_its_active_controller():
    timeline = after_opening(
        Fault(3.0, "kill", ("controller-1",)),
        Controller(3.5, None),
        Controller(5.0, "controller-2"),
        Fault(6.0, "start", ("controller-1",)),
    )
    assert changes(timeline.nodes["controller-1"]) == [(0, "up"), (3.0, "killed"), (6.0, "up")]
    assert changes(timeline.controllers) == [(0, "controller-1"), (3.5, None), (5.0, "controller-2")]


def test_a_heal_ends_only_the_faults_of_its_nodes():
    timeline = after_opening(
        Fault(3.0, "cut", ("broker-2",), ("broker-1",)),
        Fault(4.0, "mute", ("broker-3",)),
        Fault(5.0, "heal", ("broker-1",)),
    )
    assert [(link.value.action, link.end) for link in timeline.links] == [("cut", 5.0), ("mute", 10.0)]


def test_a_returning_followers_old_isr_does_not_undo_a_newer_one():
    timeline = after_opening(
        Members(3.0, 3, None),
        *views(4.0, (1, 2), 1, 0, (1, 2)),
        *views(6.0, (1, 2), 1, 0, ALL),
        *views(6.05, (3,), 1, 0, (1, 2)),
        *views(6.15, (3,), 1, 0, ALL),
    )
    assert [(t, isr.brokers) for t, isr in changes(timeline.isrs)] == [(0, ALL), (4.0, (1, 2)), (6.0, ALL)]


def test_events_at_one_time_each_meet_their_own_state():
    events = [*opening(start()), Fault(3.0, "pause", ("broker-1",)), Fault(3.0, "kill", ("broker-1",))]
    met = [(before.role("broker-1"), after.role("broker-1")) for _, before, after in replay(history(events))]
    assert met[-2:] == [("leader", "paused"), ("paused", "killed")]


@pytest.mark.parametrize(("action", "leads"), [("kill", False), ("stop", True), ("pause", True)])
def test_only_a_kill_ends_a_leaders_writes_at_once(action, leads):
    *_, (_, _, state) = replay(history([*opening(start()), Fault(3.0, action, ("broker-1",))]))
    assert state.is_down("broker-1")
    assert state.acts_as_leader((TOPIC, 0, 1)) is leads


def test_an_unknown_fault_changes_no_state():
    assert after_opening(Fault(3.0, "fill_disk", ("broker-1",))) == after_opening()


def test_a_delay_ends_when_another_takes_its_place():
    first, second = (Fault(t, "delay", ("broker-2",), ("broker-1",), f"by {t:g} s") for t in (2.0, 4.0))
    links = after_opening(first, second, Fault(6.0, "heal", ("broker-1",))).links
    assert [(link.start, link.end, link.value) for link in links] == [(2, 4, first), (4, 6, second)]
