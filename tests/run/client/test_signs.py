"""What a service must go on doing, from what the tap and the lab's reader have seen."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from kafkalab.history.events import FOREIGN
from kafkalab.history.wire_events import Fetched, Joined
from kafkalab.run.client.evidence import IdEvidence
from kafkalab.run.client.following import Entry, Follower
from kafkalab.run.client.habits import Learner
from kafkalab.run.client.options import ClientOptions
from kafkalab.run.client.signs import Commits, Fetches, Mark, Writes
from kafkalab.run.client.tapping import Traffic
from kafkalab.run.context import RunContext
from kafkalab.run.runner import Runner
from kafkalab.scenario.steps import Elect

FIRST, SECOND, AUDIT = ("orders", 0), ("orders", 1), ("audit", 0)


class Logs:
    """Each partition holds ten records."""

    def topics(self):
        return ["audit", "orders"]

    def since(self, key, offset=0):
        return (Entry(at, None, True, 0, False, 1.0, None) for at in range(offset, 10))


def mark(offset):
    return Mark(0, dict.fromkeys([FIRST, SECOND, AUDIT], offset))


def fetch(traffic, key, first, end):
    traffic.note(Fetched(0, 0, *key, first, end, "read_committed"))


@pytest.mark.parametrize(("topic", "theirs"), [("lab", False), ("out", True)])
def test_a_copy_of_the_labs_record_in_another_topic_is_the_services_write(topic, theirs):
    context = SimpleNamespace(topic="lab", tracker=SimpleNamespace(id_of=lambda value: FOREIGN + 8))
    follower = SimpleNamespace(_context=context, _id_of=lambda record: None, _trace=lambda record: ())
    record = SimpleNamespace(topic=topic, offset=0, key=b"7", value=b"7")
    assert Follower.entry(follower, record).theirs is theirs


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
    lab = SimpleNamespace(coordinators=SimpleNamespace(committed=lambda group: {FIRST: 10}))
    commits = Commits(SimpleNamespace(lab=lab), Logs(), traffic, "billing", named=named)
    assert commits.behind(mark(10)) == (lag and f"it is {lag} records behind on partition 1 of orders")


def learner_of(offsets, traffic):
    """`offsets` has what each group has committed. It returns the names of what it leaves unchecked, too."""
    unchecked, logs = [], Logs()
    logs.starts = {}
    context = SimpleNamespace(
        lab=SimpleNamespace(coordinators=SimpleNamespace(committed=lambda group: dict(offsets[group]))),
        recorder=SimpleNamespace(add=lambda event: None, now=lambda: 0),
        watch=SimpleNamespace(follow=lambda topics: None),
    )
    evidence = SimpleNamespace(seen=SimpleNamespace(size=lambda: 0, path=Path("seen.txt")))
    patience = SimpleNamespace(check=lambda name, status, text: unchecked.append(name))
    return Learner(ClientOptions(("true",)), context, logs, evidence, traffic, patience), unchecked


def commit(learner, traffic, offsets, group, key, offset):
    offsets.setdefault(group, {})
    traffic.note(Joined(0, 0, group))
    learner.look()
    offsets[group][key] = offset
    traffic.committing |= {group}
    learner.look()


@pytest.mark.parametrize(
    ("restarted", "key", "old_goes_on", "stands_in"),
    [
        (True, FIRST, False, True),
        (False, FIRST, False, False),
        (True, AUDIT, False, False),
        (True, FIRST, True, False),
    ],
)
def test_a_new_group_stands_in_only_for_one_that_a_restart_has_ended(restarted, key, old_goes_on, stands_in):
    offsets, traffic = {}, Traffic()
    learner, _ = learner_of(offsets, traffic)
    commit(learner, traffic, offsets, "old", FIRST, 2)
    old, learner.restarted = learner._commits["old"], restarted
    commit(learner, traffic, offsets, "new", key, 10)
    if old_goes_on:
        commit(learner, traffic, offsets, "old", FIRST, 3)
    assert (old.missing(mark(5)) is None, old.behind(mark(10)) is None) == (stands_in, stands_in)


@pytest.mark.parametrize("key", [SECOND, ("not-followed", 0)])
def test_a_group_that_was_not_learnt_is_shown_as_not_checked(key):
    offsets, traffic = {}, Traffic()
    learner, unchecked = learner_of(offsets, traffic)
    commit(learner, traffic, offsets, "learnt", FIRST, 2)
    habits = SimpleNamespace(signs=list(learner._commits.values()), topics=["orders"])
    commit(learner, traffic, offsets, "late", key, 2)
    learner.note_unwatched(habits)
    assert unchecked == ["recovery of commits of late"]


def test_a_topic_that_it_read_only_as_it_started_need_not_be_read_again():
    traffic = Traffic()
    fetch(traffic, AUDIT, 0, 2)
    fetches = Fetches(Logs(), traffic)
    fetches.watch()
    assert not fetches.learn(mark(2))
    fetch(traffic, FIRST, 0, 5)
    assert fetches.learn(mark(2))
    assert fetches.missing(mark(4)) is None
    assert fetches.missing(mark(5)) == "stopped reading orders"


def test_fetches_stand_for_the_topics_on_which_no_group_commits():
    traffic = Traffic()
    fetches = Fetches(Logs(), traffic)
    fetch(traffic, FIRST, 0, 10)
    assert not fetches.learn(mark(2), but={"orders"})
    fetch(traffic, AUDIT, 0, 5)
    assert fetches.learn(mark(2), but={"orders"})
    assert fetches.missing(mark(5)) == "stopped reading audit"


@pytest.mark.parametrize(("written", "kept"), [((), False), (("orders",), True)])
def test_a_consumer_owes_nothing_where_only_a_stray_record_came(written, kept):
    checks = []
    logs = Logs()
    logs.partitions = lambda topic: [FIRST]
    patience = SimpleNamespace(check=lambda name, status, text: checks.append((name, status)))
    learner = SimpleNamespace(_follower=logs, _patience=patience, _options=SimpleNamespace(groups=()))
    commits = Commits.__new__(Commits)
    commits.name, commits._moved = "commits of billing", {FIRST}
    writes = [Writes(logs, topic) for topic in ("audit", *written)]
    assert Learner._fed(learner, [commits], writes, mark(9)) == ([commits] if kept else [])
    assert checks == ([] if kept else [("recovery of commits of billing", "unchecked")])


def test_the_records_of_a_deleted_topic_count_as_aged_out():
    logs = Logs()
    logs.partitions = lambda topic: [AUDIT] if topic == "audit" else []
    _, compacted, expired, missed = IdEvidence._with_removed(SimpleNamespace(_follower=logs), {}, {})
    assert (compacted, len(expired), missed) == ([], 10, 0)


@pytest.mark.parametrize(
    ("pinned", "played", "topic"),
    [(None, [], "orders"), (1, [], "lab"), (None, [Elect.__new__(Elect)], "lab")],
)
def test_a_scenario_that_does_not_fit_a_found_topic_is_played_on_the_labs(pinned, played, topic):
    recorded = []
    runner = Runner.__new__(Runner)
    plan = SimpleNamespace(replication_factor=None, min_isr=pinned)
    runner._scenario = SimpleNamespace(name="mine", topic=plan, all_steps=lambda: played)
    runner._recorder = SimpleNamespace(now=lambda: 0, add=recorded.append)
    runner._context = RunContext(None, None, None, None, None, "lab", SECOND, "billing", {})
    runner._placement = lambda: ([1, 2, 3], 2)
    runner._refocus_if_unfit()
    assert runner._context.focus[0] == topic
    assert [check.status for check in recorded] == ["unchecked"] * (topic == "lab")
