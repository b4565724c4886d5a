"""Ids are single letters here, so a string stands for a file or a topic."""

import pytest

from kafkalab.history.events import ClientCheck, ClientIds, ClientInfo, StepDone
from kafkalab.verdict.judge import judge
from kafkalab.verdict.result import Check, ClientRecords
from tests.history.building import history, isolated_leader, leader_kill, without

CLIENT = ClientInfo(("./service",), ("orders",), ("billing",), "value")
WROTE = ClientCheck(9.5, "traffic", "ok", "Your producer wrote again after recovery.")


def ids(acked=None, stored="abc", seen=None, due=""):
    return ClientIds(10.8, acked, stored, seen, due)


def judged(*events):
    return judge(history([*leader_kill(client=CLIENT), *events]))


def test_a_tested_service_passes():
    result = judged(WROTE, ids("abc", "abcd", seen="abcda", due="abcd"))
    assert (result.verdict, result.notes) == ("pass", ())
    assert result.client == ClientRecords(acknowledged=3, lost=(), duplicated=0, seen=5, skipped=())
    assert Check("traffic", True, WROTE.text) in result.checks


def test_without_ids_the_result_says_that_loss_was_not_checked():
    result = judged(WROTE, ids())
    assert (result.verdict, result.client) == ("pass", ClientRecords())
    assert result.notes[0].startswith("loss not checked")
    assert "KAFKALAB_ACKS" in result.notes[0]


def test_a_failed_client_check_fails():
    result = judged(WROTE, ClientCheck(5.0, "program", "failed", "./service exited with code 1."))
    assert (result.verdict, result.reason) == ("fail", "./service exited with code 1.")


def test_an_untested_client_is_the_reason_for_all_that_is_missing():
    untested = ClientCheck(1.0, "traffic", "untested", "./service wrote nothing to orders.")
    assert judged(WROTE, untested, ids("abc")).verdict == "error"
    result = judge(history([*without(leader_kill(client=CLIENT), StepDone), untested]))
    assert (result.verdict, result.reason) == ("error", untested.text)


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        ([ids("abc")], "Nothing was observed of your traffic"),
        ([WROTE], "Your records were not read back"),
        ([WROTE, ids("")], "acknowledged ids is empty"),
        (
            [WROTE, ids("xy")],
            '--id-from value is probably wrong: your file has "x", and a stored record gives "a"',
        ),
        ([WROTE, ids("xy", seen="xy", due="abc")], "--id-from value is probably wrong"),
        ([WROTE, ids("abc", seen="abc")], "No record was due"),
    ],
)
def test_a_service_that_was_not_tested_never_passes(events, reason):
    result = judged(*events)
    assert result.verdict == "error"
    assert reason in result.reason


def test_a_loss_fails_whatever_the_scenario_expects():
    result = judge(history([*isolated_leader(client=CLIENT), WROTE, ids("abc", "b")]))
    assert (result.verdict, result.client.lost) == ("fail", ("a", "c"))
    assert result.reason == "2 of your 3 acknowledged records were lost."


def test_an_empty_topic_is_a_loss_and_no_wrong_id_from():
    result = judged(WROTE, ids("ab", ""))
    assert (result.verdict, result.client.lost) == ("fail", ("a", "b"))


def test_duplicates_are_reported_and_pass():
    result = judged(WROTE, ids("abc", "abbbc"))
    assert (result.verdict, result.client.duplicated) == ("pass", 2)


@pytest.mark.parametrize(
    ("acked", "stored", "verdict", "lost"),
    [
        pytest.param("aabb", "abab", "pass", (), id="every use of an id is stored"),
        pytest.param("aabb", "aab", "fail", ("b",), id="a shows that ids are reused"),
        pytest.param("aaaaa", "aa", "fail", ("a", "a", "a"), id="one id for all"),
        pytest.param("aabb", "a", "fail", ("b",), id="an id is wholly absent"),
        pytest.param("aabb", "ab", "error", None, id="the file may repeat its lines"),
        pytest.param("aab", "aaab", "error", None, id="a surplus may cover a loss"),
    ],
)
def test_an_id_that_is_listed_twice_hides_no_loss(acked, stored, verdict, lost):
    result = judged(WROTE, ids(acked, stored))
    assert (result.verdict, result.client.lost) == (verdict, lost)


@pytest.mark.parametrize(("seen", "skipped"), [("ac", ("b",)), ("", ("a", "b", "c")), ("x", ("a", "b", "c"))])
def test_a_skipped_record_fails(seen, skipped):
    result = judged(WROTE, ids(seen=seen, due="abbc"))
    assert (result.verdict, result.client.skipped) == ("fail", skipped)


def test_a_long_id_with_control_characters_stays_one_short_line():
    result = judged(WROTE, ids(["a", "\x1b[2J\n" + "x" * 5000], ["a"]))
    (line,) = next(check for check in result.checks if check.name == "client_lost").evidence
    assert line.isprintable()
    assert len(line) < 150
