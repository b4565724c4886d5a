"""A check that is due needs evidence. What nobody could supply is a note."""

from dataclasses import replace

import pytest

from kafkalab.history.events import Fault, StepDone
from kafkalab.history.service_events import Input, Inputs, Removed, Yield
from kafkalab.history.wire_events import ClientSeen, Committed, Deleted, Ended, Joined, Undecoded
from kafkalab.verdict.judge import judge
from tests.history.building import changed, history, leader_kill, without
from tests.verdict.stories import COMMITS, JAVA, committed, fetched, judged, listed, service, stored, wrote

SOUND = [JAVA, wrote([1, 2, 3], 0), *stored([1, 2, 3])]
READER = [JAVA, fetched(0, 3), *committed(3), *stored([1, 2, 3], ids=True)]
KILL = [Fault(6.0, "kill", (), instances=(1,)), Fault(6.5, "start", (), instances=(1,))]
ONCE = {"guarantee": "exactly-once"}


def reading(*events, **described):
    return judged(*events, habits=(COMMITS,), **described)


def test_a_pass_says_what_it_proved_and_what_it_could_not_see():
    result = judged(*SOUND)
    assert (result.verdict, result.not_checked, result.warnings, result.reason) == ("pass", (), (), None)
    assert result.proved.startswith("Through 1 fault, your service lost none of 3 acknowledged records")
    assert "dropped before it sent" in result.proved and "KAFKALAB_ACKS" in result.proved
    assert (
        "before it sent"
        not in judged(*SOUND[:2], *stored([1, 2, 3], ids=True), *listed("acked", [1, 2, 3])).proved
    )


@pytest.mark.parametrize(
    ("result", "check", "fix"),
    [
        pytest.param(lambda **d: judged(*stored([1, 2]), **d), "loss", "KAFKALAB_ACKS", id="no tap"),
        pytest.param(
            lambda **d: judged(*SOUND[:2], *stored([1, 2, 3, 4]), **d),
            "loss",
            "did not pass the tap",
            id="round it",
        ),
        pytest.param(
            lambda **d: reading(*stored([1, 2]), **d), "skips", "KAFKALAB_SEEN", id="a reader with no tap"
        ),
        pytest.param(lambda **d: reading(*READER, *KILL, **d), "skips", "it was killed", id="killed"),
        pytest.param(
            lambda **d: reading(*READER, *committed(3, "audit"), **d), "skips", "client.id", id="two groups"
        ),
        pytest.param(
            lambda **d: reading(*READER, **ONCE, **d), "duplicates", "KAFKALAB_SEEN", id="processing"
        ),
        pytest.param(
            lambda **d: judged(JAVA, wrote([1, 1], 0), *stored([1, 1]), **ONCE, **d),
            "duplicates",
            "--id-from",
            id="alike",
        ),
        pytest.param(
            lambda **d: judged(*stored([1], ids=True), *listed("acked", [1]), ordered=True, **d),
            "order",
            "--no-tap",
            id="order",
        ),
        pytest.param(
            lambda **d: judged(*SOUND, instances=2, **d), "recovery", "instances apart", id="instances"
        ),
    ],
)
def test_a_gap_costs_the_verdict_unless_that_very_gap_is_allowed(result, check, fix):
    plain = result()
    assert (plain.verdict, plain.not_checked) == ("error", (check,))
    assert fix in plain.reason
    assert (
        result(allowed=tuple({"loss", "skips", "duplicates", "order", "recovery"} - {check})).verdict
        == "error"
    )
    allowed = result(allowed=(check,))
    assert (allowed.verdict, allowed.not_checked) == ("pass", (check,))
    assert f"As you allowed, {check} went unchecked" in allowed.proved


GAVE_UP = [JAVA, wrote([1], 0), wrote([2, 3], None, "unanswered", 3.5), wrote([4], 1, t=6.0)]


def test_records_that_a_client_gave_up_on_are_counted_and_ids_decide():
    assert "gave up on 2 records that never reached orders" in judged(*GAVE_UP, *stored([1, 4])).reason
    log = stored([1, 4], ids=True)
    assert judged(*GAVE_UP, *log, *listed("acked", [1, 4])).passed
    assert judged(*GAVE_UP, *log, *listed("acked", [1, 2, 4])).client.lost == ("id-2",)


@pytest.mark.parametrize(("t", "faults"), [(5.9, KILL), (9.8, [])])
def test_records_in_flight_when_the_lab_ends_the_program_are_no_gap(t, faults):
    later = [wrote([3], 1, t=8.0)] if faults else []
    assert judged(
        JAVA,
        wrote([1], 0),
        wrote([2], None, "unanswered", t),
        *faults,
        *later,
        *stored([1, 3][: 1 + len(later)]),
    ).passed


