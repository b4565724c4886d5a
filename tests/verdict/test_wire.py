"""The tap as a witness, in histories of format 2, which have the least to go on.

A record's content is one letter here, so a string stands for a batch or a log. A "." is an empty offset.
"""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kafkalab.history.events import ClientCheck, ClientIds, ClientInfo
from kafkalab.history.loading import read_history
from kafkalab.history.wire_events import (
    Bounds,
    ClientSeen,
    Committed,
    Fetched,
    Joined,
    Produced,
    Refused,
    Stored,
    Undecoded,
)
from kafkalab.report.files import write_reports
from kafkalab.verdict.judge import judge
from tests.history.building import history, in_order, leader_kill, save

SARAMA = ClientSeen(0.1, 0, "sarama", "sarama", "v1.62.0")
RECOVERED = ClientCheck(9.5, "traffic", "ok", "Your program writes again after recovery.")
JOINED = Joined(0.2, 0, "billing")
MANY = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"


def wrote(letters, offset=None, outcome="acknowledged", t=3.0, **changes):
    offsets = [] if offset is None else list(range(offset, offset + len(letters)))
    plain = Produced(t, 0, 1, "orders", 0, "all", False, False, outcome, list(map(ord, letters)), offsets)
    return replace(plain, **changes)


def sent(letters):
    return wrote(letters, outcome="sent", acks="0")


def unanswered(letters):
    return wrote(letters, outcome="unanswered", t=2.5)


def fetched(first, end, client=0, isolation="read_committed"):
    return Fetched(1 + first / 100, client, "orders", 0, first, end, isolation)


def committed(offset):
    return Committed(5 + offset / 100, 0, "billing", "orders", 0, offset, False)


def events(
    log, *traffic, seen=SARAMA, guarantee="at-least-once", hidden=(), start=0, compacted=False, written=0
):
    kept = {offset: ord(letter) for offset, letter in enumerate(log) if letter != "." and offset >= start}
    return in_order(
        [
            *leader_kill(format=2, client=ClientInfo(("./service",), (), (), "value", guarantee)),
            seen,
            *traffic,
            RECOVERED,
            Stored(10.0, "orders", 0, list(kept), list(kept.values()), hidden),
            Bounds(10.0, "orders", 0, start, len(log), compacted, expired=start > 0),
            ClientIds(10.1, None, (), written=written or sum(isinstance(e, Produced) for e in traffic)),
        ]
    )


def judged(*arguments, **options):
    return judge(history(events(*arguments, **options)))


def counts(result):
    (client,) = result.clients
    return client.acknowledged, client.lost, client.duplicated


def test_a_client_whose_records_are_all_there_passes_with_nothing_unchecked():
    result = judged("abc", wrote("abc", 0, idempotent=True))
    assert (result.verdict, counts(result)) == ("pass", (3, 0, 0))
    assert (result.not_checked, result.warnings, result.notes) == ((), (), ())


@pytest.mark.parametrize(
    ("log", "traffic", "options", "lost"),
    [
        ("a", [wrote("abc", 0)], {}, 2),
        ("axy", [wrote("abc", 0), wrote("xy", 1)], {}, 2),
        ("acb", [wrote("abc", 0), unanswered("bc")], {}, 2),
        ("a.c", [wrote("abc", 0)], {}, 1),
        # Equal records, and offsets that were given out twice.
        ("aaa", [wrote("aaa", 0), wrote("aa", 1)], {}, 2),
        ("a..z", [wrote("abc", 0), wrote("xyz", 1)], {"compacted": True}, 2),
        ("axyz", [wrote("abc", 0), wrote("xyz", 1)], {"start": 3}, 2),
        ("a", [wrote("abc", 0)], {"compacted": True}, 2),
        ("ac", [sent("abc")], {}, 1),
        ("aa", [sent("aaa")], {}, 1),
        ("a", [sent("a"), wrote("a", 0)], {}, 1),
    ],
)
def test_loss(log, traffic, options, lost):
    result = judged(log, *traffic, **options)
    assert (result.verdict, result.clients[0].lost, result.service_counts[1]) == ("fail", lost, lost)


