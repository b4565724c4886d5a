"""Waits until one such request has been answered, and breaks nothing."""

from kafkalab.faults.requests.base import RequestStep
from kafkalab.forms.requests import REQUEST
from kafkalab.forms.step import Syntax


class Await(RequestStep):
    """Ends once one such request has been answered."""

    verb = action = "await"
    syntax = Syntax("the request to wait for, like Produce", REQUEST, "request", elsewhere=("wait_for",))
