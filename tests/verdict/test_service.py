"""The files of ids as a witness, in histories of format 2. Ids are letters, so a string is a file or a topic."""

import pytest

from kafkalab.history.events import ClientCheck, ClientIds, ClientInfo, StepDone
from kafkalab.history.service_events import ClientProgress
from kafkalab.verdict.judge import judge
from kafkalab.verdict.result import ClientRecords
from tests.history.building import history, isolated_leader, leader_kill, without

CLIENT = ClientInfo(("./service",), ("orders",), (), "value")
WROTE = ClientCheck(9.5, "traffic", "ok", "Your producer wrote again after recovery.")


def ids(acked=None, stored="abc", seen=None, due="", **more):
    return ClientIds(10.8, acked, stored, seen, due, **more)


def judged(*events):
    return judge(history([*leader_kill(format=2, client=CLIENT), *events]))


def test_a_tested_service_passes():
    result = judged(WROTE, ids("abc", "abcd", seen="abcda", due="abcd"))
    assert (result.verdict, result.notes) == ("pass", ())
    assert result.client == ClientRecords(acknowledged=3, lost=(), duplicated=0, seen=5, skipped=())
    assert result.not_checked == ()
    assert [check.name for check in result.checks if check.yours and check.ok] == [
        "recovery",
        "loss",
        "skips",
        "duplicates",
        "duplicates",
    ]


def test_without_ids_loss_is_not_checked():
    result = judged(WROTE, ids(stored=""))
    assert (result.verdict, result.client, result.not_checked) == ("error", ClientRecords(), ("loss",))
    assert "KAFKALAB_ACKS" in result.reason


def test_a_failed_client_check_fails():
    result = judged(WROTE, ClientCheck(5.0, "program", "failed", "./service exited with code 1."))
    assert (result.verdict, result.reason) == ("fail", "./service exited with code 1.")


def test_an_untested_client_is_the_reason_for_all_that_is_missing():
    untested = ClientCheck(1.0, "traffic", "untested", "./service wrote nothing to orders.")
    assert judged(WROTE, untested, ids("abc")).verdict == "error"
    result = judge(history([*without(leader_kill(format=2, client=CLIENT), StepDone), untested]))
    assert (result.verdict, result.reason) == ("error", untested.text)


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        ([ids("abc")], "not seen to recover"),
        ([WROTE], "Your records were not read back"),
        ([WROTE, ids("")], "acknowledged ids is empty"),
        (
            [WROTE, ids("xy")],
            '--id-from value is probably wrong: your file has "x", and a stored record gives "a"',
        ),
        ([WROTE, ids("xy", seen="xy", due="abc")], "--id-from value is probably wrong"),
        ([WROTE, ids(None, "", seen="xy", due="abc", optional="d")], "--id-from value is probably wrong"),
        ([WROTE, ids("abc", seen="abc")], "no record was due"),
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


@pytest.mark.parametrize(("seen", "skipped"), [("ac", ("b",)), ("", ("a", "b", "c"))])
def test_a_skipped_record_fails(seen, skipped):
    result = judged(WROTE, ids(seen=seen, due="abbc", written=0))
    assert (result.verdict, result.client.skipped) == ("fail", skipped)


def test_a_long_id_with_control_characters_stays_one_short_line():
    result = judged(WROTE, ids(["a", "\x1b[2J\n" + "x" * 5000], ["a"]))
    (line,) = next(check for check in result.checks if check.name == "loss").evidence
    assert line.isprintable()
    assert len(line) < 150


def test_duplicates_are_counted_with_no_file_of_ids():
    result = judged(WROTE, ids(stored="abbcbcde"))
    assert (result.not_checked, result.client.duplicated, result.client.lost) == (("loss",), 3, None)


def test_a_duplicate_that_was_never_acknowledged_counts_too():
    assert judged(WROTE, ids("a", "abb")).client.duplicated == 1


