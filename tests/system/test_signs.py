"""What a service must go on doing, from what the tap and the lab's reader have seen."""

from types import SimpleNamespace

import numpy as np
import pytest

from kafkalab.history.service_events import Habit
from kafkalab.history.wire_events import Asked, ClientSeen, Fetched, Joined
from kafkalab.system.description import Description
from kafkalab.system.ids import IdFile, Numbers
from kafkalab.system.parts import program
from kafkalab.system.recovery.habits import Learner
from kafkalab.system.recovery.signs import Commits, Doer, Fetches, Writes, pace
from kafkalab.system.view import Mark
from kafkalab.system.witnesses.follower import ENTRY
from kafkalab.system.witnesses.read_back import holes, superseded
from kafkalab.system.witnesses.tap import Traffic
from tests.verdict.stories import wrote

FIRST, SECOND, AUDIT = ("orders", 0), ("orders", 1), ("audit", 0)


class Logs:
    """Each partition holds ten records."""

    created = frozenset()

    def topics(self):
        return ["audit", "orders"]

    def since(self, key, offset=0):
        return np.array([(at, 0, 0, False, True, 1.0, 1.0) for at in range(offset, 10)], ENTRY)

    def after(self, key, mark):
        return self.since(key, mark.ends[key])


def mark(offset):
    return Mark(0, dict.fromkeys([FIRST, SECOND, AUDIT], offset))


def fetch(traffic, key, first, end, t=0, client=0):
    traffic.note(Fetched(t, client, *key, first, end, "read_committed"))


def view_of(offsets):
    return SimpleNamespace(
        lab=SimpleNamespace(coordinators=SimpleNamespace(committed=lambda group: dict(offsets[group]))),
        recorder=SimpleNamespace(add=lambda event: None),
        watch=SimpleNamespace(follow=lambda topics: None),
        now=lambda: 0,
    )


@pytest.mark.parametrize(
    ("times", "now", "found"),
    [
        pytest.param(np.arange(0, 2.2, 0.05), 2.2, "habit", id="twenty a second"),
        pytest.param([0, 1.5, 3, 4.5], 5, "unclear", id="a start-up, or a slow writer"),
        pytest.param([0, 1.5, 3, 4.5], 9, "over", id="it was a start-up"),
        pytest.param([0, 5, 10], 14, "habit", id="it was a slow writer"),
        pytest.param([1] * 1000, 5, "over", id="one burst"),
        pytest.param([], 5, "unclear", id="nothing is committed yet"),
    ],
)
def test_only_what_goes_on_is_a_habit(times, now, found):
    assert pace(times, now) == found


def two_writers():
    traffic = Traffic()
    for number in (0, 1):
        traffic.note(ClientSeen(0, number, "app", None, None, instance=number + 1))
        traffic.note(wrote([1], 0, t=1.0, client=number))
    return traffic, list(traffic.times)


def test_one_instance_does_not_cover_for_another_but_its_own_new_client_does():
    traffic, steady = two_writers()
    first, second = (Doer(traffic, each, steady, None, reads=False) for each in steady)
    traffic.note(wrote([2], 1, t=6.0, client=0))
    assert (first.missing(Mark(5, {})), second.missing(Mark(5, {})).instance) == (None, 2)
    traffic.note(ClientSeen(7, 2, "app-after-restart", None, None, instance=2))
    traffic.note(wrote([3], 2, t=7.0, client=2))
    assert second.missing(Mark(5, {})) is None


def test_a_standby_may_take_over():
    traffic, steady = two_writers()
    active = Doer(traffic, steady[0], steady[:1], None, reads=False)
    traffic.note(wrote([2], 1, t=6.0, client=1))
    assert active.missing(Mark(5, {})) is None


def test_an_instance_that_is_given_nothing_need_not_write_but_must_stay_in_its_group():
    traffic, writers = two_writers()
    for client in (0, 1):
        traffic.note(Asked(1.0, client, 1, "group", 1))
    steady = list(traffic.times)
    writes, belongs = (Doer(traffic, each, steady, None, reads=True) for each in (writers[1], steady[-1]))
    traffic.note(Asked(6.0, 0, 1, "group", 1))
    assert (writes.missing(Mark(5, {})), belongs.missing(Mark(5, {}))) == (
        None,
        Habit("belongs", "", instance=2),
    )
    fetch(traffic, FIRST, 0, 5, t=6.0, client=1)
    assert writes.missing(Mark(5, {})) == Habit("writes", "orders", instance=2)


