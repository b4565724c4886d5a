"""What the user's service was seen to do, and the records of each anomaly, whoever saw it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise

from kafkalab.history.events import ClientInfo, Fault
from kafkalab.history.loading import History
from kafkalab.history.service_events import ClientProgress, Exited, Journeys, Orphaned
from kafkalab.report.drawing.canvas import Canvas
from kafkalab.report.formatting import ANOMALIES, moment, number
from kafkalab.verdict.result import Tally

BINS, MOST_ROWS = 250, 8
HEIGHT, GAP = 16, 6
_LEAVES = {"kill": "killed", "stop": "stopped", "pause": "paused", "start": "up", "resume": "up"}


def draw_system(canvas: Canvas, history: History) -> None:
    """A row for each instance of a system file's processes, and one for the inputs that got each answer."""
    client = history.start.client
    if not client or not (client.processes or client.ends):
        return
    canvas.heading(
        "Your system", "What each process was, and what came of the inputs, by when they were sent."
    )
    for instance in range(1, client.instances + 1) if client.processes else ():
        _process(canvas, history, client, instance)
    for journeys in history.of(Journeys):
        for answer, style in (("accepted", "acknowledged"), ("refused", "refused"), ("unknown", "unknown")):
            times = [each.sent for each in journeys.inputs if each.answer == answer]
            _row(canvas, f"{len(times):,} {answer}", "", style, _tips(canvas, answer, times))


def _process(canvas: Canvas, history: History, client: ClientInfo, instance: int) -> None:
    changes = [(each.t, _LEAVES[each.action]) for each in history.of(Fault) if instance in each.instances]
    ends: list[Orphaned | Exited] = [*history.of(Orphaned), *history.of(Exited)]
    changes += [(each.t, "exited") for each in ends if each.instance == instance]
    name, middle = client.called([instance]), canvas.y + HEIGHT / 2
    canvas.label(middle, name, "strong")
    for (start, state), (end, _) in pairwise([(0.0, "up"), *sorted(changes), (history.duration, "")]):
        style = state if state in ("up", "paused") else "down"
        tip = f"{name}: {state} from {moment(start)} to {moment(end)}"
        canvas.box(style, start, end, canvas.y, HEIGHT, tip, process=name, state=state)
        canvas.caption("halo" * (style != "up"), start, end, middle, state)
    canvas.y += HEIGHT + GAP


def _tips(canvas: Canvas, word: str, times: Iterable[float]) -> dict[int, str]:
    width = canvas.duration / BINS
    bins = Counter(int(t / width) for t in times)
    return {index: f"{word}: {count:,} sent at {moment(index * width)}" for index, count in bins.items()}


def draw_service(canvas: Canvas, history: History) -> None:
    """A row for each activity, filled where it went on. Whole topics and groups come before single partitions."""
    width = canvas.duration / BINS
    rows: dict[str, Counter[int]] = defaultdict(Counter)
    for progress in history.of(ClientProgress):
        rows[progress.activity][int(progress.t / width)] += 1
    if not rows or history.of(Journeys):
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
