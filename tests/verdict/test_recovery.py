"""Recovery, as a function of what the lab waited for and saw."""

from dataclasses import replace

import pytest

from kafkalab.history.events import Fault
from kafkalab.history.service_events import Awaited, Exited, Habit, Learnt, OpenTransaction, Symptoms
from kafkalab.history.wire_events import Asked, ClientSeen, Committed, Refused, Transacting, Undecoded
from kafkalab.report.formatting import client_lines
from kafkalab.verdict.judge import judge
from tests.history.building import changed, history, without, write
from tests.verdict.stories import HEALED, JAVA, WRITES, judged, service, stored, wrote

SOUND = [JAVA, wrote([1, 2, 3], 0), *stored([1, 2, 3])]
STALL = Awaited(8.0, 4.0, "recovery", 4, WRITES, holding="broker-1 was down", fault="kill leader")
RDKAFKA = ClientSeen(0.1, 0, "rdkafka", "confluent-kafka-python", "2")
DEPOSED = replace(STALL, holding="broker-1 was cut off", deposed=1)


def evidence(result):
    return next(check.evidence for check in result.checks if check.name == "recovery")


def test_a_stall_fails_and_names_the_habit_and_the_fault():
    assert judged(*SOUND, STALL).reason == (
        "your program stopped writing to orders while broker-1 was down, and had not recovered 4 s after Kafka was "
        'ready for it (--recover-within). The last fault was "kill leader".'
    )


@pytest.mark.parametrize(
    "habit",
    [
        Habit("writes", "orders", instance=2),
        Habit("belongs", "", instance=2),
        Habit("commits", "g", "orders", 0),
    ],
)
def test_the_instance_that_stalled_is_named(habit):
    seen, commit = replace(JAVA, instance=2), Committed(3.0, 0, "g", "orders", 0, 1, False)
    assert judged(seen, commit, replace(STALL, missing=habit), instances=2).reason.startswith(
        "service-2 stopped"
    )


def test_each_instance_needs_a_habit():
    own = [Habit("writes", "orders", instance=number) for number in (1, 2)]
    events = [replace(JAVA, instance=1), *SOUND[1:]]
    assert judged(*events, instances=2, habits=own).passed
    assert "service-2 showed no steady traffic" in judged(*events, instances=2, habits=own[:1]).reason


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"obstacle": "the lab could not feed partition 1 of orders"}, "could not feed"),
        ({"lack": "draining"}, "may not keep up"),
        ({"lack": "moved", "detail": "invoices"}, "part of its start-up"),
        ({"stage": "start", "lack": "absent"}, "wrote nothing to orders"),
    ],
)
def test_a_stall_that_may_not_be_its_own_blames_nobody(changes, said):
    result = judged(*SOUND, replace(STALL, **changes))
    assert (result.verdict, said in result.reason) == ("error", True)


def test_a_service_that_was_never_seen_to_recover_has_no_verdict():
    assert "not seen to recover" in judge(history(without(service(*SOUND), Awaited))).reason


def test_where_kafka_is_in_the_way_there_is_a_note_and_no_caveat():
    blocked = Awaited(5.0, 3.0, "recovery", holding="broker-1 was down", obstacle="partition 0 has no leader")
    result = judged(*SOUND, blocked, DEPOSED, Learnt(1.9, [], [Habit("writes", "settings")]))
    assert (result.verdict, result.not_checked, len(result.warnings)) == ("pass", (), 1)
    assert sum(check.note for check in result.checks) == 2


@pytest.mark.parametrize(("asked", "lower", "others"), [(0, True, True), (20, False, True)])
def test_advice_on_a_deposed_leader_is_only_what_would_change_something(asked, lower, others):
    (warning,) = judged(RDKAFKA, *SOUND[1:], DEPOSED, Asked(5.0, 0, 1, "metadata", asked)).warnings
    assert ("lower topic.metadata" in warning, "enable.sparse.connections=false" in warning) == (
        lower,
        others,
    )