def test_retries_do_not_hide_records_that_went_round_the_tap():
    result = judged(*SOUND[:2], wrote([1, 2, 3], None, "failed", 2.5), *stored([1, 2, 3, 7, 8, 9]))
    assert "3 records in orders did not pass the tap" in result.reason


def test_a_partition_that_was_recorded_twice_holds_no_duplicates():
    assert judged(*SOUND, wrote([1], None, "unanswered", 2.5), *stored([1, 2, 3]), **ONCE).passed


def test_stray_bytes_hide_no_skip_and_cost_no_verdict():
    stray = Undecoded(1.0, None, "bytes that are not Kafka's protocol", 1)
    assert (
        reading(JAVA, fetched(0, 1), fetched(2, 3), *committed(3), *stored([1, 2, 3]), stray).verdict
        == "fail"
    )
    assert reading(*READER, stray).passed


def test_only_the_client_whose_fetches_were_unread_is_spared():
    skipping = [JAVA, fetched(0, 1), *committed(3), *stored([1, 2, 3])]
    other = ClientSeen(0.1, 1, "worker", "librdkafka", "2")
    assert reading(*skipping, Undecoded(2.0, 0, "Fetch v99", 1)).not_checked == ("skips",)
    assert reading(*skipping, other, Undecoded(2.0, 1, "Fetch v99", 1)).verdict == "fail"


def test_a_share_consumer_has_no_verdict():
    assert judged(*SOUND, Undecoded(2.0, 0, "ShareFetch v1", 9)).not_checked == ("recovery", "skips")


def test_a_consumer_with_no_group_skips_too():
    result = reading(JAVA, fetched(1, 2), fetched(4, 5), *stored([1, 2, 3, 4, 5, 6]))
    assert (result.verdict, result.count_of("skipped")) == ("fail", 2)


@pytest.mark.parametrize(("again", "skipped"), [([], 3), ([fetched(2, 5, 4.0, epoch=1)], 0)])
def test_an_offset_that_was_fetched_before_a_truncation_is_owed_again(again, skipped):
    traffic = [JAVA, fetched(0, 5, epoch=0), *again, fetched(5, 7, 4.5, epoch=1), *committed(7)]
    result = reading(*traffic, *stored(range(1, 8), epochs=(0, 0, 2, 1)))
    assert result.count_of("skipped") == skipped
    assert result.passed or "when the log was cut back" in result.reason


def test_an_id_that_is_listed_twice_fails_only_exactly_once():
    events = [*READER, *KILL, *listed("seen", [1, 2, 2, 3])]
    assert (reading(*events).verdict, reading(*events).count_of("repeated")) == ("pass", 1)
    assert reading(*events, **ONCE).reason.startswith("Your consumer processed 1 record again")


@pytest.mark.parametrize(("log", "verdict"), [([1, 2, 3], "fail"), ([1, 2, 2], "pass")])
def test_a_consumer_must_not_process_what_only_aborted_transactions_hold(log, verdict):
    assert reading(*stored(log, hidden=[1], ids=True), *listed("seen", sorted(set(log)))).verdict == verdict


def test_kafka_go_hands_on_aborted_records_whatever_it_asks_for():
    go = ClientSeen(0.1, 0, "app@host (github.com/segmentio/kafka-go)", None, None)
    result = reading(go, fetched(0, 3), *committed(3), *stored([1, 2, 3], hidden=[1]))
    assert (result.verdict, result.count_of("aborted_read")) == ("fail", 1)
    assert "No setting stops that" in result.warnings[0] and "ReadCommitted" not in result.warnings[0]
    assert reading(*READER[:-2], *stored([1, 2, 3], hidden=[1])).passed


@pytest.mark.parametrize(
    ("told", "still_open", "verdict"),
    [
        ("committed", (), "fail"),
        ("aborted", (), "pass"),
        ("unknown", (), "error"),
        (None, (), "error"),
        ("committed", (0, 1), "error"),
    ],
)
def test_hidden_records_are_lost_if_their_client_was_told_of_a_commit(told, still_open, verdict):
    sent, ended = (
        wrote([1, 2], 0, transactional=True, transaction=0),
        [Ended(4.0, 0, 0, told)] if told else [],
    )
    assert judged(JAVA, sent, *ended, *stored([1, 2], hidden=[0, 1], open=still_open)).verdict == verdict


