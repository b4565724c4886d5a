"""The ports and the configuration file of a local node.

A port whose purpose ends in `.private` is the one that the node binds. Its twin without that ending is
advertised and belongs to the forwarder, which is where links are broken. The observer's has no twin.
"""

from collections.abc import Mapping
from pathlib import Path

from kafkalab.runtimes.credentials import Credentials
from kafkalab.runtimes.protocol import LOOPBACK, Blueprint
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.directories import new_directory_id
from kafkalab.spec.settings import Wiring, own_settings, property_text, shared_settings, zookeeper_timing

_FORWARDED = {
    "broker": ("client", "internal"),
    "controller": ("controller",),
    "zookeeper": ("zookeeper", "peer", "election"),
}

# A broker that is no voter never stands for election. Yet if it starts before the quorum has a leader, its Raft
# thread spins from the moment this timer runs out, and takes the processor from the controllers that it waits for.
_NO_ELECTIONS = {"controller.quorum.election.timeout.ms": "600000"}


def forwarded(node: NodeSpec) -> list[str]:
    return [purpose for role in node.roles for purpose in _FORWARDED[role]]


def port_purposes(node: NodeSpec) -> list[str]:
    twins = [name for purpose in forwarded(node) for name in (purpose, f"{purpose}.private")]
    return [*twins, "observer"] if node.is_broker else twins


def node_file(
    blueprint: Blueprint, node: NodeSpec, data: Path, credentials: Credentials | None = None
) -> str:
    settings = _zookeeper if "zookeeper" in node.roles else _kafka
    secured = credentials.for_brokers(blueprint.spec) if credentials and node.is_broker else {}
    return properties({**secured, **settings(blueprint, node, data)})


def write_identity(data: Path, cluster_id: str, node_id: int, directory_id: str | None = None) -> None:
    """All that is particular to a node in a formatted log folder."""
    directory_id = directory_id or new_directory_id()
    identity = {"version": 1, "cluster.id": cluster_id, "node.id": node_id, "directory.id": directory_id}
    (data / "meta.properties").write_text(properties(identity), encoding="ascii")


def quorum_addresses(blueprint: Blueprint) -> dict[str, str]:
    """The `host:port` by which nodes reach each controller and ZooKeeper server."""
    voters = [node for node in blueprint.spec.nodes if node.votes]
    purposes = {node.name: "zookeeper" if "zookeeper" in node.roles else "controller" for node in voters}
    return {name: f"{LOOPBACK}:{blueprint.ports[name][purpose]}" for name, purpose in purposes.items()}


def properties(settings: Mapping[str, object]) -> str:
    return "".join(f"{key}={property_text(str(value))}\n" for key, value in settings.items())


def _kafka(blueprint: Blueprint, node: NodeSpec, data: Path) -> Mapping[str, object]:
    spec, ports = blueprint.spec, blueprint.ports[node.name]
    listeners = {purpose.upper(): f"{LOOPBACK}:{ports[f'{purpose}.private']}" for purpose in forwarded(node)}
    advertised = {
        purpose.upper(): "{}:{}".format(*blueprint.address(node.name, purpose)) for purpose in forwarded(node)
    }
    if node.is_broker:
        listeners["OBSERVER"] = advertised["OBSERVER"] = f"{LOOPBACK}:{ports['observer']}"
    themes = shared_settings(spec, node, quorum_addresses(blueprint))
    shared = {key: value for theme in themes.values() for key, value in theme.items()}
    observes = spec.store_of(node) != "zookeeper" and not node.votes
    idling = _NO_ELECTIONS if spec.timers == "fast" and observes else {}
    return idling | shared | own_settings(spec, node, Wiring(listeners, advertised, str(data)))


def _zookeeper(blueprint: Blueprint, node: NodeSpec, data: Path) -> Mapping[str, object]:
    settings: dict[str, object] = {
        **zookeeper_timing(blueprint.spec),
        "dataDir": data,
        "clientPortAddress": LOOPBACK,
        "clientPort": blueprint.ports[node.name]["zookeeper.private"],
        "maxClientCnxns": 0,
        "admin.enableServer": "false",
        "preAllocSize": 1024,
    }
    if len(blueprint.spec.zookeepers) > 1:
        for server in blueprint.spec.zookeepers:
            ports, ending = blueprint.ports[server.name], ".private" if server == node else ""
            settings[f"server.{server.id}"] = (
                f"{LOOPBACK}:{ports['peer' + ending]}:{ports['election' + ending]}"
            )
    return settings
