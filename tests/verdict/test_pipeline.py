"""Inputs are at offsets 0, 1, 2… of one partition, and a digit says how many outputs each gave."""

import pytest

from kafkalab.history.events import ClientCheck, ClientIds, ClientInfo, Fault
from kafkalab.history.service_events import Input, Inputs, Yield
from kafkalab.history.wire_events import Committed
from kafkalab.verdict.judge import judge
from kafkalab.verdict.result import PipelineRecords
from tests.history.building import history, leader_kill

RECOVERED = [ClientCheck(9.5, "traffic", "ok", "It went on."), ClientIds(10.8, None, (), written=3)]
KILL = Fault(9.2, "kill", (), instances=(1,))


def inputs(counts, gives=1, due=None, copies=1, distinct=None):
    found = [
        Input(f"id{n}", 0, n, 9.0, copies, (int(count),), (min(int(count), distinct or gives),))
        for n, count in enumerate(counts)
    ]
    return Inputs(10.9, [Yield(("invoices",), gives, gives)], found, due)


def commit(t, offset):
    return Committed(t, 0, "group", "orders", 0, offset, False)


def judged(*events, guarantee="exactly-once", input="orders", instances=1):
    client = ClientInfo(
        ("./service",), (), (), "value", guarantee, input, ("invoices",), instances, allowed=("recovery",)
    )
    return judge(history([*leader_kill(client=client), *RECOVERED, *events]))


def test_one_output_for_each_input_passes_with_nothing_unchecked():
    result = judged(KILL, inputs("111"))
    assert (result.verdict, result.not_checked) == ("pass", ())
    assert result.pipeline == PipelineRecords(3, 0, 0, (), ())


@pytest.mark.parametrize("guarantee", ["at-least-once", "exactly-once"])
def test_a_missing_output_fails_and_is_explained_by_the_commit_before_the_kill(guarantee):
    result = judged(commit(9.0, 1), commit(9.1, 3), KILL, commit(9.9, 4), inputs("1001"), guarantee=guarantee)
    assert (result.verdict, result.pipeline.missing_ids) == ("fail", ("id1", "id2"))
    assert result.reason.startswith(
        "2 of 4 inputs had an output missing: the service committed offset 3 of partition 0 at 9.1 s, "
        "was killed at 9.2 s, and had not produced 2 of the records"
    )


def test_a_kill_is_not_blamed_for_a_commit_that_came_after_it():
    result = judged(KILL, commit(9.9, 3), inputs("101"))
    assert (
        'committed past 1 record and never produced them, after the fault "kill the service"' in result.reason
    )


def test_an_input_that_kafka_lost_is_not_blamed_on_the_service():
    assert "Kafka itself lost 1 of them from orders" in judged(inputs("0", copies=0)).reason


@pytest.mark.parametrize(("guarantee", "verdict"), [("at-least-once", "pass"), ("exactly-once", "fail")])
def test_a_doubled_output_fails_only_exactly_once(guarantee, verdict):
    result = judged(KILL, commit(9.9, 3), inputs("121"), guarantee=guarantee, instances=2)
    assert (result.verdict, result.pipeline) == (verdict, PipelineRecords(3, 0, 1, (), ("id1",)))
    (check,) = (check for check in result.checks if check.name == "duplicates" and check.evidence)
    assert (
        "service-1 had produced 1 record and not committed their offsets, was killed at 9.2 s" in check.text
    )


def test_an_input_that_kafka_stored_twice_may_give_twice():
    assert judged(inputs("21", copies=2)).verdict == "pass"


def test_several_outputs_are_counted_and_a_copy_stands_in_for_none():
    assert judged(inputs("2132", gives=2)).pipeline == PipelineRecords(4, 1, 1, ("id1",), ("id2",))
    assert judged(inputs("2", gives=2, distinct=1)).pipeline.missing == 1


def test_outputs_that_were_all_doubled_from_the_start_are_no_plain_pass():
    twice = Inputs(10.9, [Yield(("invoices",), 2, 1)], inputs("22").inputs)
    assert judged(KILL, twice).not_checked == ("duplicates",)
    assert judged(KILL, twice, guarantee="at-least-once").passed
    assert judged(KILL, inputs("22", gives=2)).not_checked == ()


def test_what_a_stalled_service_never_reached_is_not_checked():
    result = judged(inputs("1010", due={0: 3}))
    assert (result.pipeline.missing_ids, [c.name for c in result.checks if c.note]) == (
        ("id1",),
        ["last inputs"],
    )


def test_outputs_that_were_not_read_back_prove_nothing():
    assert (judged().verdict, judged().pipeline) == ("error", None)


def test_a_killed_consumer_with_no_input_is_not_checked_for_its_effects():
    assert "skips" in judged(commit(9.1, 3), KILL, input=None).not_checked
