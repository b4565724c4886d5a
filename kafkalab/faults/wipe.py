"""An empty disk, as after a replacement."""

from collections.abc import Sequence

from kafkalab.faults import drawing
from kafkalab.faults.base import DiskFault
from kafkalab.faults.effects import Erase
from kafkalab.forms.step import Syntax
from kafkalab.spec.cluster import ClusterSpec


class Wipe(DiskFault):
    """The node can be a broker, a controller or a ZooKeeper server. `if_spare` is for a broker that is not in
    the quorum.
    """

    verb = "wipe"
    syntax = Syntax("the stopped or killed nodes whose disks to empty")
    done = "{was} wiped"

    def effects(self, node: str, topics: Sequence[str] = ()) -> list[Erase]:
        return [Erase(node)]

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: drawing.Draws) -> drawing.Drawn:
        return draws.one_of(drawing.replicas(spec)), {}

    @classmethod
    def ruled_out(cls, spec: ClusterSpec) -> str | None:
        # An empty voter votes at once, and can elect a controller that lacks committed metadata.
        shared = any(node.votes for node in spec.brokers)
        return super().ruled_out(spec) or ("a broker's disk also holds the quorum's log" if shared else None)
