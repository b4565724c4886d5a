"""What a service must go on doing, from what the tap and the lab's reader have seen."""

from types import SimpleNamespace

import pytest

from kafkalab.history.events import FOREIGN
from kafkalab.history.wire_events import Fetched
from kafkalab.run.client.following import Entry, Follower
from kafkalab.run.client.signs import Commits, Fetches, Mark
from kafkalab.run.client.tapping import Traffic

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
    follower = SimpleNamespace(_context=context, _id_of=lambda record: None)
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
