"""Partitions that the lab made in mid-run, a topic that it made again, and share groups."""

import pytest

from kafkalab.history.events import Created
from kafkalab.history.wire_events import Shared
from tests.verdict.stories import COMMITS, JAVA, WRITES, committed, fetched, judged, listed, stored, wrote

LOG = [1, 2, 3, 4, 5, 6]
ADDED, REMADE = Created(2.0, "orders", [0]), Created(2.0, "orders", [0], 2.2)


def read(*events):
    return judged(JAVA, wrote(LOG, 0), *events, *stored(LOG), habits=(WRITES, COMMITS))


def test_a_group_that_begins_at_the_end_of_an_old_partition_skips_nothing():
    assert read(fetched(2, 6, t=3.5), *committed(6)).passed


@pytest.mark.parametrize(("created", "said"), [(ADDED, "was added"), (REMADE, "was made again")])
def test_a_new_partition_is_due_from_its_first_record(created, said):
    assert read(created, fetched(0, 6, t=3.5), *committed(6)).passed
    result = read(created, fetched(2, 6, t=3.5), *committed(6))
    assert (result.verdict, result.count_of("skipped")) == ("fail", 2)
    assert said in result.reason and "auto.offset.reset=earliest" in result.reason


def test_the_records_of_a_deleted_topic_are_not_lost_and_fetching_them_covers_no_new_one():
    old = [wrote([7, 8, 9], 0, t=1.0), fetched(0, 3, t=1.5)]
    assert read(*old, REMADE, fetched(0, 6, t=3.5), *committed(6)).passed
    assert read(*old, fetched(0, 6, t=3.5), *committed(6)).count_of("lost") == 3
    assert read(*old, REMADE, fetched(3, 6, t=3.5), *committed(6)).count_of("skipped") == 3


def test_a_record_of_the_new_topic_can_still_be_lost():
    result = read(REMADE, wrote([7], 6, t=4.0), fetched(0, 6, t=3.5), *committed(6))
    assert (result.verdict, result.count_of("lost")) == ("fail", 1)


def test_what_was_written_while_the_topic_was_made_again_excuses_no_lost_id():
    events = [
        JAVA,
        REMADE,
        wrote([1, 2, 3], 0, t=2.1),
        *listed("acked", [1, 2, 3, 4]),
        *stored([1, 2, 3], ids=True),
    ]
    assert judged(*events).client.lost == ("id-4",)


def shared(first, end, what, client=0):
    return Shared(4.0, client, "workers", "orders", 0, first, end, what)


def test_a_share_group_must_acknowledge_all_from_the_first_record_that_it_acquired():
    acquired = shared(1, 6, "acquired")
    assert read(acquired, shared(4, 6, "acknowledged"), shared(1, 4, "acknowledged")).passed
    result = read(acquired, shared(1, 3, "acknowledged"), shared(5, 6, "acknowledged"))
    assert (result.verdict, result.count_of("skipped")) == ("fail", 2)
    assert "The share group workers never acknowledged 2 records" in result.reason


def test_a_share_group_on_a_topic_that_was_not_read_back_has_no_verdict():
    assert read(Shared(4.0, 0, "workers", "jobs", 0, 0, 5, "acquired"), fetched(0, 6)).not_checked == (
        "skips",
    )
