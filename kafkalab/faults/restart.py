"""A stop and a start."""

from kafkalab.faults.base import Fault
from kafkalab.faults.start import Start
from kafkalab.faults.stop import Stop
from kafkalab.forms.step import Syntax


class Restart(Fault):
    verb = "restart"
    syntax = Syntax("the nodes to stop and start again")

    def parts(self) -> tuple[Fault, ...]:
        return Stop(), Start()
