"""What the user's service was seen to do, and the records of each anomaly, whoever saw it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

from kafkalab.history.loading import History
from kafkalab.history.service_events import ClientProgress
from kafkalab.report.drawing.canvas import Canvas
from kafkalab.report.formatting import ANOMALIES, moment, number
from kafkalab.verdict.result import Tally

BINS, MOST_ROWS = 250, 8
HEIGHT, GAP = 16, 6


def draw_service(canvas: Canvas, history: History) -> None:
    """A row for each activity, filled where it went on. Whole topics and groups come before single partitions."""
    width = canvas.duration / BINS
    rows: dict[str, Counter[int]] = defaultdict(Counter)
    for progress in history.of(ClientProgress):
        rows[progress.activity][int(progress.t / width)] += 1
    if not rows:
        return
    canvas.heading("Your service", "When its records became readable, and when its commits moved.")
    for activity in list(rows)[:MOST_ROWS]:
        tips = {index: f"{activity} at {moment(index * width)}" for index in rows[activity]}
        _row(canvas, activity, "", "acknowledged", tips)


def draw_anomalies(canvas: Canvas, tally_of: Callable[[str], Tally | None]) -> None:
    """A red row for each anomaly that was found, with each record at the moment of its writing."""
    width = canvas.duration / BINS
    for name, word in ANOMALIES.items():
        if (tally := tally_of(name)) and tally.counts.get(name):
            bins = Counter[int]()
            for t, count in tally.moments[name].items():
                bins[int(t / width)] += count
            tips = {
                index: f"{word}: {count:,} written at {moment(index * width)}"
                for index, count in bins.items()
            }
            _row(canvas, f"{number(tally.counts[name])} {word}", "lost-text", "lost", tips)


def _row(canvas: Canvas, label: str, label_style: str, style: str, tips: Mapping[int, str]) -> None:
    width, bottom = canvas.duration / BINS, canvas.y + HEIGHT
    canvas.label(canvas.y + HEIGHT / 2, label, label_style)
    canvas.line("grid", canvas.left, bottom, canvas.right, bottom, behind=True)
    for index, tip in tips.items():
        canvas.box(style, index * width, (index + 1) * width, canvas.y + 2, HEIGHT - 2, tip, service=style)
    canvas.y = bottom + GAP
