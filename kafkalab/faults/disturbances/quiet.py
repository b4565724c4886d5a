"""The lab feeds nothing for a while, the idle connections are closed, and the feed goes on.

A broker closes a connection after `connections.max.idle.ms`, which is ten minutes. The lab does not wait for that.
"""

from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.faults.drawing import Drawn, Draws
from kafkalab.forms.step import Syntax
from kafkalab.forms.units import DURATION
from kafkalab.spec.cluster import ClusterSpec


class Quiet(Disturbance):
    """The lab closes each connection that was idle for half that time, as a broker does after ten minutes.
    Your service must connect again.
    """

    verb = "quiet"
    syntax = Syntax(
        "how long nothing is fed, before the idle connections are closed, like 4s", DURATION, "seconds"
    )
    family = "connections"
    done = "closed its idle connections after {manner} of quiet"
    fix = "A broker closes idle connections, so connect again when a request finds one closed"

    seconds: float

    def describe(self) -> str:
        return f"feed nothing for {self.seconds:g} s, and close idle connections"

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: Draws) -> Drawn:
        return draws.one_of(("3s", "8s")), {}