@pytest.mark.parametrize(
    ("log", "traffic", "options", "not_checked"),
    [
        ("a", [wrote("a", 0), unanswered("b"), wrote("c", outcome="failed")], {}, ("loss",)),
        ("..c", [wrote("abc", 0)], {"compacted": True}, ()),
        ("ab.", [wrote("ab", 0, transactional=True)], {"hidden": [0, 1]}, ("loss",)),
        ("cab", [sent("abc")], {}, ()),
        ("abc", [wrote("abc", 0)], {"start": 2}, ()),
        ("..c", [sent("abc")], {"compacted": True}, ("loss",)),
    ],
)
def test_no_loss(log, traffic, options, not_checked):
    result = judged(log, *traffic, **options)
    assert (result.verdict, result.clients[0].lost, result.not_checked) == (
        "error" if not_checked else "pass",
        0,
        not_checked,
    )


def test_records_that_all_aged_out_are_not_shown_as_kept():
    result = judged("abc", wrote("abc", 0), start=3)
    assert "retention" in [check.name for check in result.checks if check.note]
    assert "lost none of 3" not in result.proved


def test_a_loss_names_its_cause_and_the_fix_in_the_clients_terms():
    assert judged("a", wrote("abc", 0, acks="1")).reason == (
        "sarama sent acks=1; broker-1 acknowledged 2 records that it never replicated, and they are lost. "
        "Set Producer.RequiredAcks = WaitForAll."
    )


def test_a_loss_to_a_reused_sequence_number_is_not_put_down_to_the_cluster():
    traffic = [unanswered("a"), wrote("b", 0, idempotent=True, reused=True)]
    assert judged("a", *traffic, seen=ClientSeen(0.1, 0, "kafkajs", None, None)).reason == (
        "kafkajs gave new records the sequence number of earlier ones. Kafka took them for a retry, so it "
        "acknowledged 1 record and did not store it. Await each send() before the next."
    )


@pytest.mark.parametrize(
    ("client_id", "software", "fix"),
    [
        ("producer-1", "apache-kafka-java", "Set acks=all"),
        ("aiokafka-producer-1", None, 'Pass acks="all"'),
        ("", None, "RequiredAcks: kafka.RequireAll"),
        ("billing", "kgo", "kgo.AllISRAcks()"),
        ("kafkajs", "homemade", "Set acks=all"),
        ("billing", None, 'the client "billing" sends acks=1'),
    ],
)
def test_an_unsafe_setting_is_a_warning_even_when_nothing_was_lost(client_id, software, fix):
    result = judged("a", wrote("a", 0, acks="1"), seen=ClientSeen(0.1, 0, client_id, software, None))
    assert result.verdict == "pass"
    assert fix in result.warnings[0]
    assert "not idempotent" in result.warnings[1]


def test_reading_aborted_records_is_a_warning():
    result = judged("ab", fetched(0, 2, isolation="read_uncommitted"), hidden=[1])
    assert result.warnings == (
        "sarama reads aborted records of orders too. Set Consumer.IsolationLevel = ReadCommitted",
    )


@pytest.mark.parametrize(("guarantee", "verdict"), [("at-least-once", "pass"), ("exactly-once", "fail")])
def test_a_retry_that_is_stored_twice_fails_only_exactly_once(guarantee, verdict):
    result = judged("abab", unanswered("ab"), wrote("ab", 2), guarantee=guarantee)
    assert (result.verdict, counts(result)) == (verdict, (2, 0, 2))


