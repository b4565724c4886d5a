"""An audit of a live cluster as text for a terminal, and as JSON."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from kafkalab.audit.live.assessment import LiveAudit
from kafkalab.audit.live.cluster import INTERNAL, Fate, LiveCluster
from kafkalab.audit.live.losses import Loss, stops
from kafkalab.audit.live.topic_checks import extent
from kafkalab.cli.audit_page import Page, conclude, finding_document, verdict_document
from kafkalab.cli.terminal import Cell
from kafkalab.model.uses import Use
from kafkalab.phrases import counted

# The heading of each column, and what a loss does to that use.
_COLUMNS = {
    Use.SAFE_WRITES: ("acks=all stops", "acks=all writes stop"),
    Use.FAST_WRITES: ("offline", "offline"),
    Use.GROUPS: ("groups", "groups stall"),
    Use.TRANSACTIONS: ("transactions", "transactions stall"),
}
_MOST_ROWS, _MOST_EXPLAINED = 20, 3
_STOPS: Cell = ("STOPS", "bold red")
_UNKNOWN: Cell = ("?", "yellow")


def document(audit: LiveAudit) -> dict[str, Any]:
    cluster, snapshot = audit.cluster, audit.cluster.snapshot
    untold = 0 if cluster.mode == "zookeeper" else None
    return {
        "format": 1,
        "project": snapshot.cluster_id,
        "files": [],
        "bootstrap_server": snapshot.address,
        "kafka": cluster.kafka,
        "mode": cluster.mode,
        "brokers": sum(node.is_broker for node in cluster.nodes.values()),
        "controllers": len(snapshot.quorum.voters) if snapshot.quorum else untold,
        "zookeeper_nodes": 0 if snapshot.quorum else snapshot.zookeepers,
        "topic_count": len(snapshot.topics),
        "partition_count": sum(len(topic.partitions) for topic in snapshot.topics),
        "nodes": [
            {"name": node.name, "id": node.id, "roles": node.roles, "rack": node.rack, "image": None}
            for node in cluster.nodes.values()
        ],
        "effective": {key: found and found[0] for key, found in cluster.effective.items()},
        "effective_source": {
            key: {
                "origin": "the running broker" if found else "unknown",
                "node": found and cluster.nodes[found[1]].name,
                "file": snapshot.address,
                "line": None,
            }
            for key, found in cluster.effective.items()
        },
        **verdict_document(audit),
        "outages": [outage(cluster, loss) for loss in audit.losses],
        "findings": [{**finding_document(each), "topics": each.topics} for each in audit.findings],
    }


def outage(cluster: LiveCluster, loss: Loss) -> dict[str, Any]:
    nodes = [cluster.nodes[each].name for each in sorted(loss.ids)]

    def stop(use: Use, outcome: str, reason: str, counts: Counter[str]) -> dict[str, Any]:
        where = {"topics": [name for name, _ in counts.most_common()], "partitions": counts.total()}
        return {"use": use, "nodes": nodes, "outcome": outcome, "reason": reason, **where}

    found = []
    for use, fates in stops(cluster, loss).items():
        refused = use is Use.SAFE_WRITES and list(fates) == [Fate.REFUSED]
        outcome = "NOT_ENOUGH_REPLICAS" if refused else "stalled"
        found.append(stop(use, outcome, "; ".join(fates), _total(fates)))
    if loss.quorum is False:
        found.append(stop(Use.FAILOVER, "stalled", "the quorum has no majority", Counter()))
    unknown = cluster.gaps or (loss.quorum is None and "quorum" not in cluster.allowed)
    safe = None if loss.harmless and unknown else loss.harmless
    return {"down": loss.label, "safe": safe, "quorum": loss.quorum, "stops": found}


def _total(fates: dict[Fate, Counter[str]]) -> Counter[str]:
    return sum(fates.values(), Counter[str]())


def harms(stopped: dict[Use, dict[Fate, Counter[str]]]) -> list[str]:
    return [
        f"{_COLUMNS[use][1]}: {extent(_total(fates))}" for use, fates in stopped.items() if use in _COLUMNS
    ]


def heading(page: Page, cluster: LiveCluster) -> None:
    snapshot = cluster.snapshot
    parts = [f"Kafka {cluster.kafka}", "mode unknown" if cluster.mode == "unknown" else cluster.mode]
    parts.append(
        counted(len(snapshot.brokers), "broker") + (f" up, {len(cluster.down)} down" if cluster.down else "")
    )
    parts += [counted(len(snapshot.quorum.voters), "voter")] if snapshot.quorum else []
    partitions = sum(len(topic.partitions) for topic in snapshot.topics)
    parts.append(f"{counted(len(snapshot.topics), 'topic')}, {counted(partitions, 'partition')}")
    page.wrapped(snapshot.address, ("read", "bold"))
    page.wrapped(" · ".join(parts), ("cluster", "bold"))


def show(audit: LiveAudit) -> None:
    page, cluster, snapshot = Page(), audit.cluster, audit.cluster.snapshot
    heading(page, cluster)
    _table(page, audit)
    worst = sorted((loss for loss in audit.losses[1:] if loss.stopped), key=_harm, reverse=True)
    for loss in worst[:_MOST_EXPLAINED]:
        page.line()
        page.wrapped(f"If {loss.label} is lost:", indent=0)
        for harm in harms(stops(cluster, loss)):
            page.wrapped(harm, "  ·", indent=4)
    unit = "machine" if snapshot.machines else "node" if snapshot.quorum else "broker"
    conclude(page, audit, "for the topics that it has now", "in full even now", unit)


def _harm(loss: Loss) -> tuple[bool, bool, int, int]:
    """A broker comes before a rack, whose loss holds that of its brokers."""
    offline = loss.stopped[Fate.OFFLINE].total() if Fate.OFFLINE in loss.stopped else 0
    return not loss.rack, loss.quorum is False, offline, sum(each.total() for each in loss.stopped.values())


def _table(page: Page, audit: LiveAudit) -> None:
    now, *losses = audit.losses
    nodes = [loss for loss in losses if not loss.rack]
    shown = [] if now.harmless else [now]
    for group in (nodes, [loss for loss in losses if loss.rack]):
        shown += sorted(group, key=_harm, reverse=True)[:_MOST_ROWS] if len(group) > _MOST_ROWS else group
    made = {INTERNAL[topic.name] for topic in audit.cluster.snapshot.topics if topic.name in INTERNAL}
    already = stops(audit.cluster, now).keys()
    rows: list[Sequence[Cell]] = [
        ("if lost now", "rack", *(words[0] for words in _COLUMNS.values()), "quorum")
    ]
    for loss in shown:
        stopped, cells = stops(audit.cluster, loss), []
        for use in _COLUMNS:
            internal = use in INTERNAL.values()
            cell: Cell = ("ok" if internal else "none", "green")
            if use in stopped:
                cell = _STOPS if internal else (counted(len(_total(stopped[use])), "topic"), "bold red")
            elif any(gap.about != "quorum" for gap in audit.cluster.gaps):
                cell = _UNKNOWN
            elif use in already:
                cell = ("no more", "yellow")
            elif internal and use not in made:
                cell = ("unused", "dim")
            cells.append(cell)
        rack = "" if loss.rack else next((audit.cluster.zones.get(each, "") for each in loss.ids), "")
        quorum = _UNKNOWN if loss.quorum is None else ("ok", "green") if loss.quorum else _STOPS
        rows.append((loss.label, rack, *cells, quorum))
    page.table(rows)
    if left_out := sum(loss not in shown for loss in losses):
        page.wrapped(f"These are the worst. --json has the other {left_out}.", indent=0, style="dim")
