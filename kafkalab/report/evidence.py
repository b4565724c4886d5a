"""All that is worked out from a history for people to read, once for the story and the drawing."""

from collections.abc import Sequence
from dataclasses import dataclass

from kafkalab.history.loading import History
from kafkalab.history.timeline import Timeline
from kafkalab.report.logs import LogLine, lines_that_matter
from kafkalab.report.offsets import ReplicaOffsets, replica_offsets
from kafkalab.report.traffic import Traffic, traffic
from kafkalab.verdict.result import RunResult

BINS = 250


@dataclass(frozen=True)
class Evidence:
    history: History
    result: RunResult
    timeline: Timeline
    traffic: Traffic
    offsets: ReplicaOffsets
    log_lines: Sequence[LogLine]


def gather(history: History, result: RunResult, bins: int = BINS) -> Evidence:
    timeline = Timeline.of(history)
    lines = lines_that_matter(history, timeline.focus)
    return Evidence(
        history,
        result,
        timeline,
        traffic(history.writes, result.losses, history.duration, bins),
        replica_offsets(history, timeline, lines),
        lines,
    )
