"""Faults that are skipped when the cluster is in no state for them: `optional` ones, and damage `if_spare`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kafkalab.errors import UsageError, WaitTimeout
from kafkalab.faults.base import DiskFault, Fault
from kafkalab.forms.step import Step
from kafkalab.lab.live import LiveLab
from kafkalab.run.steps.requests import NotPlayed
from kafkalab.run.steps.targets import NoSuchNode, Targets
from kafkalab.runtimes.protocol import NotApplied
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.views import Situation
from kafkalab.waiting import wait_until


def patience(step: Step, lab: LiveLab) -> float:
    """Seconds for a word such as `leader` to find its node."""
    return lab.deadlines.failover if _optional(step) else lab.within


@contextmanager
def if_optional(step: Step) -> Iterator[None]:
    """Each of these errors comes before anything has been changed."""
    try:
        yield
    except (NoSuchNode, UsageError, NotApplied) as error:
        if not _optional(step):
            raise
        raise NotPlayed(error.message, skipped=True) from None


def nodes_for(fault: Fault, targets: Targets, meanwhile: Callable[[], None]) -> list[NodeSpec]:
    """An optional fault leaves out those that are in the wrong state for it."""
    first, lab = fault.parts()[0], targets.lab
    nodes = targets.nodes(fault.target, first.among)
    if fault.optional and first.states:
        processes = lab.runtime.processes.states()
        nodes = [node for node in nodes if processes[node.name].state in first.states]
        if not nodes and not targets.instances(fault.target):
            raise NotPlayed(f"it found no node that was {' or '.join(first.states)}", skipped=True)
    if isinstance(fault, DiskFault) and fault.if_spare:
        if voter := next(filter(fault.hits_quorum, nodes), None):
            raise NotPlayed(f"Kafka may need that disk ({voter.name} is in the quorum)", skipped=True)

        def obstacle() -> str | None:
            meanwhile()
            now = lab.situation(None)
            return next(filter(None, (why_needed(node, now) for node in nodes)), None)

        try:
            wait_until("its copies to be spare", obstacle, lab.deadlines.failover, 0.1)
        except WaitTimeout as error:
            raise NotPlayed(f"Kafka may need that disk ({error.advice[0]})", skipped=True) from None
    return nodes


def why_needed(node: NodeSpec, now: Situation) -> str | None:
    """Why this broker's disk may hold the only copy of something. None if it is spare.

    It is spare once each of its partitions has another leader, and an ISR without it. It must then copy all
    that it lacks before it can lead again. That also rules out the last replica standing, which Kafka
    elects whatever is left of its log.
    """
    if not now.witnesses:
        return "no broker is left that could be asked"
    for broker in now.witnesses:
        if (view := now.views.get(broker)) is None:
            return f"{now.spec.name_of(broker)} does not answer"
        if node.id in view.brokers:
            return f"{node.name} is still listed as live"
        for (topic, number), seen in view.partitions.items():
            led = seen.leader is not None and now.spec.name_of(seen.leader) not in now.down
            if node.id in seen.replicas and (node.id in seen.isr or not led):
                return f"partition {number} of {topic} has not gone on without {node.name}"
    return None


def _optional(step: Step) -> bool:
    return isinstance(step, Fault) and step.optional