@pytest.mark.parametrize(
    ("log", "traffic", "options", "not_checked"),
    [
        ("ab", [unanswered("ab"), wrote("ab", 0)], {}, ()),
        ("aa", [wrote("aa", 0, idempotent=True)], {}, ("duplicates",)),
        ("aa", [wrote("a", 0), wrote("a", 1)], {}, ("duplicates",)),
        ("a.a", [unanswered("a"), wrote("a", 2)], {"hidden": [0]}, ()),
        ("aaa", [wrote("a", 0), unanswered("a"), wrote("a", 2)], {}, ("duplicates",)),
        # It sends each record twice, and does not retry.
        ("aabbcc", [wrote("aabb", 0), unanswered("c"), wrote("c", 5)], {}, ("duplicates",)),
    ],
)
def test_what_is_no_sure_duplicate_never_fails(log, traffic, options, not_checked):
    result = judged(log, *traffic, guarantee="exactly-once", **options)
    assert (result.verdict, result.clients[0].duplicated, result.not_checked) == (
        "error" if not_checked else "pass",
        0,
        not_checked,
    )


@pytest.mark.parametrize(
    ("software", "suspect"), [("confluent-kafka-python", True), ("apache-kafka-java", False)]
)
def test_an_idempotent_clients_duplicate_names_a_bug_only_where_it_has_one(software, suspect):
    traffic = [replace(unanswered("a"), idempotent=True), wrote("a", 1, idempotent=True)]
    seen = ClientSeen(0.1, 0, "orders", software, "1")
    result = judged("aa", *traffic, seen=seen, guarantee="exactly-once")
    assert (result.verdict, "max.in.flight=1" in result.reason) == ("fail", suspect)


def test_a_heartbeat_hides_no_duplicate_of_another_record():
    traffic = [wrote(f"{MANY}--", 0), unanswered("!"), wrote("!", len(MANY) + 3)]
    assert judged(f"{MANY}--!!", *traffic, guarantee="exactly-once").verdict == "fail"


@pytest.mark.parametrize(
    ("traffic", "options", "verdict"),
    [
        ([fetched(0, 2), fetched(4, 6), committed(6)], {}, "fail"),
        ([fetched(0, 2), committed(6)], {}, "fail"),
        ([fetched(0, 2), fetched(2, 6, client=1), committed(6)], {}, "fail"),
        ([fetched(0, 2), fetched(4, 6), committed(2)], {}, "pass"),
        ([fetched(0, 2), fetched(4, 6), committed(6)], {"hidden": [2, 3]}, "pass"),
        ([fetched(3, 3), fetched(3, 6), committed(6)], {}, "pass"),
        ([Joined(0.3, 1, "billing"), fetched(0, 2), fetched(2, 6, client=1), committed(6)], {}, "pass"),
    ],
)
def test_a_group_fails_if_it_commits_past_records_that_it_never_fetched(traffic, options, verdict):
    result = judged("abcdef", ClientSeen(0.1, 1, "other", None, None), JOINED, *traffic, **options)
    assert result.verdict == verdict
    assert result.passed or "The group billing committed past" in result.reason


@pytest.mark.parametrize("first", [2, 4])
def test_groups_that_share_a_client_id_and_a_topic_are_not_checked_for_skips(first):
    audit = [Joined(0.3, 0, "audit"), replace(committed(6), group="audit")]
    result = judged("abcdef", JOINED, fetched(0, 2), committed(2), fetched(first, 6), *audit)
    assert (result.verdict, result.not_checked) == ("error", ("skips",))


def test_a_group_that_never_commits_may_hide_a_skip_under_the_same_client_id():
    traffic = [JOINED, fetched(0, 2), committed(2), fetched(4, 6), committed(6)]
    result = judged("abcdef", *traffic, Joined(0.3, 0, "cache"), fetched(0, 6))
    assert (result.verdict, result.not_checked) == ("error", ("skips",))