@pytest.mark.parametrize(
    ("second", "named", "lag"),
    [
        (None, False, None),  # it was assigned the first partition alone
        (None, True, 10),
        ((10, 10), False, None),  # it began at the latest offset, and nothing came since
        ((10, 10), True, None),
        ((4, 10), False, 6),
    ],
)
def test_a_group_must_catch_up_from_where_it_began(second, named, lag):
    traffic = Traffic()
    fetch(traffic, FIRST, 0, 10)
    if second:
        fetch(traffic, SECOND, *second)
    commits = Commits(view_of({"billing": {FIRST: 10}}), Logs(), traffic, "billing", named=named)
    assert commits.behind(mark(10)) == (lag and f"it is {lag} records behind on partition 1 of orders")


@pytest.fixture
def groups(tmp_path):
    offsets, traffic, file = {}, Traffic(), IdFile(tmp_path / "ids", Numbers(), float, named=False)
    learner = Learner(Description(program(("true",))), view_of(offsets), Logs(), traffic, (file, file), None)

    def commit(group, key, offset):
        offsets.setdefault(group, {})
        traffic.note(Joined(0, 0, group))
        learner.look()
        offsets[group][key] = offset
        traffic.committing |= {group}
        learner.look()

    return learner, commit


def late(learner, *learnt):
    return learner.late_groups(SimpleNamespace(signs=learnt))


@pytest.mark.parametrize(
    ("restarted", "key", "old_goes_on", "stands_in"),
    [
        (True, FIRST, False, True),
        (False, FIRST, False, False),
        (True, AUDIT, False, False),
        (True, FIRST, True, False),
    ],
)
def test_a_new_group_stands_in_only_for_one_that_a_restart_has_ended(
    groups, restarted, key, old_goes_on, stands_in
):
    learner, commit = groups
    commit("old", FIRST, 2)
    (old,), learner.restarted = late(learner), restarted
    commit("new", key, 10)
    if old_goes_on:
        commit("old", FIRST, 3)
    assert (old.missing(mark(5)) is None, old.behind(mark(10)) is None) == (stands_in, stands_in)


@pytest.mark.parametrize("key", [SECOND, ("not-followed", 0)])
def test_a_group_that_was_not_learnt_is_not_forgotten(groups, key):
    learner, commit = groups
    commit("learnt", FIRST, 2)
    learnt = late(learner)
    commit("late", key, 2)
    assert [sign.group for sign in late(learner, *learnt)] == ["late"]


def test_a_reader_must_fetch_a_later_record_of_its_own_topics():
    traffic = Traffic()
    fetch(traffic, AUDIT, 0, 2)
    fetch(traffic, FIRST, 0, 5)
    fetches = Fetches(Logs(), traffic, {"orders"})
    assert (fetches.missing(mark(4)), fetches.missing(mark(5))) == (None, Habit("reads", "orders"))


def test_compaction_explains_only_a_tombstone_or_a_key_that_came_again():
    read = np.array([(at, 0, key, at == 3, True, 0, 0) for at, key in enumerate([1, 2, 1, 3])], ENTRY)
    assert superseded(read).tolist() == [True, False, False, True]


@pytest.mark.parametrize(
    ("known", "start", "end", "transactional", "missed"),
    [
        ([3, 4, 6], 1, 9, False, 5),
        ([], 5, 3, False, 0),
        ([7], 0, 2, False, 2),
        ([0, 2, 4], 0, 6, True, 0),
        ([0, 4], 0, 6, True, 3),
    ],
)
def test_markers_are_no_missed_records(known, start, end, transactional, missed):
    assert holes(np.array(known, int), start, end, transactional=transactional) == missed


@pytest.mark.parametrize(
    ("second", "steady", "now", "unbroken"),
    [
        pytest.param(np.arange(0, 3, 0.1), {FIRST, SECOND}, 3, True, id="both go on"),
        pytest.param(np.arange(0, 3, 0.1), set(), 3.6, False, id="it has just stopped"),
        pytest.param([0.1, 0.2, 2.8, 2.9], {FIRST, SECOND}, 3, False, id="one partition stalled"),
        pytest.param([0.1, 0.2, 2.8, 2.9], {FIRST}, 3, True, id="a sticky partitioner left it"),
    ],
)
def test_only_writes_that_never_paused_can_have_no_backlog(second, steady, now, unbroken):
    times = {FIRST: np.arange(0, 3, 0.1), SECOND: second}
    follower = SimpleNamespace(
        steady=steady,
        partitions=lambda topic: list(times),
        after=lambda key, mark, theirs: np.array([(0, 0, 0, False, True, t, t) for t in times[key]], ENTRY),
    )
    assert Writes(follower, "orders").unbroken(mark(0), now, 0.5) == unbroken
