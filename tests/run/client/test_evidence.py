"""What compaction and retention explain, and what a consumer owes. A record is written as its key and its id."""

import pytest

from kafkalab.run.client.evidence import aged_out, compacted_away, holes, owed
from kafkalab.run.client.following import Entry

KEY = ("orders", 0)


def log(text):
    """Each word is at the next offset, and a dash leaves one empty. An id of ! is a tombstone."""
    words = ((offset, word) for offset, word in enumerate(text.split()) if word != "-")
    return [Entry(offset, word[-1], True, hash(word[0]), word[-1] == "!", 0, None) for offset, word in words]


def ids(entries):
    return "".join(entry.id for entry in entries)


@pytest.mark.parametrize(
    ("read", "left", "compacted"),
    [
        pytest.param("a1 b2 a3", "- b2 a3", "1", id="a later record has the key"),
        pytest.param("a1 b2 a3", "- - a3", "1", id="b2 has no successor, so it is lost"),
        pytest.param("a1 a2", "a7 a8 a9", "", id="other records took the offsets, so they were truncated"),
        pytest.param("a1 a! b3", "- - b3", "1!", id="a tombstone goes too"),
        pytest.param("a1", "- a2", "1", id="the successor came after the lab stopped reading"),
    ],
)
def test_what_compaction_explains(read, left, compacted):
    assert ids(compacted_away(log(read), log(left), 0)) == compacted


def test_retention_explains_only_what_lay_below_the_start_and_is_gone():
    assert ids(aged_out(log("1 2 3 4"), log("- 2 - 4"), 2)) == "1"


def test_holes_are_counted_at_both_ends():
    assert [holes([3, 4, 6], 1, 9), holes([], 5, 3), holes([0, 1], 0, 2), holes([7], 0, 2)] == [5, 0, 0, 2]


@pytest.mark.parametrize(
    ("stored", "seen", "due", "optional"),
    [
        pytest.param("a b c d e f", "abcde", "abcd", "e", id="from the beginning"),
        pytest.param("a b c d e f", "cd", "cd", "", id="it began at the latest offset"),
        pytest.param("a b c d e f", "ad", "abcd", "", id="it had begun, so b and c are owed"),
        pytest.param("x y x y x y", "xyxy", "xy", "xy", id="shared ids do not show where it began"),
        pytest.param("x y x y x y", "xyxyxy", "xy", "yxxy", id="nor do they hide that it read everything"),
    ],
)
def test_what_a_consumer_owes_between_offsets_2_and_4(stored, seen, due, optional):
    assert owed({KEY: log(stored)}, seen, {KEY: 2}, {KEY: 4}) == (list(due), list(optional))


def test_a_topic_that_it_does_not_read_is_not_owed():
    other = ("invoices", 0)
    assert owed({KEY: log("a b"), other: log("c d")}, "a", {}, {KEY: 2, other: 2})[0] == ["a", "b"]
