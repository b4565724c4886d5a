"""A lab at one moment. These classes are public, and their fields are the keys of `status --json`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kafkalab.lab.health import PRIVATE
from kafkalab.lab.live import LiveLab
from kafkalab.runtimes.protocol import Process
from kafkalab.spec.views import Key, View, newest


@dataclass(frozen=True)
class NodeStatus:
    """`state` is running, paused, stopped, killed, or exited for a node that ended by itself.

    `kafka` is the version that it runs. `metadata` is zookeeper, hybrid or kraft. A ZooKeeper server has neither.
    """

    name: str
    id: int
    roles: tuple[str, ...]
    state: str
    rack: str | None
    address: str | None
    faults: tuple[str, ...]
    pid: int | None
    container: str | None
    kafka: str | None = None
    metadata: str | None = None


@dataclass(frozen=True)
class PartitionStatus:
    """Brokers go by id. A log end is None for a replica that did not answer."""

    partition: int
    leader: int | None
    epoch: int
    replicas: tuple[int, ...]
    isr: tuple[int, ...]
    elr: tuple[int, ...]
    high_watermark: int | None
    log_ends: Mapping[int, int | None]


@dataclass(frozen=True)
class TopicStatus:
    name: str
    partitions: tuple[PartitionStatus, ...]


@dataclass(frozen=True)
class Status:
    """`controller` is the active one's name. `network` and `container_bootstrap` exist only on Docker.

    `client_config` is for librdkafka, and holds a secured lab's password. `client_properties` is a file for Java.
    `kafka` is the version whose features are in force. `phase` is a migration's, or `upgrade` until one is
    finalized. `unfinished` is the command that continues an interrupted change.
    """

    name: str
    runtime: str
    mode: str
    kafka: str
    timers: str
    bootstrap: str
    network: str | None
    container_bootstrap: str | None
    ui: str | None
    controller: str | None
    zookeeper_leader: str | None
    nodes: tuple[NodeStatus, ...]
    topics: tuple[TopicStatus, ...]
    client_config: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    client_properties: str | None = None
    phase: str | None = None
    unfinished: str | None = None


def status(lab: LiveLab, *, internal: bool = False) -> Status:
    lab.refresh()
    views = lab.views(None)
    quorum, blueprint = lab.quorum(views), lab.blueprint
    network, container_bootstrap = lab.runtime.container_network() or (None, None)
    config = {**lab.client_config, "bootstrap.servers": blueprint.servers(blueprint.lasting)}
    if blueprint.kubernetes:  # it came from a Secret, which the user never named
        config.pop("sasl.password", None)
    return Status(
        name=blueprint.name,
        runtime=blueprint.runtime,
        mode=lab.spec.mode,
        kafka=lab.spec.kafka,
        timers=lab.spec.timers,
        bootstrap=blueprint.servers(blueprint.lasting),
        network=network,
        container_bootstrap=container_bootstrap,
        ui=f"http://{blueprint.host}:{blueprint.ui_port}" if blueprint.ui_port else None,
        controller=quorum.controller,
        zookeeper_leader=quorum.leader if lab.spec.uses_zookeeper else None,
        nodes=node_statuses(lab, lab.runtime.processes.states()),
        topics=topic_statuses(views, internal=internal),
        client_config=config,
        client_properties=str(file) if (file := lab.access.properties_file) else None,
        phase=lab.spec.phase,
        unfinished=lab.spec.unfinished and f"kafkalab {lab.spec.unfinished}",
    )


def node_statuses(lab: LiveLab, processes: Mapping[str, Process]) -> tuple[NodeStatus, ...]:
    found = []
    for node in lab.spec.nodes:
        process, down = processes.get(node.name, Process("down")), lab.state.down.get(node.name)
        state: str = process.state
        if state == "down":
            ours = (
                down
                and down.how != "paused"
                and (down.how == "stopped" or node.name not in lab.state.failed_disks)
            )
            state = down.how if down and ours else "exited"
        address = (
            "{}:{}".format(*lab.blueprint.address(node.name, lab.blueprint.lasting))
            if node.is_broker
            else None
        )
        faults, kafka = _faults(lab, node.name), "zookeeper" not in node.roles
        found.append(
            NodeStatus(
                node.name,
                node.id,
                node.roles,
                state,
                node.rack,
                address,
                faults,
                process.pid,
                process.container,
                lab.spec.version_of(node) if kafka else None,
                lab.spec.store_of(node) if kafka else None,
            )
        )
    return tuple(found)


def topic_statuses(
    views: Mapping[int, View], *, internal: bool, via: int | None = None
) -> tuple[TopicStatus, ...]:
    """The newest account of each partition, or with `via` that one broker's."""
    accounts = [view for view in views.values() if via in (None, view.broker)]
    topics: dict[str, list[PartitionStatus]] = {}
    for key in sorted({key for view in accounts for key in view.partitions}):
        if (seen := newest(accounts, key)) and not key[0].startswith(PRIVATE if internal else "__"):
            ends = {replica: _log_end(views.get(replica), key) for replica in seen.replicas}
            topics.setdefault(key[0], []).append(
                PartitionStatus(
                    key[1],
                    seen.leader,
                    seen.epoch,
                    seen.replicas,
                    seen.isr,
                    seen.elr or (),
                    seen.high_watermark,
                    ends,
                )
            )
    return tuple(TopicStatus(name, tuple(partitions)) for name, partitions in topics.items())


def _log_end(view: View | None, key: Key) -> int | None:
    return view.partitions[key].log_end if view and key in view.partitions else None


def _faults(lab: LiveLab, name: str) -> tuple[str, ...]:
    others = {node.name for node in lab.spec.nodes} - {name}
    found = ["failed disk"] if name in lab.state.failed_disks else []
    for held in (held for held in lab.state.network if held.node == name):
        peers = ["the cluster", *(set(held.peers) - others)] if others <= set(held.peers) else held.peers
        found.append(held.fault.status(", ".join(peers)))
    return tuple(found)
