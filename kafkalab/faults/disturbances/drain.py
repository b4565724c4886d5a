"""Every Kafka pod on one machine, or in one zone, is evicted as fast as the disruption budgets allow."""

from collections.abc import Iterator
from typing import Literal

from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.forms.step import Syntax
from kafkalab.forms.targets import Mention, Target
from kafkalab.forms.values import Key, choice


class Drain(Disturbance):
    """Only on Kubernetes. Your service must go on."""

    verb = "drain"
    syntax = Syntax(
        "the node whose machine or zone has its Kafka pods evicted",
        beside={
            "whole": Key(choice("what to drain", "machine", "zone"), "machine or zone; machine if left out")
        },
    )
    done = "went through an eviction from {manner}"
    needs_kubernetes = True

    target: Target
    whole: Literal["machine", "zone"] = "machine"

    def describe(self) -> str:
        return f"drain the {self.whole} of {', '.join(self.target)}"

    def mentions(self) -> Iterator[Mention]:
        yield Mention((self.verb,), self.target, one=True)
