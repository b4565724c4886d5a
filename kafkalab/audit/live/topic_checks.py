"""Findings on a live cluster's topics. Topics with the same trouble share one finding."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from kafkalab.audit.findings import Finding, Severity
from kafkalab.audit.live.cluster import INTERNAL, Fate, LiveCluster
from kafkalab.audit.nodes import UNCLEAN
from kafkalab.model.uses import Use
from kafkalab.phrases import counted, listed
from kafkalab.spec.cluster import MIN_ISR
from kafkalab.spec.snapshot import LiveTopic, Placement

_ADD = "add replicas with kafka-reassign-partitions.sh"
_ALTER = "kafka-configs.sh --alter --entity-type topics --entity-name TOPIC --add-config"
_CATCH_UP = "bring the missing replicas back, and let them catch up before you stop a broker"
# kind: what is wrong, the advice, and the setting at fault. Worst first.
_KINDS = {
    "topic-offline": ("No leader now", "start the brokers that hold the replicas", None),
    "min-isr-above-rf": (f"{MIN_ISR} is above the replicas, so no acks=all write succeeds", _ADD, MIN_ISR),
    "topic-under-min-isr": (f"Below {MIN_ISR} now, so acks=all writes are refused", _CATCH_UP, None),
    "reassignment-stops-writes": (
        f"The replicas that a reassignment is adding count for {MIN_ISR}, so acks=all writes are refused",
        f"until it is complete, set it to the replicas in sync: {_ALTER} {MIN_ISR}=N. Then set it back",
        MIN_ISR,
    ),
    "offsets-rf-1": (
        "One replica, so groups stall while the broker that coordinates them is down",
        _ADD,
        None,
    ),
    "txn-rf-1": ("One replica, so transactions stall while their coordinator is down", _ADD, None),
    "topic-rf-1": ("One replica, so offline while its broker is down", _ADD, None),
    "topic-min-isr-equals-rf": (
        f"{MIN_ISR} needs every replica, so any one down refuses acks=all writes",
        f"{_ADD}, or lower it: {_ALTER} {MIN_ISR}=N",
        MIN_ISR,
    ),
    "too-few-replicas": (f"Too few replicas above {MIN_ISR} for the failures in --survive", _ADD, None),
    "topic-under-replicated": ("Some replicas are out of sync now, so fewer can be lost", _CATCH_UP, None),
    "topic-reassigning": (
        "A reassignment is under way, and its new replicas are not in sync yet",
        "wait until kafka-reassign-partitions.sh --verify says that it is complete",
        None,
    ),
    "min-isr-1": (
        f"{MIN_ISR} is 1, so an acks=all write may have a single copy, and can be lost",
        f"once it has three replicas in sync: {_ALTER} {MIN_ISR}=2",
        MIN_ISR,
    ),
    "unclean-election": (
        "A replica that is behind may become the leader, and acknowledged records are then lost",
        f"{_ALTER} {UNCLEAN}=false",
        UNCLEAN,
    ),
}
_ONE_REPLICA = {Use.GROUPS: "offsets-rf-1", Use.TRANSACTIONS: "txn-rf-1"}


def review(cluster: LiveCluster, survive: int) -> tuple[int | None, list[Finding]]:
    """The most failed brokers that every partition outlives, or None with no topics; and the findings."""
    fewest: int | None = None
    troubled: dict[tuple[str, bool], Counter[str]] = {}
    # The topics whose min ISR Kafka caps, with the fewest replicas that a partition of theirs has.
    capped: dict[str, int] = {}
    for topic in cluster.snapshot.topics:
        for partition in topic.partitions:
            fate = cluster.fate(topic, partition, (), True)
            spare = -1 if fate else cluster.spare(topic, partition)
            fewest = spare if fewest is None else min(fewest, spare)
            if kind := _availability(cluster, topic, partition, fate, spare, survive):
                troubled.setdefault((kind, spare < survive), Counter())[topic.name] += 1
            factor = len(partition.replicas)
            if cluster.caps and any(cluster.wanted_min_isr(topic, each) > factor for each in partition.isr):
                capped[topic.name] = min(factor, capped.get(topic.name, factor))
            for kind in _durability(cluster, topic, partition):
                troubled.setdefault((kind, False), Counter())[topic.name] += 1
    findings = []
    for kind, (trouble, advice, setting) in _KINDS.items():
        for fails, severity in ((True, Severity.ERROR), (False, Severity.WARNING)):
            if counts := troubled.get((kind, fails)):
                message = f"{trouble}: {extent(counts)}."
                names = tuple(name for name, _ in counts.most_common())
                findings.append(
                    Finding(
                        severity,
                        kind,
                        cluster.place,
                        message,
                        _in_a_safe_order(advice, names, capped),
                        (),
                        setting,
                        topics=names,
                    )
                )
    return fewest, findings


def _in_a_safe_order(advice: str, names: Sequence[str], capped: Mapping[str, int]) -> str:
    """A new replica lifts the cap on min ISR at once, and writes would be refused until it is in sync."""
    if _ADD not in advice or not (own := [name for name in names if name in capped]):
        return advice
    steps = (
        f"for {listed(own)}, first {_ALTER} {MIN_ISR}={min(capped[name] for name in own)}. Then {_ADD}, wait until "
        f"its --verify says that it is complete, and set {MIN_ISR} back"
    )
    return steps + (". For the others, just add replicas" if len(own) < len(names) else "")


def extent(counts: Counter[str]) -> str:
    """How many partitions of which topics, the worst few first."""
    names = listed(name for name, _ in counts.most_common())
    topics = names if len(counts) == 1 else f"{counted(len(counts), 'topic')} ({names})"
    return f"{counted(counts.total(), 'partition')} of {topics}"


def _availability(
    cluster: LiveCluster, topic: LiveTopic, partition: Placement, fate: Fate | None, spare: int, survive: int
) -> str | None:
    if partition.leader is None:
        return "topic-offline"
    factor, lagging = len(partition.replicas), len(partition.replicas) - len(partition.isr)
    missing = {*partition.replicas} - {*partition.isr}
    only_new = bool(missing) and missing <= {*partition.adding}
    if only_new:
        return "reassignment-stops-writes" if fate else "topic-reassigning"
    if fate:
        above = cluster.min_isr(topic, partition, partition.leader) > factor
        return "min-isr-above-rf" if above else "topic-under-min-isr"
    if factor == 1:
        return _ONE_REPLICA[INTERNAL[topic.name]] if topic.name in INTERNAL else "topic-rf-1"
    if spare + lagging == 0:
        return "topic-min-isr-equals-rf"
    if spare + lagging < survive:
        return "too-few-replicas"
    return "topic-under-replicated" if lagging else None


def _durability(cluster: LiveCluster, topic: LiveTopic, partition: Placement) -> Iterator[str]:
    if len(partition.replicas) == 1 or not topic.settings_read:
        return
    if any(cluster.min_isr(topic, partition, each) == 1 for each in partition.isr):
        yield "min-isr-1"
    if topic.unclean:
        yield "unclean-election"
