"""A finding, and the lines that put it right."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial

from kafkalab.audit.nodes import Node
from kafkalab.compose_reader.documents import Located
from kafkalab.phrases import listed


class Severity(StrEnum):
    """An error is a reason why the audit does not pass. The others never change the verdict."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class Edit:
    """Lines for these services; `where` is `environment`, `command` or a place in a file."""

    services: tuple[str, ...]
    where: str
    lines: tuple[str, ...]

    @property
    def heading(self) -> str:
        if self.where in ("environment", "command"):
            return f"in the {self.where} of {listed(self.services, most=len(self.services))}, set"
        return f"in {self.where}, set"


@dataclass(frozen=True)
class Finding:
    """`blocks` is whether the cluster cannot form at all. `setting` is the Kafka setting at fault.

    For a live cluster, the file of `place` is its address and the line is 0.
    """

    severity: Severity
    kind: str
    place: Located = field(repr=False)
    message: str
    advice: str = ""
    edits: tuple[Edit, ...] = ()
    setting: str | None = None
    blocks: bool = False
    topics: tuple[str, ...] = ()

    @property
    def fix(self) -> str:
        lines = [self.advice] if self.advice else []
        for edit in self.edits:
            lines += [f"{edit.heading}:", *(f"  {line}" for line in edit.lines)]
        return "\n".join(lines)


error = partial(Finding, Severity.ERROR)
warning = partial(Finding, Severity.WARNING)
note = partial(Finding, Severity.NOTE)
blocker = partial(Finding, Severity.ERROR, blocks=True)


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Within a severity they keep their order."""
    return tuple(sorted(findings, key=lambda each: (list(Severity).index(each.severity), not each.blocks)))


def edits_for(changes: Iterable[tuple[Node, Mapping[str, str]]]) -> tuple[Edit, ...]:
    """One edit for all the services that need the same lines. What a node already has is left out."""
    services: dict[tuple[str, tuple[str, ...]], dict[str, None]] = {}
    for node, settings in changes:
        lines: dict[str, list[str]] = {}
        needed = {key: value for key, value in settings.items() if node.value(key) != value}
        for key, value in needed.items():
            where, line = node.written(key, value)
            lines.setdefault(where, []).append(line)
        for where, each in lines.items():
            services.setdefault((where, tuple(each)), {})[node.service] = None
    return tuple(Edit(tuple(names), where, lines) for (where, lines), names in services.items())


def lines_to_add(node: Node, settings: Mapping[str, str]) -> list[str]:
    """These settings in the syntax of this node's file."""
    return [node.written(key, value)[1] for key, value in settings.items()]


def manifest_line(file: str, key: str, value: str) -> str:
    """One entry of a Kubernetes manifest, in this file's syntax."""
    if not file.lower().endswith(".json"):
        return f"{key}: {value}"
    return f'"{key}": {value if re.fullmatch("[0-9]+|true|false", value) else json.dumps(value)},'
