"""Judging snapshots that are written inline."""

import random
from dataclasses import replace
from itertools import combinations

import pytest

from kafkalab.audit.lab_shape import lab_options
from kafkalab.audit.live.assessment import assess_live
from kafkalab.audit.live.cluster import LiveCluster
from kafkalab.audit.live.losses import stops
from kafkalab.audit.live.shape import small_spec
from kafkalab.audit.live.stopping import assess_stop
from kafkalab.errors import UsageError
from kafkalab.model.partition import Failure, Partition
from kafkalab.model.uses import Question, Use, predict
from kafkalab.spec.cluster import MIN_ISR, ClusterSpec
from kafkalab.spec.snapshot import LiveBroker, LiveQuorum, LiveTopic, Placement, Snapshot
from tests.audit.building import kinds
from tests.made_up_cluster import SETTINGS

DATA = (Use.SAFE_WRITES, Use.FAST_WRITES, Use.READS)


def topic(replicas, isr=None, min_isr=None, name="orders"):
    isr = tuple(replicas if isr is None else isr)
    return LiveTopic(name, (Placement(isr[0] if isr else None, tuple(replicas), isr),), min_isr)


def snapshot(*topics, racks=(None,) * 3, voters=(101, 102, 103), kafka="4.3", own=None):
    brokers = tuple(
        LiveBroker(n, rack, kafka, SETTINGS | (own or {}).get(n, {})) for n, rack in enumerate(racks, 1)
    )
    quorum = LiveQuorum(frozenset(voters), frozenset(voters)) if voters else None
    return Snapshot("prod:9092", "id", brokers, topics, quorum)


def unsafe(audit):
    return [loss.label for loss in audit.losses if not loss.harmless]


@pytest.mark.parametrize("seed", range(60))
def test_it_agrees_with_the_model_on_healthy_partitions(seed):
    chance = random.Random(seed)
    replicas, kafka = chance.sample(range(1, 6), chance.randint(1, 5)), chance.choice(["3.6", "4.3"])
    min_isr = chance.randint(1, len(replicas) + (kafka == "4.3"))
    voters = chance.choice([(1,), (1, 2, 3), (1, 2, 3, 4, 5), (101, 102, 103)])
    audit = assess_live(
        snapshot(topic(replicas, min_isr=min_isr), racks=[None] * 5, voters=voters, kafka=kafka)
    )
    spec = ClusterSpec(kafka, tuple(audit.cluster.nodes.values()))
    partition = Partition(tuple(map(spec.name_of, replicas)), min_isr)

    def stopped(ids):
        failures = [Failure(spec.name_of(each)) for each in ids]
        return {
            use
            for use in (*DATA, Use.FAILOVER)
            if not predict(spec, Question(use, partition), failures).works
        }

    for loss in audit.losses:
        assert {*stops(audit.cluster, loss), *([] if loss.quorum else [Use.FAILOVER])} == stopped(loss.ids)
    assert not any(map(stopped, combinations(audit.cluster.nodes, audit.survives)))
    assert any(map(stopped, combinations(audit.cluster.nodes, audit.survives + 1)))
    assert audit.passed == (not kinds(audit, "error"))


@pytest.mark.parametrize(
    ("made", "kafka", "error", "labels"),
    [
        (topic([1, 2, 3], [1, 3]), "4.3", "topic-under-replicated", ["broker-1", "broker-3"]),
        (topic([1, 2, 3], [3]), "4.3", "topic-under-min-isr", ["nothing", "broker-3"]),
        (topic([4], []), "4.3", "topic-offline", ["nothing"]),
        (topic([2]), "4.3", "topic-rf-1", ["broker-2"]),
        (topic([2]), "3.6", "min-isr-above-rf", ["nothing", "broker-2"]),
        (topic([2], name="__consumer_offsets"), "4.3", "offsets-rf-1", ["broker-2"]),
        (
            topic([2, 1], name="__transaction_state"),
            "4.3",
            "topic-min-isr-equals-rf",
            ["broker-1", "broker-2"],
        ),
    ],
)
def test_each_trouble_is_an_error_on_the_brokers_that_matter(made, kafka, error, labels):
    audit = assess_live(snapshot(made, kafka=kafka))
    assert (kinds(audit, "error"), unsafe(audit), audit.passed) == ({error}, labels, False)
    assert audit.findings[0].topics == (made.name,)
    assert assess_live(snapshot(made, kafka=kafka), 0).passed == ("nothing" not in labels)


def test_the_min_isr_of_the_next_leader_counts():
    audit = assess_live(snapshot(topic([1, 2, 3]), own={2: {MIN_ISR: "3"}}))
    assert (unsafe(audit), audit.passed) == (["broker-1"], False)


