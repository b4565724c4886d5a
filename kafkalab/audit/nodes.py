"""One node of the cluster, as the files describe it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from kafkalab.compose_reader.documents import Located
from kafkalab.spec.cluster import Role

ADVERTISED = "advertised.listeners"
BETWEEN = "inter.broker.listener.name"
BETWEEN_PROTOCOL = "security.inter.broker.protocol"
BOOTSTRAP = "controller.quorum.bootstrap.servers"
CONTROLLER_NAMES = "controller.listener.names"
PROTOCOL_MAP = "listener.security.protocol.map"
RACK = "broker.rack"
ROLES = "process.roles"
UNCLEAN = "unclean.leader.election.enable"
VOTERS = "controller.quorum.voters"
ZOOKEEPER_CONNECT = "zookeeper.connect"

MAX_NODES = 200


class Line(NamedTuple):
    file: str
    line: int


class Origin(StrEnum):
    USER = "set by the user"
    IMAGE = "image default"
    KAFKA = "Kafka's default"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Setting:
    """`value` is None when it cannot be known, and `why` then says why. A default points at where it would be set.

    It is `unset` when the cause is a variable that the caller has not set.
    """

    value: str | None
    origin: Origin
    file: str
    line: int
    variable: str | None = None
    why: str = ""
    unset: bool = False

    @property
    def number(self) -> int | None:
        return int(self.value) if self.value and re.fullmatch(r"[-+]?[0-9]{1,10}", self.value) else None


@dataclass(frozen=True)
class Refusal:
    """Why Kafka exits as it starts. It is not `certain` when a source that was not read could mend it."""

    setting: str
    reason: str
    advice: str
    certain: bool = True


@dataclass(frozen=True)
class Listener:
    """`port` is the bound one. With no `advertised_host`, the container's own name is advertised."""

    name: str
    protocol: str | None
    port: int | None
    advertised_host: str | None
    advertised_port: int | None
    controller: bool = False
    inter_broker: bool = False
    bound_host: str = ""


@dataclass(frozen=True, kw_only=True)
class Node:
    """It is declared at `line` of `file`. `settings` leaves out passwords and keys, and `secrets` names those.

    A ZooKeeper server's settings are those of zoo.cfg.
    """

    name: str
    id: int | None
    roles: tuple[Role, ...]
    settings: Mapping[str, Setting] = field(repr=False)
    file: str
    line: int
    refusal: Refusal | None = None
    secrets: tuple[str, ...] = ()

    @property
    def service(self) -> str:
        """What the files call it. Several nodes may share that."""
        return self.name

    @property
    def rack(self) -> str | None:
        return self.value(RACK) or None

    @property
    def is_broker(self) -> bool:
        return "broker" in self.roles

    @property
    def is_zookeeper(self) -> bool:
        return "zookeeper" in self.roles

    @property
    def votes(self) -> bool:
        return self.roles != ("broker",)

    def value(self, setting: str) -> str | None:
        return self.settings[setting].value if setting in self.settings else None

    def place(self, *settings: str) -> Located:
        """Where the first of these settings is written, or else where it would be."""
        return next((self.settings[name] for name in settings if name in self.settings), self)

    def written(self, setting: str, value: str) -> tuple[str, str]:
        """Where this node takes a new value, and the line that gives it there."""
        return self.file, f"{setting}={value}"
