"""The shrinker, against made-up answers to whether a schedule fails."""

import random
from collections import Counter
from itertools import islice

import pytest

from kafkalab.explore.generating import schedules
from kafkalab.explore.kinds import scope_of
from kafkalab.explore.schedule import Begin, End, Fault, Wait, faults_of, steps_of
from kafkalab.explore.shrinking import Shrinker
from kafkalab.spec.options import ClusterOptions

SPEC = ClusterOptions().spec()
DRAWN = list(islice(schedules(5, scope_of(SPEC, None)), 30))
LONG = max(DRAWN, key=len)


def shrunk(schedule, fails, spent=lambda: 0, suspects=()):
    shrinker = Shrinker(schedule, SPEC, fails, spent, suspects)
    shrinker.shrink()
    return shrinker


def needing(*faults):
    return lambda schedule: set(faults) <= set(faults_of(schedule))


def test_it_keeps_exactly_the_faults_that_are_needed():
    chance = random.Random(1)
    for schedule in DRAWN:
        needed = chance.sample(faults_of(schedule), min(2, len(faults_of(schedule))))
        shrinker = shrunk(schedule, needing(*needed))
        assert set(faults_of(shrinker.best)) == set(needed)
        assert shrinker.repeats == (5, 5) and shrinker.finished


def test_a_stale_replica_takes_six_steps_and_few_runs():
    schedule = next(each for each in DRAWN if faults_of(each)[0].target == ("follower",))
    stale, rest = pattern = [fault for fault in faults_of(schedule) if fault.of_pattern]
    played = []

    def fails(candidate):
        played.append(candidate)
        return candidate[:5] == schedule[:5]

    assert (schedule[0], *schedule[2:4]) == (Begin(stale), Begin(rest), End(stale))
    assert len(steps_of(shrunk(schedule, fails, suspects=[pattern]).best)) == 6
    assert faults_of(played[0]) == pattern and len(played) <= 10


def test_a_failure_that_comes_two_times_in_three_is_shrunk_all_the_same():
    for start in range(3):
        culprit, plays = faults_of(LONG)[-1], Counter()

        def fails(schedule, culprit=culprit, plays=plays, start=start):
            plays[schedule] += 1
            return culprit in faults_of(schedule) and plays[schedule] % 3 != start

        shrinker = shrunk(LONG, fails)
        assert faults_of(shrinker.best) == [culprit]
        assert shrinker.repeats in ((3, 5), (4, 5))


def test_a_schedule_that_failed_by_luck_is_given_up():
    luck = [True]
    shrinker = shrunk(LONG, lambda schedule: schedule == LONG or bool(luck and luck.pop()))
    assert (shrinker.best, shrinker.repeats) == (LONG, (5, 5))


def test_a_run_with_no_verdict_is_neither_a_failure_nor_a_pass():
    culprit, seen = faults_of(LONG)[0], Counter()

    def fails(schedule):
        seen[schedule] += 1
        return None if seen[schedule] == 1 else culprit in faults_of(schedule)

    shrinker = shrunk(LONG, fails)
    assert (faults_of(shrinker.best), shrinker.repeats) == ([culprit], (4, 4))
    assert shrunk(LONG, lambda _: None).best == LONG


def test_it_stops_at_its_limit_and_leaves_time_to_repeat():
    played = []
    shrinker = shrunk(LONG, lambda each: played.append(each) or each == LONG, lambda: (len(played) + 1) / 10)
    assert len(played) == 10 and not shrinker.finished
    assert shrinker.repeats == (5, 5)


def test_what_cannot_be_smaller_is_finished_though_the_time_ends_its_repeats():
    played, outage = [], (Begin(Fault("long_kill", ("brokers",))), Wait(50))
    shrinker = shrunk(outage, lambda each: played.append(each) or True, lambda: len(played) / 1.5)
    assert (shrinker.finished, shrinker.repeats) == (True, (3, 3))


def test_the_best_survives_an_interrupt():
    answers = [True]

    def fails(_):
        if not answers:
            raise KeyboardInterrupt
        return answers.pop()

    shrinker = Shrinker(LONG, SPEC, fails, lambda: 0)
    with pytest.raises(KeyboardInterrupt):
        shrinker.shrink()
    assert len(shrinker.best) < len(LONG) and shrinker.repeats == (1, 1)
