"""Each replica's log end against the high watermark."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from kafkalab.report.drawing.canvas import Canvas, length, round_step
from kafkalab.report.evidence import Evidence
from kafkalab.report.formatting import moment
from kafkalab.report.offsets import Point
from kafkalab.report.transactions import stable_offsets

HEIGHT = 150
LINE_STYLES = 5
MOST_CUTS_LABELLED = 3


def draw_log_ends(canvas: Canvas, evidence: Evidence) -> None:
    replicas, timeline = evidence.offsets, evidence.timeline
    lines = [*replicas.log_ends.values(), replicas.high_watermark]
    offsets = [offset for line in lines for _, offset in line if offset is not None]
    if not offsets:
        return
    stable = stable_offsets(evidence.history)
    readable = "the shaded part" + (", and read_committed ones only the green." if stable else ".")
    canvas.heading(
        "Logs", f"How far each replica's log reaches, by offset. Consumers can read only {readable}"
    )
    _key(canvas, evidence, with_stable=bool(stable))
    low, high = min(offsets), max(max(offsets), min(offsets) + 4)
    step = max(1, int(round_step(high - low, 6)))
    low -= low % step
    bottom = canvas.y + HEIGHT

    def y(offset: int) -> float:
        return bottom - (min(high, max(low, offset)) - low) / (high - low) * HEIGHT

    for tick in range(low, high + 1, step):
        canvas.line("grid", canvas.left, y(tick), canvas.right, y(tick), behind=True)
        canvas.label(y(tick), f"{tick:,}", "quiet")
    end = evidence.history.duration
    for style, mark in (("watermark", replicas.high_watermark), ("stable", stable)):
        for stretch in _stretches(canvas, mark, end, y):
            canvas.path(style, f"M{stretch[0][0]} {bottom:.1f}L{_joined(stretch)}V{bottom:.1f}Z")
    _lost(canvas, evidence, y)
    for place, (broker, points) in enumerate(replicas.log_ends.items()):
        steps = "".join(f"M{_joined(stretch)}" for stretch in _stretches(canvas, points, end, y))
        tip = f"The end of {timeline.name(broker)}'s log"
        canvas.path(f"log-end line-{place % LINE_STYLES}", steps, tip, log_end=broker)
    _truncations(canvas, evidence, y, bottom)
    canvas.y = bottom + 2


def _truncations(canvas: Canvas, evidence: Evidence, y: Callable[[int], float], bottom: float) -> None:
    labelled = evidence.offsets.worth_telling(bool(evidence.result.losses))[:MOST_CUTS_LABELLED]
    taken: list[float] = []
    for cut in evidence.offsets.truncations:
        x, name = canvas.x(cut.t), evidence.timeline.name(cut.broker)
        words = f"{name}'s log is cut back to {cut.after:,}"
        tip = f"{moment(cut.t)}: {words}, from about {cut.before:,}"
        canvas.path("truncation", _pointer(x, y(cut.after)), tip, truncated=cut.broker)
        if cut in labelled:
            level = min(bottom - 8, y(cut.after) + 10)
            while any(abs(level - other) < 14 for other in taken):
                level -= 14
            taken.append(level)
            canvas.beside("strong halo", x + 2, level, words)


def _pointer(x: float, y: float) -> str:
    return f"M{x - 5:.1f} {y - 8:.1f}h10l-5 9Z"


def _key(canvas: Canvas, evidence: Evidence, *, with_stable: bool) -> None:
    x, y = float(canvas.left), canvas.y + 2
    names = [evidence.timeline.name(broker) for broker in evidence.offsets.log_ends]
    areas = {"below the high watermark": "watermark"}
    areas |= {"below the last stable offset": "stable"} if with_stable else {}
    others = [*areas, *(["truncation"] if evidence.offsets.truncations else [])]
    for place, name in enumerate([*names, *others]):
        if x + 50 + length(name) > canvas.width:
            x, y = canvas.left, y + 18
        if place < len(names):
            canvas.path(f"log-end line-{place % LINE_STYLES}", f"M{x:.1f} {y:.1f}h30")
        elif name in areas:
            canvas.path(areas[name], f"M{x:.1f} {y - 6:.1f}h30v12h-30Z")
        else:
            canvas.path("truncation", _pointer(x + 25, y + 4))
        canvas.text("halo", x + 36, y, name)
        x += 56 + length(name)
    canvas.y = y + 18


def _lost(canvas: Canvas, evidence: Evidence, y: Callable[[int], float]) -> None:
    """The lost records, each where and when it was promised."""
    focus, losses = evidence.timeline.focus, evidence.result.losses
    if focus is None or focus.topic != evidence.history.start.topic:
        return
    own = (loss for loss in losses if loss.partition == focus.partition and loss.offset is not None)
    spots = sorted(
        {(round(canvas.x(loss.at) / 3) * 3, round(y((loss.offset or 0) + 1) / 3) * 3) for loss in own}
    )
    if spots:
        canvas.path(
            "lost-offsets", "".join(f"M{x} {level}h0" for x, level in spots), "Records that were lost"
        )
        x, level = spots[len(spots) * 2 // 3]
        canvas.beside("lost-text halo", x - 4, level - 12, "these records were lost", prefer_left=True)


def _stretches(
    canvas: Canvas, points: Sequence[Point], end: float, y: Callable[[int], float]
) -> Iterator[list[tuple[int, float]]]:
    """The corners of a stepped line, broken where it is unknown. A pixel's column keeps only its extremes."""
    corners: list[tuple[int, float]] = []
    for t, offset in [*points, (end, None)]:
        x = round(canvas.x(t))
        # Samples come about ten times a second. Only a longer silence means that the log stood still.
        if corners and (offset is None or x - corners[-1][0] > canvas.x(0.3) - canvas.left):
            corners.append((x, corners[-1][1]))
        if offset is not None:
            corners.append((x, round(y(offset), 1)))
        elif corners:
            yield _thinned(corners)
            corners = []


def _thinned(corners: Sequence[tuple[int, float]]) -> list[tuple[int, float]]:
    kept: list[tuple[int, float]] = []
    for x, column in groupby(corners, key=lambda corner: corner[0]):
        levels = [level for _, level in column]
        kept += [(x, level) for level, _ in groupby((levels[0], min(levels), max(levels), levels[-1]))]
    return kept


def _joined(corners: Sequence[tuple[int, float]]) -> str:
    return " ".join(f"{x} {level:g}" for x, level in corners)
