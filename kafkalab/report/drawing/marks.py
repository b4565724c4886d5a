"""What the lab did and what it expected, each labelled at its moment."""

from collections.abc import Sequence

from kafkalab.history.events import Fault
from kafkalab.phrases import listed
from kafkalab.report.actions import actions, breaks
from kafkalab.report.drawing.canvas import Canvas, Rows, length
from kafkalab.report.evidence import Evidence
from kafkalab.report.formatting import far_side, moment, seconds, shortened

ROW = 19
MOST_ROWS = 6


def draw_faults(canvas: Canvas, evidence: Evidence, brief: bool) -> list[tuple[Fault, float]]:
    """Returns each fault with the height at which its line through the panels begins."""
    rows, flags = Rows(MOST_ROWS), []
    # From the last, so that a label that must give way goes below, where it hides no later fault's line.
    for fault in reversed(actions(evidence.history)):
        full = fault_label(fault, list(evidence.timeline.nodes))
        if fault.instances and (client := evidence.history.start.client):
            full += f" {client.called(fault.instances)}"
        sign = "▼" if breaks(fault) else "△"
        x = canvas.x(fault.t)
        text, left, row = _fit(canvas, rows, x, x, [shortened(full, 30 if brief else 60), fault.action])
        flags.append((fault, full, sign, text, left, row))
    fault_lines = []
    for fault, full, sign, text, left, row in flags:
        y = canvas.y + (len(rows) - 1 - row + 0.5) * ROW
        style, tip = "break" if breaks(fault) else "mend", f"{moment(fault.t)}: {full}"
        data = {"fault": fault.action, "nodes": " ".join(fault.nodes)}
        canvas.text(f"{style} centre", canvas.x(fault.t), y, sign, tip, t=fault.t, **data)
        _words(canvas, f"{style} halo", left, canvas.x(fault.t), y, text, tip)
        fault_lines.append((fault, y + 5))
    if flags:
        canvas.label(canvas.y + (len(rows) - 0.5) * ROW, "faults")
    canvas.y += len(rows) * ROW + 4
    return fault_lines


def draw_fault_lines(canvas: Canvas, fault_lines: Sequence[tuple[Fault, float]], bottom: float) -> None:
    for fault, top in fault_lines:
        x = canvas.x(fault.t)
        canvas.line("pole break" if breaks(fault) else "pole mend", x, top, x, bottom, behind=True)


def draw_expectations(canvas: Canvas, evidence: Evidence) -> None:
    """A line for as long as the lab waited, ending in a tick or a cross. Numbers match the table of steps."""
    rows = Rows(MOST_ROWS)
    for place, step in enumerate(evidence.result.steps, 1):
        if step.ok is None or (step.verb != "expect" and step.ok):
            continue
        began, x = canvas.x(step.at - step.seconds), canvas.x(step.at)
        words = step.step.removeprefix("expect ")
        choices = [f"{place}. {shortened(words, most)}" for most in (80, 48, 20)]
        text, left, row = _fit(canvas, rows, began, x, [*choices, f"{place}."])
        y = canvas.y + (row + 0.5) * ROW
        style, sign = ("held", "✓") if step.ok else ("failed", "✗")
        tip = f"Step {place}: {step.step} ({'held' if step.ok else 'failed'} after {seconds(step.seconds)})"
        canvas.line(f"waited {style}", began, y, max(began, x - 6), y)
        canvas.text(f"{style} sign centre halo", x, y, sign, tip, step=place, ok=str(step.ok).lower())
        _words(canvas, "halo" if step.ok else "failed halo", left, x if left > x else began, y, text, tip)
    if rows:
        canvas.label(canvas.y + ROW / 2, "expected")
    canvas.y += len(rows) * ROW


def fault_label(fault: Fault, everyone: Sequence[str]) -> str:
    if fault.action == "heal":
        return "heal the network"
    subject = fault.request or listed(fault.nodes, most=3)
    what = f"{fault.action.replace('_', ' ')} {subject} {fault.manner}".strip()
    if fault.verb.joins:
        return f"add {listed(fault.nodes)}"
    return f"{what} from {far_side(fault, everyone)}" if fault.verb.severs else what


def _fit(
    canvas: Canvas, rows: Rows, began: float, x: float, choices: Sequence[str]
) -> tuple[str, float, int]:
    """The longest text that finds a free row, its left edge, and that row. In a crowd it is no text."""
    for text in choices:
        room = length(text)
        left = x + 9 if x + 9 + room <= canvas.width else began - 9 - room
        if (
            left >= canvas.left
            and (row := rows.place(min(began - 5, left), max(x + 5, left + room))) is not None
        ):
            return text, left, row
    return "", x, rows.place(began - 5, x + 5) or 0


def _words(canvas: Canvas, style: str, left: float, anchor: float, y: float, text: str, tip: str) -> None:
    if text and left > anchor:
        canvas.text(style, left, y, text, tip)
    elif text:
        canvas.text(f"{style} end", anchor - 9, y, text, tip)