def test_another_clients_fetches_do_not_cover_a_partition_that_the_group_passed_over():
    others = [ClientSeen(0.1, 1, "cache", None, None), fetched(0, 6, client=1)]
    elsewhere = replace(fetched(0, 3), partition=1)
    assert judged("abcdef", JOINED, *others, elsewhere, committed(0), committed(6)).verdict == "fail"


@pytest.mark.parametrize(
    ("again", "verdict", "not_checked"), [("a", "fail", ()), ("abc", "error", ("duplicates",))]
)
def test_the_wire_does_not_vouch_for_ids_that_are_stored_twice(again, verdict, not_checked):
    log, traffic = f"abc{again}", [wrote("abc", 0, idempotent=True), wrote(again, 3, idempotent=True)]
    run = events(log, *traffic, guarantee="exactly-once")
    result = judge(history([replace(e, stored=log) if isinstance(e, ClientIds) else e for e in run]))
    assert (result.verdict, result.not_checked) == (verdict, not_checked)


def test_a_producer_for_each_record_gets_one_cause():
    others = [replace(SARAMA, client=number, client_id=f"producer-{number}") for number in (1, 2)]
    writes = [wrote(letter, number, acks="1", client=number) for number, letter in enumerate("abc")]
    reason = judged("a", *others, *writes).reason
    assert reason.count("acks=1") == 1 and "2 records" in reason


def test_a_fetch_that_was_not_decoded_is_no_skip():
    result = judged("abcdef", JOINED, fetched(0, 2), Undecoded(2, 0, "Fetch v99", 1), committed(6))
    assert (result.verdict, result.not_checked) == ("error", ("skips",))


def test_a_service_that_stalls_is_told_the_errors_that_kafka_gave_it():
    result = judged(
        "a",
        wrote("a", 0),
        Refused(3.0, 0, "Produce", "NOT_LEADER_OR_FOLLOWER", 1),
        *(Refused(t, 0, "OffsetCommit", "UNKNOWN_MEMBER_ID", 2) for t in (4.0, 5.0, 7.0)),
        ClientCheck(6.0, "recovery", "failed", "your program stopped committing"),
    )
    assert result.checks[0].evidence == (
        "Kafka answered 4 OffsetCommit requests of sarama with UNKNOWN_MEMBER_ID from 4.0 to 5.0 s",
        "Kafka answered 1 Produce request of sarama with NOT_LEADER_OR_FOLLOWER at 3.0 s",
    )


def test_records_that_went_round_the_tap_are_not_checked():
    assert judged("abc", wrote("a", 0), written=3).not_checked == ("loss",)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("abc", min_size=1, max_size=8), st.text("abc", max_size=8), st.data())
def test_whatever_the_contents_a_truncation_loses_exactly_what_it_cut(before, after, data):
    kept = data.draw(st.integers(0, len(before)))
    result = judged(before[:kept] + after, wrote(before, 0), wrote(after, kept, t=5.0))
    assert counts(result) == (len(before + after), len(before) - kept, 0)


def test_a_saved_run_gives_the_same_clients_and_markup_stays_text(tmp_path):
    seen = ClientSeen(0.1, 0, "<script>\x1b[2J", None, None)
    run = events("a", wrote("abc", 0, acks="1"), JOINED, fetched(0, 1), committed(1), seen=seen)
    save(run, tmp_path)
    result = judge(saved := read_history(tmp_path))
    assert result.clients == judge(history(run)).clients
    write_reports(saved, result)
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script>\x1b" not in page and "\x1b" not in page
    (document,) = json.loads((tmp_path / "result.json").read_text())["runs"]
    assert document["clients"] == [
        {
            "client_id": seen.client_id,
            "software": None,
            "version": None,
            "acks": 1,
            "idempotent": False,
            "transactional": False,
            "isolation": "read_committed",
            "topics": ["orders"],
            "groups": ["billing"],
            "acknowledged": 3,
            "lost": 2,
            "duplicated": 0,
            "longest_stall": None,
        }
    ]
