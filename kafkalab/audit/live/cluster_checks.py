"""Findings on a live cluster as a whole: its brokers, its quorum, its defaults and its racks."""

from collections import Counter
from collections.abc import Iterator, Sequence

from kafkalab.audit.findings import Finding, Severity, error, warning
from kafkalab.audit.live.cluster import INTERNAL, LiveCluster
from kafkalab.audit.live.losses import Loss
from kafkalab.audit.live.topic_checks import extent
from kafkalab.audit.nodes import RACK
from kafkalab.phrases import counted, listed
from kafkalab.spec.cluster import DEFAULT_RF, OFFSETS_RF, TXN_RF

_DEFAULTS = (("default", DEFAULT_RF), ("offsets", OFFSETS_RF), ("txn", TXN_RF))


def check(cluster: LiveCluster, survive: int) -> Iterator[Finding]:
    brokers = len(cluster.racks)
    for gap in cluster.snapshot.gaps:
        yield error("unknown", cluster.place, f"{gap.message}.", gap.advice, topics=gap.topics)
    if brokers <= survive:
        kind = "single-broker" if brokers == 1 else "too-few-brokers"
        message = (
            f"With {counted(brokers, 'broker')} up, no setting can survive {counted(survive, 'failure')}."
        )
        yield error(kind, cluster.place, message, f"run {survive + 2} brokers")
    if cluster.down:
        message = f"Down, with replicas assigned: {listed(cluster.nodes[each].name for each in sorted(cluster.down))}."
        advice = "start them, or reassign their partitions"
        yield warning("broker-down", cluster.place, message, advice)
    yield from _quorum(cluster, survive)
    yield from _defaults(cluster)


def _quorum(cluster: LiveCluster, survive: int) -> Iterator[Finding]:
    quorum, spare = cluster.snapshot.quorum, cluster.spare_voters()
    if quorum is None or spare is None:
        if not cluster.snapshot.gaps:
            message = "These brokers do not tell of ZooKeeper, so it was not checked, and is taken to be up."
            advice = "see that it has three voters or more, each in a rack of its own"
            yield warning("unchecked-quorum", cluster.place, message, advice)
        return
    severity, size = Severity.ERROR if spare < survive else Severity.WARNING, len(quorum.voters)
    if silent := sorted(quorum.voters - quorum.following):
        names = listed(cluster.nodes[each].name for each in silent)
        message = (
            f"The quorum does not hear from {names}. It can lose {max(spare, 0)} more of its {size} voters."
        )
        yield Finding(
            severity, "voter-down", cluster.place, message, "bring them back before you stop a controller"
        )
    elif spare < max(survive, 1):
        kind = "single-metadata-node" if size == 1 else "small-quorum"
        message = f"The quorum has {counted(size, 'voter')}. With {spare + 1} down, nothing fails over."
        yield Finding(severity, kind, cluster.place, message, f"run {2 * max(survive, 1) + 1} controllers")


def _defaults(cluster: LiveCluster) -> Iterator[Finding]:
    """They decide only for topics that are yet to be made, so they only warn."""
    brokers, made = len(cluster.racks) + len(cluster.down), {topic.name for topic in cluster.snapshot.topics}
    for (prefix, key), topic in zip(_DEFAULTS, (None, *INTERNAL), strict=True):
        if topic in made or not (found := cluster.effective[key]):
            continue
        factor, what = found[0], topic or "a topic with no factor of its own"
        if factor > brokers:
            kind, fate = (
                f"{prefix}-rf-above-brokers",
                f"With {counted(brokers, 'broker')}, {what} cannot be made.",
            )
        elif factor == 1 < brokers:
            kind, fate = f"{prefix}-rf-1", f"When {what} is made, it gets one replica."
        else:
            continue
        advice = f"set {key}={min(brokers, 3)} on every broker and controller"
        message = f"{key} is {factor}. {fate}"
        yield warning(kind, cluster.place, message, advice, setting=key)


def racks(cluster: LiveCluster, losses: Sequence[Loss]) -> Iterator[Finding]:
    """For `--survive rack`. `losses` are those of the racks."""
    unplaced = [cluster.nodes[each].name for each, rack in cluster.racks.items() if not rack]
    if unplaced or len(losses) == 1:
        message = f"No {RACK} is set on {listed(unplaced)}." if unplaced else "Every broker is in one rack."
        advice = f"spread the brokers over three racks, and name each one's in {RACK}"
        yield error("no-racks", cluster.place, message, advice, setting=RACK)
        return
    for loss in losses:
        counts = sum(loss.stopped.values(), Counter[str]())
        if loss.quorum is False:
            message, advice = f"Without {loss.label} the quorum has no majority", "spread it over three racks"
        elif counts:
            message = f"The loss of {loss.label} leaves too few replicas in sync"
            advice = "give each partition replicas in three racks, with kafka-reassign-partitions.sh"
            if down := [cluster.nodes[each].name for each in sorted(cluster.down)]:
                advice = f"first bring back {listed(down)}. If this remains, {advice}"
        else:
            continue
        message += f", which stops acks=all writes to {extent(counts)}." if counts else "."
        names = tuple(name for name, _ in counts.most_common())
        yield error("rack-loss", cluster.place, message, advice, topics=names)
    if cluster.snapshot.quorum and any(loss.quorum is None for loss in losses):
        message = (
            "Kafka does not tell the controllers' racks, so whether the quorum outlives one was not checked."
        )
        advice = "see that no rack holds half of the controllers"
        yield warning("unchecked-quorum", cluster.place, message, advice)
