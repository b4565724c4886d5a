"""How long the faults hurt: the time to a new leader, and the longest wait for an acknowledgement."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from kafkalab.faults.cut import ONE_WAY
from kafkalab.history.events import Fault, Focus, Seen
from kafkalab.history.format2_events import ClientCheck
from kafkalab.history.loading import History
from kafkalab.history.service_events import Awaited, Exited
from kafkalab.history.state import ClusterState
from kafkalab.history.timeline import replay
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.verdict.moments import Moments
from kafkalab.verdict.result import Failover


def failovers(history: History) -> tuple[Failover, ...]:
    """Each time that a fault hit the focus partition's leader, and another led before it was brought back."""
    focus = next(iter(history.of(Focus)), None)
    hit: tuple[Fault, Seen, int] | None = None
    found = []
    for event, _, state in replay(history):
        if isinstance(event, Focus):
            focus = event
        elif isinstance(event, Seen) and hit and event.leader is not None:
            fault, before, old = hit
            same = (event.topic, event.partition) == (before.topic, before.partition)
            if same and event.epoch > before.epoch and event.leader != old:
                found.append(Failover(fault.t, old, event.leader, round(event.t - fault.t, 4)))
                hit = None
        elif isinstance(event, Fault) and focus:
            if hit and _ends(event, hit[0], history.broker_name(hit[2]), state):
                hit = None
            now = state.elected.get((focus.topic, focus.partition))
            if (
                now is None
                or now.leader is None
                or not _hits(state.spec, event, history.broker_name(now.leader))
            ):
                continue
            # Two faults on one leader make one failover, timed from the one that unseats it.
            if hit is None or not _unseats(state.spec, hit[0]):
                hit = event, now, now.leader
    return tuple(found)


def _hits(spec: ClusterSpec, fault: Fault, name: str) -> bool:
    if fault.verb.severs and name in fault.peers:
        # Cutting the quorum from the leader is cutting the leader from the quorum, unless it may still dial.
        return fault.manner != ONE_WAY and all(node.name in fault.nodes for node in spec.quorum)
    return name in fault.nodes and (fault.verb.severs or fault.verb.takes_down)


def _unseats(spec: ClusterSpec, fault: Fault) -> bool:
    """A leader that is cut only from its followers or its clients stays the leader."""
    involved = {*fault.nodes, *fault.peers}
    return fault.verb.takes_down or any(node.name in involved for node in spec.quorum)


def _ends(mending: Fault, fault: Fault, name: str, after: ClusterState) -> bool:
    if fault.verb.takes_down:
        return not after.is_down(name)
    # A cut is healed from either side.
    return mending.action in fault.verb.ended_by and not {*fault.nodes, *fault.peers}.isdisjoint(
        mending.nodes
    )


def write_stall(history: History) -> float | None:
    """The longest gap between two of the workload's acknowledgements, from the first fault to recovery.

    None unless one came before the fault and one after recovery: a gap without both ends has no length.
    """
    moments, writes = Moments.of(history), history.writes
    fault, recovered = moments.fault, moments.recovered
    if fault is None or recovered is None:
        return None
    times = writes.times()[writes.ended("acknowledged") & (writes.columns["producer"] > 0)]
    first, last = np.searchsorted(times, fault) - 1, np.searchsorted(times, recovered)
    if not 0 <= first < last < len(times):
        return None
    return round(float(np.diff(times[first : last + 1]).max()), 4)


def watched(history: History) -> tuple[float, float]:
    """From the first fault until the lab last looked at the service."""
    looks = (event.t for kind in (Awaited, Exited, ClientCheck) for event in history.of(kind))
    return Moments.of(history).faulty[0], max(looks, default=0)


def longest_gap(moments: Sequence[float], span: tuple[float, float], *, ongoing: bool = True) -> float | None:
    """Between these moments of a service's, within the span. One that is not `ongoing` may have been closed."""
    fault, until = span
    times = pairwise([*(t for t in moments if t < until), *([until] if ongoing else [])])
    return max((round(later - earlier, 4) for earlier, later in times if later > fault), default=None)
