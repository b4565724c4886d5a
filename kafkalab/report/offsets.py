"""How far each replica's log reached, the high watermark, and the moments at which a log was cut back."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from kafkalab.history.events import Offsets
from kafkalab.history.loading import History
from kafkalab.history.timeline import Timeline
from kafkalab.report.logs import LogLine

Point = tuple[float, int | None]

_TRUNCATING = re.compile(r"Truncating to offset (\d+)")
# The observer sees a truncation within this many seconds of the broker logging it, or not at all.
_SAME_CUT = 1.5
# At most elections a follower drops the few records that were in flight.
_ROUTINE = 10


@dataclass(frozen=True)
class Truncation:
    """`before` is the last log end that was sampled, so the log may have been a little longer."""

    t: float
    broker: int
    before: int
    after: int


@dataclass(frozen=True)
class ReplicaOffsets:
    """Each point holds until the next; None is unknown. Only the true leader's high watermark counts."""

    log_ends: Mapping[int, Sequence[Point]]
    high_watermark: Sequence[Point]
    truncations: Sequence[Truncation]

    def worth_telling(self, any_lost: bool) -> list[Truncation]:
        """The deep truncations, and the deepest of all when records were lost. The deepest comes first."""
        cuts = sorted(self.truncations, key=lambda cut: cut.after - cut.before)
        return [cut for cut in cuts if cut.before - cut.after >= _ROUTINE or (any_lost and cut is cuts[0])]


def replica_offsets(history: History, timeline: Timeline, lines: Sequence[LogLine] = ()) -> ReplicaOffsets:
    partition = (timeline.focus.topic, timeline.focus.partition) if timeline.focus else None
    log_ends: dict[int, list[Point]] = {}
    marks: dict[int, list[Point]] = {}
    for event in history.of(Offsets):
        if (event.topic, event.partition) == partition:
            log_ends.setdefault(event.broker, []).append((event.t, event.log_end))
            marks.setdefault(event.broker, []).append((event.t, event.high_watermark))
    logged = _logged_cuts(lines, timeline, log_ends)
    seen = [
        cut
        for broker, points in log_ends.items()
        for cut in _seen_cuts(broker, points)
        if not any(other.broker == broker and abs(other.t - cut.t) < _SAME_CUT for other in logged)
    ]
    for cut in logged:
        points = log_ends[cut.broker]
        place = _place(points, cut.t)
        points[place:place] = [(cut.t, cut.before), (cut.t, cut.after)]
    for broker, points in log_ends.items():
        down = [
            span
            for span in timeline.nodes.get(timeline.name(broker), ())
            if span.value in ("killed", "stopped")
        ]
        for span in down:
            points[_place(points, span.start) : _place(points, span.end)] = [(span.start, None)]
    return ReplicaOffsets(
        dict(sorted(log_ends.items())),
        _high_watermark(marks, timeline),
        sorted([*logged, *seen], key=lambda cut: cut.t),
    )


def _place(points: Sequence[Point], t: float) -> int:
    return bisect_right(points, t, key=lambda point: point[0])


def _high_watermark(marks: Mapping[int, Sequence[Point]], timeline: Timeline) -> list[Point]:
    line: list[Point] = []
    for term in timeline.leaders:
        own = marks.get(term.value, ()) if term.value is not None else ()
        first = max(0, _place(own, term.start) - 1)
        line += [
            (max(t, term.start), mark) for t, mark in own[first : _place(own, term.end)] if mark is not None
        ]
    return line


def _seen_cuts(broker: int, points: Sequence[Point]) -> list[Truncation]:
    known = [(t, end) for t, end in points if end is not None]
    steps = pairwise(known)
    return [Truncation(t, broker, before, after) for (_, before), (t, after) in steps if after < before]


def _logged_cuts(
    lines: Sequence[LogLine], timeline: Timeline, log_ends: Mapping[int, Sequence[Point]]
) -> list[Truncation]:
    """A follower can cut its log and refill it between two samples, so its own word is needed too."""
    ids = {name: broker for broker, name in timeline.brokers.items()}
    cuts: list[Truncation] = []
    for line in lines:
        match = _TRUNCATING.search(line.text)
        if not match or ids.get(line.node) not in log_ends:
            continue
        broker, after = ids[line.node], int(match[1])
        points = log_ends[broker]
        # A sample is stamped a moment apart from the broker's own clock, so look at the last two.
        before = max([end for _, end in points[: _place(points, line.t)] if end is not None][-2:], default=0)
        if after < before:
            cuts.append(Truncation(line.t, broker, before, after))
    return cuts
