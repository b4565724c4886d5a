"""Clients' open connections fall silent for good, with no reset, as when a load balancer forgets them."""

from collections.abc import Iterator

from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.faults.drawing import Drawn, Draws
from kafkalab.forms.step import Syntax
from kafkalab.forms.targets import Mention, Target
from kafkalab.spec import targets as words
from kafkalab.spec.cluster import ClusterSpec


class HalfOpen(Disturbance):
    """Your service must give up on those connections by its own timeout."""

    verb = "half_open"
    syntax = Syntax("the brokers whose open connections to clients fall silent, while new ones work")
    family = "connections"
    done = "fell silent on each open connection to a client"
    fix = (
        "Only a timeout on each request ends a silent connection: set one, or upgrade a client that lacks it"
    )

    target: Target

    def describe(self) -> str:
        return f"leave the connections to {', '.join(self.target)} half open"

    def mentions(self) -> Iterator[Mention]:
        yield Mention((self.verb,), self.target, needs="broker")

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: Draws) -> Drawn:
        return draws.one_of((words.LEADER, words.COORDINATOR, words.BROKERS)), {}
