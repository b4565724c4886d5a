"""Printing. Results go to stdout, progress to stderr, and a user's text is never taken for markup."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TextIO

from kafkalab.phrases import printable

if TYPE_CHECKING:
    from kafkalab.spec.cluster import ClusterSpec

Cell = str | tuple[str, str]  # text, or text and a style

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33"}
_PLAIN = str.maketrans({"✓": "+", "✗": "x", "·": "|", "…": "...", "×": "x", "–": "-", "→": "->"})
_closed_pipes: set[TextIO] = set()


def spelled(text: str, stream: TextIO) -> str:
    text = printable(text)
    return text if "utf" in (stream.encoding or "").lower() else text.translate(_PLAIN)


def styled(cell: Cell) -> tuple[str, str]:
    return (cell, "") if isinstance(cell, str) else cell


def say(*cells: Cell, stream: TextIO | None = None) -> None:
    """One line. A closed pipe ends the output, and not the run: its verdict is still the exit code."""
    stream = stream or sys.stdout
    coloured = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    pieces = []
    for text, style in map(styled, cells):
        codes = ";".join(_STYLES[name] for name in style.split()) if coloured else ""
        pieces.append(f"\x1b[{codes}m{spelled(text, stream)}\x1b[0m" if codes else spelled(text, stream))
    write(["".join(pieces).rstrip(" "), "\n"], stream)


def write(pieces: Iterable[str], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    with _flushed(stream):
        stream.writelines(pieces)


def write_bytes(data: bytes) -> None:
    with _flushed(sys.stdout):
        sys.stdout.buffer.write(data)


def reader_left() -> bool:
    """Whether stdout is a pipe that was found closed. A command whose only job is to print should then end."""
    return sys.stdout in _closed_pipes


@contextmanager
def _flushed(stream: TextIO) -> Iterator[None]:
    try:
        yield
        stream.flush()
    except BrokenPipeError:
        _closed_pipes.add(stream)
        # Python flushes once more as it exits, and would complain.
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def progress(text: str) -> None:
    say((text, "yellow" if text.startswith("warning") else "dim"), stream=sys.stderr)


def print_json(document: dict[str, Any]) -> None:
    write([json.dumps({"format": 1, **document}, indent=2), "\n"])


def aligned(rows: Sequence[Sequence[Cell]], heading: str = "dim") -> list[list[Cell]]:
    """Rows padded into columns. The first is the heading; a column that is empty below it is left out."""
    cells = [list(map(styled, row)) for row in rows]
    cells[0] = [(text, heading) for text, _ in cells[0]]
    columns = [n for n in range(len(cells[0])) if any(row[n][0] for row in cells[1:])]
    widths = {n: max(len(row[n][0]) for row in cells) + 2 for n in columns}
    return [
        [(row[n][0].ljust(0 if n == columns[-1] else widths[n]), row[n][1]) for n in columns] for row in cells
    ]


def table(rows: Sequence[Sequence[Cell]]) -> None:
    for row in aligned(rows):
        say(*row)


def lab_line(name: str, spec: "ClusterSpec", runtime: str) -> str:
    timers = {"fast": "fast timers", "kafka": "Kafka's timers", "own": "its own timers"}[spec.timers]
    return f"{name} · {spec.summary} · {runtime} · {timers}"


def ids(brokers: Iterable[int]) -> str:
    return " ".join(map(str, brokers)) or "none"


def number(value: float | None, form: str = ",") -> str:
    return "–" if value is None else format(value, form)
