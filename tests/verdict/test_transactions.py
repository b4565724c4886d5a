"""The checks of transactions, each with its anomaly planted in a run that otherwise passes."""

from dataclasses import replace

import pytest

from kafkalab.history.events import End, Fault, Phase, Read, RequestHit, Settled, Stable, Transaction
from kafkalab.history.wire_events import ClientSeen, LateEnd
from kafkalab.report.pages import run_page
from kafkalab.scenario.resolved import TRANSACTION_OUTCOMES, ProducerPlan
from kafkalab.verdict.explanations.late_end import late_ends
from kafkalab.verdict.judge import judge
from kafkalab.verdict.result import Transactions
from tests.history.building import ALL, changed, history, leader_kill, start, step, without, write


def run(second="aborted", found=(), consumed=None, outcome=None, log_start=0):
    """Transactions 1, 3 and 4 hold records 1–2, 5–6 and 7–8, and 2 holds 3–4, of which `found` can be read.

    Transaction 1 is aborted. Record n is at offset 2n, so that markers leave gaps.
    """

    def reads(source, ids):
        ids = [*ids, 5, 6, 7, 8]
        return Read(10, source, 0, [2 * id for id in ids], ids)

    told = {1: "aborted", 2: second, 3: "committed", 4: "committed"}
    return [
        start(producer=ProducerPlan(transactional=True), outcome=outcome),
        *(write(id, id, offset=2 * id) for id in range(1, 9)),
        *(Transaction(2 * n + 0.5, n, 2 * n - 1.5, told[n], 1, [2 * n - 1, 2 * n]) for n in told),
        step(4, "abort the transaction", "transaction"),
        step(5, "expect transactions accepted"),
        Phase(6.6, "healing"),
        Phase(6.7, "recovered"),
        reads("group", found if consumed is None else consumed),
        reads("final", found),
        Settled(10, 0, 18, dict.fromkeys(ALL, 18), log_start=log_start),
        Phase(10.5, "read"),
        End(11),
    ]


def failed(events):
    result = judge(history(events))
    names = {check.name for check in result.checks if check.ok is False}
    assert result.verdict == ("fail" if names else "pass"), result.reason
    return names


@pytest.mark.parametrize(
    ("told", "found", "anomalies"),
    [
        ("committed", [3, 4], set()),
        ("committed", [4], {"lost", "lost_commit", "torn"}),
        ("committed", [], {"lost", "lost_commit"}),
        ("aborted", [], set()),
        ("aborted", [3], {"aborted_read", "torn"}),
        ("aborted", [3, 4], {"aborted_read"}),
        ("unknown", [], set()),
        ("unknown", [3, 4], set()),
        ("unknown", [3], {"lost", "lost_commit", "torn"}),
    ],
)
def test_each_outcome_against_what_can_be_read(told, found, anomalies):
    assert failed(run(told, found)) == anomalies


def test_what_only_the_group_was_given_counts_as_read():
    assert "aborted_read" in failed(run("aborted", consumed=[3]))
    assert "lost_commit" in failed(run("unknown", consumed=[3, 4]))


def test_retention_tears_nothing():
    assert failed(run("committed", [4], log_start=7)) == set()


def test_an_expected_tear_passes_only_if_it_happens():
    outcome = {"torn": "some", "aborted_read": "some"}
    assert failed(run(outcome=outcome)) == {"torn", "aborted_read"}
    result = judge(history(run(found=[3], outcome=outcome)))
    assert (result.verdict, result.transactions) == ("pass", Transactions(2, 2, 0, torn=1))
    assert next(check.evidence for check in result.checks if check.name == "torn") == (
        "transaction 2, aborted at 4.5 s with no error: record 3 took effect, and record 4 did not",
    )


def test_a_lost_commit_that_is_expected_may_lose_records():
    assert failed(run("committed", [4], outcome={"lost_commit": "some"})) == set()


def test_what_could_not_be_checked_does_not_pass():
    unread = judge(history(without(run("committed"), Phase, phase="read")))
    assert {check.ok for check in unread.checks if check.name in TRANSACTION_OUTCOMES} == {None}
    none_committed = changed(run(), Transaction, {"outcome": "committed"}, outcome="aborted")
    assert "no commit to lose" in judge(history(without(none_committed, Read))).reason


def test_a_check_runs_only_if_the_first_event_names_it():
    first, *rest = run(found=[3])
    older = {name: amount for name, amount in first.outcome.items() if name not in TRANSACTION_OUTCOMES}
    assert failed([replace(first, outcome=older), *rest]) == set()
    plain = judge(history(leader_kill()))
    assert plain.transactions is None
    assert {check.name for check in plain.checks}.isdisjoint(TRANSACTION_OUTCOMES)


def test_the_page_shows_transactions_and_a_frozen_stable_offset():
    transactions = [event for event in run(found=[3]) if isinstance(event, Transaction)]
    events = history([*leader_kill(), *transactions, Stable(1, 10), Stable(5, 50), Stable(5.5, None)])
    page = run_page(events, judge(events))
    assert page.count("data-transaction=") == 4
    assert (
        ">4 aborted but read<" in page
    )  # all records are in this log, so those of both aborted ones are read
    assert "below the last stable offset" in page
    assert "From 1.1 s to 5.0 s an open transaction kept read_committed consumers at offset 10." in page


@pytest.mark.parametrize(
    ("answer", "placed", "ok", "binding"),
    [
        ((True, None), True, False, True),
        ((True, None), False, False, True),
        ((True, "PRODUCER_FENCED"), True, True, True),
        ((True, "CONCURRENT_TRANSACTIONS"), True, None, True),
        ((False, None), True, None, True),
        ((False, None), False, None, False),
        (None, True, None, True),
    ],
)
def test_a_services_late_commit(answer, placed, ok, binding):
    events = [
        start(),
        ClientSeen(1, 0, "rdkafka", "confluent-kafka-python", "2"),
        Fault(2, "release", (), request="EndTxn", rule="1"),
        *([RequestHit(2, "2", "at", "EndTxn", "rdkafka", 1)] if placed else []),
        *([LateEnd(2, 0, "invoicer", *answer)] if answer else []),
    ]
    (check,) = late_ends(history(events))
    assert (check.ok, not check.note) == (ok, binding)
    assert ok is not False or all(
        word in check.text for word in ("KAFKA-17754", "confluent-kafka", "KIP-890")
    )
