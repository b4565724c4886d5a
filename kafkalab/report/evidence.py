"""All that is worked out from a history for people to read, once for the story and the drawing."""

from collections.abc import Sequence
from dataclasses import dataclass

from kafkalab.history.loading import History
from kafkalab.report.logs import LogLine, lines_that_matter
from kafkalab.report.offsets import Progress, progress
from kafkalab.report.replay import Replay, replay
from kafkalab.report.traffic import Traffic, traffic
from kafkalab.verdict.result import RunResult

BINS = 250


@dataclass(frozen=True)
class Evidence:
    history: History
    result: RunResult
    replay: Replay
    traffic: Traffic
    progress: Progress
    log_lines: Sequence[LogLine]


def gather(history: History, result: RunResult, bins: int = BINS) -> Evidence:
    replayed = replay(history)
    lines = lines_that_matter(history, replayed.focus)
    return Evidence(
        history,
        result,
        replayed,
        traffic(history.writes, result.losses, history.duration, bins),
        progress(history, replayed, lines),
        lines,
    )
