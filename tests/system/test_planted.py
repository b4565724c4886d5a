"""One loss, one skip and one duplicate on real brokers, each beside the program's own count."""

import sys
from pathlib import Path

import pytest

from tests.driving import chaos

pytestmark = [pytest.mark.kafka]
FLAWED = ["--", sys.executable, Path(__file__).with_name("flawed_service.py")]


def play(lab, topic, steps, *arguments, code=1):
    Path("steps.yaml").write_text(f"wait_for_service: false\nsteps: [{steps}, {{expect: {{isr: all}}}}]\n")
    created = lab.create_topic(topic)
    (run,) = chaos("steps.yaml", "--topic", topic, *arguments, code=code)
    return (
        run,
        {each["witness"]: each for each in run["tallies"]},
        [value.decode() for value in created.values()],
    )


def lines(run, name):
    return Path(run["folder"], name).read_text().split()


def test_a_loss(lab):
    steps = "{cut: leader, as: old}, {expect: {leader: {not: old}}}, {heal: all}"
    run, tallies, stored = play(lab, "loses", steps, *FLAWED, "acks=1")
    gone = sorted(set(lines(run, "acked.txt")) - set(stored))
    assert sorted(run["client"]["lost"]) == gone != []
    assert tallies["tap"]["lost"] == tallies["ids"]["lost"] == len(gone)


def test_a_skip(lab):
    run, tallies, stored = play(lab, "skips", "{drop_answer: Produce}", *FLAWED, "group=skipper", "drops")
    assert run["client"]["skipped"] and set(run["client"]["skipped"]) <= set(stored) - set(
        lines(run, "seen.txt")
    )
    assert tallies["tap"]["skipped"] == 0  # it fetched them all


def test_a_duplicate(lab):
    flags = ["--guarantee", "exactly-once", *FLAWED, "acks=all"]
    _, tallies, stored = play(lab, "doubles", "{drop_answer: Produce}", *flags)
    assert tallies["tap"]["duplicated"] == tallies["ids"]["duplicated"] == len(stored) - len(set(stored)) > 0
