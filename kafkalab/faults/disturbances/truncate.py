"""An unclean election takes back records that the service has read, and the log grows past them again."""

from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.faults.drawing import Drawn, Draws
from kafkalab.forms.step import Syntax
from kafkalab.forms.values import whole
from kafkalab.phrases import counted
from kafkalab.spec.cluster import ClusterSpec

_UNCLEAN = "unclean.leader.election.enable"


class Truncate(Disturbance):
    """Your consumer reads records that only the leader has. An unclean election takes them back, and other
    records take their offsets. Your service must go back for those.

    It works only on the lab's own topic, with controllers that are not brokers. Meanwhile your writes are
    refused, so that none of them is cut.
    """

    verb = "truncate"
    syntax = Syntax("how many records are read, and then cut from the log", whole(1, 1000), "count")
    family = "topics"
    done = "cut {manner} from the log"
    fix = "Turn off unclean elections, or use a client that checks leader epochs"

    count: int

    def describe(self) -> str:
        return f"cut back the log by {counted(self.count, 'record')}"

    @classmethod
    def unfit(cls, spec: ClusterSpec) -> tuple[str, str] | None:
        if spec.replication_factor == 1:
            return "with one replica no follower can take over", "raise the replication factor"
        if any(node.votes for node in spec.brokers):
            return "a leader that is cut from its followers would lose the quorum too", "use --mode kraft"
        return None

    @classmethod
    def ruled_out(cls, spec: ClusterSpec) -> str | None:
        """Most clients do not survive it, and most clusters never do it."""
        if spec.settings.get(_UNCLEAN, "").strip().lower() != "true":
            return f"the cluster elects no unclean leader without --set {_UNCLEAN}=true"
        return super().ruled_out(spec)

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: Draws) -> Drawn:
        return draws.one_of((1, 50)), {}
