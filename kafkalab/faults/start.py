"""Mends a stop or a kill."""

from kafkalab.faults.base import ProcessFault
from kafkalab.forms.step import Syntax


class Start(ProcessFault):
    """With `all`, the quorum starts first."""

    verb = "start"
    signal = "start"
    syntax = Syntax("the nodes to start, or all")
    done = "{was} started"
    states = ("down",)
    mends = True
