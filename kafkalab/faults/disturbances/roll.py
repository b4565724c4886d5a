"""Strimzi's operator restarts every node, in its own order and at its own pace."""

from typing import Literal

from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.forms.step import Syntax
from kafkalab.forms.values import choice


class Roll(Disturbance):
    """Only on Kubernetes. Your service must go on."""

    verb = "roll"
    syntax = Syntax(
        "cluster, to have its operator restart every node", choice("what to roll", "cluster"), "what"
    )
    done = "got a rolling update from the operator"
    needs_kubernetes = True

    what: Literal["cluster"]

    def describe(self) -> str:
        return "have the operator roll the cluster"
