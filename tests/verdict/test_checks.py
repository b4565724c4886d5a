"""Each check on a history of a few records."""

from kafkalab.history.events import FOREIGN, Phase, Read, Settled
from kafkalab.scenario.resolved import ProducerPlan
from kafkalab.verdict.judge import judge
from kafkalab.verdict.result import Loss, Records
from tests.history.building import history, read, start, write


def judged(*events, **start_changes):
    """These histories are too small to have a group that reads everything."""
    start_changes["outcome"] = {"skipped": "any", **start_changes.get("outcome", {})}
    return judge(history([start(**start_changes), *events, Phase(9.9, "read")]))


def check(result, name):
    return next(check for check in result.checks if check.name == name)


def failed(result):
    return [check.name for check in result.checks if check.ok is False]


def acked(*ids, **changes):
    """Acknowledged at offsets 0, 1, 2…, at 1, 2, 3… seconds."""
    return [write(offset + 1.0, id, offset=offset, **changes) for offset, id in enumerate(ids)]


def final(*ids, **where):
    return read(9.0, "final", ids, **where)


def test_a_loss_names_its_offset_its_broker_and_what_is_there_now():
    result = judged(*acked(1, 2, 3, 4, producer=0, broker=3), write(5.0, 5, offset=1), final(1, 5, FOREIGN))
    assert failed(result) == ["lost"]
    assert result.losses == (
        Loss(2, 0, 1, 3, 2.0, "record 5"),
        Loss(3, 0, 2, 3, 3.0, "a record that the lab did not write"),
        Loss(4, 0, 3, 3, 4.0, "nothing"),
    )
    assert check(result, "lost").text == "3 acknowledged records were lost, but the scenario expects none."
    assert check(result, "lost").evidence == (
        "records 2–4 at offsets 1–3 of partition 0, acknowledged by broker-3 from 2.0 to 4.0 s; "
        "those offsets now hold record 5 or a record that the lab did not write or nothing",
    )


def test_a_consumed_record_is_lost_though_it_was_never_acknowledged():
    result = judged(write(1.0, 1, "unknown"), read(2.0, "group", [1]), read(3.0, "group", [1]))
    assert result.losses == (Loss(1, 0, 0, None, 2.0, "nothing"),)
    assert "consumed by the group at 2.0 s" in check(result, "lost").evidence[0]


def test_a_record_both_acknowledged_and_consumed_is_lost_once():
    assert judged(*acked(1), read(2.0, "group", [1])).records.lost == 1


def test_a_record_of_unknown_fate_may_be_present_or_absent():
    result = judged(write(1.0, 1, "unknown"), write(2.0, 2, "unknown"), final(2))
    assert (failed(result), result.records) == ([], Records(unknown=2, lost=0, duplicated=0))


def test_a_loss_without_acks_has_an_offset_only_if_it_was_consumed():
    result = judged(write(1.0, 1), write(2.0, 2), read(3.0, "group", [1], first_offset=7))
    assert [(loss.offset, loss.at) for loss in result.losses] == [(7, 1.0), (None, 2.0)]
    assert (
        check(result, "lost").evidence[1] == "record 2 of partition 0, acknowledged at 2.0 s with no offset"
    )


def test_evidence_is_capped_and_the_losses_are_not():
    result = judged(*acked(*range(100)), Read(9.0, "final", 0, range(0, 100, 2), range(0, 100, 2)))
    evidence = check(result, "lost").evidence
    assert (len(result.losses), len(evidence), evidence[-1]) == (50, 9, "and 42 more lost ranges")
    assert failed(result) == ["lost"]


def test_other_writers_records_are_ignored():
    result = judged(*acked(1), read(2.0, "group", [FOREIGN] * 4), final(1, FOREIGN, FOREIGN))
    assert (failed(result), result.records) == ([], Records(1, lost=0, duplicated=0))


def test_each_extra_copy_is_a_duplicate_and_none_is_out_of_order():
    result = judged(*acked(1, 2), final(1, 2, 1), final(1, partition=1))
    assert (failed(result), result.records.duplicated) == (["duplicated"], 2)
    assert check(result, "duplicated").evidence == (
        "record 1 is at offsets 0, 2 of partition 0 and offset 0 of partition 1",
    )


