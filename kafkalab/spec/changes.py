"""What each change in a cluster's life makes of its spec, and when it is refused.

A scenario is checked against these before a lab starts, and a running lab before anything is touched.
"""

from dataclasses import replace
from typing import get_args

from kafkalab.errors import UsageError, suggest
from kafkalab.phrases import counted
from kafkalab.spec import versions
from kafkalab.spec.cluster import DEFAULT_RF, OFFSETS_RF, TXN_RF, ClusterSpec, NodeSpec, Phase, Store
from kafkalab.spec.directories import new_directory_id
from kafkalab.spec.options import CONTROLLER_IDS_FROM
from kafkalab.spec.settings import PROTOCOL_VERSION

PHASES: tuple[Phase, ...] = get_args(Phase)
# As `ClusterSpec.unfinished` has them.
FINALIZE, MIGRATE_BACK, ADD_CONTROLLER = "upgrade --finalize", "migrate --back", "node add --controller"


def upgraded(spec: ClusterSpec, asked: str) -> ClusterSpec:
    """Every node runs that version, which may be an older one until the upgrade is finalized."""
    version = versions.resolve(asked)
    _require_finished(spec, "upgrade --kafka")
    if spec.zookeepers and version != spec.kafka:
        raise UsageError(
            f"Kafka {version} has no ZooKeeper mode: it was removed in 4.0", "finish `kafkalab migrate` first"
        )
    if versions.numbers(version) < versions.numbers(spec.kafka):
        raise UsageError(
            f"the cluster cannot go back to Kafka {version}: its metadata is finalized at {spec.kafka}",
            "kafkalab never lowers the metadata's version. It takes back only an upgrade that is not yet finalized",
        )
    own = None if version == spec.kafka else version
    return replace(spec, nodes=tuple(replace(node, kafka=own) for node in spec.nodes))


def finalized(spec: ClusterSpec) -> ClusterSpec:
    _require_finished(spec, FINALIZE)
    if spec.versions == [spec.kafka] and not spec.unfinished:
        raise UsageError(
            f"there is no upgrade to finalize: the nodes run Kafka {spec.kafka}, and its features are in force",
            "upgrade to a later version first",
        )
    for gone in _outdated(spec):
        raise UsageError(
            f"Kafka would refuse to finalize: the removed {gone.name} is still registered, with Kafka {gone.kafka}",
            f"`kafkalab {ADD_CONTROLLER}` brings it back on the new version. You can then remove it again",
        )
    return replace(spec, kafka=spec.versions[0], nodes=tuple(replace(n, kafka=None) for n in spec.nodes))


def _outdated(spec: ClusterSpec) -> list[NodeSpec]:
    """Controllers that were removed before an upgrade. Before 4.4 nothing can unregister them (KAFKA-20395)."""
    ids = {node.id for node in spec.controllers}
    return [
        node
        for node in spec.removed
        if node.votes
        and node.id not in ids
        and node.kafka
        and versions.numbers(node.kafka) < versions.numbers(spec.versions[0])
    ]


def prepared(spec: ClusterSpec) -> ClusterSpec:
    """With the protocol version that a migration needs."""
    if spec.settings.get(PROTOCOL_VERSION, "3.9").startswith("3.9"):
        return spec
    nodes = (
        replace(n, settings={k: v for k, v in n.settings.items() if k != PROTOCOL_VERSION})
        for n in spec.nodes
    )
    return replace(spec, nodes=tuple(nodes), settings={**spec.settings, PROTOCOL_VERSION: "3.9"})


def phases_to(spec: ClusterSpec, goal: str) -> tuple[Phase, ...]:
    """Those still to go through. One that was interrupted is among them."""
    if goal not in PHASES:
        raise UsageError(f'a migration has no phase "{goal}"', suggest(goal, PHASES))
    _require_finished(spec, "migrate --to")
    if not spec.zookeepers and not spec.unfinished:
        raise UsageError("the cluster runs on KRaft, so there is nothing to migrate", "use mode zookeeper")
    at, last = PHASES.index(spec.migration) if spec.migration else -1, PHASES.index(goal)
    if last < at:
        raise UsageError(
            f"the migration is past {goal}, in {spec.migration}",
            "`kafkalab migrate --back` returns to ZooKeeper",
        )
    return PHASES[max(at, 0) if spec.unfinished else at + 1 : last + 1]


