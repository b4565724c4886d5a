"""What upgrades, migrations and changes of members share: a beginning, planned restarts, and an end.

A node gets its new spec while it is down. So wherever a change is interrupted, the spec tells what is left to do.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from kafkalab.errors import UsageError
from kafkalab.faults.base import Fault
from kafkalab.faults.start import Start
from kafkalab.faults.stop import Stop
from kafkalab.lab import blueprints, health, host_ports
from kafkalab.lab.injector import Injector
from kafkalab.lab.live import LiveLab
from kafkalab.runbook.document import Runbook
from kafkalab.runbook.edits import changed_settings
from kafkalab.runbook.site import Site
from kafkalab.runtimes.traits import ON_A_COPY
from kafkalab.spec.cluster import ClusterSpec, NodeSpec

# The fault id of every planned stop, by which a later command tells it from a fault.
PLANNED = "planned"


class Reshaper:
    """The caller holds the lab's lock.

    `plan` gets a change's runbook, once nothing stands in its way. `tell` gets each node's edits as they are made.
    """

    def __init__(
        self,
        lab: LiveLab,
        injector: Injector | None = None,
        tell: Callable[[str], object] = lambda _: None,
        plan: Callable[[Runbook], object] = lambda _: None,
    ) -> None:
        if not lab.traits.ours:
            raise UsageError("kafkalab will not change the nodes of an attached project", ON_A_COPY)
        self.lab, self.tell, self.plan, self._injector = lab, tell, plan, injector or Injector(lab)

    @property
    def site(self) -> Site:
        return Site(self.lab.spec, self.lab.state.options.origin)

    def require_no_fault(self) -> None:
        state = self.lab.state
        troubled = [name for name, down in state.down.items() if down.id != PLANNED]
        troubled += [*(fault.node for fault in state.network), *state.failed_disks]
        if troubled:
            raise UsageError(
                f"{troubled[0]} has a fault, and this change waits for full ISRs and a whole quorum",
                "mend every fault first. By hand, `kafkalab up` does that",
            )

    def begin(self) -> None:
        """The last refusal. Then whatever an interrupted change left half done is put right."""
        self.require_no_fault()
        self.lab.runtime.prune()
        self.settle()

    def stranded(self) -> list[NodeSpec]:
        """The nodes that may have failed on their spec: those that are down, and one whose restart never ended."""
        down = self._injector.in_state("down")
        return [n for n in self.lab.spec.nodes if n in down or n.name == self.lab.state.restarting]

    def rescue(self, goal: ClusterSpec, command: str, before: ClusterSpec | None = None) -> None:
        """Leave each stranded node down, with the goal's spec. On the one that it has, it would only fail again."""
        lab = self.lab
        for node in self.stranded():
            if (wanted := goal.node(node.name)) != node:
                self.save(lab.spec, command)
                self.tell_changes(before or lab.spec, goal, [node])
                if node in self._injector.in_state("running"):
                    self.make(Stop(), node)
                lab.reshape(lab.spec.with_node(wanted))

    def tell_changes(self, before: ClusterSpec, after: ClusterSpec, nodes: Iterable[NodeSpec]) -> None:
        for line in changed_settings(before, after, self.site.origin, nodes):
            self.tell(line)

    def save(self, spec: ClusterSpec, command: str, **blueprint: Any) -> None:
        """`command` is what continues the change from here."""
        with_ports(self.lab, replace(spec, unfinished=command), **blueprint)

    def end(self, spec: ClusterSpec | None = None) -> None:
        """The nodes that are not in this last spec are discarded."""
        if spec:
            self.lab.reshape(spec)
            self.lab.runtime.prune()
        self.lab.update(restarting=None)
        self.lab.reshape(replace(self.lab.spec, unfinished=None))

    def settle(self) -> None:
        """Start every node that is down or new, and wait for full ISRs."""
        self._injector.restore()

    def roll(self, goal: ClusterSpec, before: ClusterSpec | None = None) -> None:
        """Restart each node that differs from the goal's: controllers first, and the active one last of its kind.

        `before` is the spec that they were started on, where the lab's has moved on.
        """
        lab = self.lab
        changed = [node for node in goal.nodes if node != lab.spec.node(node.name)]
        active = lab.quorum().controller
        for node in sorted(changed, key=lambda node: (node.is_broker, node.name == active)):
            self.tell_changes(before or lab.spec, goal, [node])
            lab.progress(f"restarting {node.name}")
            lab.update(restarting=node.name)
            self.make(Stop(), node)
            lab.reshape(lab.spec.with_node(node))
            self.make(Start(), node)
            self.settle()
            lab.update(restarting=None)

    def make(self, fault: Fault, node: NodeSpec) -> None:
        """A planned stop or start."""
        self._injector.apply(fault, [node], fault_id=PLANNED)

    def wait(self, what: str, obstacle: Callable[[], str | None]) -> None:
        up = [node for node in self.lab.spec.nodes if node.name not in self.lab.state.down]
        health.wait_for_nodes(self.lab, what, obstacle, up, 0.2)


def with_ports(lab: LiveLab, spec: ClusterSpec, **blueprint: Any) -> None:
    """Write down a spec that may have new nodes."""
    new = [node for node in spec.nodes if node.name not in lab.blueprint.ports]
    with host_ports.picker(temporary=lab.state.temporary, near=lab.blueprint.named_port) as picker:
        purposes = blueprints.purposes(lab.blueprint.runtime, forwarded=lab.blueprint.forwarded)
        lab.reshape(spec, ports={**lab.blueprint.ports, **picker.for_nodes(new, purposes)}, **blueprint)
