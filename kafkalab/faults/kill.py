"""SIGKILL: the others go on listing the node until its session expires."""

from kafkalab.faults import drawing
from kafkalab.faults.base import ProcessFault
from kafkalab.forms.step import Syntax
from kafkalab.forms.values import SWITCH, Key
from kafkalab.spec.cluster import ClusterSpec


class Kill(ProcessFault):
    verb = "kill"
    signal = "kill"
    syntax = Syntax(
        "the nodes to end with SIGKILL",
        beside={
            "if_judged": Key(SWITCH, "true to spare a consumer when nothing would show what it had dropped")
        },
        elsewhere=("crash",),
    )
    done = "{was} killed"
    states = ("running", "paused")
    ended_by = ("start",)

    if_judged: bool = False

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: drawing.Draws) -> drawing.Drawn:
        return draws.one_of(drawing.any_nodes(spec)), {}
