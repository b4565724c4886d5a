"""A whole system: db is instance 1, api 2 and worker 3. Its inputs are sent half a second apart."""

import pytest

from kafkalab.history.events import Fault, ProcessInfo
from kafkalab.history.service_events import Habit, Journey, Journeys, Orphaned, Verified
from kafkalab.history.wire_events import Committed
from tests.verdict.stories import JAVA, judged, stored, wrote

PROCESSES = tuple(ProcessInfo(name, 1) for name in ("db", "api", "worker"))
DB, API, WORKER = 1, 2, 3


def fault(t, action, instance):
    return Fault(t, action, (), instances=(instance,))


def commit(t):
    return Committed(t, 0, "billing", "orders", 0, 10, False)


def system(changes=None, *events, sinks=("rows",), guarantee="exactly-once", drained=True, crowded=()):
    """`changes` has, by an input's number, how it differs from one that was accepted and stored once."""
    once = tuple(1 for _ in sinks)
    inputs = [
        Journey(f"id{n}", n / 2, n / 2, "accepted", "", (("orders", 0, n),), once, once, (None,) * len(sinks))
        for n in range(10)
    ]
    inputs = [each._replace(**(changes or {}).get(n, {})) for n, each in enumerate(inputs)]
    return judged(
        Journeys(10.4, "api", sinks, inputs, drained, crowded, (API,), (WORKER,)),
        *events,
        habits=[Habit("stores", sink) for sink in sinks],
        command=(),
        processes=PROCESSES,
        instances=3,
        ends=True,
        guarantee=guarantee,
    )


def test_a_pass_says_what_reached_where():
    result = system(sinks=("orders", "invoices"))
    assert (result.verdict, result.not_checked) == ("pass", ())
    assert "each of 10 accepted inputs reached orders and invoices exactly once" in result.proved


@pytest.mark.parametrize("answer", ["refused", "unknown"])
@pytest.mark.parametrize("copies", [0, 1])
def test_an_input_that_was_not_accepted_may_be_stored_or_not(answer, copies):
    result = system({6: {"answer": answer, "copies": (copies,), "seen": (3.5 if copies else None,)}})
    assert (result.verdict, result.system.accepted, getattr(result.system, answer)) == ("pass", 9, 1)


@pytest.mark.parametrize(
    ("change", "events", "cause"),
    [
        (
            {"places": ()},
            [fault(3.1, "kill", API)],
            "api was killed at 3.1 s before it had sent the record. Answer only",
        ),
        ({"places": ()}, [fault(3.1, "kill", WORKER)], "its record is not in Kafka"),
        (
            {"places": ()},
            [JAVA, wrote([1], 0, acks="1", idempotent=False), *stored([1]), fault(9, "kill", API)],
            "Set acks=all",
        ),
        (
            {},
            [commit(3.2), fault(3.3, "kill", WORKER)],
            "worker was killed at 3.3 s before it had stored it. Commit",
        ),
        ({}, [fault(2.5, "kill", DB), commit(3.2), fault(3.3, "kill", WORKER)], "An error handler gave up"),
        (
            {},
            [fault(2.5, "pause", DB), commit(3.2), fault(3.3, "kill", WORKER)],
            "Commit an offset only once",
        ),
        ({}, [fault(2.5, "kill", DB), commit(3.2), fault(8.5, "kill", WORKER)], "Commit an offset only once"),
        ({"gone": ((4.0, 6.0),)}, [fault(4.2, "kill", DB)], "no longer after db was killed at 4.2 s"),
    ],
)
def test_a_lost_input_is_followed_to_its_cause(change, events, cause):
    result = system({6: {"copies": (0,), **change}}, *events)
    assert (result.verdict, result.system.lost_ids, result.count_of("lost")) == ("fail", ("id6",), 1)
    assert result.reason.startswith(
        "1 of 10 accepted inputs was lost. Input id6 was accepted by api at 3.0 s; "
    )
    assert cause in result.reason


@pytest.mark.parametrize("answer", ["accepted", "refused", "unknown"])
def test_an_input_in_some_sinks_fails_whatever_its_answer(answer):
    change = {"answer": answer, "copies": (1, 0), "places": ()}
    result = system(
        {6: change}, fault(3.1, "kill", API), sinks=("orders", "invoices"), guarantee="at-least-once"
    )
    assert (result.verdict, result.system.partial) == ("fail", 1)
    assert "in orders and not in invoices; api was killed at 3.1 s between the two writes" in result.reason


