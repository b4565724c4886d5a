"""A lane for each node, one for the in-sync replicas, and one for the active controller."""

from collections.abc import Sequence
from itertools import pairwise

from kafkalab.history.events import Fault
from kafkalab.history.timeline import Span, Timeline
from kafkalab.report.drawing.canvas import Canvas
from kafkalab.report.formatting import filled, moment

TALL, SHORT, STRIP, GAP = 24, 16, 16, 5

# state: its style, and what a stretch of it says, the longest first
_STATES = {
    "leader": ("leader", ("★ leader", "★")),
    "stale": (
        "stale",
        ("replaced, but still believes that it leads", "believes it leads", "stale leader", "stale"),
    ),
    "in-sync": ("in-sync", ("in sync",)),
    "out-of-sync": ("out-of-sync", ("out of sync", "out")),
    "up": ("up", ("up",)),
    "starting": ("starting", ("starting",)),
    "paused": ("paused", ("paused",)),
    "stopped": ("down", ("stopped",)),
    "killed": ("down", ("killed",)),
    "exited": ("down", ("exited",)),
    "removed": ("fact", ("removed",)),
}


def draw_brokers(canvas: Canvas, timeline: Timeline) -> None:
    if len(timeline.phases) > 1:
        canvas.label(canvas.y + STRIP / 2, "phase")
        _strip(canvas, "phase", timeline.phases)
        canvas.y += GAP
    tops = {broker: _lane(canvas, timeline, name, TALL) for broker, name in timeline.brokers.items()}
    previous = timeline.leaders[0].value if timeline.leaders else None
    for before, term in pairwise(timeline.leaders):
        if term.value is not None and term.value in tops:
            _election(canvas, timeline, term.start, previous, term.value, tops)
        previous = term.value if term.value is not None else before.value
    _isr(canvas, timeline)


def draw_quorum(canvas: Canvas, timeline: Timeline, troubled_only: bool) -> None:
    linked = {link.value.nodes[0] for link in timeline.links}
    for name, spans in timeline.nodes.items():
        troubled = name in linked or any(span.value != "up" for span in spans)
        if name not in timeline.brokers.values() and (troubled or not troubled_only):
            _lane(canvas, timeline, name, SHORT)
    if not timeline.controllers or (troubled_only and len(timeline.controllers) == 1):
        return
    canvas.label(canvas.y + SHORT / 2, "controller" if troubled_only else "active controller")
    for span in timeline.controllers:
        style, words = ("fact", span.value) if span.value else ("alarm", "none")
        tip = f"Active controller: {words}, {_during(span.start, span.end)}"
        canvas.box(
            style, span.start, span.end, canvas.y, SHORT, tip, controller=span.value or "", t=span.start
        )
        canvas.caption("", span.start, span.end, canvas.y + SHORT / 2, words)
    canvas.y += SHORT + GAP


def _lane(canvas: Canvas, timeline: Timeline, name: str, height: int) -> float:
    top, middle = canvas.y, canvas.y + height / 2
    canvas.label(middle, name, "strong" if height == TALL else "")
    for span in timeline.nodes[name]:
        style, words = _STATES[span.value]
        if (
            span.value == "up"
            and height == TALL
            and timeline.leaders
            and span.end > timeline.leaders[0].start
        ):
            words = ("up, with no replica of this partition", "no replica")
        tip = f"{name}: {words[0]}, {_during(span.start, span.end)}"
        canvas.box(style, span.start, span.end, top, height, tip, node=name, state=span.value, t=span.start)
        canvas.caption(f"on-{style}", span.start, span.end, middle, *words)
    canvas.y += height
    if len(versions := [span for span in timeline.versions.get(name, ()) if span.value]) > 1:
        _strip(canvas, name, versions)
    bottom = canvas.y
    for link in timeline.links:
        if link.value.nodes == (name,):
            _link(canvas, timeline, link, _free_below(canvas, timeline, link, bottom))
    canvas.y += GAP
    return top


