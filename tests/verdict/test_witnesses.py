"""One anomaly is planted in a sound story. Every witness that can see it gives the same verdict and count."""

from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kafkalab.history.events import End, Start
from kafkalab.history.service_events import Listed
from kafkalab.history.wire_events import Undecoded
from kafkalab.verdict.judge import judge
from tests.history.building import history
from tests.verdict.stories import WITNESSES, Story, by_workload, judged, stored, told_by

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=12)
places = st.integers(4, 30).flatmap(lambda count: st.tuples(st.just(count), st.integers(2, count - 1)))


def lose(story, n):
    """The next record takes its offset, as after a truncation."""
    story.log.remove(n)
    story.acknowledged = {id: offset - (id > n) for id, offset in story.acknowledged.items()}


def duplicate(story, n):
    story.retried = [n]
    story.log.insert(n, n)
    story.acknowledged = {id: offset + (id >= n) for id, offset in story.acknowledged.items()}


def skip(story, n):
    story.unread = [n - 1]


def reorder(story, n):
    story.retried = [n]
    story.log[n - 1 : n + 1] = n + 1, n
    story.acknowledged |= {n: n, n + 1: n - 1}


def commit_what_was_aborted(story, n):
    story.transactions = [([n], "aborted")]


def tear(story, n):
    story.transactions, story.aborted = [([n, n + 1], "committed")], [n - 1]


# The anomaly, and the witnesses to a service that can see it. A pipeline that skips an input loses its output.
PLANTED = [
    (lose, {"tap": "lost", "ids": "lost", "feeder": "lost"}),
    (duplicate, {"tap": "duplicated", "ids": "duplicated", "feeder": "duplicated"}),
    (skip, {"tap": "skipped", "ids": "skipped", "feeder": "lost"}),
    (reorder, {"tap": "reordered"}),
    (commit_what_was_aborted, {"tap": "aborted_read"}),
    (tear, {"tap": "torn", "ids": "lost", "feeder": "lost"}),
]
STRICT = {"guarantee": "exactly-once", "ordered": True}
EVERY_CHOICE = [chosen for size in range(4) for chosen in combinations(WITNESSES, size)]


def planted(plant, place):
    plant(story := Story.sound(place[0]), place[1])
    return story


@seeded
@given(st.integers(1, 30))
def test_a_sound_story_passes_with_every_witness(count):
    story = Story.sound(count)
    assert judge(history(by_workload(story))).passed
    for witnesses in EVERY_CHOICE[1:]:
        assert judge(history(told_by(story, witnesses))).passed
    assert judge(history(told_by(story, WITNESSES, **STRICT))).passed


@pytest.mark.parametrize(("plant", "seen"), PLANTED)
@seeded
@given(place=places)
def test_every_witness_gives_the_same_verdict_and_count(plant, seen, place):
    story = planted(plant, place)
    own = judge(history(by_workload(story)))
    assert (own.verdict, own.tallies[0].counts[seen["tap"]]) == ("fail", 1)
    for witness, anomaly in seen.items():
        result = judge(history(told_by(story, [witness], **STRICT)))
        assert (witness, result.verdict, result.count_of(anomaly)) == (witness, "fail", 1)
    together = judge(history(told_by(story, WITNESSES, **STRICT)))
    assert (together.verdict, together.count_of(seen["tap"])) == ("fail", 1)


@pytest.mark.parametrize(("plant", "seen"), PLANTED)
@seeded
@given(place=places, data=st.data())
def test_taking_evidence_away_never_turns_a_fail_into_a_pass(plant, seen, place, data):
    """Whole witnesses are missing, or whole kinds of event, or the tap could not read something."""
    story = planted(plant, place)
    for witnesses in EVERY_CHOICE:
        assert not judge(history(told_by(story, witnesses, **STRICT))).passed
    for events in (by_workload(story), told_by(story, WITNESSES, **STRICT)):
        kinds = sorted({(e.kind, getattr(e, "file", "")) for e in events if not isinstance(e, Start)})
        gone = data.draw(st.sets(st.sampled_from(kinds), min_size=1, max_size=3))
        kept = [e for e in events if (e.kind, e.file if isinstance(e, Listed) else "") not in gone]
        unread = Undecoded(
            4.0, data.draw(st.sampled_from([None, 0])), data.draw(st.sampled_from(["Fetch", "Produce"])), 1
        )
        assert not judge(history(kept)).passed
        assert not judge(history([*events, unread])).passed


@pytest.mark.parametrize(("plant", "seen"), PLANTED)
@seeded
@given(place=places, data=st.data())
def test_nor_does_taking_any_lines_out_of_a_history(plant, seen, place, data):
    first, *events = [
        e for e in told_by(planted(plant, place), WITNESSES, **STRICT) if not isinstance(e, End)
    ]
    gone = data.draw(st.sets(st.sampled_from(range(len(events))), min_size=1))
    kept = [event for number, event in enumerate(events) if number not in gone]
    assert not judge(history([first, *kept, replace(End(11.0), after=len(events) + 1)])).passed


@pytest.mark.parametrize(("plant", "seen"), PLANTED)
def test_nothing_that_was_found_is_allowed_away(plant, seen):
    allowed = ("loss", "skips", "duplicates", "order", "recovery")
    events = told_by(planted(plant, (9, 4)), ["tap"], allowed=allowed, **STRICT)
    assert judge(history(events)).verdict == "fail"


@pytest.mark.parametrize(("later", "verdict"), [(3, "pass"), (2, "fail")])
def test_listings_from_before_the_first_fault_do_not_stand_in_for_later_records(later, verdict):
    """All nine records share one id. Six came before the first fault, and the consumer listed those then."""
    lines = [Listed(5.0, "acked", [7] * 9), Listed(1.0, "seen", [7] * 6), Listed(5.0, "seen", [7] * later)]
    result = judged(*stored([7] * 9, ids=True, ready=6), *lines)
    assert (result.verdict, result.count_of("skipped")) == (verdict, 3 - later)