@pytest.mark.parametrize("answer", ["accepted", "unknown"])
def test_a_second_row_fails_only_exactly_once(answer):
    twice, kill = {6: {"copies": (2,), "answer": answer}}, fault(3.1, "kill", WORKER)
    assert "after storing it and before committing it" in system(twice, kill).reason
    lenient = system(twice, kill, guarantee="at-least-once")
    assert (lenient.verdict, lenient.system.duplicated_ids) == ("pass", ("id6",))


def test_a_record_that_kafka_holds_twice_is_no_failure_if_the_sink_has_it_once():
    plain = {"idempotent": False, "producer": -1}
    result = system(
        {}, JAVA, wrote([1], None, "unanswered", **plain), wrote([1], 1, **plain), *stored([1, 1])
    )
    assert [each.counts["duplicated"] for each in result.tallies if each.witness == "tap"] == [1]
    assert (result.verdict, result.count_of("duplicated")) == ("pass", 0)


def test_a_record_that_kafka_lost_fails_though_no_input_is_missing():
    assert system({}, JAVA, wrote([1, 2], 0), *stored([1])).verdict == "fail"


def test_a_sink_that_forgets_with_no_fault_gives_no_verdict():
    result = system({6: {"copies": (0,), "gone": ((4.0, 4.5),)}})
    assert (result.verdict, result.system.lost, "Have it list every row" in result.reason) == (
        "error",
        None,
        True,
    )


def test_ids_in_one_line_cannot_prove_exactly_once():
    assert system(crowded=("rows",)).not_checked == ("duplicates",)
    assert system(crowded=("rows",), guarantee="at-least-once").passed


def test_nothing_is_lost_until_the_system_has_drained():
    assert system({9: {"copies": (0,)}}, drained=False).system.lost is None


def test_only_the_very_first_inputs_are_excused_and_only_those_that_reached_kafka():
    never = {"copies": (0,), "seen": (None,)}
    late = {0: never, 1: never}
    assert "each of 8 accepted inputs" in system(late).proved
    assert system({**late, 7: never}).system.lost_ids == ("id7",)
    assert system({1: never}).system.lost_ids == ("id1",)
    assert system({0: {**never, "places": ()}}).system.lost_ids == ("id0",)
    assert system({0: {"copies": (0,)}}).system.lost_ids == ("id0",)  # the sink once had it
    assert system(dict.fromkeys(range(6), never)).system.lost_ids == ("id5",)  # it follows the first fault


def test_a_store_that_is_wiped_as_it_starts_again_has_lost_its_rows():
    result = system(
        {2: {"copies": (0,), "gone": ((7.0, 7.5),)}}, fault(3, "kill", DB), fault(3.1, "start", DB)
    )
    assert "no longer after db was killed" in result.reason


def test_a_window_of_rows_is_not_blamed_for_those_that_passed_unseen():
    window = {n: {"copies": (0,), "gone": ((3 + n, 3.5 + n),)} for n in range(4)}
    result = system({**window, 5: {"copies": (0,), "seen": (None,)}}, fault(2.5, "kill", WORKER))
    assert (result.verdict, result.not_checked) == ("error", ("loss", "duplicates"))


@pytest.mark.parametrize(
    ("t", "outcome", "verdict", "said"),
    [
        (9.9, "passed", "pass", "verify passed the results of 10 accepted inputs"),
        (9.9, "failed", "fail", "exit code 1: 11 rows"),
        (1.0, "failed", "error", "before any fault"),
        (9.9, "fooled", "error", "never sent"),
        (9.9, "silent", "error", "no answer"),
    ],
)
def test_verify(t, outcome, verdict, said):
    result = system({}, Verified(t, outcome, 10, 0, "exit code 1: 11 rows", final=t > 9), sinks=())
    assert (result.verdict, said in (result.reason or result.proved)) == (verdict, True)


def test_a_process_that_exits_for_lack_of_its_database_is_a_note():
    result = system({}, fault(3, "kill", DB), Orphaned(3.5, WORKER, 1, (DB,)))
    (note,) = (check.text for check in result.checks if check.name == "restarts")
    assert (result.verdict, note.startswith("worker exited with code 1 at 3.5 s, for lack of db")) == (
        "pass",
        True,
    )
