"""The writes of a run in a fixed number of time bins, so that a page's size does not grow with them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kafkalab.history.events import Write
from kafkalab.verdict.result import Loss

# Round widths, so that a steady writer fills every bin alike.
_WIDTHS = (0.1, 0.2, 0.25, 0.5, 1, 2, 5, 10, 20, 30, 60)
# A shorter wait for an acknowledgement is ordinary latency.
STALL = 0.5


@dataclass(frozen=True)
class Errors:
    """The writes that ended with one outcome and one error, from the `first` second to the `last`."""

    outcome: str
    name: str | None
    count: int
    first: float
    last: float


@dataclass(frozen=True)
class Traffic:
    """A write counts in the bin in which its answer came. `counts` has each outcome, and `lost`.

    `slowest` is each bin's longest wait for an acknowledgement, or None when it had none. `gaps` are the
    stretches of `STALL` or more in which the workload got no acknowledgement.
    """

    width: float
    counts: dict[str, list[int]]
    slowest: list[float | None]
    errors: Sequence[Errors]
    gaps: Sequence[tuple[float, float]]


def traffic(writes: Iterable[Write], losses: Iterable[Loss], duration: float, most_bins: int) -> Traffic:
    width = next((width for width in _WIDTHS if duration / width < most_bins), duration / most_bins)
    last = int(duration / width)
    counts = {outcome: [0] * (last + 1) for outcome in ("acknowledged", "lost", "refused", "unknown")}
    slowest: list[float | None] = [None] * (last + 1)
    totals: Counter[tuple[str, str | None]] = Counter()
    spans: dict[tuple[str, str | None], tuple[float, float]] = {}
    gaps: list[tuple[float, float]] = []
    previous = None
    for write in writes:
        t, outcome = write.t, write.outcome
        index = min(last, max(0, int(t / width)))
        counts[outcome][index] += 1
        if outcome == "acknowledged":
            known = slowest[index]
            if known is None or t - write.sent > known:
                slowest[index] = t - write.sent
            if write.producer:
                if previous is not None and t - previous >= STALL:
                    gaps.append((previous, t))
                previous = t
        else:
            key = (outcome, write.error)
            totals[key] += 1
            first, final = spans.get(key, (t, t))
            spans[key] = (min(first, t), max(final, t))
    for loss in losses:
        counts["lost"][min(last, max(0, int(loss.at / width)))] += 1
    errors = [Errors(*key, count, *spans[key]) for key, count in totals.most_common()]
    return Traffic(width, counts, slowest, errors, gaps)
