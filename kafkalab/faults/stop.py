"""SIGTERM: a broker hands over its partitions first."""

from kafkalab.faults import drawing
from kafkalab.faults.base import ProcessFault
from kafkalab.forms.step import Syntax
from kafkalab.spec.cluster import ClusterSpec


class Stop(ProcessFault):
    """A broker hands over its partitions first. Your own program gets SIGTERM, and is killed after 10 s."""

    verb = "stop"
    signal = "stop"
    syntax = Syntax("the nodes to shut down cleanly")
    done = "{was} stopped"
    states = ("running",)
    ended_by = ("start",)

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: drawing.Draws) -> drawing.Drawn:
        return draws.one_of(drawing.one_node(spec)), {}
