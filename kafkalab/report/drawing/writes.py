"""What the producer was told, what was then lost, and how long it waited."""

from collections.abc import Sequence
from math import ceil, log10

from kafkalab.report.drawing.canvas import Canvas, length
from kafkalab.report.evidence import Evidence
from kafkalab.report.formatting import UNSENT, moment, number, seconds

TALL, SHORT, GAP = 34, 20, 6
LATENCY_HEIGHT = 56
FASTEST = 0.001


def draw_writes(canvas: Canvas, evidence: Evidence, brief: bool) -> None:
    """A row for each outcome, on one scale. In `brief`, rows that would be empty are left out."""
    records, counts = evidence.result.records, evidence.traffic.counts
    busy = sorted(count for count in counts["acknowledged"] if count)
    # The burst after a stall would flatten all the rest, so bars stop at twice the usual height.
    full = min(busy[-1], 2 * busy[len(busy) // 2]) if busy else 1
    rows = {
        "acknowledged": (records.acknowledged, "acked" if brief else "acknowledged"),
        "lost": (records.lost, "lost"),
        "refused": (records.refused, "refused"),
        "unknown": (records.unknown, "unknown"),
    }
    for outcome, (total, name) in rows.items():
        if brief and total == 0 and outcome in ("refused", "unknown"):
            continue
        height = TALL if outcome == "acknowledged" or (outcome == "lost" and total) else SHORT
        middle, bottom = canvas.y + height / 2, canvas.y + height
        style = "quiet" if not total else "lost-text" if outcome == "lost" else "strong"
        canvas.label(middle, f"{number(total)} {name}", style, total=outcome)
        canvas.line("grid", canvas.left, bottom, canvas.right, bottom, behind=True)
        _bars(canvas, evidence, outcome, bottom, height, full)
        if outcome == "acknowledged":
            _stall(canvas, evidence, middle + 6)
        elif outcome == "lost" and total is None:
            canvas.text("quiet halo", canvas.left + 6, middle, "not known: the topic was not read to its end")
        elif outcome == "lost" and total:
            _explain(canvas, evidence, outcome, middle + 6, "gone after recovery")
        elif total:
            errors = [each.name for each in evidence.traffic.errors if each.outcome == outcome and each.name]
            errors = [
                f"not sent: {UNSENT[name]}" if name in UNSENT and not brief else name for name in errors
            ]
            meaning = ["perhaps stored"] if outcome == "unknown" and not brief else []
            _explain(
                canvas, evidence, outcome, middle + 2, " · ".join([*errors[: 1 if brief else 2], *meaning])
            )
        canvas.y = bottom + GAP


def draw_latency(canvas: Canvas, evidence: Evidence) -> None:
    """Each bin's slowest acknowledgement, on a logarithmic scale."""
    traffic = evidence.traffic
    waits = [(index, wait) for index, wait in enumerate(traffic.slowest) if wait is not None]
    if not waits:
        return
    decades = max(3, ceil(log10(max(FASTEST, *(wait for _, wait in waits)) / FASTEST)))
    canvas.y += 10
    bottom = canvas.y + LATENCY_HEIGHT

    def y(wait: float) -> float:
        return bottom - log10(max(wait, FASTEST) / FASTEST) / decades * LATENCY_HEIGHT

    canvas.text("", 0, bottom - LATENCY_HEIGHT / 2, "latency", "The slowest acknowledgement of each moment")
    for decade in range(0, decades + 1, ceil(decades / 4)):
        wait = FASTEST * 10**decade
        canvas.line("grid", canvas.left, y(wait), canvas.right, y(wait), behind=True)
        canvas.label(y(wait), _duration(wait) if wait < 0.9995 else f"{wait:,.0f} s", "quiet small")
    dots = [(canvas.x((index + 0.5) * traffic.width), y(wait)) for index, wait in waits]
    canvas.path("latency", "".join(f"M{x:.1f} {level:.1f}h0" for x, level in dots))
    longest = max(wait for _, wait in waits)
    x, level = min(dots, key=lambda dot: dot[1])
    canvas.beside("halo", x + 2, level, f"slowest: {_duration(longest)}")
    canvas.y = bottom + 4


def _bars(canvas: Canvas, evidence: Evidence, outcome: str, bottom: float, height: int, full: int) -> None:
    width = evidence.traffic.width
    for index, count in enumerate(evidence.traffic.counts[outcome]):
        if count:
            # One refused write matters as much as a thousand, so no bar is too low to see.
            tall = max(3 if outcome == "acknowledged" else 10, min(1, count / full) * (height - 2))
            start, end = index * width, (index + 1) * width
            tip = f"{count:,} {outcome} at {moment(start)}"
            canvas.box(outcome, start, end, bottom - tall, tall, tip, outcome=outcome, count=count)


def _stall(canvas: Canvas, evidence: Evidence, y: float) -> None:
    stall = evidence.result.write_stall
    for start, end in evidence.traffic.gaps:
        if stall is not None and abs(end - start - stall) < 0.001:
            left, right = canvas.x(start) + 3, canvas.x(end) - 3
            tip = f"The application got no acknowledgement from {moment(start)} to {moment(end)}"
            canvas.path("stall", f"M{left:.1f} {y + 1:.1f}v8m0 -4H{right:.1f}m0 -4v8", tip, stall=stall)
            words = f"stalled {seconds(stall)}"
            fits = length(words) < right - left
            canvas.text("strong centre halo", (left + right) / 2, y - (5 if fits else 18), words, tip)
            return


def _explain(canvas: Canvas, evidence: Evidence, outcome: str, y: float, words: str) -> None:
    """A few words after a row's last bar, or else before its first."""
    filled: Sequence[int] = [index for index, count in enumerate(evidence.traffic.counts[outcome]) if count]
    if not filled or not words:
        return
    width = evidence.traffic.width
    first, last = canvas.x(filled[0] * width), canvas.x((filled[-1] + 1) * width)
    style = "lost-text halo" if outcome == "lost" else "halo"
    if last + 6 + length(words) <= canvas.width:
        canvas.text(style, last + 6, y, words)
    else:
        canvas.beside(style, first, y, words, prefer_left=True)


def _duration(wait: float) -> str:
    return f"{wait * 1000:.0f} ms" if wait < 0.9995 else seconds(wait)