def test_reading_an_offset_again_is_no_duplicate():
    again = [read(3.0, "group", [1, 2]), read(4.0, "group", [1, 2]), final(2, first_offset=1), final(1, 2)]
    assert failed(judged(*acked(1, 2), *again)) == []


def test_a_refused_record_must_be_absent():
    refused = [write(float(id), id, "refused", error="NOT_ENOUGH_REPLICAS") for id in (1, 2)]
    result = judged(*refused, final(2))
    assert failed(result) == ["refused_present"]
    assert check(result, "refused_present").evidence == (
        "record 2 was refused with NOT_ENOUGH_REPLICAS at 2.0 s, and is at offset 0 of partition 0",
    )
    assert check(result, "refused").evidence == ("NOT_ENOUGH_REPLICAS for records 1–2, from 1.0 to 2.0 s",)


def test_an_idempotent_producer_keeps_its_order():
    result = judged(*acked(1, 3, 2), final(1, 3, 2))
    assert failed(result) == ["reordered"]
    assert check(result, "reordered").evidence == ("record 2 is at offset 2 of partition 0, after record 3",)


def test_no_order_is_promised_across_producers_or_partitions_or_to_single_requests():
    assert failed(judged(write(1.0, 1), write(2.0, 2, producer=2), final(2, 1))) == []
    assert failed(judged(write(1.0, 1, partition=1), write(2.0, 2), final(2), final(1, partition=1))) == []
    assert failed(judged(*acked(2, 1, producer=0), final(2, 1))) == []


def test_order_is_not_checked_without_idempotence():
    result = judged(*acked(2, 1), final(2, 1), producer=ProducerPlan(idempotence=False))
    assert "reordered" not in [check.name for check in result.checks]


def test_a_record_that_moved_leaves_a_conflict():
    result = judged(*acked(1), write(2.0, 2, offset=0, producer=2), final(2, 1))
    assert failed(result) == ["conflicting"]
    assert check(result, "conflicting").evidence == (
        "offset 0 of partition 0 held record 1 when acknowledged and record 2 in the final read",
    )


def test_every_kind_of_witness_can_conflict():
    both = [write(1.0, 1, "unknown"), write(2.0, 2, "unknown")]
    assert failed(judged(*both, read(3.0, "group", [2]), final(1, 2))) == ["conflicting"]
    assert failed(judged(*both, final(1), final(2))) == ["conflicting"]
    assert failed(judged(*acked(1), final(FOREIGN, 1))) == ["conflicting"]
    gone_offset = [write(1.0, 1, offset=9), write(2.0, 2, "unknown"), read(3.0, "group", [2], first_offset=9)]
    assert failed(judged(*gone_offset, final(1, 2))) == ["conflicting"]


def test_a_lost_records_offset_is_no_conflict():
    result = judged(*acked(1), read(1.5, "group", [1]), write(2.0, 2, offset=0), final(2))
    assert failed(result) == ["lost"]


def test_replicas_that_end_apart_have_diverged_even_if_another_is_unknown():
    result = judged(Settled(8.0, 0, 5, {1: 5, 2: 7, 3: None}))
    assert failed(result) == ["diverged"]
    assert check(result, "diverged").evidence == (
        "partition 0: broker-1 ends at 5, broker-2 ends at 7, broker-3 ends at an unknown offset",
    )


def test_divergence_cannot_be_told_without_every_log_end():
    level = Settled(8.0, 0, 5, {1: 5, 2: 5})
    assert check(judged(level), "diverged").ok is True
    assert check(judged(), "diverged").ok is None
    assert check(judged(Settled(8.0, 0, 5, {1: 5, 2: None})), "diverged").ok is None
    assert check(judged(Settled(8.0, 0, 5, {})), "diverged").ok is None
    assert check(judged(level, *acked(1, partition=1)), "diverged").ok is None


def test_a_final_read_that_stopped_short_tells_nothing():
    result = judge(history([start(), *acked(1, 2), final(1, 1)]))
    untold = {check.name for check in result.checks if check.ok is None}
    assert untold >= {"lost", "duplicated", "refused_present", "reordered", "conflicting"}
    assert (result.records, result.losses) == (Records(2, lost=None, duplicated=None), ())
