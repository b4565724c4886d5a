"""A lab's status as text and as JSON."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from kafkalab.cli.terminal import Cell, ids, lab_line, number, print_json, say, table
from kafkalab.errors import KafkalabError
from kafkalab.lab import status
from kafkalab.lab.live import LiveLab
from kafkalab.lab.status import NodeStatus, PartitionStatus, Status

# Worst first.
TROUBLES = ("offline", "below min ISR", "under-replicated", "")
_PHASES = {"upgrade": "upgrade, not yet finalized"}
PARTITION_HEADINGS = ("partition", "leader", "replicas", "ISR", "ELR", "high watermark")


def show(lab: LiveLab, *, as_json: bool, internal: bool = False) -> None:
    now = status.status(lab, internal=internal or not as_json)
    if as_json:
        print_json(asdict(now))
        return
    facts = {
        "lab": heading(lab),
        "settings": _defaults(lab),
        "phase": _PHASES.get(now.phase or "", now.phase and f"migration from ZooKeeper: {now.phase}"),
        "unfinished": now.unfinished and f"continue with `{now.unfinished}`",
        "bootstrap": now.bootstrap,
        "clients": now.client_properties and f"{now.client_properties}, or client_config in --json",
        "containers": now.network and f"{now.container_bootstrap} on the network {now.network}",
        "ui": now.ui,
    }
    for label, fact in facts.items():
        if fact:
            say((f"{label:<11}", "dim"), fact)
    say()
    table(node_rows(now.nodes, now.controller, now.zookeeper_leader, lab.spec.phase))
    if now.controller is None:
        say(("There is no active controller, so no leader or ISR can change.", "red"))
    _show_topics(lab, now, internal)


def _defaults(lab: LiveLab) -> str:
    try:
        min_isr = str(lab.spec_in_force().min_isr)
    except KafkalabError:
        min_isr = "unknown"
    return f"replication factor {lab.spec.replication_factor} · min.insync.replicas {min_isr}"


def _show_topics(lab: LiveLab, now: Status, internal: bool) -> None:
    """An internal topic that is not listed gets a line when it is unhealthy: groups and transactions rest on it."""
    down = down_brokers(now.nodes)
    short = [t.name for t in now.topics if any(set(p.replicas) - set(p.isr) for p in t.partitions)]
    minimums = lab.admin.min_isrs(short) if short else {}
    rows: list[list[Cell]] = []
    remarks: list[Cell] = []
    for topic in now.topics:
        troubles = [trouble(p, minimums.get(topic.name), down) for p in topic.partitions]
        if internal or not topic.name.startswith("__"):
            pairs = zip(topic.partitions, troubles, strict=True)
            rows += [[topic.name, *partition_cells(p), flagged(word)] for p, word in pairs]
        elif remark := internal_remark(topic.name, troubles):
            remarks.append(remark)
    if rows:
        say()
        table([["topic", *PARTITION_HEADINGS, ""], *rows])
    if remarks:
        say()
    for line in remarks:
        say(line)


def internal_remark(topic: str, troubles: Sequence[str]) -> tuple[str, str] | None:
    """`troubles` has a word for each partition."""
    counts = Counter(sorted(filter(None, troubles), key=TROUBLES.index))
    if not counts:
        return None
    found = ", ".join(f"{count} of {len(troubles)} {word}" for word, count in counts.items())
    text = f"Partitions of the internal topic {topic}: {found}. --internal lists them."
    return text, flagged(next(iter(counts)))[1]


def heading(lab: LiveLab) -> str:
    return lab_line("temporary" if lab.state.temporary else lab.store.name, lab.spec, lab.blueprint.runtime)


def node_rows(
    nodes: Sequence[NodeStatus], controller: str | None, zookeeper_leader: str | None, phase: str | None
) -> list[list[Cell]]:
    """Outside a `phase`, every node has the mode that the heading gives."""
    rows: list[list[Cell]] = [["node", "id", "state", "kafka", "metadata", "address", "rack", ""]]
    for node in nodes:
        holders = {"active controller": controller, "ZooKeeper leader": zookeeper_leader}
        parts = [part for part, holder in holders.items() if holder == node.name]
        remark = (", ".join([*parts, *node.faults]), "yellow" if node.faults else "")
        state = (node.state, "green" if node.state == "running" else "red")
        runs = [node.kafka or "", (phase and node.metadata) or ""]
        rows.append([node.name, str(node.id), state, *runs, node.address or "", node.rack or "", remark])
    return rows


def partition_cells(p: PartitionStatus) -> list[Cell]:
    """One for each of `PARTITION_HEADINGS`."""
    elr = ids(p.elr) if p.elr else ""
    return [str(p.partition), leader(p), ids(p.replicas), ids(p.isr), elr, number(p.high_watermark)]


def down_brokers(nodes: Iterable[NodeStatus]) -> set[int]:
    return {node.id for node in nodes if "broker" in node.roles and node.state != "running"}


def trouble(partition: PartitionStatus, min_isr: int | None, down: set[int]) -> str:
    """Metadata goes on listing a dead broker for a while, or for ever without a quorum. It counts as gone."""
    alive = set(partition.isr) - down
    if partition.leader is None or partition.leader in down:
        return TROUBLES[0]
    if min_isr and len(alive) < min(min_isr, len(partition.replicas)):
        return TROUBLES[1]
    return TROUBLES[2] if len(alive) < len(partition.replicas) else ""


def flagged(word: str) -> Cell:
    return (word, "yellow" if word == TROUBLES[2] else "bold red")


def leader(partition: PartitionStatus) -> str:
    return "none" if partition.leader is None else str(partition.leader)
