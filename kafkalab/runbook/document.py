"""A runbook: steps that an operator can carry out with Kafka's own tools, and their Markdown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kafkalab.phrases import one_line
from kafkalab.runbook.edits import Edit


@dataclass(frozen=True)
class Run:
    """Shell commands, one to a line. They run on each of these nodes in turn, or with none on any machine."""

    commands: Sequence[str]
    on: Sequence[str] = ()


# A string is a paragraph of Markdown. Whatever the user wrote goes into it through `code`.
Part = str | Run | Edit


@dataclass(frozen=True)
class Step:
    """A step with no way `back` is the point of no return, or lies behind it."""

    title: str
    do: Sequence[Part]
    wait: Sequence[Part]
    back: Sequence[Part] = ()


@dataclass(frozen=True)
class Runbook:
    title: str
    before: Sequence[Part]
    steps: Sequence[Step]

    def markdown(self) -> str:
        blocks = [f"# {self.title}", "## Before you begin", *_blocks(self.before)]
        final = next((step for step in self.steps if not step.back), None)
        for number, step in enumerate(self.steps, 1):
            blocks.append(f"## Step {number}: {step.title}")
            if step is final:
                blocks.append("> **This step is the point of no return.**")
            blocks += [*_blocks(step.do), "### Wait", *_blocks(step.wait), "### The way back"]
            blocks += _blocks(step.back or ["There is none."])
        return "\n\n".join(blocks) + "\n"


def code(text: str) -> str:
    fence = _fence(text, 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{one_line(text)}{padding}{fence}"


def names(nodes: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(map(code, nodes[:-1])), code(nodes[-1])]))


def _blocks(parts: Sequence[Part]) -> Iterator[str]:
    same: dict[tuple[str, ...], list[str]] = {}
    for part in (*parts, ""):
        if isinstance(part, Edit):
            lines = (*(f"- {line}" for line in part.lost), *(f"+ {line}" for line in part.gained))
            same.setdefault(lines, []).append(part.node)
            continue
        for lines, nodes in same.items():
            yield f"In the settings of {names(nodes)}:"
            yield _fenced("diff", lines)
        same = {}
        if isinstance(part, Run):
            if part.on:
                yield f"On {names(part.on)}{', one at a time' if part.on[1:] else ''}:"
            yield _fenced("sh", [one_line(command) for command in part.commands])
        elif part:
            yield part


def _fenced(language: str, lines: Sequence[str]) -> str:
    text = "\n".join(lines)
    return f"{_fence(text, 3)}{language}\n{text}\n{_fence(text, 3)}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