@pytest.mark.parametrize(
    ("found", "verdict", "lost", "said"),
    [
        pytest.param(
            ids("abc", "", nameless=3), "error", None, "--id-from value finds no id", id="no id at all"
        ),
        pytest.param(ids("abc", "", nameless=1), "error", None, "--id-from", id="nor when fewer are stored"),
        pytest.param(ids("abc", "ab", nameless=1), "error", None, "--id-from", id="a tombstone may be c"),
        pytest.param(ids("ab", "ab", nameless=5), "pass", (), "", id="all that was listed is there"),
        pytest.param(
            ids("abc", "a", nameless=1), "fail", ("b", "c"), "At least 1 of", id="one too many is gone"
        ),
        pytest.param(
            ids(stored="", nameless=3), "error", None, "KAFKALAB_ACKS", id="only duplicates were asked for"
        ),
        pytest.param(ids("abc", "c", compacted="ab"), "pass", (), "", id="compacted"),
        pytest.param(
            ids("abcd", "c", compacted="ab"), "fail", ("d",), "1 of your 4", id="compacted, and lost"
        ),
        pytest.param(ids("abc", "", expired="abc"), "pass", (), "", id="all aged out"),
        pytest.param(ids("abcd", "c", expired="ab"), "fail", ("d",), "1 of your 4", id="aged out, and lost"),
        pytest.param(ids("abc", "c", missed=2), "error", None, "", id="removed before the lab read them"),
        pytest.param(ids("aa", "a", compacted="aa"), "error", None, "", id="a compacted topic's keys repeat"),
    ],
)
def test_only_a_record_that_nothing_else_explains_is_lost(found, verdict, lost, said):
    result = judged(WROTE, found)
    assert (result.verdict, result.client.lost) == (verdict, lost)
    assert said in (result.reason or "")


@pytest.mark.parametrize(
    ("acked", "due", "optional", "seen", "verdict", "skipped"),
    [
        pytest.param("aaabbb", "aaabbb", "", "aabbb", "fail", ("a",), id="the producer says that ids repeat"),
        pytest.param(
            None, "aaabbb", "", "aabbb", "fail", ("a",), id="the consumer shows that it lists repeats"
        ),
        pytest.param(
            "aaabbb", "aaabbb", "", "ab", "fail", ("a", "a", "b", "b"), id="each id once is too few"
        ),
        pytest.param("aaabbb", "aabb", "ab", "ababab", "pass", (), id="the count comes out exactly"),
        pytest.param("aabb", "aabb", "", "aaabb", "error", None, id="a redelivery may cover a skip"),
        pytest.param(None, "aaabbb", "", "ab", "error", None, id="nothing says whether it drops copies"),
        pytest.param("abc", "abbc", "", "abc", "pass", (), id="a retry's copy may be dropped"),
        pytest.param(None, "abbc", "", "abc", "pass", (), id="also with no word from the producer"),
        pytest.param("abc", "abc", "", "ababc", "pass", (), id="unique ids may be redelivered"),
    ],
)
def test_processed_ids_are_counted(acked, due, optional, seen, verdict, skipped):
    result = judged(WROTE, ids(acked, due + optional, seen, due, optional=optional, written=0))
    assert (result.verdict, result.client.skipped) == (verdict, skipped)


def test_records_with_no_id_are_never_skipped():
    result = judged(WROTE, ids(stored="", seen="xyz", due="ab", nameless=3))
    assert result.verdict == "error"


def test_where_kafka_blocked_the_service_is_not_checked_and_not_blamed():
    blocked = ClientCheck(5.0, "recovery while broker-1 was down", "unchecked", "no leader")
    stalled = ClientCheck(6.0, "recovery while broker-2 was cut off", "warning", "lower metadata.max.age.ms")
    result = judged(blocked, stalled, WROTE, ids("abc", seen="abc", due="abc"))
    assert (result.verdict, result.not_checked) == ("pass", ())
    assert [check.name for check in result.checks if check.note] == [blocked.name]
    assert result.warnings == (stalled.text,)


def test_a_service_that_failed_is_the_reason_and_its_losses_are_still_judged():
    failed = ClientCheck(5.0, "recovery", "failed", "It stopped writing.")
    result = judge(
        history([*leader_kill(format=2, client=CLIENT, outcome={"lost": "some"}), failed, ids("abcd")])
    )
    assert (result.verdict, result.reason, result.client.lost) == ("fail", failed.text, ("d",))


@pytest.mark.parametrize(
    ("writes", "commits", "stall"),
    [
        ([0.1, 2.0, 5.0, 7.0, 9.0], [], (3.0, "writes")),
        ([2.0, 4.0, 6.0, 8.0], [1.0, 2.0, 6.5, 9.0], (4.5, "commits")),
        pytest.param([1.0, 2.0], [], (7.5, "writes"), id="it never came back"),
    ],
)
def test_the_longest_stall_is_the_services_own(writes, commits, stall):
    progress = [
        *(ClientProgress(t, "writes") for t in writes),
        *(ClientProgress(t, "commits") for t in commits),
    ]
    client = judged(WROTE, ids("abc"), *progress).client
    assert (client.longest_stall, client.stalled) == stall
