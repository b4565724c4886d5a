"""The parts of a user's system: its processes, the way in, and the sinks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kafkalab.spec.targets import SERVICE
from kafkalab.workload.feed import DEFAULT_TEMPLATE

Command = tuple[str, ...]

# A word in braces. With a dollar sign before it, it is a shell's or Spring's.
WORD = re.compile(r"(?<!\$)\{([\w.-]+)\}")
DOCKER_ONLY = ("{network}", "{container_bootstrap}")
_CONTAINER_CLIENTS = ("docker", "docker-compose", "podman", "nerdctl")


@dataclass(frozen=True, kw_only=True)
class Way:
    """How the lab reaches a system: by a command to `run`, a `url` with `headers`, or a `topic`."""

    run: Command = ()
    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    topic: str | None = None

    def texts(self) -> Iterator[str]:
        """All that may hold placeholders."""
        yield from (*self.run, self.url or "", *self.headers.values())


@dataclass(frozen=True, kw_only=True)
class Send(Way):
    """`rate` is inputs a second. One with no answer after `timeout` seconds is unknown."""

    body: bytes = DEFAULT_TEMPLATE.encode()
    rate: float = 25
    timeout: float = 10


@dataclass(frozen=True, kw_only=True)
class Sink(Way):
    name: str


@dataclass(frozen=True)
class Process:
    """The lab starts it by `run`, or it is an attached project's `compose` service, or a `deployment`."""

    name: str
    run: Command = ()
    instances: int = 1
    compose: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    setup: Command = ()
    ready: Way | None = None
    deployment: str | None = None

    @property
    def resident(self) -> str | None:
        """Its name where it runs already."""
        return self.compose or self.deployment

    def texts(self) -> Iterator[str]:
        yield from (*self.run, *self.env.values(), *self.setup, *(self.ready.texts() if self.ready else ()))

    @property
    def has_port(self) -> bool:
        """Whether it is told one, and so is expected to listen there."""
        told = (*self.run, *self.env.values())
        return any(word in ("port", f"{self.name}.port") for text in told for word in WORD.findall(text))

    @property
    def in_container(self) -> bool:
        """Its command only asks an engine to run it, so a signal would not reach it."""
        on_their_network = any(name in word for name in DOCKER_ONLY for word in self.run)
        return on_their_network or bool(self.run and Path(self.run[0]).stem in _CONTAINER_CLIENTS)

    def instance_names(self) -> list[str]:
        return [f"{self.name}-{number}" for number in range(1, self.instances + 1)]


def program(command: Sequence[str], instances: int = 1) -> tuple[Process, ...]:
    """The system that a command after -- stands for."""
    return (Process(SERVICE, tuple(command), instances),) if command or instances != 1 else ()
