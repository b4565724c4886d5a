"""What real brokers were seen to do, and what Kafka's source says, written out case by case."""

import pytest

from kafkalab.model.partition import Failure, Partition, PartitionState
from kafkalab.model.uses import Question, Use, predict, worst_case
from kafkalab.spec.cluster import MIN_ISR, OFFSETS_RF, TXN_RF, ClusterSpec
from kafkalab.spec.options import ClusterOptions

ALL_THREE = Partition(("broker-1", "broker-2", "broker-3"), min_isr=2)


def cluster(mode="kraft", **options):
    return ClusterOptions(mode=mode, **options).spec()


def on_version(kafka):
    return ClusterSpec(kafka, cluster().nodes)


def killed(*names):
    return [Failure(name) for name in names]


def stopped_uses(spec, failures):
    return {use for use, prediction in worst_case(spec, failures).items() if not prediction.works}


@pytest.mark.parametrize("mode", ["kraft", "kraft-combined", "zookeeper"])
def test_the_defaults_survive_any_one_node(mode):
    spec = cluster(mode)
    assert [stopped_uses(spec, killed(node.name)) for node in spec.nodes] == [set()] * len(spec.nodes)


@pytest.mark.parametrize(
    ("mode", "how", "outcome"),
    [
        ("kraft", "stop", "NOT_ENOUGH_REPLICAS"),
        ("kraft", "kill", "NOT_ENOUGH_REPLICAS"),
        ("zookeeper", "stop", "NOT_ENOUGH_REPLICAS"),
        ("zookeeper", "kill", "NOT_ENOUGH_REPLICAS"),
        ("kraft-combined", "stop", "NOT_ENOUGH_REPLICAS"),
        ("kraft-combined", "kill", "stalled"),
    ],
)
def test_losing_two_of_three_brokers(mode, how, outcome):
    failures = [Failure("broker-1"), Failure("broker-2", how)]
    assert predict(cluster(mode), Question(Use.SAFE_WRITES, ALL_THREE), failures).outcome == outcome


@pytest.mark.parametrize(("kafka", "readable"), [("3.6.2", True), ("3.7.0", False), ("4.3.2", False)])
def test_below_min_isr_acks_1_writes_succeed_and_since_3_7_stay_hidden(kafka, readable):
    failures = killed("broker-1", "broker-2")
    assert predict(on_version(kafka), Question(Use.FAST_WRITES, ALL_THREE), failures).works
    assert predict(on_version(kafka), Question(Use.READS, ALL_THREE), failures).works == readable


@pytest.mark.parametrize(("kafka", "outcome"), [("3.6.2", "NOT_ENOUGH_REPLICAS"), ("3.7.0", "works")])
def test_since_3_7_min_isr_is_capped_at_the_replication_factor(kafka, outcome):
    question = Question(Use.SAFE_WRITES, Partition(("broker-1",), min_isr=2))
    assert predict(on_version(kafka), question, []).outcome == outcome


def test_the_new_leader_is_the_first_live_member_in_assignment_order():
    partition = Partition(("broker-3", "broker-1", "broker-2"), min_isr=2, leader="broker-1")
    state = PartitionState(cluster(), partition, killed("broker-1"))
    assert (state.leader, set(state.isr)) == ("broker-3", {"broker-2", "broker-3"})


@pytest.mark.parametrize(("mode", "voter"), [("kraft", "controller-1"), ("zookeeper", "zookeeper-1")])
def test_without_the_quorum_writes_go_on_and_nothing_fails_over(mode, voter):
    spec = cluster(mode, controllers=1)
    assert stopped_uses(spec, killed(voter)) == {Use.FAILOVER}
    assert stopped_uses(spec, killed(voter, "broker-1")) == set(Use)
    assert stopped_uses(spec, killed("broker-1", voter)) == {Use.FAILOVER}


def test_a_quorum_of_four_survives_no_more_than_three():
    assert stopped_uses(cluster(controllers=4), killed("controller-1", "controller-2")) == {Use.FAILOVER}


def test_one_copy_of_the_offsets_stops_only_groups():
    spec = cluster(settings={OFFSETS_RF: "1"})
    assert stopped_uses(spec, killed("broker-2")) == {Use.GROUPS}
    assert worst_case(spec, killed("broker-2"))[Use.GROUPS].setting == OFFSETS_RF


def test_an_internal_topic_with_more_replicas_than_brokers_is_never_made():
    assert stopped_uses(cluster(brokers=2, settings={TXN_RF: "3"}), []) == {Use.TRANSACTIONS}


def test_min_isr_equal_to_the_factor_is_named_as_the_cause():
    prediction = worst_case(cluster(min_isr=3), killed("broker-3"))[Use.SAFE_WRITES]
    assert (prediction.outcome, prediction.setting) == ("NOT_ENOUGH_REPLICAS", MIN_ISR)
    assert "equals the replication factor (3)" in prediction.reason


def test_racks_keep_two_brokers_of_one_rack_from_sharing_a_partition():
    failures = killed("broker-1", "broker-4")
    assert Use.SAFE_WRITES in stopped_uses(cluster(brokers=6), failures)
    assert stopped_uses(cluster(brokers=6, racks=3), failures) == set()
