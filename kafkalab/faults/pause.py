"""A freeze, as in a long garbage collection. The node's connections stay open."""

from kafkalab.faults import drawing
from kafkalab.faults.base import ProcessFault
from kafkalab.forms.step import Syntax
from kafkalab.spec.cluster import ClusterSpec


class Pause(ProcessFault):
    """Imitates a long garbage collection. The nodes' connections stay open."""

    verb = "pause"
    signal = "pause"
    syntax = Syntax("the nodes to freeze")
    done = "{was} paused"
    states = ("running",)
    ended_by = ("resume",)

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: drawing.Draws) -> drawing.Drawn:
        return draws.one_of(drawing.any_nodes(spec)), {}
