"""An audit as text for a terminal, and as JSON."""

import textwrap
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from kafkalab.audit.assessment import Audit
from kafkalab.audit.compose.text import shown
from kafkalab.audit.findings import Finding, Severity
from kafkalab.audit.nodes import Node, Origin
from kafkalab.audit.survival import Outage, Stop
from kafkalab.cli.terminal import Cell, aligned, styled
from kafkalab.model.uses import Use
from kafkalab.phrases import counted, listed

_COLOURS = {Severity.ERROR: "bold red", Severity.WARNING: "yellow", Severity.NOTE: "dim"}
_HEADINGS = dict(zip(Use, ("acks=all", "acks=1", "reads", "groups", "transactions", "failover"), strict=True))
_WIDEST = 110
_INDENT = 9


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
                "image": str(node.image) or None,
            }
            for node in reading.nodes
        ],
        "effective": {key: each.value for key, each in reading.effective.items()},
        "effective_source": {
            key: {"origin": each.origin, "node": each.node, "file": each.file, "line": each.line}
            for key, each in reading.effective.items()
        },
        "survives": audit.survives,
        "required": audit.required,
        "passed": audit.passed,
        "outages": [
            {"down": outage.label, "stops": [_stop_document(stop) for stop in outage.stops]}
            for outage in audit.outages
        ],
        "findings": [
            {
                key: getattr(each, key)
                for key in ("kind", "severity", "file", "line", "message", "fix", "setting")
            }
            for each in audit.findings
        ],
    }


def show(audit: Audit, console: Console | None = None) -> None:
    page = _Page(console or Console(highlight=False))
    _cluster(page, audit)
    _settings(page, audit)
    _outages(page, audit)
    for finding in audit.findings:
        _finding(page, finding)
    page.line()
    page.wrapped(_verdict(audit), ("PASS", "bold green") if audit.passed else ("FAIL", "bold red"))


def _stop_document(stop: Stop) -> dict[str, Any]:
    prediction = stop.prediction
    return {"use": stop.use, "nodes": stop.nodes, "outcome": prediction.outcome, "reason": prediction.reason}


def _plain(text: str, encoding: str) -> str:
    """Names come from the user's files, and must neither drive the terminal nor be beyond its encoding."""
    text = "".join(char if char.isprintable() else "?" for char in text)
    if not encoding.startswith("utf"):
        text = text.replace("·", "-")
    return text.encode(encoding, "replace").decode(encoding)


class _Page:
    """Everything goes out as `Text`, which rich never reads as markup."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self.width = max(40, min(console.width, _WIDEST))

    def line(self, *cells: Cell) -> None:
        """Never wrapped, so that a line to add can be copied."""
        encoding = self._console.encoding
        text = Text.assemble(*((_plain(words, encoding), style) for words, style in map(styled, cells)))
        text.rstrip()
        self._console.print(text, soft_wrap=True)

    def wrapped(self, text: str, label: Cell = "", indent: int = _INDENT, style: str = "") -> None:
        words, label_style = styled(label)
        width = self.width - indent
        for number, part in enumerate(
            textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
        ):
            self.line((("" if number else words).ljust(indent), label_style), (part, style))

    def table(self, rows: Sequence[Sequence[Cell]]) -> None:
        self.line()
        for row in aligned(rows, heading="bold"):
            self.line(*row)


def _cluster(page: _Page, audit: Audit) -> None:
    reading = audit.reading
    voters = len(reading.quorum)
    shape = counted(len(reading.brokers), "broker")
    if reading.mode == "kraft-combined":
        shape += f", {voters} with the controller role"
    elif voters:
        shape += f", {counted(voters, 'ZooKeeper' if reading.mode == 'zookeeper' else 'controller')}"
    mode = "mode unknown" if reading.mode == "unknown" else reading.mode
    page.wrapped(", ".join(map(shown, reading.files)), ("read", "bold"))
    page.wrapped(f"Kafka {reading.kafka or 'version unknown'} · {mode} · {shape}", ("cluster", "bold"))
    page.table([("node", "id", "roles", "rack", "image"), *map(_node_row, reading.nodes)])


def _node_row(node: Node) -> tuple[str, ...]:
    image = str(node.image) or ("built here" if node.container.built else "unknown")
    return node.name, "" if node.id is None else str(node.id), "+".join(node.roles), node.rack or "", image


def _settings(page: _Page, audit: Audit) -> None:
    rows: list[Sequence[Cell]] = [("setting", "value", "from")]
    for key, each in audit.reading.effective.items():
        source = f"{each.file}:{each.line}" if each.origin is Origin.USER else str(each.origin)
        if each.disputed and each.value is not None:
            source += f", on {each.node}"
        rows.append((key, ("?", "yellow") if each.value is None else str(each.value), source))
    page.table(rows)


def _outages(page: _Page, audit: Audit) -> None:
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


def _reasons(page: _Page, outage: Outage, stops: Sequence[Stop]) -> None:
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


def _finding(page: _Page, finding: Finding) -> None:
    page.line()
    label = (finding.severity.ljust(_INDENT), _COLOURS[finding.severity])
    page.line(label, (finding.kind, "bold"), f"  {finding.file}:{finding.line}")
    page.wrapped(finding.message)
    for number, edit in enumerate(finding.edits):
        page.wrapped(f"{edit.heading}:", ("" if number else "  fix", "green"))
        for line in edit.lines:
            page.line(" " * (_INDENT + 2), (line, "green"))
    page.wrapped(finding.advice, ("" if finding.edits else "  fix", "green"))


def _verdict(audit: Audit) -> str:
    errors = listed([each.kind for each in audit.findings if each.severity is Severity.ERROR], most=5)
    if audit.survives is None:
        return "What this cluster survives is unknown, so it does not pass."
    if audit.broken:
        return f"This cluster does not work even with every node up: {errors}."
    survived = {0: "Works with every node up, and no more", 1: "Survives the loss of any one node"}.get(
        audit.survives, f"Survives the loss of any {audit.survives} nodes"
    )
    if audit.passed:
        return f"{survived}, for topics made with its defaults."
    if audit.survives == 0:
        return f"Does not survive the loss of one node: {errors}."
    return f"{survived}, but not of {audit.required}: {errors}."
