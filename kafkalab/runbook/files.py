"""Each node's settings file, as the user has it or will have it when their cluster is in the state of a lab's spec."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from kafkalab.spec import versions
from kafkalab.spec.cluster import REPLICATION_DEFAULTS, ClusterSpec, NodeSpec
from kafkalab.spec.origin import Origin
from kafkalab.spec.settings import (
    ANYONE,
    AUTHORIZER,
    LEAN,
    MIGRATION_FLAG,
    OPEN_BY_DEFAULT,
    PROTOCOL_VERSION,
    SUPER_USERS,
    Wiring,
    own_settings,
    shared_settings,
    without_zookeeper,
)

Settings = dict[str, str]

BETWEEN, PROTOCOLS = "inter.broker.listener.name", "listener.security.protocol.map"
CONTROLLER_NAMES, VOTERS = "controller.listener.names", "controller.quorum.voters"
BOOTSTRAP = "controller.quorum.bootstrap.servers"
CONTROL_PLANE = "control.plane.listener.name"
CONTROLLER_DATA = "/var/lib/kafka/metadata"

_PORTS = {"CLIENT": 9092, "INTERNAL": 19092, "CONTROLLER": 9093}
# What a controller needs of a broker's file: its logins, and all that it decides in the brokers' place.
_CONTROLLERS_TOO = (
    *REPLICATION_DEFAULTS,
    *(
        "num.partitions",
        "unclean.leader.election.enable",
        "delete.topic.enable",
        "auto.leader.rebalance.enable",
    ),
    *("leader.imbalance.check.interval.seconds", "create.topic.policy.", "alter.config.policy."),
    *(AUTHORIZER, SUPER_USERS, OPEN_BY_DEFAULT, "principal.builder.class"),
    *(BETWEEN, "security.inter.broker.protocol", "ssl.", "sasl.", "config.providers", "delegation.token."),
    *("zookeeper.", "password.encoder."),
)


@dataclass(frozen=True)
class File:
    """A value that only the user knows is a few words in angle brackets."""

    name: str
    settings: Mapping[str, str]

    def listeners(self, key: str = "listeners") -> dict[str, str]:
        """The `host:port` of each, by name."""
        return {
            name.upper(): at for name, at in re.findall(r"([\w-]+)://([^,\s]*)", self.settings.get(key, ""))
        }

    def protocol(self, listener: str) -> str:
        mapped = re.findall(r"([\w-]+)\s*:\s*(\w+)", self.settings.get(PROTOCOLS, "").upper())
        return str(
            dict(mapped).get(listener, "PLAINTEXT" if listener == self.controller_listener else listener)
        )

    @property
    def broker_listener(self) -> str:
        """The one on which brokers talk to each other."""
        named = self.settings.get(BETWEEN) or self.settings.get("security.inter.broker.protocol")
        return (named or "PLAINTEXT").upper()

    @property
    def broker_prefix(self) -> str:
        """How the names of that listener's own settings begin."""
        return f"listener.name.{self.broker_listener.lower()}."

    @property
    def controller_listener(self) -> str:
        return self.settings.get(CONTROLLER_NAMES, "").partition(",")[0].strip().upper()

    def address(self, listener: str) -> str:
        found = (self.listeners() | self.listeners("advertised.listeners")).get(listener, ":9092")
        host, _, port = found.rpartition(":")
        return f"{self.name if host in ('', '0.0.0.0') else host}:{port}"


def file_of(spec: ClusterSpec, origin: Origin | None, node: NodeSpec) -> File:
    """With no origin it is the lab's own, less its timers and buffer sizes, and with the usual ports."""
    own = origin.nodes.get(node.name) if origin else None
    name = own.name if own else node.name
    if "zookeeper" in node.roles:
        return File(name, {})
    if not origin:
        return File(name, _of_lab(spec, node))
    if own or node.is_broker or not spec.migration:
        settings = _in_phase(spec, _original(spec, origin, node), node)
    else:
        settings = _new_controller(spec, _original(spec, origin, spec.brokers[0]), node)
    if spec.store_of(node) == "kraft" and (spec.migration or versions.numbers(spec.version_of(node)) >= (4,)):
        settings = without_zookeeper(settings)
    return File(name, settings)


