"""One container of the cluster, as the files describe it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from kafkalab.audit.compose.service import Service
from kafkalab.audit.images import Image
from kafkalab.spec.cluster import Role

ADVERTISED = "advertised.listeners"
BETWEEN = "inter.broker.listener.name"
BETWEEN_PROTOCOL = "security.inter.broker.protocol"
BOOTSTRAP = "controller.quorum.bootstrap.servers"
CONTROLLER_NAMES = "controller.listener.names"
PROTOCOL_MAP = "listener.security.protocol.map"
ROLES = "process.roles"
UNCLEAN = "unclean.leader.election.enable"
VOTERS = "controller.quorum.voters"
ZOOKEEPER_CONNECT = "zookeeper.connect"

Through = Literal["environment", "command", "file"]


class Origin(StrEnum):
    USER = "set by the user"
    IMAGE = "image default"
    KAFKA = "Kafka's default"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Setting:
    """`value` is None when it cannot be known, and `why` then says why. A default points at its service.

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
class Ignored:
    """A variable that was meant to set `setting`, and does not. If it is `outranked`, no other spelling would."""

    variable: str
    setting: str
    why: str
    file: str
    line: int
    outranked: bool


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


@dataclass(frozen=True)
class Dialect:
    """Where a node takes a new setting: its environment, its command, or a mounted properties file."""

    through: Through = "environment"
    prefix: str = "KAFKA_"
    file: str = ""


@dataclass(frozen=True)
class Node:
    """`settings` leaves out passwords and keys. A ZooKeeper server's are those of zoo.cfg."""

    name: str
    container: Service = field(repr=False)
    image: Image
    id: int | None
    roles: tuple[Role, ...]
    settings: Mapping[str, Setting] = field(repr=False)
    listeners: tuple[Listener, ...] = ()
    client_port: int | None = None
    dialect: Dialect = Dialect()
    ignored: tuple[Ignored, ...] = ()
    refusal: Refusal | None = None

    @property
    def service(self) -> str:
        return self.container.name

    @property
    def rack(self) -> str | None:
        return self.value("broker.rack") or None

    @property
    def is_broker(self) -> bool:
        return "broker" in self.roles

    @property
    def is_zookeeper(self) -> bool:
        return "zookeeper" in self.roles

    @property
    def votes(self) -> bool:
        return self.roles != ("broker",)

    @property
    def published(self) -> dict[int, int | None]:
        """Container port to host port; None where the engine picks. Of several, the advertised one."""
        if self.container.network_mode == "host":
            bound = [self.client_port, *(listener.port for listener in self.listeners)]
            return {port: port for port in bound if port}
        advertised = {(listener.port, listener.advertised_port) for listener in self.listeners}
        ports = [port for port in self.container.ports if port.protocol == "tcp"]
        ports.sort(key=lambda port: ((port.container, port.host) in advertised, port.host is not None))
        return {port.container: port.host for port in ports}

    @property
    def runs_stock(self) -> bool:
        """Whether the image's own start script runs, with nothing before it."""
        words = (*self.container.entrypoint, *self.container.command)
        return [word.value for word in words] in ([], ["start"])  # the second is Debezium's default

    def image_is_from(self, *version: int) -> bool | None:
        return None if self.container.image and self.container.image.unset else self.image.is_from(*version)

    def value(self, setting: str) -> str | None:
        return self.settings[setting].value if setting in self.settings else None

    def takes_through(self, setting: str) -> Through:
        """A command that fills a setting from a variable takes a new value through that variable."""
        by_variable = setting in self.settings and self.settings[setting].variable
        return "environment" if by_variable and self.dialect.through == "command" else self.dialect.through

    def place(self, *settings: str) -> tuple[str, int]:
        """Where the first of these settings is written, or else where it would be."""
        found = next(
            (self.settings[name] for name in settings if name in self.settings), self.container.place
        )
        return found.file, found.line
