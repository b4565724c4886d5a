"""No traffic, either way, between some nodes and others, or their clients."""

from collections.abc import Iterator, Mapping, Sequence

from kafkalab.errors import UsageError
from kafkalab.faults.base import Left, LinkFault
from kafkalab.faults.effects import Drop, LinkRule
from kafkalab.forms.step import Syntax
from kafkalab.forms.targets import TARGET, Mention, Target
from kafkalab.forms.values import Key
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.targets import CLIENTS, CLUSTER


class Cut(LinkFault):
    verb = "cut"
    syntax = Syntax(
        "the nodes whose links to cut",
        beside={"from": Key(TARGET, "the other side: a target, cluster (the default) or clients")},
        elsewhere=("isolate",),
    )
    done = "{was} cut off from {peers}"
    doing = held = "cut off"
    captions = ("✂ cut off from {peers}", "✂ cut off", "✂")
    severs = True
    on_itself = "a node cannot be cut from itself"

    from_: Target = (CLUSTER,)

    def effects(self, node: str, topics: Sequence[str] = ()) -> list[LinkRule]:
        inward = [LinkRule(peer, node, Drop(), node) for peer in self.from_]
        # No node opens a connection to a client.
        return inward + [LinkRule(node, peer, Drop(), node) for peer in self.from_ if peer != CLIENTS]

    def check(self, nodes: Sequence[NodeSpec], down: Mapping[str, Left]) -> None:
        name = nodes[0].name
        if not self.from_:
            raise UsageError(f"there is nothing to cut {name} from", "name other nodes, or clients")
        if self.from_ == (CLIENTS,) and not any(node.is_broker for node in nodes):
            raise UsageError(f"no client talks to {name}", "name a broker, or cut it from other nodes")

    def describe(self) -> str:
        return f"{super().describe()} from {', '.join(self.from_)}"

    def status(self, peers: str) -> str:
        return f"cut from {peers}"

    def mentions(self) -> Iterator[Mention]:
        yield Mention((self.verb,), self.target, needs="some broker" if self.from_ == (CLIENTS,) else None)
        yield Mention(("from",), self.from_, special=(CLUSTER, CLIENTS))
