"""A finding, and the lines that put it right."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from kafkalab.audit.compose_cluster import Reading
from kafkalab.audit.nodes import Node
from kafkalab.phrases import listed


class Severity(StrEnum):
    """An error is a reason why the audit does not pass. The others never change the verdict."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class Edit:
    """Lines for these services; `where` is `environment`, `command` or the path of a properties file."""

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
    """`blocks` is whether the cluster cannot form at all. `setting` is the Kafka setting at fault."""

    kind: str
    severity: Severity
    file: str
    line: int
    message: str
    advice: str = ""
    edits: tuple[Edit, ...] = ()
    setting: str | None = None
    blocks: bool = False

    @property
    def fix(self) -> str:
        lines = [self.advice] if self.advice else []
        for edit in self.edits:
            lines += [f"{edit.heading}:", *(f"  {line}" for line in edit.lines)]
        return "\n".join(lines)


def blocker(
    kind: str, place: tuple[str, int], message: str, advice: str = "", edits: tuple[Edit, ...] = ()
) -> Finding:
    return Finding(kind, Severity.ERROR, *place, message, advice, edits, blocks=True)


def edits_for(reading: Reading, changes: Iterable[tuple[Node, Mapping[str, str]]]) -> tuple[Edit, ...]:
    """One edit for all the services that need the same lines. What a node already has is left out."""
    services: dict[tuple[str, tuple[str, ...]], dict[str, None]] = {}
    for node, settings in changes:
        lines: dict[str, list[str]] = {}
        needed = {key: value for key, value in settings.items() if node.value(key) != value}
        for line in reading.lines_to_add(node, needed):
            where = node.dialect.file or ("command" if line.startswith("--") else "environment")
            lines.setdefault(where, []).append(line)
        for where, each in lines.items():
            services.setdefault((where, tuple(each)), {})[node.service] = None
    return tuple(Edit(tuple(names), where, lines) for (where, lines), names in services.items())
