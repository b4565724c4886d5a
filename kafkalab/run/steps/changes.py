"""Playing the steps that change the cluster. The user's service is judged under each planned stop, as under a fault."""

from collections.abc import Callable

from kafkalab.faults.base import Fault
from kafkalab.lab.changes import membership, migration, upgrade
from kafkalab.lab.changes.reshape import Reshaper
from kafkalab.run.context import RunContext
from kafkalab.run.steps.actions import Done
from kafkalab.run.steps.targets import Targets
from kafkalab.scenario.changes import BACK, FINALIZE, AddController, Change, Migrate, Remove, Upgrade
from kafkalab.spec.cluster import NodeSpec
from kafkalab.system.participant import Participant


class RunReshaper(Reshaper):
    def __init__(self, context: RunContext, participant: Participant, doing: Callable[[str], None]) -> None:
        super().__init__(context.lab, context.injector)
        self._context, self._participant, self._doing = context, participant, doing
        self._step = ""

    def play(self, step: Change, targets: Targets) -> Done:
        self._step, nodes = step.describe(), []
        self._participant.before_fault()
        match step:
            case Upgrade() if step.to == FINALIZE:
                upgrade.finalize(self)
            case Upgrade():
                upgrade.upgrade(self, step.to)
            case Migrate() if step.to == BACK:
                migration.migrate_back(self)
            case Migrate():
                migration.migrate(self, step.to)
            case AddController():
                nodes = [membership.add_controller(self)]
            case Remove():
                nodes = targets.nodes(step.target)
                membership.remove(self, nodes[0].name)
        self._context.watch.follow_brokers()
        self._participant.changed(self._step)
        return Done(nodes)

    def make(self, fault: Fault, node: NodeSpec) -> None:
        participant, text = self._participant, f"{self._step} ({fault.verb} {node.name})"
        if fault.mends:
            participant.before_mending()
        else:
            participant.before_fault()
        self._doing(text)
        super().make(fault, node)
        participant.changed(None if fault.mends else text)
