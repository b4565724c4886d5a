"""What the audits of files and of a live cluster print alike: the findings and the verdict."""

import textwrap
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from kafkalab.audit.findings import Finding, Severity
from kafkalab.audit.verdict import Verdict
from kafkalab.cli.terminal import Cell, aligned, styled
from kafkalab.phrases import listed

_COLOURS = {Severity.ERROR: "bold red", Severity.WARNING: "yellow", Severity.NOTE: "dim"}
_WIDEST = 110
_INDENT = 9


def verdict_document(verdict: Verdict) -> dict[str, Any]:
    rack = {"survives_rack": verdict.survives_rack} if verdict.requires_rack else {}
    return {"survives": verdict.survives, **rack, "required": verdict.required, "passed": verdict.passed}


def finding_document(finding: Finding) -> dict[str, Any]:
    place = {"file": finding.place.file, "line": finding.place.line or None}
    words = {"message": finding.message, "fix": finding.fix, "setting": finding.setting}
    topics = {"topics": finding.topics} if finding.topics else {}
    return {"kind": finding.kind, "severity": finding.severity, **place, **words, **topics}


def _plain(text: str, encoding: str) -> str:
    """Names come from the user's files, and must neither drive the terminal nor be beyond its encoding."""
    text = "".join(char if char.isprintable() else "?" for char in text)
    if not encoding.startswith("utf"):
        text = text.replace("·", "-")
    return text.encode(encoding, "replace").decode(encoding)


class Page:
    """Everything goes out as `Text`, which rich never reads as markup."""

    def __init__(self) -> None:
        self._console = Console(highlight=False)
        self.width = max(40, min(self._console.width, _WIDEST))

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


def conclude(page: Page, verdict: Verdict, scope: str, when: str, unit: str = "node") -> None:
    """The findings, then the verdict. `scope` says what a pass is about, and `when` when a broken cluster fails."""
    for finding in verdict.findings:
        show_finding(page, finding)
    page.line()
    label = ("PASS", "bold green") if verdict.passed else ("FAIL", "bold red")
    page.wrapped(_verdict(verdict, scope, when, unit), label)


def show_finding(page: Page, finding: Finding) -> None:
    page.line()
    label, place = (finding.severity.ljust(_INDENT), _COLOURS[finding.severity]), finding.place
    page.line(label, (finding.kind, "bold"), f"  {place.file}:{place.line}" if place.line else "")
    page.wrapped(finding.message)
    for number, edit in enumerate(finding.edits):
        page.wrapped(f"{edit.heading}:", ("" if number else "  fix", "green"))
        for line in edit.lines:
            page.line(" " * (_INDENT + 2), (line, "green"))
    page.wrapped(finding.advice, ("" if finding.edits else "  fix", "green"))


def unchecked(findings: Sequence[Finding], *, racks: bool = False) -> str:
    """The sentences that stand beside a pass. With `racks`, the quorum itself was seen."""
    said = {
        "unchecked-quorum": f" The quorum was not checked{' against racks' * racks}.",
        "unchecked-broker-settings": " The brokers' settings were not checked.",
        "unchecked-hidden-topics": " It may have topics that this user cannot see.",
    }
    return "".join(dict.fromkeys(said.get(each.kind, "") for each in findings))


def _verdict(verdict: Verdict, scope: str, when: str, unit: str) -> str:
    errors = listed([each.kind for each in verdict.findings if each.severity is Severity.ERROR], most=5)
    if verdict.survives is None:
        return "What this cluster survives is unknown, so it does not pass."
    if verdict.broken:
        return f"This cluster does not work {when}: {errors}."
    survived = {0: f"Works with every {unit} up, and no more", 1: f"Survives the loss of any one {unit}"}.get(
        verdict.survives, f"Survives the loss of any {verdict.survives} {unit}s"
    )
    if verdict.passed:
        rack = " or any one rack" if verdict.requires_rack else ""
        caveat = unchecked(verdict.findings, racks=unit == "node")
        if any(each.kind == "may-share-machine" for each in verdict.findings):
            caveat += " That holds only while its pods are on different machines."
        return f"{survived}{rack}, {scope}.{caveat}"
    if verdict.survives == 0:
        return f"Does not survive the loss of one {unit}: {errors}."
    if verdict.survives < verdict.required:
        return f"{survived}, but not of {verdict.required}: {errors}."
    if verdict.survives_rack is None:
        return f"{survived}. Whether it survives the loss of a rack is unknown, so it does not pass."
    return f"{survived}, but not of any one rack: {errors}."
