from dataclasses import replace

import pytest

from kafkalab.history.events import End, Phase, Read, Settled, StepDone, Trouble, Write
from kafkalab.scenario.resolved import OUTCOMES, TRANSACTION_OUTCOMES, ProducerPlan
from kafkalab.verdict.judge import judge
from tests.history.building import changed, history, isolated_leader, leader_kill, read, without

OF_RECORDS = tuple(name for name in OUTCOMES if name not in TRANSACTION_OUTCOMES)


def judged(events, name):
    result = judge(history(events))
    return result.verdict, next(check.ok for check in result.checks if check.name == name)


def keeping(events, ids):
    """The final read finds only these records, each at its own offset."""
    kept = Read(10.6, "final", 0, [id - 1 for id in ids], list(ids))
    return [*without(events, Read, source="final"), kept]


def test_checks_are_named_as_the_outcomes():
    assert tuple(check.name for check in judge(history(leader_kill())).checks) == OF_RECORDS


@pytest.mark.parametrize(
    ("amount", "with_loss", "without_loss"),
    [("none", "fail", "pass"), ("some", "pass", "fail"), ("any", "pass", "pass"), ("all", "fail", "fail")],
)
def test_each_amount(amount, with_loss, without_loss):
    assert judge(history(isolated_leader(outcome={"lost": amount}))).verdict == with_loss
    assert judge(history(leader_kill(outcome={"lost": amount}))).verdict == without_loss


@pytest.mark.parametrize("name", OF_RECORDS)
@pytest.mark.parametrize("amount", ["some", "all"])
def test_finding_nothing_fails_a_demand(name, amount):
    assert judged(leader_kill(outcome={name: amount}), name) == ("fail", False)


def test_an_outcome_that_the_history_leaves_out_has_its_default():
    first, *events = isolated_leader()
    assert judged([replace(first, outcome={}), *events], "lost") == ("fail", False)


def test_all_lost_means_all_that_was_acknowledged_before_the_first_fault():
    events = leader_kill(outcome={"lost": "all"})
    assert judged(keeping(events, range(21, 101)), "lost") == ("pass", True)
    one_survives = judge(history(keeping(events, [7, *range(21, 101)])))
    assert one_survives.verdict == "fail"
    assert "not so for 1 of 20" in one_survives.reason


def test_all_needs_at_least_one():
    events = changed(
        leader_kill(outcome={"lost": "all"}), Write, {"t": lambda t: t < 2.05}, outcome="unknown"
    )
    assert judged(keeping(events, range(30, 101)), "lost") == ("fail", False)


@pytest.mark.parametrize("name", ["refused", "unknown"])
def test_all_failed_writes_means_all_that_were_sent_under_the_fault(name):
    def failing(ids):
        events = without(leader_kill(outcome={name: "all", "skipped": "any"}), Read, source="group")
        events = changed(events, Write, {"id": lambda id: id in ids}, outcome=name, offset=None)
        return keeping(events, [id for id in range(1, 101) if id not in ids])

    assert judged(failing(range(21, 81)), name) == ("pass", True)
    assert judged(failing(range(21, 80)), name) == ("fail", False)


def test_all_diverged_means_every_partition():
    events = changed(leader_kill(outcome={"diverged": "all"}), Settled, {}, log_ends={1: 100, 2: 99})
    assert judged(events, "diverged") == ("pass", True)
    assert judged([*events, Settled(10.5, 1, 0, {1: 0, 2: 0})], "diverged") == ("fail", False)


def test_a_demand_for_disorder_cannot_be_met_without_idempotence():
    events = leader_kill(outcome={"reordered": "some"}, producer=ProducerPlan(idempotence=False))
    assert judged(events, "reordered") == ("error", None)


@pytest.mark.parametrize("amount", ["some", "all"])
def test_steps_that_were_cut_short_had_no_chance_to_lose_anything(amount):
    events = leader_kill(outcome={"lost": amount})
    assert judged([*events, Trouble(3.0, "interrupted")], "lost") == ("error", None)
    assert judged(changed(events, StepDone, {"t": 4.3}, ok=False), "lost") == ("fail", None)


def test_trouble_after_the_steps_excuses_nothing():
    events = [*leader_kill(outcome={"lost": "some"}), Trouble(10.8, "interrupted")]
    assert judged(events, "lost") == ("fail", False)


def test_a_crash_during_the_steps_is_no_failed_demand():
    events = without(without(leader_kill(outcome={"refused": "some"}), Phase), End)
    assert judged(events, "refused") == ("error", None)


def test_an_outcome_that_this_release_does_not_know_leaves_no_verdict():
    first, *events = leader_kill()
    result = judge(history([replace(first, outcome={**first.outcome, "misrouted": "some"}), *events]))
    assert result.verdict == "error"
    assert 'a check named "misrouted"' in result.reason


@pytest.mark.parametrize("later", [[], [read(10.1, "group", range(61, 101), 60)]], ids=["stalls", "skips"])
def test_the_labs_group_must_get_every_record_unless_loss_is_expected(later):
    def unread(**changes):
        return [*without(leader_kill(**changes), Read, source="group", t=10.1), *later]

    assert judged(unread(), "skipped") == ("fail", False)
    assert judged(unread(outcome={"lost": "any"}), "skipped") == ("pass", True)


def test_a_run_that_does_not_name_the_skipped_check_is_not_judged_by_it():
    first, *events = without(leader_kill(), Read, source="group")
    older = {name: amount for name, amount in first.outcome.items() if name != "skipped"}
    result = judge(history([replace(first, format=1, outcome=older), *events]))
    assert result.verdict == "pass"
    assert "skipped" not in [check.name for check in result.checks]


@pytest.mark.parametrize(
    ("digests", "amount", "expected"),
    [
        ("aab", "none", ("fail", False)),
        ("aab", "some", ("pass", True)),
        ("aaa", "none", ("pass", True)),
        (["a", "a", None], "none", ("error", None)),
    ],
)
def test_logs_of_one_length_are_compared_by_their_digests(digests, amount, expected):
    events = leader_kill(outcome={"diverged": amount})
    events = changed(events, Settled, {}, digests=dict(enumerate(digests, 1)))
    assert judged(events, "diverged") == expected


@pytest.mark.parametrize("offsets", [True, False], ids=["acks=all", "acks=0"])
def test_the_labs_records_that_aged_out_are_not_lost_and_later_ones_still_are(offsets):
    def aged(ids):
        events = changed(without(leader_kill(), Read, source="final"), Settled, {}, log_start=30)
        events = events if offsets else changed(events, Write, {}, offset=None)
        return judge(history([*events, read(10.6, "final", ids, 30)]))

    result = aged(range(31, 101))
    assert (result.verdict, result.not_checked) == ("pass", ())
    assert [check.text for check in result.checks if check.note] == [
        "30 acknowledged records were deleted by retention before the final read."
    ]
    assert [loss.id for loss in aged(range(31, 100)).losses] == [100]
