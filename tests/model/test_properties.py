from collections import Counter
from dataclasses import replace
from itertools import permutations

from hypothesis import given, settings

from kafkalab.model.partition import Failure, Partition, PartitionState
from kafkalab.model.uses import Question, Use, predict, worst_case
from kafkalab.spec.cluster import DEFAULT_RF, MIN_ISR
from tests.model.clusters import failing_clusters

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
DATA_USES = (Use.SAFE_WRITES, Use.FAST_WRITES, Use.READS)


def placements(spec):
    """Every assignment that Kafka may choose: no rack takes a further replica while another is behind."""
    racked = all(node.rack for node in spec.brokers)
    sizes = Counter(node.rack for node in spec.brokers)
    for nodes in permutations(spec.brokers, spec.number(DEFAULT_RF)):
        taken = Counter(node.rack for node in nodes)
        if not racked or all(
            taken[rack] >= min(size, max(taken.values()) - 1) for rack, size in sizes.items()
        ):
            yield Partition(tuple(node.name for node in nodes), spec.number(MIN_ISR))


@seeded
@given(failing_clusters())
def test_the_worst_case_is_never_better_than_a_placement_that_kafka_may_choose(case):
    spec, failures = case
    worst = worst_case(spec, failures)
    for use in DATA_USES:
        if worst[use].works:
            assert all(predict(spec, Question(use, each), failures).works for each in placements(spec))


@seeded
@given(failing_clusters())
def test_the_worst_case_is_one_that_can_happen(case):
    spec, failures = case
    worst, possible = worst_case(spec, failures), list(placements(spec))
    for use in DATA_USES:
        if possible and not worst[use].works:
            assert not all(predict(spec, Question(use, each), failures).works for each in possible)


@seeded
@given(failing_clusters())
def test_one_more_failure_never_mends_a_use(case):
    spec, failures = case
    before, after = worst_case(spec, failures[:-1]), worst_case(spec, failures)
    assert all(before[use].works for use in Use if after[use].works)


@seeded
@given(failing_clusters())
def test_a_clean_stop_is_never_worse_than_a_kill(case):
    spec, failures = case
    stopped = worst_case(spec, [replace(failure, how="stop") for failure in failures])
    killed = worst_case(spec, [Failure(failure.node) for failure in failures])
    assert all(stopped[use].works for use in Use if killed[use].works)


@seeded
@given(failing_clusters())
def test_what_acks_all_can_write_acks_1_can_write_and_a_consumer_can_read(case):
    spec, failures = case
    for partition in placements(spec):
        state = PartitionState(spec, partition, failures)
        assert state.leader is None or state.leader in state.isr
        assert state.safe_writes().works <= state.reads().works <= state.leadership().works
