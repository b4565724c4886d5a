"""The verdict on a live cluster: what it survives now, and what to change."""

from collections.abc import Collection
from dataclasses import dataclass

from kafkalab.audit.findings import worst_first
from kafkalab.audit.live import cluster_checks, topic_checks
from kafkalab.audit.live.cluster import LiveCluster
from kafkalab.audit.live.losses import Loss, losses
from kafkalab.audit.verdict import Verdict
from kafkalab.spec.snapshot import Snapshot


@dataclass(frozen=True, kw_only=True)
class LiveAudit(Verdict):
    cluster: LiveCluster
    losses: tuple[Loss, ...]


def assess_live(
    snapshot: Snapshot, survive: int = 1, *, rack: bool = False, allowed: Collection[str] = ()
) -> LiveAudit:
    """What could not be read leaves a good result unknown. It cannot mend a bad one."""
    cluster = LiveCluster(snapshot, allowed)
    table = losses(cluster)
    fewest, found = topic_checks.review(cluster, survive)
    zookeepers = snapshot.zookeepers and (snapshot.zookeepers - 1) // 2
    limits = (fewest, cluster.spare_voters(), zookeepers, len(snapshot.brokers) - 1)
    survives = max(0, min(limit for limit in limits if limit is not None))
    if crowded := [loss for loss in table if loss.machine and len(loss.ids) > 1]:
        # On Kubernetes what fails is a machine, with every node on it.
        alone = int(all(loss.harmless for loss in crowded))
        survives = min(survives, max(alone, survives // max(len(loss.ids) for loss in crowded)))
        found += cluster_checks.machines(cluster, crowded, survives < survive)
    racks = [loss for loss in table if loss.rack]
    survives_rack: bool | None = table[0].harmless and len(racks) > 1 and all(loss.harmless for loss in racks)
    unplaced = "quorum" not in allowed and any(loss.quorum is None for loss in racks)
    if not all(cluster.racks.values()) or (survives_rack and (cluster.gaps or unplaced)):
        survives_rack = None
    found += cluster_checks.check(cluster, survive)
    found += cluster_checks.racks(cluster, racks) if rack else ()
    return LiveAudit(
        cluster=cluster,
        losses=table,
        required=survive,
        requires_rack=rack,
        survives=None if cluster.gaps and (survives or not survive) else survives,
        survives_rack=survives_rack,
        broken=not table[0].harmless,
        findings=worst_first(found),
    )
