"""Mends a pause."""

from kafkalab.faults.base import ProcessFault
from kafkalab.forms.step import Syntax


class Resume(ProcessFault):
    verb = "resume"
    signal = "resume"
    syntax = Syntax("the paused nodes to wake, or all")
    done = "{was} resumed"
    states = ("paused",)
    mends = True
