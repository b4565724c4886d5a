"""Which broker acknowledged a record. A client library does not say, so the observer's samples must."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from math import inf
from operator import attrgetter
from typing import NamedTuple

from kafkalab.history.events import Fault, Offsets, Seen, Write
from kafkalab.history.loading import History
from kafkalab.history.state import Replica
from kafkalab.history.timeline import replay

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
        ends: dict[Replica, int] = {}
        for event, before, after in replay(history):
            parting = []
            if isinstance(event, Fault) and event.verb.takes_down:
                parting = [replica for replica in ends if history.broker_name(replica[2]) in event.nodes]
            elif isinstance(event, Seen | Offsets) and event.topic == history.start.topic:
                replica = event.topic, event.partition, event.broker
                leads = after.acts_as_leader(replica)
                if isinstance(event, Seen):
                    parting = [] if leads or replica not in ends else [replica]
                elif event.log_end is not None:
                    low, ends[replica] = ends.get(replica, 0), event.log_end
                    if event.log_end > low and (leads or event.high_watermark is not None):
                        self._sampled[event.partition].append(
                            _Growth(event.t, event.broker, low, event.log_end)
                        )
            for replica in filter(before.acts_as_leader, parting):
                _, partition, broker = replica
                self._parting[partition].append(_Growth(event.t, broker, ends[replica], inf))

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
