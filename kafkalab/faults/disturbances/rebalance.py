"""A member of the lab's joins the service's group, and leaves again. It reads no record and commits nothing."""

from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.faults.drawing import Drawn, Draws
from kafkalab.forms.step import Syntax
from kafkalab.forms.units import DURATION
from kafkalab.spec.cluster import ClusterSpec


class Rebalance(Disturbance):
    """The member joins your consumer group, and reads nothing. Your service must go on."""

    verb = "rebalance"
    syntax = Syntax("how long a member of the lab's stays in the group, like 2s", DURATION, "seconds")
    family = "groups"
    done = "had a member come and go in the group {manner}"
    fix = "Go on polling when partitions are taken away, and when a commit is refused"

    seconds: float

    def describe(self) -> str:
        return f"join the group for {self.seconds:g} s"

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: Draws) -> Drawn:
        return draws.one_of(("250ms", "3s")), {}
