"""Findings on a live cluster as a whole: its brokers, its quorum, its defaults and its racks."""

from collections import Counter
from collections.abc import Iterator, Sequence

from kafkalab.audit.findings import Finding, Severity, error, note, warning
from kafkalab.audit.live.cluster import INTERNAL, LiveCluster
from kafkalab.audit.live.losses import Loss
from kafkalab.audit.live.topic_checks import extent
from kafkalab.audit.nodes import RACK, UNCLEAN
from kafkalab.phrases import counted, listed
from kafkalab.spec.cluster import DEFAULT_RF, OFFSETS_RF, TXN_RF
from kafkalab.spec.snapshot import Gap

_DEFAULTS = (("default", DEFAULT_RF), ("offsets", OFFSETS_RF), ("txn", TXN_RF))


def check(cluster: LiveCluster, survive: int) -> Iterator[Finding]:
    brokers = len(cluster.racks)
    yield from gaps(cluster)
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
    if cluster.snapshot.quorum and cluster.mode != "kraft-combined":
        message = (
            "Only the controllers' own files tell whether they elect unclean leaders by default, and how many "
            "replicas a topic gets that is made through the admin API with no factor."
        )
        advice = f"audit those files, or look there for {UNCLEAN} and {DEFAULT_RF}"
        yield note("controllers-only", cluster.place, message, advice)


def gaps(cluster: LiveCluster) -> Iterator[Finding]:
    return (_unseen(cluster, gap) for gap in cluster.snapshot.gaps)


def unplaced_voters(cluster: LiveCluster) -> Finding:
    message = "Kafka does not tell the controllers' racks, so whether the quorum outlives a rack is not known"
    return _unseen(cluster, Gap(message, "see that no rack holds half of the controllers", about="quorum"))


def _unseen(cluster: LiveCluster, gap: Gap) -> Finding:
    if gap.about in cluster.allowed:
        return warning(f"unchecked-{gap.about}", cluster.place, f"{gap.message}.", gap.advice)
    advice = gap.advice + (f". To pass without it, add --allow-unchecked {gap.about}" if gap.about else "")
    return error("unknown", cluster.place, f"{gap.message}.", advice, topics=gap.topics)


def _quorum(cluster: LiveCluster, survive: int) -> Iterator[Finding]:
    quorum, spare = cluster.snapshot.quorum, cluster.spare_voters()
    if quorum is None or spare is None:
        if (size := cluster.snapshot.zookeepers) and (size - 1) // 2 < max(survive, 1):
            yield _small_quorum(cluster, size, (size - 1) // 2, survive, "ZooKeeper servers")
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
        yield _small_quorum(cluster, size, spare, survive, "controllers")


def _small_quorum(cluster: LiveCluster, size: int, spare: int, survive: int, voters: str) -> Finding:
    return Finding(
        Severity.ERROR if spare < survive else Severity.WARNING,
        "single-metadata-node" if size == 1 else "small-quorum",
        cluster.place,
        f"The quorum has {counted(size, 'voter')}. With {spare + 1} down, nothing fails over.",
        f"run {2 * max(survive, 1) + 1} {voters}",
    )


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
        advice = (
            f"set {key}={min(brokers, 3)} on every broker and controller. "
            "Restart them one by one, each once `audit --stop` allows it"
        )
        message = f"{key} is {factor}. {fate}"
        yield warning(kind, cluster.place, message, advice, setting=key)


def machines(cluster: LiveCluster, crowded: Sequence[Loss], failing: bool) -> Iterator[Finding]:
    """`crowded` has the losses of the machines that hold several nodes."""
    for loss in [each for each in crowded if not each.harmless] or (crowded if failing else ()):
        names = listed(cluster.nodes[each].name for each in sorted(loss.ids) if each in cluster.nodes)
        counts = sum(loss.stopped.values(), Counter[str]())
        harm = f" Its loss stops acks=all writes to {extent(counts)}." * bool(counts)
        harm += " Without it the quorum has no majority." * (loss.quorum is False)
        yield Finding(
            Severity.ERROR if failing else Severity.WARNING,
            "shared-machine",
            cluster.place,
            f"{names} are on the {loss.label}.{harm}",
            "give the pods a required podAntiAffinity on kubernetes.io/hostname, once each has a machine to go to",
            topics=tuple(name for name, _ in counts.most_common()),
        )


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
        yield unplaced_voters(cluster)