def test_work_that_is_done_again_after_an_abort_is_neither_late_nor_doubled():
    first, second = (
        wrote([1, 2], 2 * n, t=3.0 + n, turn=2 * n, transactional=True, transaction=n) for n in (0, 1)
    )
    ends = [Ended(3.5, 0, 0, "unknown"), Ended(4.5, 0, 1, "committed")]
    assert judged(JAVA, first, second, *ends, *stored([1, 2, 1, 2], hidden=[0, 1]), **ONCE).passed


@pytest.mark.parametrize(
    ("idempotent", "ordered", "verdict"),
    [(False, False, "pass"), (False, True, "fail"), (True, False, "fail")],
)
def test_disorder_is_always_counted_and_fails_where_order_is_promised(idempotent, ordered, verdict):
    how = {"idempotent": idempotent, "producer": 7 if idempotent else -1}
    sent = [wrote([1], None, "failed", 2.5, **how), wrote([2], 0, **how), wrote([1], 1, t=3.5, turn=3, **how)]
    result = judged(JAVA, *sent, *stored([2, 1]), ordered=ordered)
    assert (result.verdict, result.count_of("reordered")) == (verdict, 1)


@pytest.mark.parametrize("producers", [(-1, -1), (7, 8)])
def test_two_producers_under_one_client_id_have_no_order(producers):
    sent = [wrote([id], 2 - id, producer=producer) for id, producer in zip((1, 2), producers, strict=True)]
    assert judged(JAVA, *sent, *stored([2, 1]), ordered=True).passed


def test_a_topic_that_the_program_deleted_has_lost_nothing():
    sent = [JAVA, wrote([1, 2], 0), wrote([3], 0, t=6.0), *stored([3])]
    assert judged(*sent).count_of("lost") == 2
    result = judged(*sent, Deleted(4.0, 0, "orders"))
    assert result.passed and any("deleted the topic orders" in check.text for check in result.checks)


def test_retention_is_a_note():
    removed = Removed(10.0, "orders", 0, "retention", [0, 1], [1, 2])
    log = stored([None, None, 3], ids=True, start=2, expired=True)
    result = judged(*SOUND[:2], removed, *log, *listed("acked", [1, 2, 3]))
    assert (result.verdict, result.not_checked) == ("pass", ())
    assert [check.name for check in result.checks if check.note] == ["retention"]


@pytest.mark.parametrize(
    ("topic", "transactional", "verdict"),
    [("settings", False, "fail"), ("orders", False, "pass"), ("orders", True, "error")],
)
def test_what_the_lab_never_read_excuses_no_id_of_another_topic(topic, transactional, verdict):
    logs = [
        event
        for name, log in (("orders", [1]), ("settings", [9]))
        for event in stored(
            log, ids=True, topic=name, missed=2 * (name == topic), transactional=transactional
        )
    ]
    assert judged(*logs, *listed("acked", [1, 2, 3])).verdict == verdict


def test_an_older_record_stands_in_for_no_lost_or_skipped_one():
    log = stored([1, 2, 1, 3], ids=True, began=2, ready=2)
    assert judged(*log, *listed("acked", [1, 2, 3])).client.lost == ("id-2",)
    assert reading(*log, *listed("seen", [1, 2, 3])).not_checked == ("skips",)
    assert reading(*log, *listed("seen", [1, 2, 1, 3])).passed


@pytest.mark.parametrize(("instances", "verdict"), [(2, "fail"), (1, "pass"), (None, "error")])
def test_one_input_that_two_instances_answer_is_a_duplicate(instances, verdict):
    traced = Inputs(10.3, [Yield(("invoices",), 2, 2, instances)], [Input("1", 0, 0, 3.0, 1, (2,), (2,))])
    result = judged(traced, input="orders", outputs=("invoices",), instances=2, allowed=("recovery",), **ONCE)
    assert result.verdict == verdict
    assert verdict != "fail" or "same group.id" in result.reason


@pytest.mark.parametrize("transactional", [False, True])
def test_a_pipeline_is_told_to_use_a_transaction_only_if_it_has_none(transactional):
    traced = Inputs(10.3, [Yield(("invoices",), 1, 1)], [Input("1", 0, 0, 3.0, 1, (2,), (1,))])
    commit = Committed(4.0, 0, "billing", "orders", 0, 1, transactional)
    reason = judged(traced, commit, input="orders", outputs=("invoices",), **ONCE).reason
    assert ("in one transaction" in reason) is not transactional


