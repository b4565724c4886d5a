"""A power cut. SIGKILL leaves the page cache alone, so the log is cut short instead."""

from collections.abc import Mapping, Sequence

from kafkalab.errors import UsageError
from kafkalab.faults import drawing
from kafkalab.faults.base import DiskFault, Left
from kafkalab.faults.effects import Shorten
from kafkalab.forms.step import Syntax
from kafkalab.forms.units import SHARE
from kafkalab.forms.values import Key
from kafkalab.spec.cluster import ClusterSpec, NodeSpec


class LoseTail(DiskFault):
    """Imitates a power cut. The broker must have been killed, since a clean stop flushes the log."""

    verb = "lose_tail"
    syntax = Syntax(
        "the killed brokers that lose the end of their log",
        beside={"keep": Key(SHARE, "the share of the log that survives, like 20%", required=True)},
    )
    done = "lost the tail of the log"
    doing = "cut the log of"
    brokers_only = power_cut = True

    keep: float  # a fraction: 0.2 for 20%

    def effects(self, node: str, topics: Sequence[str] = ()) -> list[Shorten]:
        return [Shorten(node, tuple(topics), self.keep)]

    def check(self, nodes: Sequence[NodeSpec], down: Mapping[str, Left]) -> None:
        if not 0 <= self.keep < 1:
            raise UsageError(f"cannot keep {self.keep:.0%} of a log and lose its tail", "keep from 0% to 99%")
        if clean := [node.name for node in nodes if down.get(node.name) == "stopped"]:
            raise UsageError(
                f"{clean[0]} was stopped cleanly, so Kafka trusts its log and no power cut can shorten it",
                "kill it instead",
            )

    def describe(self) -> str:
        return f"lose tail of {', '.join(self.target)}, keep {self.keep * 100:g}%"

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: drawing.Draws) -> drawing.Drawn:
        keep = draws.one_of(("20%", "50%", "90%"))
        return draws.one_of(drawing.replicas(spec)), {"keep": keep}
