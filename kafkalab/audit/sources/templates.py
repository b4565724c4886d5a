"""The marks of a template: Helm's, Jinja's or ERB's. One is refused, since what fills it decides the verdict."""

import re
import shlex
from pathlib import Path

from kafkalab.compose_reader.documents import shown
from kafkalab.errors import UsageError

SUFFIXES = (".j2", ".jinja", ".jinja2", ".tpl", ".tmpl", ".template", ".gotmpl", ".tftpl", ".erb", ".epp")
CHART = "Chart.yaml"
LIVE = "audit the running cluster instead: kafkalab audit --bootstrap-server HOST:PORT"

_MARK = re.compile(r"\{\{.{1,300}?\}\}|\{%.{1,300}?%\}|<%.{1,300}?%>")
_STATEMENT = re.compile(r"[ \t]*(\{\{|\{%|<%)")
_HELM = re.compile(r"\{\{.{0,300}?(\.Values|\.Release|\.Chart|include \")")
_HELM_LINE = re.compile(rf"(?m)^[ \t]*{_HELM.pattern}")


def has_mark(text: str) -> bool:
    return bool(_MARK.search(text))


def explains(text: str, line: int) -> bool:
    """Whether an error at this line comes of a template's marks. Elsewhere, a valid file may hold such text."""
    lines = text.split("\n")[max(0, line - 3) : line]  # a parser stumbles a little after a statement
    return has_mark("".join(lines[-1:])) or any(map(_STATEMENT.match, lines)) or bool(_HELM_LINE.search(text))


def is_named_so(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def is_helms(text: str) -> bool:
    return bool(_HELM.search(text))


def refusal(file: str, text: str) -> UsageError:
    if not is_helms(text):
        advice = "audit the files that are made from it, as the nodes get them"
        return UsageError(f"{file} is a template", advice, f"or {LIVE}")
    return helm_refusal(f"{file} is a Helm template", "CHART", "strimzi" in text)


def chart_refusal(folder: Path, strimzi: bool) -> UsageError:
    return helm_refusal(f"{shown(folder)} is a Helm chart", shlex.quote(shown(folder)), strimzi)


def helm_refusal(message: str, chart: str, strimzi: bool) -> UsageError:
    """To render a chart helps only if it makes Strimzi's resources."""
    if not strimzi:
        return UsageError(message, LIVE)
    return UsageError(message, f"render it: helm template {chart} | kafkalab audit -", f"or {LIVE}")
