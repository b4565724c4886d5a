"""Mends every fault on the links of its nodes."""

from kafkalab.faults.base import Fault
from kafkalab.forms.step import Syntax


class Heal(Fault):
    """Ends a cut, a delay, a throttle or a mute. It starts no node."""

    verb = "heal"
    syntax = Syntax("the nodes whose network faults end, or all")
    mends = True