def _strip(canvas: Canvas, subject: str, spans: Sequence[Span[str]]) -> None:
    for span in spans:
        tip = f"{subject}: {span.value}, {_during(span.start, span.end)}"
        canvas.box("fact", span.start, span.end, canvas.y, STRIP, tip, runs=span.value, t=span.start)
        shorter = span.value.removeprefix("migration: ").partition(",")[0]
        canvas.caption("", span.start, span.end, canvas.y + STRIP / 2, span.value, shorter)
    canvas.y += STRIP


def _free_below(canvas: Canvas, timeline: Timeline, link: Span[Fault], bottom: float) -> float:
    """Faults that one node has at the same time go one below the other."""
    earlier = timeline.links[: timeline.links.index(link)]
    depth = sum(other.value.nodes == link.value.nodes and other.end > link.start for other in earlier)
    canvas.y = max(canvas.y, bottom + (depth + 1) * STRIP)
    return bottom + depth * STRIP


def _link(canvas: Canvas, timeline: Timeline, link: Span[Fault], top: float) -> None:
    fault = link.value
    words = [filled(caption, fault, list(timeline.nodes)) for caption in fault.verb.link]
    tip = f"{fault.nodes[0]}: {words[0]}, {_during(link.start, link.end)}"
    canvas.box("network", link.start, link.end, top, STRIP, tip, node=fault.nodes[0], link=fault.action)
    canvas.caption("on-network", link.start, link.end, top + STRIP / 2, *words)


def _election(
    canvas: Canvas, timeline: Timeline, t: float, old: int | None, new: int, tops: dict[int, float]
) -> None:
    """An arrow from the last leader's lane to the new one's."""
    x = canvas.x(t)
    source = tops.get(old, tops[new]) if old is not None else tops[new]
    downward = source <= tops[new]
    head = tops[new] + (7 if downward else TALL - 7)
    back = head + (-7 if downward else 7)
    tail = back if source == tops[new] else source + TALL / 2
    canvas.keys.add("election")
    canvas.path(
        "election",
        f"M{x:.1f} {tail:.1f}V{back:.1f}h-4L{x:.1f} {head:.1f}L{x + 4:.1f} {back:.1f}h-4",
        f"{timeline.name(new)} was first seen leading at {moment(t)}",
        new_leader=new,
        t=t,
    )


def _isr(canvas: Canvas, timeline: Timeline) -> None:
    if not timeline.isrs:
        return
    height = SHORT + 2
    canvas.label(canvas.y + height / 2, "in sync (ISR)")
    for span in timeline.isrs:
        isr = span.value
        ids = " ".join(map(str, isr.brokers)) or "none"
        words = [f"brokers {ids}" if len(isr.brokers) > 1 else f"broker {ids}", ids] if isr.brokers else [ids]
        if isr.too_small:
            few = f"only {words[0]}" if isr.brokers else ids
            words = [f"⚠ {few}: below the minimum of {isr.minimum}", f"⚠ {few}", f"⚠ {ids}", ids]
        tip = f"In-sync replicas: {words[0]}, {_during(span.start, span.end)}"
        style = "alarm" if isr.too_small else "fact"
        canvas.box(style, span.start, span.end, canvas.y, height, tip, isr=ids, t=span.start)
        canvas.caption("", span.start, span.end, canvas.y + height / 2, *words)
    canvas.y += height + GAP
    leaderless = [term for term in timeline.leaders if term.value is None]
    if leaderless:
        canvas.label(canvas.y + height / 2, "no leader")
        for term in leaderless:
            tip = f"The partition had no leader {_during(term.start, term.end)}"
            canvas.box("alarm", term.start, term.end, canvas.y, height, tip, leaderless=term.start)
            words = ["⚠ no leader: nothing can be written or read", "⚠ no leader", "⚠"]
            canvas.caption("", term.start, term.end, canvas.y + height / 2, *words)
        canvas.y += height + GAP


def _during(start: float, end: float) -> str:
    return f"from {moment(start)} to {moment(end)}"
