"""The topic that the service reads gets more partitions under load. Each is due from its first record."""

from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.faults.drawing import Drawn, Draws
from kafkalab.forms.step import Syntax
from kafkalab.forms.values import whole
from kafkalab.phrases import counted
from kafkalab.spec.cluster import ClusterSpec


class AddPartitions(Disturbance):
    """Every connection is then closed, which makes most clients ask for metadata. Your service must read the
    new partitions from their first record.
    """

    verb = "add_partitions"
    syntax = Syntax("how many partitions the topic gains", whole(1, 100), "count")
    family = "topics"
    done = "got {manner}"
    fix = "A consumer finds new partitions only by asking: have yours watch its topics, and ask more often"
    changes = "a topic"

    count: int

    def describe(self) -> str:
        return f"add {counted(self.count, 'partition')}"

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: Draws) -> Drawn:
        return draws.one_of((1, 3)), {}
