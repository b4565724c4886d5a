"""Which broker acknowledged a record. A client library does not say, so the observer's samples must."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from math import inf
from operator import attrgetter
from typing import NamedTuple

from kafkalab.history.events import Fault, Offsets, Seen, Write
from kafkalab.history.loading import History

# Samples are about 100 ms apart. One may be stamped before the append that it shows, and a busy machine
# delays it for longer.
EARLY = 0.25
LATE = 1.0


class _Growth(NamedTuple):
    """By `t`, a broker that believed itself leader had filled the offsets from `low` to before `high`."""

    t: float
    broker: int
    low: int
    high: float


class Acknowledgers:
    """Two brokers may claim to lead at once, so the claimant's log must also have passed the offset."""

    def __init__(self, history: History) -> None:
        self._sampled: dict[int, list[_Growth]] = defaultdict(list)
        # What a leader took in its last moments is never sampled.
        self._parting: dict[int, list[_Growth]] = defaultdict(list)
        ends: dict[tuple[int, int], int] = {}
        leading: set[tuple[int, int]] = set()

        def steps_down(t: float, partition: int, broker: int) -> None:
            if (end := ends.get((partition, broker))) is not None:
                self._parting[partition].append(_Growth(t, broker, end, inf))

        for event in history.events:
            if isinstance(event, Fault) and event.action in ("kill", "stop", "pause"):
                for replica in [r for r in leading if history.broker_name(r[1]) in event.nodes]:
                    steps_down(event.t, *replica)
                    if event.action == "kill":
                        leading.remove(replica)
            if not isinstance(event, Seen | Offsets) or event.topic != history.start.topic:
                continue
            replica = event.partition, event.broker
            if isinstance(event, Seen):
                if event.leader == event.broker:
                    leading.add(replica)
                elif replica in leading:
                    leading.remove(replica)
                    steps_down(event.t, *replica)
            elif event.log_end is not None:
                before, ends[replica] = ends.get(replica, 0), event.log_end
                if event.log_end > before and (replica in leading or event.high_watermark is not None):
                    growth = _Growth(event.t, event.broker, before, event.log_end)
                    self._sampled[event.partition].append(growth)

    def of(self, write: Write) -> int | None:
        """The broker's id, or None when none or several could have done it."""
        if write.broker is not None or write.offset is None:
            return write.broker
        # With acks=all the append can come long before the answer, but never before the record was sent.
        brokers = _passing(self._sampled[write.partition], write.offset, write.sent, write.t) or _passing(
            self._parting[write.partition], write.offset, write.t, write.t
        )
        return brokers.pop() if len(brokers) == 1 else None


def _passing(growths: Sequence[_Growth], offset: int, since: float, until: float) -> set[int]:
    first = bisect_left(growths, since - EARLY, key=attrgetter("t"))
    last = bisect_right(growths, until + LATE, key=attrgetter("t"))
    return {growth.broker for growth in growths[first:last] if growth.low <= offset < growth.high}
