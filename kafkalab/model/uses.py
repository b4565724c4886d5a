"""Whether each use of a cluster still works after a sequence of failures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from kafkalab.model.partition import Failure, Partition, PartitionState, Prediction, has_quorum, lost_quorum
from kafkalab.phrases import counted
from kafkalab.spec.cluster import DEFAULT_RF, MIN_ISR, OFFSETS_RF, TXN_MIN_ISR, TXN_RF, ClusterSpec, NodeSpec


class Use(StrEnum):
    SAFE_WRITES = "acks=all writes"
    FAST_WRITES = "acks=1 writes"
    READS = "reads"
    GROUPS = "consumer groups"
    TRANSACTIONS = "transactions"
    FAILOVER = "failover"


# The topic behind a use: the settings that give its replication factor and its min ISR.
_DATA = (DEFAULT_RF, MIN_ISR)
_SETTINGS = {Use.GROUPS: (OFFSETS_RF, MIN_ISR), Use.TRANSACTIONS: (TXN_RF, TXN_MIN_ISR)}


@dataclass(frozen=True)
class Question:
    """A use, on the partition that serves it. With no partition, the worst placement that Kafka may choose."""

    use: Use
    partition: Partition | None = None


def predict(spec: ClusterSpec, question: Question, failures: Sequence[Failure]) -> Prediction:
    if question.use is Use.FAILOVER:
        return _failover(spec, [failure.node for failure in failures])
    factor_setting, min_isr_setting = _SETTINGS.get(question.use, _DATA)
    partition = question.partition
    if partition is None:
        factor = spec.number(factor_setting)
        if factor > len(spec.brokers):
            brokers = counted(len(spec.brokers), "broker")
            reason = f"{factor_setting} is {factor} with {brokers}, so the topic is never created"
            return Prediction("stalled", reason, factor_setting)
        partition = Partition(_worst_placement(spec, factor, failures), spec.number(min_isr_setting))
    partition = replace(partition, factor_setting=factor_setting, min_isr_setting=min_isr_setting)
    state = PartitionState(spec, partition, failures)
    if question.use is Use.FAST_WRITES:
        return state.leadership()
    if question.use is Use.READS:
        return state.reads()
    # Coordinators write their logs with acks=all.
    return state.safe_writes()


def worst_case(spec: ClusterSpec, failures: Sequence[Failure]) -> dict[Use, Prediction]:
    """Every use, for topics made with the cluster's defaults and placed as unluckily as Kafka allows."""
    return {use: predict(spec, Question(use), failures) for use in Use}


def across_racks(brokers: Sequence[NodeSpec]) -> list[str]:
    """The brokers in an order in which Kafka could place one partition's replicas: a rack at a time."""
    racks = [node.rack for node in brokers]
    rounds = {node.name: racks[:position].count(node.rack) for position, node in enumerate(brokers)}
    return sorted(rounds, key=rounds.__getitem__)


def _failover(spec: ClusterSpec, down: list[str]) -> Prediction:
    if not has_quorum(spec, down):
        return Prediction("stalled", f"{lost_quorum(spec, down)}, so no leader or ISR can change")
    if all(node.name in down for node in spec.brokers):
        return Prediction("stalled", "no broker is left to take over")
    return Prediction("works", "a majority of the quorum is up")


def _worst_placement(spec: ClusterSpec, factor: int, failures: Sequence[Failure]) -> tuple[str, ...]:
    """As many replicas on failed brokers as Kafka's rule allows: one per rack before any rack gets two."""
    # The latest failure first: if the quorum is gone by then, that leader is never replaced.
    lateness = {failure.node: position + 1 for position, failure in enumerate(failures)}
    brokers = sorted(spec.brokers, key=lambda node: -lateness.get(node.name, 0))
    order = across_racks(brokers) if all(node.rack for node in brokers) else [node.name for node in brokers]
    return tuple(sorted(order[:factor], key=lambda name: -lateness.get(name, 0)))
