"""What the cluster flags ask for, and the spec that this describes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from string import ascii_lowercase
from typing import Any

from kafkalab.errors import UsageError, suggest
from kafkalab.phrases import counted
from kafkalab.spec import versions
from kafkalab.spec.cluster import (
    DEFAULT_RF,
    MIN_ISR,
    OFFSETS_RF,
    REPLICATION_DEFAULTS,
    TXN_MIN_ISR,
    TXN_RF,
    ClusterSpec,
    NodeSpec,
    Role,
)
from kafkalab.spec.flags import CLUSTER_FLAGS, MAX_BROKERS, MAX_LOG_DIRS, MAX_QUORUM
from kafkalab.spec.origin import Origin
from kafkalab.spec.settings import PROTOCOL_VERSION, by_role, check_authorizer, check_setting

# Controllers share the brokers' id space, so theirs start past any broker's.
CONTROLLER_IDS_FROM = 100


@dataclass(frozen=True)
class ClusterOptions:
    """What was asked for. None and empty mean left open. `nodes` gives a shape that no mode describes."""

    mode: str | None = None
    brokers: int | None = None
    controllers: int | None = None
    replication_factor: int | None = None
    min_isr: int | None = None
    kafka: str | None = None
    racks: int | None = None
    rack: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=dict)
    timers: str | None = None
    nodes: tuple[NodeSpec, ...] = ()
    security_protocol: str | None = None
    sasl_mechanism: str | None = None
    quorum: str | None = None
    log_dirs: int | None = None
    origin: Origin | None = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value not in (None, {}, ())}

    def over(self, base: "ClusterOptions") -> "ClusterOptions":
        """These options, with what they leave open inherited from `base` and capped to fit."""
        mine = self.given()
        if mine.keys() & {"racks", "rack"}:
            base = replace(base, racks=None, rack={})
        if self.security_protocol and not self.security_protocol.startswith("SASL"):
            base = replace(base, sasl_mechanism=None)
        # Each of these two can be given as a flag or as a setting, and either outranks the base's.
        for name, key in (("replication_factor", DEFAULT_RF), ("min_isr", MIN_ISR)):
            if name in mine or key in self.settings:
                others = {other: value for other, value in base.settings.items() if other != key}
                cleared: dict[str, Any] = {name: None, "settings": others}
                base = replace(base, **cleared)
        if base.replication_factor and self.brokers:
            base = replace(base, replication_factor=min(base.replication_factor, self.brokers))
        factor = self.replication_factor or base.replication_factor or self.brokers
        if base.min_isr and factor:
            base = replace(base, min_isr=min(base.min_isr, factor))
        return replace(base, **{**mine, "settings": {**base.settings, **self.settings}})

    def inheriting(self, lab: "ClusterOptions") -> "ClusterOptions":
        """Over a lab's options where the two go together, such as --mode zookeeper and Kafka 4 do not."""
        try:
            (merged := self.over(lab)).spec()
        except UsageError:
            return self
        return merged

    def spec(self) -> ClusterSpec:
        """Fill in the defaults, and refuse what cannot work."""
        for flag in CLUSTER_FLAGS:
            value, what = getattr(self, flag.name), flag.name.replace("_", " ")
            if isinstance(flag.takes, tuple) and value not in (None, *flag.takes):
                raise UsageError(f'unknown {what} "{value}"', suggest(value, flag.takes))
        nodes = _with_racks(self.nodes or _preset(self), self)
        shape = ClusterSpec("", nodes)
        if self.nodes:
            _check_fits_shape(self, shape)
        if self.quorum == "dynamic" and shape.mode != "kraft":
            raise UsageError(
                f"a dynamic quorum needs mode kraft, and the mode is {shape.mode}", "use --mode kraft"
            )
        for key, value in self.settings.items():
            check_setting(key, value)
            if key.rpartition(":")[2] in REPLICATION_DEFAULTS and not re.fullmatch(r"[1-9][0-9]{0,3}", value):
                raise UsageError(f'{key} is "{value}"', "give a whole number from 1")
            if ":" in key and any(node.is_broker for node in shape.controllers):
                raise UsageError(
                    f"{key} is for one role, and a node that has both reads one file", "use --mode kraft"
                )
        for_brokers, for_controllers = by_role(self.settings)
        check_authorizer(for_brokers)
        return ClusterSpec(
            kafka=_version(self.kafka, shape.uses_zookeeper),
            nodes=nodes,
            settings=_settings(replace(self, settings=for_brokers), len(shape.brokers)),
            timers="kafka" if self.timers == "kafka" else "fast",
            security_protocol=self.security_protocol or ("SASL_SSL" if self.sasl_mechanism else "PLAINTEXT"),
            sasl_mechanism=_mechanism(self),
            controller_settings=for_controllers,
            dynamic=self.quorum == "dynamic",
            log_dirs=_count("the number of log directories", self.log_dirs, 1, MAX_LOG_DIRS),
            zookeeper_path=self.origin.zookeeper_path if self.origin else "",
        )

    def following(self, spec: ClusterSpec) -> "ClusterOptions":
        """A lab's options, once it has been given this spec. They describe no change that is under way."""
        members = tuple(
            NodeSpec(node.name, node.id, node.roles, node.rack, node.settings)
            for node in spec.nodes
            if node.is_broker or node in spec.quorum
        )
        same_version = _version(self.kafka, spec.uses_zookeeper) == spec.kafka
        options = replace(
            self,
            mode=self.mode and spec.mode,
            kafka=self.kafka if same_version else spec.kafka,
            brokers=len(spec.brokers),
            controllers=len(spec.quorum),
            racks=None,
            rack={},
            origin=self.origin and self.origin.among(node.name for node in spec.nodes),
            settings={**self.settings, **_after_migration(self.settings, spec)},
        )
        if self.nodes:
            return replace(options, nodes=members)
        # Their defaults would follow the number of brokers.
        options = replace(options, replication_factor=spec.replication_factor, min_isr=spec.min_isr)
        return options if _preset(options) == members else replace(options, nodes=members)


