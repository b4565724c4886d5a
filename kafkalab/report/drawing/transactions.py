"""Each of the lab's transactions from its beginning to its end, in the row of what its producer was told."""

from collections.abc import Sequence

from kafkalab.history.events import Transaction
from kafkalab.history.loading import History
from kafkalab.report.drawing.canvas import Canvas
from kafkalab.report.formatting import moment, seconds
from kafkalab.verdict.evidence_text import as_told

HEIGHT, GAP = 16, 6
# Transactions that end within this many pixels of the last one drawn are hidden behind it.
_APART = 2


def draw_transactions(canvas: Canvas, history: History) -> None:
    if not history.of(Transaction):
        return
    canvas.heading(
        "Transactions", "Each of the lab's, from its beginning until its producer was told the outcome."
    )
    for outcome in ("committed", "aborted", "unknown"):
        row = [each for each in history.of(Transaction) if each.outcome == outcome]
        _row(canvas, outcome, row)


def _row(canvas: Canvas, outcome: str, row: Sequence[Transaction]) -> None:
    middle, bottom = canvas.y + HEIGHT / 2 + 1, canvas.y + HEIGHT
    canvas.label(middle, f"{len(row):,} {outcome}", "strong" if row else "quiet")
    canvas.line("grid", canvas.left, bottom, canvas.right, bottom, behind=True)
    pixel, drawn = canvas.duration / (canvas.right - canvas.left), -canvas.duration
    for each in row:
        if each.t - drawn >= _APART * pixel:
            drawn = each.t
            tip = f"{as_told(each)}; begun at {moment(each.began)}"
            # One pixel short, to part it from the next.
            canvas.box(
                outcome, each.began, each.t - pixel, canvas.y + 2, HEIGHT - 2, tip, transaction=each.number
            )
            lasted = f"open for {seconds(each.t - each.began)}"
            words = [f"{lasted}, then {each.error}", each.error] if each.error else [lasted]
            canvas.caption("halo", each.began, each.t, middle, *words)
    canvas.y = bottom + GAP
