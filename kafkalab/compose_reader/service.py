"""A service after interpolation and merging: only the parts that say something about a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kafkalab.compose_reader.text import Text
from kafkalab.errors import Problem


@dataclass(frozen=True)
class Port:
    """`host` is None when the engine picks the host's port, or when it comes from an unset variable."""

    container: int
    host: int | None
    address: str = ""
    protocol: str = "tcp"


@dataclass(frozen=True)
class Mount:
    """`kind` is bind, volume, anonymous, tmpfs or config. `source` or `content` is what can be read.

    A named `volume` `starts_empty` when Compose makes it and no other kind of service could fill it.
    """

    target: str
    kind: str
    place: Text
    source: Path | None = None
    content: Text | None = None
    read_only: bool = False
    volume: str = ""
    starts_empty: bool = False


@dataclass(frozen=True)
class EnvFile:
    path: Path
    place: Text
    required: bool = True
    raw: bool = False


@dataclass(frozen=True)
class Service:
    """`place` is where its environment is written, or else the service itself."""

    name: str
    place: Text
    image: Text | None = None
    image_is_variable: bool = False
    built: bool = False
    environment: Mapping[str, Text] = field(default_factory=dict)
    lists_environment: bool = False
    from_env_files: frozenset[str] = frozenset()
    missing_env_files: tuple[EnvFile, ...] = ()
    entrypoint: tuple[Text, ...] = ()
    command: tuple[Text, ...] = ()
    ports: tuple[Port, ...] = ()
    mounts: tuple[Mount, ...] = ()
    replicas: int = 1
    profiles: tuple[str, ...] = ()
    network_mode: str = ""
    networks: frozenset[str] = frozenset({"default"})
    host_names: frozenset[str] = frozenset()
    addresses: frozenset[str] = frozenset()
    links: Mapping[str, str] = field(default_factory=dict)
    refusals: tuple[Problem, ...] = ()

    @property
    def shares_network(self) -> bool:
        """Whether localhost is more than this one container."""
        return self.network_mode.partition(":")[0] in ("host", "service", "container")

    @property
    def words(self) -> tuple[Text, ...]:
        return *self.entrypoint, *self.command

    def variable(self, name: str) -> str:
        return self.environment[name].value if name in self.environment else ""