def in_phase(spec: ClusterSpec, phase: Phase) -> ClusterSpec:
    """From the phase before, or from a part of this one. ZooKeeper is still there after the last."""
    spec = replace(prepared(spec), migration=phase)
    if phase == "provision":
        # Well clear of the brokers' ids, and of those that ZooKeeper mode hands out from 1001.
        highest = max(node.id for node in spec.brokers)
        first = CONTROLLER_IDS_FROM if highest < CONTROLLER_IDS_FROM else (highest // 1000 + 3) * 1000
        added = [
            NodeSpec(f"controller-{n}", first + n, ("controller",), server.rack, store="hybrid")
            for n, server in enumerate(spec.zookeepers, 1)
        ]
        return spec if spec.controllers else replace(spec, nodes=(*spec.nodes, *added))
    if phase == "finalize":
        return stored_in(spec, spec.controllers, "kraft") if spec.zookeepers else spec
    return stored_in(spec, spec.brokers, "hybrid" if phase == "hybrid" else "kraft")


def migrated(spec: ClusterSpec, goal: str) -> ClusterSpec:
    for phase in phases_to(spec, goal):
        spec = in_phase(spec, phase)
    return stored_in(spec.without(*spec.zookeepers), spec.nodes, None) if goal == "finalize" else spec


def migrated_back(spec: ClusterSpec) -> ClusterSpec:
    if spec.migration == "finalize":
        raise UsageError(
            "the migration cannot go back: it has reached finalize",
            "once a controller without the migration's flag has led, ZooKeeper's copy is out of date",
        )
    _require_finished(spec, "migrate")
    if not spec.migration and not spec.unfinished:
        raise UsageError("no migration is under way, so there is none to go back from")
    return replace(stored_in(spec.without(*spec.controllers), spec.brokers, None), migration=None)


def stored_in(spec: ClusterSpec, nodes: tuple[NodeSpec, ...], store: Store | None) -> ClusterSpec:
    return replace(spec, nodes=tuple(replace(n, store=store) if n in nodes else n for n in spec.nodes))


def with_controller(spec: ClusterSpec) -> ClusterSpec:
    """The new one is the last node. It joins the rack that has the fewest controllers.

    It takes the place of a removed one that keeps an upgrade from being finalized.
    """
    _require_dynamic(spec, "gain")
    require_steady(spec, ADD_CONTROLLER)
    if spec.unfinished:
        return spec
    last, racks = max(spec.controllers, key=lambda node: node.id), [node.rack for node in spec.controllers]
    node = NodeSpec(
        *next(((gone.name, gone.id) for gone in _outdated(spec)), spec.newcomer("controller")),
        ("controller",),
        min(spec.racks, key=racks.count, default=None),
        kafka=last.kafka,
        standing="joining",
        disk=new_directory_id(),
    )
    return replace(spec, nodes=(*spec.nodes, node))


def removed(spec: ClusterSpec, node: NodeSpec) -> ClusterSpec:
    require_steady(spec, f"node remove {node.name}")
    if "zookeeper" in node.roles:
        raise UsageError(f"cannot remove {node.name} alone", "`kafkalab migrate` removes all of ZooKeeper")
    if node.votes:
        _require_dynamic(spec, "lose")
        if len(spec.controllers) == 1:
            raise UsageError(f"cannot remove {node.name}: it is the only controller", "add another first")
    else:
        setting = max((DEFAULT_RF, OFFSETS_RF, TXN_RF), key=spec.number)
        require_brokers_left(spec, node, spec.number(setting), f"{setting} is {spec.number(setting)}")
    earlier = (other for other in spec.removed if other.name != node.name)
    registered = spec.version_of(node) if node.votes and not spec.at_least("4.4") else None
    gone = NodeSpec(node.name, node.id, node.roles, kafka=registered)
    return replace(spec.without(node), removed=(*earlier, gone))


def require_brokers_left(spec: ClusterSpec, node: NodeSpec, needed: int, because: str) -> None:
    if (left := len(spec.brokers) - 1) < needed:
        raise UsageError(
            f"cannot remove {node.name}: {counted(left, 'broker')} would remain, and {because}",
            "each replica needs a broker of its own: add a broker first",
        )


def require_steady(spec: ClusterSpec, command: str) -> None:
    """Before a node comes or goes."""
    _require_finished(spec, command)
    if spec.zookeepers and spec.migration:
        raise UsageError(
            "kafkalab adds and removes no node in mid-migration",
            "finish with `kafkalab migrate`, or go back with `kafkalab migrate --back`",
        )


def _require_dynamic(spec: ClusterSpec, verb: str) -> None:
    if not spec.dynamic:
        kind = "ZooKeeper mode" if spec.uses_zookeeper else "a static quorum"
        raise UsageError(f"{kind} cannot {verb} a controller", "use mode kraft with a dynamic quorum")


def _require_finished(spec: ClusterSpec, command: str) -> None:
    """Only a command that begins with these words may take over from an interrupted one."""
    if spec.unfinished and not f"{spec.unfinished} ".startswith(f"{command} "):
        raise UsageError("an earlier change is unfinished", f"continue it with `kafkalab {spec.unfinished}`")
