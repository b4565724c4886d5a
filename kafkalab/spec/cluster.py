"""A spec: the nodes of a cluster and the settings that they share."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Literal

from kafkalab.errors import UsageError, suggest
from kafkalab.phrases import counted
from kafkalab.spec import versions

Role = Literal["broker", "controller", "zookeeper"]
# Where a Kafka node keeps the cluster's metadata. A hybrid one talks to both, and has the migration's flag.
Store = Literal["zookeeper", "hybrid", "kraft"]
Phase = Literal["provision", "hybrid", "dual-write", "finalize"]

DEFAULT_RF = "default.replication.factor"
MIN_ISR = "min.insync.replicas"
OFFSETS_RF = "offsets.topic.replication.factor"
TXN_RF = "transaction.state.log.replication.factor"
TXN_MIN_ISR = "transaction.state.log.min.isr"

# Kafka's own values, for a cluster that sets nothing.
REPLICATION_DEFAULTS = {DEFAULT_RF: 1, MIN_ISR: 1, OFFSETS_RF: 3, TXN_RF: 3, TXN_MIN_ISR: 2}


@dataclass(frozen=True)
class NodeSpec:
    """One process. ZooKeeper servers are numbered apart from Kafka's nodes, so the name is the key.

    `kafka` and `store` are set while the node differs from its cluster: ask `version_of` and `store_of`.
    In a dynamic quorum a controller that is `joining` or `wiped` has no vote yet, and `disk` is the id of a log
    directory that was not there when the quorum was founded.
    """

    name: str
    id: int
    roles: tuple[Role, ...]
    rack: str | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    kafka: str | None = None
    store: Store | None = None
    standing: Literal["member", "joining", "wiped", "leaving"] = "member"
    disk: str | None = None

    @property
    def is_broker(self) -> bool:
        return "broker" in self.roles

    @property
    def votes(self) -> bool:
        """Whether it is part of the metadata quorum: a KRaft controller or a ZooKeeper server."""
        return self.roles != ("broker",)


@dataclass(frozen=True)
class ClusterSpec:
    """`settings` reach every Kafka node and outrank the timers. `own` timers are an attached project's.

    `kafka` is the version whose features are in force. Nodes run a later one until an upgrade is finalized.
    `controller_settings` say where a dedicated controller's file differs, and None leaves a setting out of it.
    `migration` is the last phase that was begun, and `unfinished` the command of a change that has yet to end.
    `removed` has the brokers and controllers that were taken out, which Kafka may go on naming.
    """

    kafka: str
    nodes: tuple[NodeSpec, ...]
    settings: Mapping[str, str] = field(default_factory=dict)
    timers: Literal["fast", "kafka", "own"] = "fast"
    controller_settings: Mapping[str, str | None] = field(default_factory=dict)
    dynamic: bool = False
    log_dirs: int = 1
    migration: Phase | None = None
    unfinished: str | None = None
    # Of the listener that clients use.
    security_protocol: str = "PLAINTEXT"
    sasl_mechanism: str | None = None
    removed: tuple[NodeSpec, ...] = ()
    zookeeper_path: str = ""

    @property
    def secured(self) -> bool:
        return self.security_protocol != "PLAINTEXT"

    @property
    def uses_tls(self) -> bool:
        return self.security_protocol.endswith("SSL")

    @property
    def brokers(self) -> tuple[NodeSpec, ...]:
        return tuple(node for node in self.nodes if node.is_broker)

    @property
    def controllers(self) -> tuple[NodeSpec, ...]:
        return tuple(node for node in self.nodes if "controller" in node.roles)

    @property
    def zookeepers(self) -> tuple[NodeSpec, ...]:
        return tuple(node for node in self.nodes if "zookeeper" in node.roles)

    @property
    def quorum(self) -> tuple[NodeSpec, ...]:
        """Those on whom elections depend. A migration has both kinds, and one of them is in charge."""
        return self.zookeepers if self.uses_zookeeper else self.controllers

    @property
    def uses_zookeeper(self) -> bool:
        """Whether a broker is the controller. KRaft's takes over when the last broker has turned hybrid."""
        return bool(self.zookeepers) and not (self.controllers and all(node.store for node in self.brokers))

    @property
    def versions(self) -> list[str]:
        """Those that the nodes run, oldest first."""
        return sorted({self.version_of(node) for node in self.nodes}, key=versions.numbers)

    @property
    def phase(self) -> str | None:
        """A migration's, or `upgrade` until one is finalized."""
        if self.zookeepers:
            return self.migration
        return "upgrade" if any(node.kafka for node in self.nodes) else None

    @property
    def mode(self) -> str:
        if self.uses_zookeeper:
            return "zookeeper"
        combined = [node.is_broker for node in self.quorum]
        if not any(combined):
            return "kraft"
        return "kraft-combined" if all(combined) else "kraft-mixed"

    @property
    def racks(self) -> dict[str, tuple[NodeSpec, ...]]:
        names = sorted({node.rack for node in self.nodes if node.rack})
        return {name: tuple(node for node in self.nodes if node.rack == name) for name in names}

    @property
    def replication_factor(self) -> int:
        return self.number(DEFAULT_RF)

    @property
    def min_isr(self) -> int:
        return self.number(MIN_ISR)

    @property
    def summary(self) -> str:
        brokers, voters = counted(len(self.brokers), "broker"), len(self.quorum)
        if self.mode == "kraft-combined":
            shape = f"{brokers}, {voters} with the controller role"
        else:
            shape = f"{brokers}, {counted(voters, 'ZooKeeper' if self.uses_zookeeper else 'controller')}"
        if self.secured:
            shape += f" · {self.security_protocol} {self.sasl_mechanism or ''}".rstrip()
        if self.zookeepers and self.migration:
            shape += f" · migration in {self.migration}"

        kafka = " → ".join(dict.fromkeys([self.kafka, *self.versions]))
        return f"Kafka {kafka} · {self.mode} · {shape}"

    def version_of(self, node: NodeSpec) -> str:
        return node.kafka or self.kafka

    def store_of(self, node: NodeSpec) -> Store:
        """On the way back from a migration, a broker stays marked hybrid until it has been restarted."""
        if not self.zookeepers:
            return "kraft"
        return (node.store or "zookeeper") if self.controllers else "zookeeper"

    def with_node(self, node: NodeSpec) -> "ClusterSpec":
        """This node in place of the one that has its name."""
        return replace(self, nodes=tuple(node if old.name == node.name else old for old in self.nodes))

    def without(self, *gone: NodeSpec) -> "ClusterSpec":
        names = {node.name for node in gone}
        return replace(self, nodes=tuple(node for node in self.nodes if node.name not in names))

    def newcomer(self, role: Role) -> tuple[str, int]:
        """A name and an id for one more broker or controller, after those that there are."""
        peers = [node for node in self.nodes if role in node.roles]
        endings = (node.name.rpartition("-")[2] for node in peers)
        number = max((int(each) for each in endings if each.isdecimal()), default=0)
        taken = {node.id for node in self.nodes if "zookeeper" not in node.roles}
        return f"{role}-{number + 1}", next(
            n for n in count(max(node.id for node in peers)) if n not in taken
        )

    def number(self, setting: str) -> int:
        """The value in force of one of `REPLICATION_DEFAULTS`."""
        return int(self.settings.get(setting, REPLICATION_DEFAULTS[setting]))

    def at_least(self, version: str) -> bool:
        return versions.numbers(self.kafka) >= versions.numbers(version)

    def node(self, name: str) -> NodeSpec:
        for node in self.nodes:
            if node.name == name:
                return node
        raise UsageError(f'there is no node "{name}"', suggest(name, (node.name for node in self.nodes)))

    def name_of(self, node_id: int) -> str:
        """The name of the broker or controller that Kafka knows by this id, even a removed one."""
        known = (*self.nodes, *self.removed)
        found = (node.name for node in known if node.id == node_id and "zookeeper" not in node.roles)
        return next(found, f"node {node_id}")

    def rack(self, name: str) -> tuple[NodeSpec, ...]:
        """The nodes of a rack, which answers to `a` and to `rack-a`. Empty when there is no such rack."""
        return self.racks.get(name) or self.racks.get(name.removeprefix("rack-"), ())
