"""The panels of a drawing, from top to bottom, over one axis."""

from collections.abc import Sequence
from dataclasses import dataclass

from kafkalab.report.drawing.canvas import Canvas, Shape, round_step
from kafkalab.report.drawing.lanes import draw_brokers, draw_quorum
from kafkalab.report.drawing.log_ends import draw_log_ends
from kafkalab.report.drawing.marks import draw_expectations, draw_fault_lines, draw_faults
from kafkalab.report.drawing.service import draw_anomalies, draw_service, draw_system
from kafkalab.report.drawing.transactions import draw_transactions
from kafkalab.report.drawing.writes import draw_latency, draw_writes
from kafkalab.report.evidence import Evidence

# style: what it means
_LEGEND = {
    "leader": "leader",
    "in-sync": "follower, in sync",
    "out-of-sync": "follower, out of sync",
    "stale": "stale: replaced, but believes it leads",
    "down": "down",
    "starting": "starting",
    "paused": "paused",
    "network": "network fault",
}


@dataclass(frozen=True)
class Drawing:
    """`legend` pairs each style of lane that was drawn with its meaning."""

    width: int
    height: int
    shapes: Sequence[Shape]
    legend: Sequence[tuple[str, str]]


def full_drawing(evidence: Evidence) -> Drawing:
    canvas = Canvas(width=1160, left=172, duration=max(evidence.history.duration, 1))
    top = _axis(canvas)
    fault_lines = draw_faults(canvas, evidence, brief=False)
    draw_expectations(canvas, evidence)
    focus = evidence.timeline.focus
    subject = f" for partition {focus.partition} of {focus.topic}" if focus else ""
    canvas.heading("Nodes", f"What each node was{subject}. An arrow is an election.")
    draw_brokers(canvas, evidence.timeline)
    canvas.y += 4
    draw_quorum(canvas, evidence.timeline, troubled_only=False)
    draw_system(canvas, evidence.history)
    draw_service(canvas, evidence.history)
    draw_anomalies(canvas, evidence.result.tally_of)
    acks = evidence.history.start.producer.acks_in_force
    canvas.heading(
        "The lab's writes" if evidence.result.client else "Writes",
        f"What the lab's producer (acks={acks}) was told, and when.",
    )
    draw_writes(canvas, evidence, brief=False)
    draw_latency(canvas, evidence)
    draw_transactions(canvas, evidence.history)
    own = next((each for each in evidence.result.tallies if each.witness == "workload"), None)
    draw_anomalies(canvas, lambda name: None if name == "lost" else own)  # that is drawn among the writes
    draw_log_ends(canvas, evidence)
    draw_fault_lines(canvas, fault_lines, canvas.y)
    return _finished(canvas, top)


def brief_drawing(evidence: Evidence, duration: float) -> Drawing:
    """Half as wide. Variants that are given one `duration` can be compared by eye."""
    canvas = Canvas(width=560, left=104, duration=max(duration, 1))
    top = canvas.y
    fault_lines = draw_faults(canvas, evidence, brief=True)
    draw_brokers(canvas, evidence.timeline)
    draw_quorum(canvas, evidence.timeline, troubled_only=True)
    draw_writes(canvas, evidence, brief=True)
    draw_fault_lines(canvas, fault_lines, canvas.y)
    return _finished(canvas, top)


def _ticks(canvas: Canvas) -> list[float]:
    step = round_step(canvas.duration, (canvas.right - canvas.left) // 60)
    return [index * step for index in range(int(canvas.duration / step) + 1)]


def _axis(canvas: Canvas) -> float:
    for tick in _ticks(canvas):
        canvas.text("quiet centre", min(canvas.x(tick), canvas.width - 18), canvas.y + 10, f"{tick:g} s")
    canvas.y += 22
    return canvas.y


def _finished(canvas: Canvas, top: float) -> Drawing:
    for tick in _ticks(canvas):
        canvas.line("grid", canvas.x(tick), top, canvas.x(tick), canvas.y + 2, behind=True)
    canvas.y += 2
    _axis(canvas)
    legend = [(style, meaning) for style, meaning in _LEGEND.items() if style in canvas.keys]
    return Drawing(canvas.width, round(canvas.y), canvas.shapes, legend)