def _of_lab(spec: ClusterSpec, node: NodeSpec) -> Settings:
    quorum = {
        n.name: f"{n.name}:{2181 if 'zookeeper' in n.roles else _PORTS['CONTROLLER']}" for n in spec.nodes
    }
    themes = shared_settings(spec, node, quorum)
    names = [*(("CLIENT", "INTERNAL") if node.is_broker else ()), *(("CONTROLLER",) if node.votes else ())]
    wiring = Wiring({name: f"{node.name}:{_PORTS[name]}" for name in names}, {}, "/var/lib/kafka/data")
    cluster = {key: value for key, value in themes["cluster"].items() if key not in LEAN}
    own = own_settings(spec, node, wiring)
    return own | cluster | {key: value for key, value in themes["replication"].items() if key not in own}


def _original(spec: ClusterSpec, origin: Origin, node: NodeSpec) -> File:
    """A node that was added in the lab has a file like that of another with its roles, less its addresses."""
    like = (
        each.name for each in (node, *spec.nodes) if each.roles == node.roles and each.name in origin.nodes
    )
    if not (own := origin.nodes.get(next(like, ""))):
        return File(node.name, _of_lab(spec, node))
    values = {k: f"<{k} of {own.name}>" if v is None else v for k, v in own.settings.items()}
    if node.name in origin.nodes:
        return File(own.name, values)
    values.pop("advertised.listeners", None)
    values = {k: re.sub("://[^:,]+:", "://:", v) if k == "listeners" else v for k, v in values.items()}
    return File(node.name, values | dict.fromkeys(values.keys() & {"node.id", "broker.id"}, str(node.id)))


def _in_phase(spec: ClusterSpec, original: File, node: NodeSpec) -> Settings:
    store = spec.store_of(node)
    settings = dict(original.settings)
    if protocol := {**spec.settings, **node.settings}.get(PROTOCOL_VERSION):
        settings[PROTOCOL_VERSION] = protocol
    if "process.roles" in settings or not (spec.migration or node.store):
        return settings
    settings.pop(CONTROL_PLANE, None)
    if not settings.get("broker.id", "").isdecimal():
        settings["broker.id"] = f"<broker.id in the meta.properties of {original.name}>"
        settings["broker.id.generation.enable"] = "false"
    if store == "zookeeper":
        return settings
    settings |= {MIGRATION_FLAG: "true", **_quorum(spec, original)}
    if store == "kraft":
        settings = {"node.id": settings.pop("broker.id"), "process.roles": "broker", **settings}
    return settings


def _new_controller(spec: ClusterSpec, broker: File, node: NodeSpec) -> Settings:
    quorum, between = _quorum(spec, broker), broker.broker_prefix
    shared = {
        key: value for key, value in broker.settings.items() if key.startswith((*_CONTROLLERS_TOO, between))
    }
    own = {
        "node.id": str(node.id),
        "process.roles": "controller",
        "listeners": f"{quorum[CONTROLLER_NAMES]}://{node.name}:{_PORTS['CONTROLLER']}",
        "log.dirs": CONTROLLER_DATA,
    }
    kraft = without_zookeeper(shared)
    if AUTHORIZER in shared and broker.protocol(broker.broker_listener) == "PLAINTEXT":
        users = (user.strip() for user in shared.get(SUPER_USERS, "").split(";"))
        shared[SUPER_USERS] = ";".join(dict.fromkeys(filter(None, [*users, ANYONE])))
    return (
        own
        | quorum
        | shared
        | {key: kraft[key] for key in kraft.keys() & {AUTHORIZER}}
        | {MIGRATION_FLAG: "true"}
    )


def _quorum(spec: ClusterSpec, broker: File) -> Settings:
    """How nodes reach the new controllers. They log in as they do to each other, so they stay the same principal."""
    listeners = broker.listeners() or {"PLAINTEXT": ""}
    name = "KRAFT" if "CONTROLLER" in listeners else "CONTROLLER"
    protocol, between = broker.protocol(broker.broker_listener), broker.broker_prefix
    mapped = broker.settings.get(PROTOCOLS) or ",".join(f"{each}:{each}" for each in listeners)
    settings = {
        VOTERS: ",".join(f"{n.id}@{n.name}:{_PORTS['CONTROLLER']}" for n in spec.controllers),
        CONTROLLER_NAMES: name,
        PROTOCOLS: f"{mapped},{name}:{protocol}",
    }
    if protocol.startswith("SASL"):
        mechanism = broker.settings.get("sasl.mechanism.inter.broker.protocol", "GSSAPI")
        settings["sasl.mechanism.controller.protocol"] = mechanism
    for key, value in broker.settings.items():
        if key.startswith(between):
            settings[f"listener.name.{name.lower()}.{key.removeprefix(between)}"] = value
    return settings
