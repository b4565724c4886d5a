"""SIGKILL: the others go on listing the node until its session expires."""

from kafkalab.faults.base import ProcessFault
from kafkalab.forms.step import Syntax


class Kill(ProcessFault):
    verb = "kill"
    signal = "kill"
    syntax = Syntax("the nodes to end with SIGKILL", elsewhere=("crash",))
    done = "{was} killed"
    states = ("running", "paused")
    ended_by = ("start",)
