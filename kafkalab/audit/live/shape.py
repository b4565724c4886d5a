"""A live cluster as a spec that is small enough for a lab."""

from dataclasses import replace
from itertools import zip_longest

from kafkalab.audit.live.cluster import LiveCluster
from kafkalab.audit.nodes import UNCLEAN
from kafkalab.errors import UsageError
from kafkalab.spec.cluster import DEFAULT_RF, OFFSETS_RF, TXN_RF, ClusterSpec, NodeSpec, Role

MOST_BROKERS, MOST_VOTERS = 6, 5
_ASSUMED_VOTERS = 3


def small_spec(cluster: LiveCluster) -> ClusterSpec:
    """It keeps the voters, and then a broker of each rack in turn. A quorum that is not known gets three voters."""
    snapshot = cluster.snapshot
    values = {key: found[0] for key, found in cluster.effective.items() if found}
    if len(values) < len(cluster.effective):
        raise UsageError(
            f"the replication settings of {snapshot.address} could not be read, so no lab can copy them",
            "give this user DescribeConfigs on the cluster",
        )
    nodes = (
        _with_racks(list(cluster.nodes.values()))
        if all(cluster.racks.values())
        else list(cluster.nodes.values())
    )
    voters = _across_racks([node for node in nodes if node.votes])[:MOST_VOTERS]
    room = max(MOST_BROKERS, *(values[key] for key in (DEFAULT_RF, OFFSETS_RF, TXN_RF)))
    others = [replace(node, roles=("broker",)) for node in nodes if node.is_broker and node not in voters]
    brokers = _across_racks([*(node for node in voters if node.is_broker), *others])
    spared = [node for node in brokers if not node.votes][: room - sum(node.is_broker for node in voters)]
    role: Role = "zookeeper" if cluster.mode == "zookeeper" else "controller"
    voters = voters or [NodeSpec(f"{role}-{n}", n, (role,)) for n in range(1, _ASSUMED_VOTERS + 1)]
    unclean = any(broker.settings.get(UNCLEAN) == "true" for broker in snapshot.brokers)
    settings = {key: str(value) for key, value in values.items()} | {UNCLEAN: str(unclean).lower()}
    return ClusterSpec(
        cluster.kafka, tuple(sorted([*voters, *spared], key=lambda node: node.id)), settings, "own"
    )


def _with_racks(nodes: list[NodeSpec]) -> list[NodeSpec]:
    """A broker that is down does not tell its rack, so it joins the smallest."""
    placed = [node.rack for node in nodes if node.rack]
    for position, node in enumerate(nodes):
        if placed and node.is_broker and not node.rack:
            placed.append(min(placed, key=placed.count))
            nodes[position] = replace(node, rack=placed[-1])
    return nodes


def _across_racks(nodes: list[NodeSpec]) -> list[NodeSpec]:
    racks: dict[str | None, list[NodeSpec]] = {}
    for node in nodes:
        racks.setdefault(node.rack, []).append(node)
    return [node for layer in zip_longest(*racks.values()) for node in layer if node]
