"""An audit of files as text for a terminal, and as JSON."""

from collections.abc import Sequence
from typing import Any

from kafkalab.audit.assessment import Audit
from kafkalab.audit.nodes import Node, Origin
from kafkalab.audit.sources.compose.node import ComposeNode
from kafkalab.audit.survival import Outage, Stop
from kafkalab.cli.audit_page import Page, conclude, finding_document, verdict_document
from kafkalab.cli.terminal import Cell
from kafkalab.compose_reader.documents import shown
from kafkalab.model.uses import Use
from kafkalab.phrases import counted, listed

_MOST_FILES = 20
_HEADINGS = dict(zip(Use, ("acks=all", "acks=1", "reads", "groups", "transactions", "failover"), strict=True))


def document(audit: Audit) -> dict[str, Any]:
    reading = audit.reading
    return {
        "format": 1,
        "project": reading.project,
        "files": [shown(path) for path in reading.files],
        "kafka": reading.kafka,
        "mode": reading.mode,
        "brokers": len(reading.brokers),
        "controllers": sum("controller" in node.roles for node in reading.nodes),
        "zookeeper_nodes": sum(node.is_zookeeper for node in reading.nodes),
        "nodes": [
            {
                "name": node.name,
                "id": node.id,
                "roles": node.roles,
                "rack": node.rack,
                "image": str(node.image) or None if isinstance(node, ComposeNode) else None,
            }
            for node in reading.nodes
        ],
        "effective": {key: each.value for key, each in reading.effective.items()},
        "effective_source": {
            key: {"origin": each.origin, "node": each.node, "file": each.file, "line": each.line}
            for key, each in reading.effective.items()
        },
        **verdict_document(audit),
        "outages": [
            {"down": outage.label, "stops": [_stop_document(stop) for stop in outage.stops]}
            for outage in audit.outages
        ],
        "findings": list(map(finding_document, audit.findings)),
    }


def show(audit: Audit) -> None:
    page = Page()
    _cluster(page, audit)
    _settings(page, audit)
    _outages(page, audit)
    declared = " and those in these files" if audit.reading.topics else ""
    conclude(page, audit, f"for topics made with its defaults{declared}", "even with every node up")


def _stop_document(stop: Stop) -> dict[str, Any]:
    prediction = stop.prediction
    return {"use": stop.use, "nodes": stop.nodes, "outcome": prediction.outcome, "reason": prediction.reason}


def _cluster(page: Page, audit: Audit) -> None:
    reading = audit.reading
    voters = len(reading.quorum)
    shape = counted(len(reading.brokers), "broker")
    if reading.mode == "kraft-combined":
        shape += f", {voters} with the controller role"
    elif voters:
        shape += f", {counted(voters, 'ZooKeeper' if reading.mode == 'zookeeper' else 'controller')}"
    mode = "mode unknown" if reading.mode == "unknown" else reading.mode
    files = [shown(path) for path in reading.files]
    page.wrapped(listed(files, _MOST_FILES) if files[_MOST_FILES:] else ", ".join(files), ("read", "bold"))
    page.wrapped(f"Kafka {reading.kafka or 'version unknown'} · {mode} · {shape}", ("cluster", "bold"))
    page.table([("node", "id", "roles", "rack", "image"), *map(_node_row, reading.nodes)])


def _node_row(node: Node) -> tuple[str, ...]:
    image = ""
    if isinstance(node, ComposeNode):
        image = str(node.image) or ("built here" if node.container.built else "unknown")
    return node.name, "" if node.id is None else str(node.id), "+".join(node.roles), node.rack or "", image


def _settings(page: Page, audit: Audit) -> None:
    rows: list[Sequence[Cell]] = [("setting", "value", "from")]
    for key, each in audit.reading.effective.items():
        source = f"{each.file}:{each.line}" if each.origin is Origin.USER else str(each.origin)
        if each.disputed and each.value is not None:
            source += f", on {each.node}"
        rows.append((key, ("?", "yellow") if each.value is None else str(each.value), source))
    page.table(rows)


def _outages(page: Page, audit: Audit) -> None:
    if not audit.outages:
        return
    rows: list[Sequence[Cell]] = [("worst case, down", *_HEADINGS.values())]
    for outage in audit.outages:
        stopped = {stop.use for stop in outage.stops}
        rows.append(
            (outage.label, *(("STOPS", "bold red") if use in stopped else ("ok", "green") for use in Use))
        )
    page.table(rows)
    # A reason is given for the mildest outage that stops a use; the larger ones follow from it.
    explained: set[Use] = set()
    for outage in audit.outages:
        stops = [stop for stop in outage.stops if stop.use not in explained]
        if outage.rack and outage.size > 1 and audit.survives:
            stops = list(outage.stops)
        explained |= {stop.use for stop in stops}
        _reasons(page, outage, stops)


def _reasons(page: Page, outage: Outage, stops: Sequence[Stop]) -> None:
    causes: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for stop in stops:
        causes.setdefault(stop.nodes, {}).setdefault(stop.prediction.reason, []).append(_HEADINGS[stop.use])
    for nodes, reasons in causes.items():
        page.line()
        rack = f" ({outage.label})" if outage.rack else ""
        page.wrapped(
            f"With {listed(nodes, most=6)}{rack} down:" if nodes else "With every node up:", indent=0
        )
        for reason, uses in reasons.items():
            page.wrapped(f"{', '.join(uses)}: {reason}", "  ·", indent=4)
