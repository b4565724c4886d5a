"""Each node's Kafka settings, worked out once for both runtimes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from kafkalab.errors import UsageError
from kafkalab.spec.cluster import ClusterSpec, NodeSpec
from kafkalab.spec.timers import changed_timers

# Smaller buffers, so that a broker fits a small heap. The first is taken at start.
LEAN = {"log.cleaner.dedupe.buffer.size": "2097152", "log.index.size.max.bytes": "1048576"}

MIGRATION_FLAG = "zookeeper.metadata.migration.enable"
PROTOCOL_VERSION = "inter.broker.protocol.version"
AUTHORIZER = "authorizer.class.name"
SUPER_USERS, ANYONE = "super.users", "User:ANONYMOUS"
OPEN_BY_DEFAULT = "allow.everyone.if.no.acl.found"
ZOOKEEPER_AUTHORIZER = "kafka.security.authorizer.AclAuthorizer"
KRAFT_AUTHORIZER = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
_ONLY_WITH_ZOOKEEPER = (
    *("zookeeper.", PROTOCOL_VERSION, "log.message.format.version", "password.encoder."),
    *("broker.id.generation.enable", "reserved.broker.max.id"),
)

Value = TypeVar("Value", bound=str | None)

# What the lab itself wires, and the flag that changes it.
_WIRED = {
    "node.id": "--brokers",
    "broker.id": "--brokers",
    "broker.rack": "--racks or --rack",
    "process.roles": "--mode",
    "listeners": "--port",
    "advertised.listeners": "--port and --advertise-host",
    "listener.security.protocol.map": "--security-protocol",
    "inter.broker.listener.name": "",
    "controller.listener.names": "",
    "controller.quorum.voters": "--controllers",
    "controller.quorum.bootstrap.servers": "--controllers",
    "zookeeper.connect": "--zookeepers",
    MIGRATION_FLAG: "kafkalab migrate",
    "log.dir": "KAFKALAB_STATE_DIR",
    "log.dirs": "KAFKALAB_STATE_DIR",
    "metadata.log.dir": "KAFKALAB_STATE_DIR",
}


@dataclass(frozen=True)
class Wiring:
    """Where one node listens and is reached. Listeners map a name to `host:port`."""

    listeners: Mapping[str, str]
    advertised: Mapping[str, str]
    log_dir: str


def check_setting(key: str, value: str) -> None:
    """The key may begin with a role."""
    key = re.sub("^(broker|controller):", "", key)
    if key in _WIRED:
        advice = f"use {_WIRED[key]}" if _WIRED[key] else "leave it out"
        raise UsageError(f"the lab sets {key} itself", advice)
    if re.match(r"listener\.name\.client\.(ssl\.key|sasl\.enabled|.*\.jaas\.)", key):
        raise UsageError(f"the lab sets {key} itself", "use --security-protocol and --sasl-mechanism")
    # In an image `heap.opts` would become KAFKA_HEAP_OPTS, which its start script hands to the JVM.
    if not re.fullmatch(r"[a-z][a-z0-9]*([._-][a-z0-9]+)+", key) or re.search(
        r"[._-]opts$|^(jmx|log4j)", key
    ):
        raise UsageError(f"{key!r} is not a Kafka setting's name", "write it like log.retention.ms=60000")
    if not value.isprintable():
        raise UsageError(f"the value of {key} holds a line break or a control character", "remove it")


def check_authorizer(settings: Mapping[str, str]) -> None:
    """The nodes and kafkalab itself have no login, and a lab starts with no ACL. Other authorizers have other rules."""
    let_in = (
        ANYONE in map(str.strip, settings.get(SUPER_USERS, "").split(";"))
        or settings.get(OPEN_BY_DEFAULT, "").strip().lower() == "true"
    )
    if settings.get(AUTHORIZER, "").strip() in (ZOOKEEPER_AUTHORIZER, KRAFT_AUTHORIZER) and not let_in:
        raise UsageError(
            f"with this {AUTHORIZER}, the brokers would refuse each other and kafkalab",
            f"add --set {OPEN_BY_DEFAULT}=true, or put {ANYONE} in {SUPER_USERS}",
        )


def by_role(given: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str | None]]:
    """The brokers' settings, and where the controllers' differ. One that only brokers are given is left out."""

    def of(role: str) -> dict[str, str]:
        return {key.partition(":")[2]: value for key, value in given.items() if key.startswith(f"{role}:")}

    both = {key: value for key, value in given.items() if ":" not in key}
    return both | of("broker"), {**{key: both.get(key) for key in of("broker")}, **of("controller")}


def shared_settings(
    spec: ClusterSpec, node: NodeSpec, quorum: Mapping[str, str]
) -> dict[str, dict[str, str]]:
    """What a Kafka node has in common with others, by theme. `quorum` maps each voter's name to its `host:port`.

    Controllers get all of it too, unless they are told otherwise: they enforce the session timeout, create topics
    from their own defaults, and with ELR their min.insync.replicas outranks the brokers'.
    """
    names, store, cluster = ["INTERNAL", "CLIENT", "OBSERVER"], spec.store_of(node), {}
    if store != "kraft":
        cluster["zookeeper.connect"] = ",".join(quorum[n.name] for n in spec.zookeepers) + spec.zookeeper_path
    if store == "hybrid":
        cluster[MIGRATION_FLAG] = "true"
    if store != "zookeeper":
        names.append("CONTROLLER")
        if spec.dynamic:
            cluster["controller.quorum.bootstrap.servers"] = ",".join(
                quorum[n.name] for n in spec.controllers
            )
        else:
            cluster["controller.quorum.voters"] = ",".join(
                f"{n.id}@{quorum[n.name]}" for n in spec.controllers
            )
        cluster["controller.listener.names"] = "CONTROLLER"
    cluster["inter.broker.listener.name"] = "INTERNAL"
    cluster["listener.security.protocol.map"] = ",".join(
        f"{name}:{spec.security_protocol if name == 'CLIENT' else 'PLAINTEXT'}" for name in names
    )
    given = {**spec.settings, **({} if node.is_broker else spec.controller_settings)}
    if spec.migration and store == "kraft":
        given = without_zookeeper(given)
    elif not node.is_broker and given.get(AUTHORIZER) == ZOOKEEPER_AUTHORIZER:
        given[AUTHORIZER] = KRAFT_AUTHORIZER
    if given.get(AUTHORIZER) and node.votes and len(spec.controllers) > 1 and not given.get(SUPER_USERS):
        # Until a leader has loaded the ACLs, only a super user may ask for a vote.
        given[SUPER_USERS] = ANYONE
    return {
        "cluster": cluster | {key: value for key, value in LEAN.items() if not given.get(key)},
        "replication": {key: value for key, value in given.items() if value is not None},
        "timers": {key: fast for key, (_, fast) in changed_timers(spec, store).items() if key not in given},
    }


def without_zookeeper(settings: Mapping[str, Value]) -> dict[str, Value | str]:
    """For a KRaft node. Its authorizer takes up the ACLs that the migration has copied."""
    return {
        key: KRAFT_AUTHORIZER if (key, value) == (AUTHORIZER, ZOOKEEPER_AUTHORIZER) else value
        for key, value in settings.items()
        if not key.startswith(_ONLY_WITH_ZOOKEEPER)
    }


def own_settings(spec: ClusterSpec, node: NodeSpec, wiring: Wiring) -> dict[str, str]:
    """What only this Kafka node gets."""
    if node.is_broker and spec.store_of(node) != "kraft":
        settings = {"broker.id": str(node.id)}
    else:
        settings = {"node.id": str(node.id), "process.roles": ",".join(node.roles)}
    settings["listeners"] = _listeners(wiring.listeners)
    if wiring.advertised:
        settings["advertised.listeners"] = _listeners(wiring.advertised)
    if node.rack:
        settings["broker.rack"] = node.rack
    folders = log_folders(spec, node, wiring.log_dir)
    if len(folders) > spec.log_dirs:
        settings["metadata.log.dir"] = folders.pop(0)
    return settings | {"log.dirs": ",".join(folders)} | dict(node.settings)


def log_folders(spec: ClusterSpec, node: NodeSpec, data: str) -> list[str]:
    """Each folder that Kafka formats. Of several, the metadata log has the first, so that any other may fail.

    A broker that came from ZooKeeper has no such folder, and keeps the metadata log in its first directory.
    """
    if spec.log_dirs == 1 or not node.is_broker:
        return [data]
    metadata = ["metadata"] if spec.store_of(node) == "kraft" and not spec.migration else []
    return [f"{data}/{name}" for name in [*metadata, *(f"disk-{n + 1}" for n in range(spec.log_dirs))]]


def zookeeper_timing(spec: ClusterSpec) -> dict[str, int]:
    """ZooKeeper clamps a session to 2..20 ticks, so short sessions need short ticks."""
    if spec.timers == "fast":
        return {"tickTime": 500, "initLimit": 20, "syncLimit": 5}
    return {"tickTime": 2000, "initLimit": 10, "syncLimit": 5}


def property_text(text: str) -> str:
    """A value as Java's properties format needs it, which is Latin-1 with escapes."""
    units = text.encode("utf-16-be", "surrogatepass")
    codes = (int.from_bytes(units[n : n + 2]) for n in range(0, len(units), 2))
    return "".join(
        chr(code) if 32 <= code < 127 and code != ord("\\") else f"\\u{code:04x}" for code in codes
    )


def _listeners(addresses: Mapping[str, str]) -> str:
    return ",".join(f"{name}://{address}" for name, address in addresses.items())
