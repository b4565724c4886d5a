"""No traffic between some nodes and others, or their clients."""

from collections.abc import Iterator, Mapping, Sequence

from kafkalab.errors import UsageError
from kafkalab.faults import drawing
from kafkalab.faults.base import Left, LinkFault
from kafkalab.faults.effects import Drop, LinkRule
from kafkalab.forms.step import Syntax
from kafkalab.forms.targets import TARGET, Mention, Target
from kafkalab.forms.values import SWITCH, Key
from kafkalab.spec.cluster import ClusterSpec, NodeSpec
from kafkalab.spec.targets import CLIENTS, CLUSTER

ONE_WAY = "one way"
NO_WAY_TO_CLIENTS = "a cut from clients cannot be one way: no node opens a connection to a client"


class Cut(LinkFault):
    """Drops all traffic, both ways, between these nodes and `from`. The word `cluster` means every other
    node.

    For a one-way cut, mind who opens a connection. Followers open theirs to leaders, and brokers to the
    quorum. In ZooKeeper mode the controller also opens one to each broker. A cut from `clients` cannot be one
    way; use `mute` for that.
    """

    verb = "cut"
    syntax = Syntax(
        "the nodes whose links to cut",
        beside={
            "from": Key(TARGET, "the other side: a target, cluster (the default) or clients"),
            "one_way": Key(SWITCH, "true to spare the connections that the other side opens"),
        },
        elsewhere=("isolate",),
    )
    done = "{was} cut off {manner} from {peers}"
    doing = held = "cut off"
    captions = ("✂ cut off {manner} from {peers}", "✂ cut off {manner}", "✂")
    severs = True
    on_itself = "a node cannot be cut from itself"

    from_: Target = (CLUSTER,)
    one_way: bool = False

    @property
    def manner(self) -> str:
        return ONE_WAY if self.one_way else ""

    def effects(self, node: str, topics: Sequence[str] = ()) -> list[LinkRule]:
        inward = [LinkRule(peer, node, Drop(), node) for peer in self.from_ if not self.one_way]
        # No node opens a connection to a client.
        return inward + [LinkRule(node, peer, Drop(), node) for peer in self.from_ if peer != CLIENTS]

    def check(self, nodes: Sequence[NodeSpec], down: Mapping[str, Left]) -> None:
        name = nodes[0].name
        if not self.from_:
            raise UsageError(f"there is nothing to cut {name} from", "name other nodes, or clients")
        if self.one_way and CLIENTS in self.from_:
            raise UsageError(NO_WAY_TO_CLIENTS, "name only nodes, or use mute to drop the answers to clients")
        if self.from_ == (CLIENTS,) and not any(node.is_broker for node in nodes):
            raise UsageError(f"no client talks to {name}", "name a broker, or cut it from other nodes")

    def describe(self) -> str:
        return f"{super().describe()} from {', '.join(self.from_)} {self.manner}".rstrip()

    def status(self, peers: str) -> str:
        return f"cut {ONE_WAY} from {peers}" if self.one_way else f"cut from {peers}"

    def mentions(self) -> Iterator[Mention]:
        yield Mention((self.verb,), self.target, needs="some broker" if self.from_ == (CLIENTS,) else None)
        yield Mention(("from",), self.from_, special=(CLUSTER, CLIENTS))

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: drawing.Draws) -> drawing.Drawn:
        target, other = draws.one_of(drawing.sides(spec))
        one_way = other != CLIENTS and draws.one_of((True, False, False, False))
        return target, {"from": other, **({"one_way": True} if one_way else {})}