def test_a_run_in_which_no_fault_hit_has_no_verdict():
    for events in (leader_kill(), service(*SOUND)):
        skipped = changed(
            without(events, Fault),
            StepDone,
            {"verb": lambda verb: verb != "expect"},
            ok=None,
            skipped="no request came",
        )
        assert judge(history(skipped)).reason.startswith("No fault hit")
        only_looked = without(without(events, Fault), StepDone, verb=lambda verb: verb != "expect")
        assert judge(history(only_looked)).reason.startswith("No step made a fault")


def test_names_from_the_wire_stay_on_their_line():
    group = "g\u202e\nPASS"
    result = reading(replace(JAVA, client_id=group), fetched(0, 1), *committed(3, group), *stored([1, 2, 3]))
    assert "The group g\\u202e\\nPASS committed past" in result.reason


def test_one_id_in_two_topics_is_no_duplicate_and_vouches_for_neither():
    def both(orders, *more, **described):
        sent = [
            wrote([1, 2, 3], 0, topic="audit"),
            *(wrote([id], at, t=3.0 * (at + 1)) for at, id in enumerate(orders)),
        ]
        logs = [*stored(orders, ids=True), *stored([1, 2, 3], ids=True, topic="audit")]
        return judged(JAVA, *sent, *more, *logs, *listed("acked", [1, 2, 3]), **described)

    assert both([1, 2, 3], **ONCE).passed
    assert "gave up on 1 record" in both([1, 3], wrote([2], None, "failed", 3.5)).reason


def test_a_later_kill_excuses_nothing_that_a_new_producer_went_on_without():
    sent = [wrote([1], None, "failed", 2.5), wrote([2], 0, t=4.0, client=1)]
    assert judged(JAVA, replace(JAVA, client=1), *sent, *KILL, *stored([2])).not_checked == ("loss",)


def test_an_earlier_equal_record_settles_no_later_failure():
    failed = [wrote([1], 0), wrote([1], None, "failed", 3.5, turn=2), wrote([3], 1, t=6.0)]
    assert judged(JAVA, *failed, *stored([1, 3])).not_checked == ("loss",)
    # The attempt that a frozen broker never answered is noted after the retry.
    assert judged(
        JAVA, wrote([1], 0), wrote([1], None, "unanswered", 3.5), failed[-1], *stored([1, 3])
    ).passed


def test_a_transaction_that_a_kill_cut_short_was_not_given_up():
    sent = [wrote([id], id - 1, t=t, transactional=True, transaction=0) for id, t in ((1, 3.0), (2, 5.9))]
    assert judged(JAVA, *sent, Ended(10.0, 0, 0, "unknown"), *KILL, *stored([1, 2], hidden=[0, 1])).passed


def test_ids_of_one_topic_are_no_evidence_for_another():
    refunds = [fetched(0, 2, topic="refunds"), *stored([8, 9], ids=True, topic="refunds")]
    assert "fetched from refunds" in reading(*READER, *refunds, *KILL, *listed("seen", [1, 2, 3])).reason
    nameless = [*READER[:-2], *stored([1, 0, 0], ids=True), *KILL, *listed("seen", [1])]
    assert "finds no id in 2 records" in reading(*nameless).reason


def test_outputs_are_no_evidence_for_a_topic_beside_them():
    traced = Inputs(10.3, [Yield(("invoices",), 1, 1)], [Input("1", 0, 0, 3.0, 1, (1,), (1,))])
    result = judged(traced, *GAVE_UP, *stored([1, 4]), input="requests", outputs=("invoices",), habits=())
    assert result.not_checked == ("loss",)


def test_a_service_that_restores_its_own_table_or_reads_older_settings_is_no_consumer():
    table = [JAVA, wrote(range(1, 7), 0), fetched(0, 1), fetched(4, 6), *stored(range(1, 7), compacted=True)]
    settings = [fetched(0, 2, topic="settings"), *stored([8, 9], topic="settings", began=2)]
    assert judged(*table, *settings, *KILL, **ONCE).passed


def test_an_idle_group_elsewhere_and_a_commit_of_nothing_hide_no_skip_and_make_none():
    assert reading(*READER, Joined(0.3, 0, "control", topics=["commands"])).passed
    assert reading(
        JAVA,
        fetched(0, 1),
        *committed(1),
        Committed(6.0, 0, "billing", "orders", 0, -1, False),
        *stored([1, 2]),
    ).passed


def test_a_pass_claims_nothing_that_was_allowed_to_go_unchecked():
    events = [
        *SOUND[:2],
        *stored([1, 2, 3], ids=True),
        *listed("acked", [1, 2, 3]),
        Undecoded(2.0, 0, "Produce v99", 1),
    ]
    assert judged(*events).not_checked == ("order",)
    assert "in order" not in judged(*events, allowed=("order",)).proved
