"""SIGTERM: a broker hands over its partitions first."""

from kafkalab.faults.base import ProcessFault
from kafkalab.forms.step import Syntax


class Stop(ProcessFault):
    verb = "stop"
    signal = "stop"
    syntax = Syntax("the nodes to shut down cleanly")
    done = "{was} stopped"
    states = ("running",)
    ended_by = ("start",)