@pytest.mark.parametrize(
    ("racks", "replicas", "voters", "survives", "found"),
    [
        ("abca", [1, 2, 3], (1, 2, 3), True, set()),
        ("abca", [1, 2, 3], (101, 102, 103), None, {"unknown", "controllers-only"}),
        ("abca", [1, 2, 4], (1, 2, 3), False, {"rack-loss"}),
        ("abca", [1, 2, 3], (1, 2, 4), False, {"rack-loss"}),
        ("aaa", [1, 2, 3], (1, 2, 3), False, {"no-racks"}),
        (["a", "b", None], [1, 2, 3], (1, 2, 3), None, {"no-racks"}),
    ],
)
def test_the_loss_of_a_rack(racks, replicas, voters, survives, found):
    made = snapshot(topic(replicas), racks=racks, voters=voters)
    audit = assess_live(made, rack=True)
    assert (audit.survives_rack, audit.passed, kinds(audit)) == (survives, bool(survives), found)
    assert assess_live(made).passed
    assert assess_live(made, rack=True, allowed=["quorum"]).passed == (survives or "unknown" in found)


def test_a_broker_that_is_down_is_the_first_fix_for_a_rack():
    audit = assess_live(snapshot(topic([1, 2, 3], [1, 2]), racks="ab"), rack=True)
    fixes = {finding.advice for finding in audit.findings if finding.kind == "rack-loss"}
    assert [fix.partition(".")[0] for fix in fixes] == ["first bring back broker-3"]


@pytest.mark.parametrize(
    ("racks", "voters", "shape"),
    [
        ("abc" * 10, (1, 2, 3), ("kraft-combined", 6, 3, 3)),
        ("abc" * 3, range(1, 10), ("kraft-combined", 6, 5, 3)),
        ("ab", (101,), ("kraft", 3, 1, 2)),
        ([None] * 3, (), ("kraft", 3, 3, 0)),
    ],
)
def test_a_lab_keeps_the_roles_and_the_racks(racks, voters, shape):
    spec = lab_options(
        small_spec(LiveCluster(snapshot(topic([1, 2, 3], [1, 2]), racks=racks, voters=voters)))
    )[0].spec()
    assert (spec.mode, len(spec.brokers), len(spec.quorum), len(spec.racks)) == shape


def test_no_lab_is_made_from_settings_that_were_not_read():
    with pytest.raises(UsageError, match="could not be read"):
        small_spec(LiveCluster(Snapshot("prod:9092", "id", (LiveBroker(1, None, "4.3", {}),), (), None)))


@pytest.mark.parametrize(
    ("placement", "words", "fate"),
    [
        (Placement(1, (1, 2, 3), (1, 2, 3)), ["broker-1"], None),
        (Placement(1, (1, 2, 3), (1, 2, 3)), ["1", "Broker-2"], "REFUSED"),
        (Placement(1, (1, 2, 3), (1, 2, 3)), ["rack-a"], "REFUSED"),
        (Placement(1, (1, 2, 3), (1, 2)), ["3"], None),
        (Placement(1, (1, 2, 3), (1, 2)), ["2"], "REFUSED"),
        (Placement(1, (1, 2), (1,)), ["1"], "OFFLINE"),
        (Placement(1, (1, 2), (1,), elr=(2,)), ["1"], "REFUSED"),
        (Placement(1, (1, 2), (1,), elr=(2,)), ["2"], "REFUSED"),
        (Placement(1, (1, 2), (1,), elr=(2,)), ["3"], None),
    ],
)
def test_what_a_stop_would_do(placement, words, fate):
    made = snapshot(LiveTopic("orders", (placement,), None), racks="aab")
    stopping = assess_stop(made, words, ["quorum"])
    assert [each.name for each, topics in stopping.loss.stopped.items() if topics] == [fate] * bool(fate)
    assert stopping.passed == (not fate)


def test_a_stop_needs_a_quorum_that_is_seen_and_keeps_its_majority():
    assert assess_stop(snapshot(), ["controller-101"]).passed
    assert not assess_stop(snapshot(), ["101", "102"]).passed
    assert not assess_stop(snapshot(racks="abc"), ["a"]).passed
    with pytest.raises(UsageError, match='did you mean "broker-3"'):
        assess_stop(snapshot(), ["brokr-3"])


def test_a_stop_never_guesses_what_a_word_means():
    with pytest.raises(UsageError, match="both a rack and a node"):
        assess_stop(snapshot(racks="123"), ["1"])
    assert not assess_stop(snapshot(racks=["a", "b", None]), ["a"], ["quorum"]).passed


@pytest.mark.parametrize(("machines", "survives"), [("abcabc", 1), ("aacdef", 0), ("abcddf", 0)])
def test_on_kubernetes_what_fails_is_a_machine(machines, survives):
    places = dict(zip((1, 2, 3, 101, 102, 103), machines, strict=True))
    made = replace(snapshot(topic([1, 2, 3])), machines=places, zones=places)
    audit = assess_live(made, rack=True)
    assert (audit.survives, audit.survives_rack) == (survives, bool(survives))
    assert ("shared-machine" in kinds(audit, "error")) == (not survives)


def test_a_reassignment_is_not_taken_for_missing_replicas():
    moving = LiveTopic("orders", (Placement(1, (1, 2, 3), (1, 2), adding=(3,)),), None)
    assert kinds(assess_live(snapshot(moving)), "error") == {"topic-reassigning"}