def _after_migration(settings: Mapping[str, str], spec: ClusterSpec) -> dict[str, str]:
    """A migration raises the protocol version for good."""
    return {key: spec.settings[key] for key in settings.keys() & spec.settings.keys() & {PROTOCOL_VERSION}}


def _mechanism(options: ClusterOptions) -> str | None:
    if (options.security_protocol or "").startswith("SASL"):
        return options.sasl_mechanism or "PLAIN"
    if options.sasl_mechanism and options.security_protocol:
        raise UsageError(
            f"the SASL mechanism {options.sasl_mechanism} needs a security protocol with SASL",
            "give --security-protocol SASL_SSL or SASL_PLAINTEXT",
        )
    return options.sasl_mechanism


def _count(what: str, value: int | None, default: int, most: int, advice: str = "") -> int:
    if value is None:
        return default
    if isinstance(value, bool) or not isinstance(value, int) or not 1 <= value <= most:
        raise UsageError(f"{what} is {value!r}, and must be a whole number from 1 to {most}", advice)
    return value


def _preset(options: ClusterOptions) -> tuple[NodeSpec, ...]:
    brokers = _count("the number of brokers", options.brokers, 3, MAX_BROKERS)
    if options.mode == "kraft-combined":
        advice = "in kraft-combined mode every controller is a broker: add brokers, or use --mode kraft"
        default, most = 3 if brokers >= 3 else 1, min(brokers, MAX_QUORUM)
        voters = _count("the number of controllers", options.controllers, default, most, advice)
        return tuple(
            NodeSpec(f"broker-{n}", n, ("broker", "controller") if n <= voters else ("broker",))
            for n in range(1, brokers + 1)
        )
    voters = _count("the size of the quorum", options.controllers, 3, MAX_QUORUM)
    role: Role = "zookeeper" if options.mode == "zookeeper" else "controller"
    first = 0 if role == "zookeeper" else CONTROLLER_IDS_FROM
    return (
        *(NodeSpec(f"broker-{n}", n, ("broker",)) for n in range(1, brokers + 1)),
        *(NodeSpec(f"{role}-{n}", first + n, (role,)) for n in range(1, voters + 1)),
    )