def test_a_client_that_did_reach_the_new_leader_is_not_warned():
    assert (
        judged(JAVA, wrote([1], 0), wrote([2], 1, t=7.0, broker=2), *stored([1, 2]), DEPOSED).warnings == ()
    )


def test_an_open_transaction_of_a_killed_instance_is_the_headline():
    restart = [Fault(3.0, "kill", (), instances=(1,)), Fault(3.1, "start", (), instances=(1,))]
    ids = [Transacting(t, 0, id, timeout=60) for t, id in ((1.0, "relay-a"), (3.5, "relay-b"))]
    seen = Symptoms(8.0, {}, transactions=[OpenTransaction("orders", 0, 2, "relay-a")])
    reason = judged(*SOUND, *restart, *ids, STALL, seen).reason
    assert reason.startswith('The transaction "relay-a"') and "after 60 s" in reason
    assert judged(*SOUND, *restart, ids[0], STALL, seen).reason.startswith("your program stopped")


def test_a_refused_login_is_the_headline_and_older_errors_are_no_evidence():
    old, login = (
        Refused(1.0, 0, "OffsetCommit", "NOT_COORDINATOR", 1),
        Refused(5.0, 0, "SaslAuthenticate", "SASL_AUTHENTICATION_FAILED", 2),
    )
    result = judged(*SOUND, old, login, STALL)
    assert result.reason.startswith("Kafka refused the login") and "kill leader" not in result.reason
    assert len(evidence(result)) == 1


@pytest.mark.parametrize(("announced", "stuck"), [(1.0, False), (2.9, True), (7.9, False)])
def test_offsets_that_never_follow_their_announcement_are_named(announced, stuck):
    requests = {"Heartbeat": 7.9, "AddOffsetsToTxn": announced, "TxnOffsetCommit": 2.0, "Fetch": 7.8}
    first, *rest = evidence(judged(*SOUND, STALL, Symptoms(8.0, requests)))
    assert "Heartbeat" not in first and "Fetch at 7.8 s" in first
    assert any("stuck in sending its offsets" in line for line in rest) is stuck


@pytest.mark.parametrize(
    ("code", "verdict", "said"),
    [(7, "fail", "exit code 7: boom"), (-11, "fail", "signal 11"), (0, "error", "ended before")],
)
def test_a_program_that_ends(code, verdict, said):
    result = judged(*SOUND, Exited(5.0, 1, code, "boom"))
    assert (result.verdict, said in result.reason) == (verdict, True)


def test_the_labs_own_writes_that_an_idle_service_cut_short_fail_nothing():
    events = service(replace(STALL, stage="start", lack="absent"), write(1.0, 500, "unknown"))
    events = changed(
        [e for e in events if e.kind not in ("phase", "step", "fault") and e != HEALED],
        type(events[0]),
        {},
        outcome={"unknown": "none"},
    )
    assert judge(history(events)).reason.startswith("your program wrote nothing")


def test_a_consumer_whose_fetches_cannot_be_read_is_told_so():
    old = [
        JAVA,
        Undecoded(2.0, 0, "Fetch with an old message format", 9),
        Committed(3.0, 0, "g", "orders", 0, 3, False),
    ]
    result = judged(*old, *stored([1, 2, 3]), habits=[Habit("commits", "g", "orders")])
    assert result.reason.startswith(
        "Skips could not be checked: the tap could not read Fetch with an old message"
    )


def test_producers_that_were_made_and_closed_share_a_line_and_do_not_stall():
    seen = [replace(JAVA, client=n, client_id=f"sink-0-{n}") for n in range(3)]
    sent = [wrote([2 * n + m + 1], 2 * n + m, t=3 + n + m / 2, client=n) for n in range(3) for m in range(2)]
    ((line, client),) = client_lines(judged(*seen, *sent, *stored(range(1, 7))).clients)
    assert (line.endswith("3 clients"), client.acknowledged, client.longest_stall) == (True, 6, 0.5)
