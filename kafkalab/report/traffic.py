"""The writes of a run in a fixed number of time bins, so that a page's size does not grow with them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kafkalab.history.writes import Writes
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


def traffic(writes: Writes, losses: Iterable[Loss], duration: float, most_bins: int) -> Traffic:
    width = next((width for width in _WIDTHS if duration / width < most_bins), duration / most_bins)
    last = int(duration / width)
    rows, acknowledged = writes.columns, writes.ended("acknowledged")

    def bins(times: NDArray[Any]) -> NDArray[Any]:
        return np.asarray((times / width).astype(np.int32).clip(0, last))

    moments: dict[str, NDArray[Any]] = {
        outcome: writes.times(outcome) for outcome in ("acknowledged", "refused", "unknown")
    }
    moments["lost"] = np.fromiter((loss.at for loss in losses), float)
    counts = {name: np.bincount(bins(times), minlength=last + 1).tolist() for name, times in moments.items()}
    slowest = np.full(last + 1, np.nan)
    np.fmax.at(slowest, bins(moments["acknowledged"]), (rows["t"] - rows["sent"])[acknowledged])
    answers = rows["t"][acknowledged & (rows["producer"] > 0)]
    gaps = [(float(answers[n]), float(answers[n + 1])) for n in np.flatnonzero(np.diff(answers) >= STALL)]
    errors, sorts = [], np.where(acknowledged, -1, rows["error"].astype(np.int32) * 4 + rows["outcome"])
    for sort in dict.fromkeys(sorts[~acknowledged].tolist()):
        own = np.flatnonzero(sorts == sort)
        first, final = writes[int(own[0])], writes[int(own[-1])]
        errors.append(Errors(first.outcome, first.error, len(own), first.t, final.t))
    errors.sort(key=lambda each: -each.count)
    return Traffic(
        width, counts, [None if np.isnan(wait) else wait for wait in slowest.tolist()], errors, gaps
    )