def _check_fits_shape(options: ClusterOptions, shape: ClusterSpec) -> None:
    actual = {"mode": shape.mode, "brokers": len(shape.brokers), "controllers": len(shape.quorum)}
    for name, value in actual.items():
        if getattr(options, name) not in (None, value):
            raise UsageError(
                f"{name} {getattr(options, name)} is asked for, and the cluster to copy has {value}",
                "leave out one of the two",
            )


def _with_racks(nodes: tuple[NodeSpec, ...], options: ClusterOptions) -> tuple[NodeSpec, ...]:
    shape = ClusterSpec("", nodes)
    placed: dict[str, str] = {}
    if options.racks is not None and options.rack:
        raise UsageError("--racks and --rack both place the nodes", "use one of the two")
    if options.racks is not None:
        most = min(len(shape.brokers), len(ascii_lowercase))
        count = _count("the number of racks", options.racks, 1, most, "every rack needs a broker")
        for group in (shape.quorum, shape.brokers):
            placed |= {node.name: f"rack-{ascii_lowercase[n % count]}" for n, node in enumerate(group)}
    for rack, names in options.rack.items():
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", rack, re.ASCII):
            raise UsageError(f'"{rack}" cannot name a rack', "use letters, digits, dots and hyphens")
        for name in names:
            if placed.setdefault(shape.node(name).name, rack) != rack:
                raise UsageError(f"{name} is in two racks, {placed[name]} and {rack}", "keep it in one")
    outside = [node.name for node in shape.brokers if node.name not in placed]
    if placed and outside:
        raise UsageError(
            f"no rack holds {', '.join(outside)}",
            "Kafka places replicas by rack only when every broker has one: name them in a --rack",
        )
    return tuple(replace(node, rack=placed.get(node.name)) for node in nodes) if placed else nodes


def _version(asked: str | None, zookeeper: bool) -> str:
    if asked is None:
        return versions.LAST_WITH_ZOOKEEPER if zookeeper else versions.DEFAULT
    version = versions.resolve(str(asked))
    if zookeeper and version != versions.LAST_WITH_ZOOKEEPER:
        raise UsageError(
            f"Kafka {version} has no ZooKeeper mode: it was removed in 4.0",
            "use --kafka 3.9, or --mode kraft",
        )
    return version


def _settings(options: ClusterOptions, brokers: int) -> dict[str, str]:
    factor = _count(
        "the replication factor",
        _either(options.replication_factor, options.settings, DEFAULT_RF),
        min(3, brokers),
        brokers,
        f"each replica needs a broker of its own, and there {'is' if brokers == 1 else 'are'} "
        f"{counted(brokers, 'broker')}: lower --replication-factor or raise --brokers",
    )
    min_isr = _count(
        MIN_ISR,
        _either(options.min_isr, options.settings, MIN_ISR),
        2 if factor >= 3 else 1,
        # A compose file is taken as it is: its minimum may be meant for topics with more replicas.
        MAX_BROKERS if options.nodes and options.min_isr is None else factor,
        f"it cannot exceed the replication factor ({factor}): lower --min-isr or raise --replication-factor",
    )
    follow = {DEFAULT_RF: factor, MIN_ISR: min_isr, OFFSETS_RF: factor, TXN_RF: factor, TXN_MIN_ISR: min_isr}
    return {**{key: str(value) for key, value in follow.items()}, **options.settings}


def _either(flag: int | None, settings: Mapping[str, str], key: str) -> int | None:
    if key not in settings:
        return flag
    if flag not in (None, int(settings[key])):
        raise UsageError(f"{key} is given twice, as {flag} and as {settings[key]}", "keep one of the two")
    return int(settings[key])
