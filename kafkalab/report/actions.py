"""What the lab did to the cluster, one entry for each thing that a reader would count as one."""

from dataclasses import replace

from kafkalab.history.events import Fault, StepDone
from kafkalab.history.loading import History

# These steps move leaders and replicas too, though they break nothing and so are recorded as no fault.
REQUESTS = {
    "elect": "An election was called",
    "reassign": "A reassignment began",
    "configure": "A setting was changed",
    "configure_cluster": "A default of the cluster was changed",
    "upgrade": "A step of the upgrade began",
    "migrate": "A step of the migration began",
    "remove": "The removal of a node began",
}
# Faults of one kind within this many seconds were one step, which reached its nodes one by one.
_TOGETHER = 0.15


def breaks(action: Fault) -> bool:
    return action.action not in REQUESTS and action.verb.breaks


def actions(history: History) -> list[Fault]:
    """In order of time. Each of the `REQUESTS` is given as a fault with no nodes."""
    found: list[Fault] = []
    for fault in history.of(Fault):
        last = found[-1] if found else None
        if last and replace(fault, t=last.t, nodes=last.nodes) == last and fault.t - last.t < _TOGETHER:
            found[-1] = replace(last, nodes=tuple(dict.fromkeys(last.nodes + fault.nodes)))
        else:
            found.append(fault)
    found += [Fault(step.began, step.verb, ()) for step in history.of(StepDone) if step.verb in REQUESTS]
    return sorted(found, key=lambda fault: fault.t)
