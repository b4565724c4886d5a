"""The few lines of the nodes' logs that explain a run, placed on its clock."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from kafkalab.history.events import Focus
from kafkalab.history.loading import History
from kafkalab.report.formatting import shortened
from kafkalab.spec.masking import Mask

PROGRAM_LOG = "program.log"
MOST_OF_A_KIND = 12
LONGEST_LINE = 400

# The local runtime's layout, and Kafka's stock one. Both are in UTC.
_HEAD = re.compile(r"\[(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)[.,](\d{3})Z?\] (\w+) +(.*)")
_LOGGER = re.compile(r" \([\w.$]+\)$")
_OWN_FOLDER = re.compile(r", dir=[^\]]*(?=\])")
# kind: the lines of any partition or none
_OF_THE_CLUSTER = {
    "fencing": r"Fencing broker|to unfence has been granted|Broker failure callback"
    r"|Expiring session|Session expired",
    "shutdown": r"to shut down has been granted",
    "controller": r"Becoming the active controller|Renouncing the leadership"
    r"|successfully elected as the controller|LEADING - LEADER ELECTION TOOK",
}
# kind: the lines that name the partition
_OF_THE_PARTITION = {
    "election": r"Leader \S+ .*starts at leader epoch [1-9]|UNCLEAN partition change"
    r"|failed to change state for partition .* to OnlinePartition",
    "ISR": r"Shrinking ISR|ISR updated to",
    "truncation": r"Truncating to offset|Truncate and start at offset",
    "refusal": r"NotEnoughReplicas",
}
_MATTERS = re.compile(
    "|".join(f"(?P<{kind}>{words})" for kind, words in (_OF_THE_CLUSTER | _OF_THE_PARTITION).items())
)


@dataclass(frozen=True)
class LogLine:
    t: float
    node: str
    kind: str
    text: str


def lines_that_matter(history: History, focus: Focus | None) -> list[LogLine]:
    """In order of time. A lab is reused, so what its nodes logged outside the run is left out."""
    began = _began(history)
    if began is None or history.folder is None:
        return []
    topic, partition = (focus.topic, focus.partition) if focus else (history.start.topic, 0)
    named = re.compile(rf"(?<![\w.-]){re.escape(topic)}-{partition}(?![\w-])")
    found: list[LogLine] = []
    for path in sorted((history.folder / "logs").glob("*.log")):
        if path.name.startswith(PROGRAM_LOG.removesuffix(".log")):
            continue
        kinds: Counter[str] = Counter()
        listed: set[tuple[float | None, str]] = set()
        for when, kind, text in _candidates(path):
            t = (when - began).total_seconds()
            if not 0 <= t <= history.duration or (kind in _OF_THE_PARTITION and not named.search(text)):
                continue
            # A refusal is logged once for every write, retries included. Some images print a line twice.
            line = (None if kind == "refusal" else t, text)
            if kinds[kind] < MOST_OF_A_KIND and line not in listed:
                kinds[kind] += 1
                listed.add(line)
                found.append(LogLine(t, path.stem, kind, _tidied(text)))
    return sorted(found, key=lambda line: line.t)


def program_tail(folder: Path | None, most: int = 20) -> list[str]:
    """The last lines that the user's own program printed."""
    lines = deque(_lines(folder / "logs" / PROGRAM_LOG) if folder else (), maxlen=most)
    return [shortened(Mask().text(line), LONGEST_LINE) for line in lines]


def _began(history: History) -> datetime | None:
    try:
        began = datetime.fromisoformat(history.start.started_at)
    except ValueError:
        return None
    return began if began.tzinfo else began.replace(tzinfo=UTC)


def _candidates(path: Path) -> Iterator[tuple[datetime, str, str]]:
    """An exception's message has no time of its own: it takes that of the line that it follows."""
    head = None
    for line in _lines(path):
        own = _HEAD.match(line)
        head = own or head
        if head and not line.startswith("\t") and (match := _MATTERS.search(line)):
            try:
                when = datetime.fromisoformat(f"{head[1]}T{head[2]}.{head[3]}+00:00")
            except ValueError:
                continue
            yield when, str(match.lastgroup), own[5] if own else line


def _lines(path: Path) -> Iterator[str]:
    """A log that is missing or unreadable costs the page a table, not the run its report."""
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            while line := file.readline(65_536):
                yield line.rstrip("\r\n")
    except OSError:
        return


def _tidied(text: str) -> str:
    return shortened(_OWN_FOLDER.sub("", _LOGGER.sub("", text)), LONGEST_LINE)
