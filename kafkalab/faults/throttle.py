"""A limit on how fast a broker copies from its leaders."""

from collections.abc import Mapping, Sequence

from kafkalab.errors import UsageError
from kafkalab.faults import drawing
from kafkalab.faults.base import Left, LinkFault
from kafkalab.faults.effects import Limit, LinkRule
from kafkalab.forms.step import Syntax
from kafkalab.forms.units import BANDWIDTH
from kafkalab.forms.values import Key
from kafkalab.spec.cluster import ClusterSpec, NodeSpec
from kafkalab.spec.targets import BROKERS


class Throttle(LinkFault):
    """Limits how fast a broker copies from its leaders."""

    verb = "throttle"
    syntax = Syntax(
        "the brokers whose replication to slow",
        beside={"to": Key(BANDWIDTH, "bytes a second, like 50kB/s", required=True)},
    )
    done = "{was} throttled"
    held = "throttled"
    captions = ("replication throttled", "throttled")
    brokers_only = replaceable = True

    to: int  # bytes a second

    def effects(self, node: str, topics: Sequence[str] = ()) -> list[LinkRule]:
        return [LinkRule(node, BROKERS, Limit(self.to), node)]

    def check(self, nodes: Sequence[NodeSpec], down: Mapping[str, Left]) -> None:
        if self.to < 1:
            raise UsageError(
                f"cannot throttle to {self.to} bytes a second", "give 1 or more, or cut the link"
            )

    def describe(self) -> str:
        unit, size = ("MB", 1000**2) if self.to >= 1000**2 else ("kB", 1000) if self.to >= 1000 else ("B", 1)
        return f"{super().describe()} to {self.to / size:g} {unit}/s"

    def status(self, peers: str) -> str:
        return f"throttled to {self.to:,} B/s"

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: drawing.Draws) -> drawing.Drawn:
        rate = draws.one_of(("1kB/s", "5kB/s"))
        return draws.one_of(drawing.followers(spec)), {"to": rate}

    @classmethod
    def ruled_out(cls, spec: ClusterSpec) -> str | None:
        return "with one replica nothing is copied" if spec.replication_factor == 1 else None
