"""A finding, and the lines that put it right."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from kafkalab.audit.compose.service import Service
from kafkalab.audit.nodes import Node
from kafkalab.audit.variables import variable_name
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


def edits_for(changes: Iterable[tuple[Node, Mapping[str, str]]]) -> tuple[Edit, ...]:
    """One edit for all the services that need the same lines. What a node already has is left out."""
    services: dict[tuple[str, tuple[str, ...]], dict[str, None]] = {}
    for node, settings in changes:
        lines: dict[str, list[str]] = {}
        needed = {key: value for key, value in settings.items() if node.value(key) != value}
        for key, line in zip(needed, lines_to_add(node, needed), strict=True):
            lines.setdefault(node.dialect.file or node.takes_through(key), []).append(line)
        for where, each in lines.items():
            services.setdefault((where, tuple(each)), {})[node.service] = None
    return tuple(Edit(tuple(names), where, lines) for (where, lines), names in services.items())


def lines_to_add(node: Node, settings: Mapping[str, str]) -> list[str]:
    """These settings as this node's image takes them. `node.takes_through` says where each goes."""
    lines = []
    for key, value in settings.items():
        # A variable that sets it now would win over a new one, or is the one that the command reads.
        variable = node.settings[key].variable if key in node.settings else None
        if node.dialect.through == "file":
            lines.append(f"{key}={value}")
        elif node.takes_through(key) == "command":
            lines.append(f"--override {key}={value}")
        else:
            if not variable or variable.endswith("_COMMAND"):
                variable = variable_name(node.dialect.prefix, key, node.image.family)
            lines.append(environment_line(node.container, variable, value))
    return lines


def environment_line(service: Service, variable: str, value: str) -> str:
    """One variable, in the style of the service's `environment`."""
    value = value.replace("$", "$$")
    text = f"{variable}={value}" if service.lists_environment else value
    if not re.fullmatch(r"[\w/]([\w.,:/@=;+-]*\w)?", text) or text.lower() in ("true", "false", "null"):
        text = "'" + text.replace("'", "''") + "'"
    return f"- {text}" if service.lists_environment else f"{variable}: {text}"
