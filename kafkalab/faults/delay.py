"""Latency between some nodes and others, or their clients."""

from collections.abc import Iterator, Mapping, Sequence

from kafkalab.errors import UsageError
from kafkalab.faults import drawing, effects
from kafkalab.faults.base import Left, LinkFault
from kafkalab.faults.effects import LinkRule
from kafkalab.forms.step import Syntax
from kafkalab.forms.targets import TARGET, Mention, Target
from kafkalab.forms.units import DELAY, DELAY_RANGE, LONGEST_DELAY, SHORTEST_DELAY
from kafkalab.forms.values import Key
from kafkalab.spec.cluster import ClusterSpec, NodeSpec
from kafkalab.spec.targets import CLIENTS, CLUSTER
from kafkalab.spec.timers import Deadlines


class Delay(LinkFault):
    """All that the node sends to the other side is late, so a round trip grows by `by`, whoever began it.

    `by` is from 1ms to 60s. A delay loses no data, and does not limit the rate. A second delay on a node
    replaces the first, and delays on both ends of a link add up.
    """

    verb = "delay"
    syntax = Syntax(
        "the nodes whose links to delay",
        beside={
            "by": Key(DELAY, "the time that is added to each round trip, like 200ms", required=True),
            "from": Key(TARGET, "the other side: a target, cluster (the default) or clients"),
        },
        elsewhere=("latency",),
    )
    done = "{was} delayed {manner} on the way to {peers}"
    held = "delayed"
    captions = ("delayed {manner} to {peers}", "delayed {manner}", "delayed")
    replaceable = True

    by: float  # seconds
    from_: Target = (CLUSTER,)

    @property
    def manner(self) -> str:
        return f"by {self.by:g} s" if self.by >= 1 else f"by {self.by * 1000:g} ms"

    def effects(self, node: str, topics: Sequence[str] = ()) -> list[LinkRule]:
        action = effects.Delay(self.by)
        inward = [LinkRule(peer, node, action, node) for peer in self.from_]
        return inward + [LinkRule(node, peer, action, node) for peer in self.from_ if peer != CLIENTS]

    def check(self, nodes: Sequence[NodeSpec], down: Mapping[str, Left]) -> None:
        name = nodes[0].name
        if not SHORTEST_DELAY <= self.by <= LONGEST_DELAY:
            raise UsageError(f"cannot delay by {self.by:g} s", DELAY_RANGE)
        if not self.from_:
            raise UsageError(
                f"{name} has no link to delay, since no node is left for the other side",
                "delay fewer nodes, or name other nodes or clients as the other side",
            )
        if self.from_ == (CLIENTS,) and not any(node.is_broker for node in nodes):
            raise UsageError(f"no client talks to {name}", "name a broker, or delay its links to other nodes")

    def describe(self) -> str:
        return f"{super().describe()} from {', '.join(self.from_)} {self.manner}"

    def status(self, peers: str) -> str:
        return f"delayed {self.manner} to {peers}"

    def mentions(self) -> Iterator[Mention]:
        yield Mention((self.verb,), self.target, needs="some broker" if self.from_ == (CLIENTS,) else None)
        yield Mention(("from",), self.from_, special=(CLUSTER, CLIENTS))

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: drawing.Draws) -> drawing.Drawn:
        (target, other), lengths = draws.one_of(drawing.sides(spec)), drawing.Lengths(Deadlines.of(spec))
        seconds = min(LONGEST_DELAY, draws.one_of((0.1, lengths.brief, lengths.past_session)))
        return target, {"from": other, "by": drawing.duration(seconds)}
