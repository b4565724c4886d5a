"""The rules by which Kafka refuses one node's settings as it starts. A test compares them with Kafka's own.

No message quotes a value, since any variable may hold a password by mistake.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import combinations

from kafkalab.audit.kafka_config import LISTS, Config, Unknown
from kafkalab.audit.listeners import PROTOCOLS, addresses, is_address, split
from kafkalab.audit.nodes import (
    ADVERTISED,
    BETWEEN,
    BETWEEN_PROTOCOL,
    BOOTSTRAP,
    CONTROLLER_NAMES,
    PROTOCOL_MAP,
    ROLES,
    VOTERS,
    ZOOKEEPER_CONNECT,
    Refusal,
    Setting,
)
from kafkalab.spec import versions
from kafkalab.spec.cluster import OFFSETS_RF

_MIGRATING = "zookeeper.metadata.migration.enable"
# In each pair the first may not be above the second.
_ORDERED = (
    ("replica.fetch.wait.max.ms", "replica.socket.timeout.ms"),
    ("replica.fetch.wait.max.ms", "replica.lag.time.max.ms"),
    ("offsets.commit.required.acks", OFFSETS_RF),
    ("group.share.max.size", "group.share.max.share.sessions"),
    ("group.streams.num.standby.replicas", "group.streams.max.standby.replicas"),
    ("group.streams.num.warmup.replicas", "group.streams.max.warmup.replicas"),
)
# Ranges that Kafka checks in its code, and not in the setting's definition.
_RANGES = {
    "log.roll.ms": range(1, 2**63),
    "log.roll.jitter.ms": range(2**63),
    "log.cleaner.threads": range(1, 2**31),
    "offsets.commit.required.acks": range(-1, 2**15),
    "offsets.topic.compression.codec": range(5),
    "share.coordinator.state.topic.compression.codec": range(5),
    "share.coordinator.snapshot.update.records.per.snapshot": range(501),
}


def refusal(settings: Mapping[str, Setting], kafka: str | None, *, partial: bool) -> Refusal | None:
    """`partial` is whether settings may also come from a place that could not be read.

    When the version is not known, only what both the oldest and the newest Kafka refuse is refused.
    """
    candidates = [kafka] if kafka else [versions.KNOWN[0], versions.KNOWN[-1]]
    if ROLES not in settings and ZOOKEEPER_CONNECT in settings and versions.numbers(kafka or "4") >= (4,):
        candidates = [versions.LAST_WITH_ZOOKEEPER]  # an image with no ZooKeeper mode has its own finding
    found = [_first_refusal(Config(settings, version, partial)) for version in candidates]
    return found[0] if all(found) else None


def _first_refusal(config: Config) -> Refusal | None:
    """Each rule may take for granted that those before it hold."""
    for rule in (_values, _syntax, _mode, _ids, _quorum, _controller, _protocols, _broker, _sasl, _sizes):
        with suppress(Unknown):
            if found := next(rule(config), None):
                return found
    return None


def _values(config: Config) -> Iterator[Refusal]:
    for name, value in config.known.items():
        if name in config.definitions and (wanted := config.definitions[name].wants(value)):
            quotes = (
                ", with no quotes: Kafka takes them as part of the value" if value[:1] in ("'", '"') else ""
            )
            yield Refusal(name, f"{name} has a value that it cannot take", f"give it {wanted}{quotes}")


def _syntax(config: Config) -> Iterator[Refusal]:
    address = (r"(?:[\w%.-]*://)?\[?[\w%.:-]*\]?" if config.version >= (4,) else ".*") + ":[0-9]{1,9}"
    forms = {
        VOTERS: ("ID@HOST:PORT", rf"\+?[0-9]{{1,9}}@(?!.*@){address}"),
        BOOTSTRAP: ("HOST:PORT", address),
        PROTOCOL_MAP: (
            f"NAME:PROTOCOL, with one of {', '.join(PROTOCOLS)}",
            rf"(?i).*:\s*({'|'.join(PROTOCOLS)})",
        ),
    }
    for name, (form, pattern) in forms.items():
        value = config.known.get(name, "")
        entries = (value.rstrip(",") if name == PROTOCOL_MAP else value).split(",") if value else []
        if not all(re.fullmatch(pattern, entry.strip()) for entry in entries):
            yield Refusal(name, f"{name} cannot be parsed", f"write each entry as {form}")
    for name in LISTS if config.version >= (4, 2) else ():
        if name in config.known and (not config.known[name] or "" in config.known[name].split(",")):
            yield Refusal(name, f"{name} is empty, or has an empty entry", "remove it, or the stray comma")
    for name in ("listeners", ADVERTISED):
        listed = addresses(config.known.get(name))
        if len(listed) != len(split(config.known.get(name))):
            yield Refusal(name, f"{name} cannot be parsed", "write each entry as NAME://HOST:PORT")
        for one, other in combinations(listed, 2):
            if one.name == other.name:
                yield Refusal(name, f"{name} holds {one.name} twice", "give each listener its own name")
            two_stacks = (
                is_address(one.host) and is_address(other.host) and (":" in one.host) != (":" in other.host)
            )
            if name == "listeners" and one.port == other.port != 0 and not two_stacks:
                yield Refusal(name, f"two listeners bind port {one.port}", "give each its own port")
    if any(each.port not in range(2**16) for each in addresses(config.known.get("listeners"))):
        yield Refusal("listeners", "a listener's port does not exist", "bind a port up to 65535")
    if "log.dirs" in config.known and not config.items("log.dirs"):
        yield Refusal("log.dirs", "log.dirs is empty", "name a folder, or remove the setting")


def _mode(config: Config) -> Iterator[Refusal]:
    roles = config.items(ROLES)
    if len(set(roles)) < len(roles):
        yield Refusal(ROLES, f"{ROLES} holds a role twice", "name each role once")
    if not roles and (config.version >= (4,) or config.text(ZOOKEEPER_CONNECT) is None):
        yield Refusal(ROLES, f"{ROLES} is not set", "set it to broker, controller or broker,controller")
    if (
        not roles
        and config.version >= (3, 1)
        and config.items(CONTROLLER_NAMES)
        and not config.is_on(_MIGRATING)
    ):
        message = f"{CONTROLLER_NAMES} is set, and {ROLES} is not"
        yield Refusal(CONTROLLER_NAMES, message, f"remove it for ZooKeeper, or set {ROLES} for KRaft")
    if config.is_on(_MIGRATING) and config.text(ZOOKEEPER_CONNECT) is None:
        yield Refusal(_MIGRATING, f"a migration needs {ZOOKEEPER_CONNECT}", "set it, or end the migration")
    name = "group.coordinator.rebalance.protocols"
    if config.version >= (4,) and "classic" not in config.known.get(name, "classic"):
        yield Refusal(name, f"{name} lacks classic", "add classic to it")
    name = "controller.quorum.auto.join.enable"
    if roles == ["broker"] and config.is_on(name):
        yield Refusal(name, f"it is no controller, and has {name}", "set that on the controllers only")
    if config.text(BETWEEN) is not None and config.text(BETWEEN_PROTOCOL) is not None:
        yield Refusal(BETWEEN, f"both {BETWEEN} and {BETWEEN_PROTOCOL} are set", f"remove {BETWEEN_PROTOCOL}")


def _id(config: Config) -> int:
    return int(config.text("node.id") or config.text("broker.id") or -1)


def _ids(config: Config) -> Iterator[Refusal]:
    if len({int(config.known[name]) for name in ("node.id", "broker.id") if name in config.known}) > 1:
        yield Refusal("broker.id", "node.id and broker.id differ", "keep only one of the two")
    if config.items(ROLES):
        if _id(config) < 0:
            yield Refusal("node.id", "it has no node.id from 0 up", "give each node an id of its own")
        return
    generated = (config.text("broker.id.generation.enable") or "true").lower() == "true"
    if _id(config) < (-1 if generated and not config.is_on(_MIGRATING) else 0):
        yield Refusal("broker.id", "it has no broker.id from 0 up", "give each broker an id of its own")
    if generated and (most := config.number("reserved.broker.max.id")) is not None and _id(config) > most:
        yield Refusal("broker.id", f"broker.id is above {most}", "lower it, or raise reserved.broker.max.id")


def _quorum(config: Config) -> Iterator[Refusal]:
    roles = config.items(ROLES)
    if not roles and not config.is_on(_MIGRATING):
        return
    voters = [int(entry.partition("@")[0]) for entry in config.items(VOTERS)]
    if not voters and not (config.version >= (3, 9) and config.items(BOOTSTRAP)):
        yield Refusal(VOTERS, f"{VOTERS} is not set", "list each controller there as ID@HOST:PORT")
    if voters and roles and (_id(config) in voters) != ("controller" in roles):
        state = "a controller, and is not" if "controller" in roles else "no controller, and is"
        yield Refusal(VOTERS, f"it is {state} in {VOTERS}", "list there exactly the ids of the controllers")


def _protocols(config: Config) -> Iterator[Refusal]:
    names = [each.name for each in config.bound + addresses(config.known.get(ADVERTISED))]
    names += [name.upper() for name in config.items(CONTROLLER_NAMES) if config.items(ROLES)]
    for name in names:
        if name not in config.protocols:
            advice = f"add {name}:PLAINTEXT, or its real protocol, to {PROTOCOL_MAP}"
            yield Refusal(PROTOCOL_MAP, f"the listener {name} has no security protocol", advice)
    if config.text(BETWEEN) is not None and config.between not in config.protocols:
        yield Refusal(BETWEEN, f"{BETWEEN} is not in {PROTOCOL_MAP}", "name a listener that is there")


def _controller(config: Config) -> Iterator[Refusal]:
    roles, names = set(config.items(ROLES)), config.items(CONTROLLER_NAMES)
    if not names and (roles or config.is_on(_MIGRATING)):
        advice = "set it to the name of the controllers' listener, such as CONTROLLER"
        yield Refusal(CONTROLLER_NAMES, f"{CONTROLLER_NAMES} is not set", advice)
    bound = [each.name for each in config.bound]
    for name in names:
        if "controller" in roles and name not in bound:
            advice = f"add {name}://:PORT to listeners" if name == name.upper() else "write it in upper case"
            yield Refusal("listeners", f"the controller listener {name} is not among its listeners", advice)
        if roles == {"broker"} and name in bound:
            yield Refusal("listeners", f"it is no controller, and binds {name}", "remove that listener")
    if roles == {"controller"} and (extra := [name for name in bound if name not in names]):
        yield Refusal("listeners", f"it is no broker, and binds {extra[0]}", "remove that listener")
    if roles == {"controller"} and config.version >= (4, 0) and (config.text(BETWEEN) or "").upper() in names:
        yield Refusal(BETWEEN, f"{BETWEEN} names a controller listener", f"remove {BETWEEN} from it")
    for each in addresses(config.text(ADVERTISED)) if roles and config.version < (3, 9) else ():
        if each.name in names or roles == {"controller"}:
            message = f"it advertises {each.name}, which a controller may not do before Kafka 3.9"
            yield Refusal(ADVERTISED, message, f"remove that listener from {ADVERTISED}")


def _broker(config: Config) -> Iterator[Refusal]:
    controllers = config.items(CONTROLLER_NAMES)
    own = [each for each in config.advertised if each.name not in controllers]
    for each in own if config.text(ADVERTISED) is None else config.advertised:
        if each.host == "0.0.0.0":
            message = f"it advertises {each.name} at 0.0.0.0, which nobody can dial"
            yield Refusal(ADVERTISED, message, f"give it a host name in {ADVERTISED}")
    if set(config.items(ROLES)) == {"controller"}:
        return
    for each in own:
        if each.name not in (one.name for one in config.bound):
            message = f"it advertises {each.name}, which is not among its listeners"
            yield Refusal(ADVERTISED, message, "use the same names in both settings")
    if config.between not in (each.name for each in own):
        message = "the listener that brokers use between them is not advertised"
        yield Refusal(ADVERTISED, message, f"set {BETWEEN} to an advertised listener that is no controller's")


def _sasl(config: Config) -> Iterator[Refusal]:
    if "SASL" in (config.protocols.get(config.between, "") if config.text(BETWEEN) else config.between):
        name, enabled = "sasl.mechanism.inter.broker.protocol", "sasl.enabled.mechanisms"
        own = config.items(f"listener.name.{config.between.lower()}.{enabled}")
        if (config.text(name) or "GSSAPI") not in (own or config.items(enabled) or ["GSSAPI"]):
            yield Refusal(
                name, "the SASL mechanism between brokers is not enabled", f"set {name} to one of {enabled}"
            )


def _sizes(config: Config) -> Iterator[Refusal]:
    number = config.number
    for name, allowed in _RANGES.items():
        if (value := number(name)) is not None and value not in allowed:
            yield Refusal(name, f"{name} is out of range", f"give it {allowed[0]} to {allowed[-1]}")
    pairs = list(_ORDERED)
    for name in config.definitions:
        if bound := re.fullmatch(r"(group\.(?:consumer|share|streams))\.(min|max)\.(.*)", name):
            plain = f"{bound[1]}.{bound[3]}"
            pairs.append((name, plain) if bound[2] == "min" else (plain, name))
    if (number("queued.max.request.bytes") or 0) > 0:
        pairs.append(("socket.request.max.bytes", "queued.max.request.bytes"))
    for low, high in pairs:
        if (less := number(low)) is not None and (more := number(high)) is not None and less > more:
            advice = f"lower the first from {less}, or raise the second from {more}"
            yield Refusal(low if low in config.known else high, f"{low} is above {high}", advice)
    for name in (
        "remote.log.manager.copier.thread.pool.size",
        "remote.log.manager.expiration.thread.pool.size",
    ):
        if (value := number(name)) is not None and value < 1 and value != -1:
            yield Refusal(name, f"{name} is out of range", "give it 1 or more")
    units = (f"log.retention.{unit}" for unit in ("ms", "minutes", "hours"))
    if (name := next((each for each in units if each in config.known), "")) and number(name) == 0:
        yield Refusal(name, f"{name} is 0", "give it 1 or more, or -1 for no limit")
    name, delay = "connections.max.idle.ms", "connection.failed.authentication.delay.ms"
    if (idle := number(name)) is not None and 0 <= idle <= (number(delay) or 0):
        yield Refusal(name, f"{name} is not above {delay}", "raise it")
    name = "log.cleaner.dedupe.buffer.size"
    if (size := number(name)) is not None and size // (number("log.cleaner.threads") or 1) <= 2**20:
        yield Refusal(name, f"{name} leaves a cleaner thread 1 MiB or less", "raise it")
    name = "max.connections.per.ip"
    if number(name) == 0 and not config.text(f"{name}.overrides"):
        yield Refusal(name, f"{name} is 0, so nobody could connect", "raise it")
