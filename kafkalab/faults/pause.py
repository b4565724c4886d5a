"""A freeze, as in a long garbage collection. The node's connections stay open."""

from kafkalab.faults.base import ProcessFault
from kafkalab.forms.step import Syntax


class Pause(ProcessFault):
    verb = "pause"
    signal = "pause"
    syntax = Syntax("the nodes to freeze")
    done = "{was} paused"
    states = ("running",)
    ended_by = ("resume",)
