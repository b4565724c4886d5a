"""What every runtime does, and the facts that it is given."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from kafkalab.errors import LabError, UsageError
from kafkalab.faults.effects import DiskChange, Effect, How, LinkRule
from kafkalab.runtimes.traits import TRAITS, Name, Traits
from kafkalab.spec.cluster import ClusterSpec, NodeSpec, Role
from kafkalab.spec.ports import Address, Ports

LOOPBACK = "127.0.0.1"

# What becomes of a client's open connection: it falls silent for good, is closed, or is closed if it is idle.
Hangup = Literal["silence", "close", "close_idle"]

Progress = Callable[[str], None]
# What is still in the way of something that has been begun. It is asked until it says None.
Obstacle = Callable[[], str | None]


class NotApplied(LabError):
    """A runtime gave up on a fault before it had changed anything."""


class NotOurs(UsageError):
    """The cluster allows no faults, or another lab holds it."""


@dataclass(frozen=True)
class Container:
    """A container of an attached project, and the ports inside it on which its broker listens."""

    id: str
    broker_ports: tuple[int, ...] = ()


@dataclass(frozen=True)
class Place:
    """A Kafka resource on Kubernetes, the `port` of the listener that kafkalab uses, and its KafkaUser."""

    namespace: str
    name: str
    context: str
    kubeconfig: str
    port: int = 0
    user: str | None = None

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@dataclass(frozen=True)
class Blueprint:
    """All that a runtime needs to make a lab's nodes, or to find them again. Part of the stored lab state.

    `detour` is a host by which an attached project's nodes reach each other, and which is none of them.
    `images` are those that upgrades named, by version. `reshaped` says that the spec has changed since the launch.
    A node that was removed keeps its `ports`, which the forwarder holds to the end, for the next of its name.
    """

    name: str
    runtime: Name
    token: str
    cluster_id: str
    spec: ClusterSpec
    ports: Ports
    host: str = LOOPBACK
    image: str | None = None
    zookeeper_image: str | None = None
    ui_port: int | None = None
    containers: Mapping[str, Container] = field(default_factory=dict)
    container_network: tuple[str, str] | None = None
    detour: str | None = None
    named_port: int | None = None
    images: Mapping[str, str] = field(default_factory=dict)
    reshaped: bool = False
    kubernetes: Place | None = None

    @property
    def traits(self) -> Traits:
        return TRAITS[self.runtime]

    @property
    def bind_host(self) -> str:
        """Nothing listens beyond loopback unless another host is advertised."""
        return LOOPBACK if self.host in (LOOPBACK, "localhost") else "0.0.0.0"

    @property
    def forwarded(self) -> bool:
        """Whether the brokers' client ports are a forwarder's, which passes clients on to private ones."""
        return any("client.private" in own for own in self.ports.values())

    @property
    def bootstrap(self) -> str:
        return self.servers("client")

    @property
    def lasting(self) -> str:
        """The ports to tell a user. An attached project has its own, since its forwarder ends with each command."""
        return "client" if self.traits.private_listener else "observer"

    def servers(self, purpose: str) -> str:
        return ",".join("{}:{}".format(*self.address(node.name, purpose)) for node in self.spec.brokers)

    def address(self, node: str, purpose: str) -> Address:
        """Where kafkalab itself reaches a port. Only a Docker engine can be on another machine."""
        remote = self.traits.containers or purpose == "client"
        return (self.host if remote else LOOPBACK, self.ports[node][purpose])

    def voter_addresses(self, role: Role) -> dict[str, Address]:
        """The controllers or ZooKeeper servers that kafkalab can ask directly, past every fault."""
        purpose = role if self.traits.containers else f"{role}.private"
        named = [node.name for node in self.spec.nodes if purpose in self.ports.get(node.name, ())]
        return {name: self.address(name, purpose) for name in named}


@dataclass(frozen=True)
class Process:
    """`restarts` counts the times that a container's restart policy has brought it back."""

    state: Literal["running", "paused", "down"]
    pid: int | None = None
    container: str | None = None
    exit_code: int | None = None
    restarts: int = 0


class Processes(Protocol):
    def states(self) -> dict[str, Process]: ...

    def signal(self, node: NodeSpec, how: How, grace: float = 0) -> bool:
        """False when a stop outlasted its `grace`, in seconds, and the node was killed.

        A node starts with the version and the settings that the spec gives it then.
        """


class Links(Protocol):
    def hold(self, rules: Sequence[LinkRule], before: Sequence[LinkRule] = ()) -> None:
        """Make exactly `rules` hold, where `before` may have."""

    def delays(self, since: float) -> Sequence[tuple[float, float]]:
        """Each time that the runtime itself kept healthy links waiting: the Unix time at its end, and the seconds."""


class Forwarder(Protocol):
    """The process that stands before the brokers' client ports, and holds the tap."""

    def working(self) -> bool:
        """Whether it runs, is of this version of kafkalab, and got all its ports."""

    def hold(self, rules: Sequence[LinkRule]) -> None:
        """Make it work, with exactly these rules. The caller holds the lab's lock."""

    def reroute(self) -> None:
        """Take up the blueprint's ports. A node's former port refuses connections."""

    def hang_up(self, how: Hangup, nodes: Sequence[str], idle: float) -> int:
        """Act once on the connections that clients have open to these nodes. Returns how many it met."""

    def require_tap(self) -> None:
        """Raise NoTap if the one that runs has none."""


class Disks(Protocol):
    def change(self, node: NodeSpec, change: DiskChange) -> None: ...


class Resident(Protocol):
    """A program of the user's that runs beside the nodes, where kafkalab did not start it. Its replicas act as one."""

    @property
    def ids(self) -> Sequence[str]:
        """By which `Runtime.revive` finds it."""

    def containers(self) -> list[str]: ...

    def published(self) -> list[int]:
        """Ports of this machine that lead to it."""

    def exit_code(self) -> int | None: ...

    def log(self, since: float) -> str: ...

    def pause(self) -> None: ...

    def kill(self) -> None: ...

    def stop(self) -> bool:
        """Whether its grace period was enough."""

    def revive(self) -> None: ...


class Custody(Protocol):
    """Of a cluster that others share, and that an operator looks after. One lab holds it at a time."""

    def require(self, effects: Iterable[Effect], verbs: Iterable[str] = ()) -> None:
        """Refuse what the cluster's owners or the user's rights forbid. `verbs` are those of disturbances."""

    def claim(self) -> None: ...

    def holds(self) -> bool: ...

    def release(self) -> None:
        """If this lab holds it, undo all that is left of its faults."""

    def lost_touch(self, since: float) -> str | None:
        """Why what was seen since this Unix time cannot be trusted, if that is so."""

    def roll(self) -> tuple[Sequence[str], Obstacle]:
        """Ask the operator for a rolling update. Also returns the nodes."""

    def drain(self, names: Sequence[str]) -> Obstacle:
        """Evict these nodes, as fast as the cluster allows."""

    def whereabouts(self) -> dict[str, tuple[str, str | None]]:
        """Each node's machine, and its zone if that is known."""


class Runtime(Protocol):
    """Runs the nodes of one blueprint. It knows processes, links and disks, and never asks Kafka anything."""

    processes: Processes
    links: Links
    disks: Disks
    forwarder: Forwarder | None
    custody: Custody | None

    def launch(self, nodes: Sequence[NodeSpec], progress: Progress) -> None:
        """Fetch what is missing, and make and start these nodes. Data that they kept is used again."""

    def fetch(self, version: str, progress: Progress) -> None:
        """Get all that a node of this Kafka version needs, so that none is stopped for an upgrade in vain."""

    def prune(self) -> None:
        """End the nodes that the spec no longer has, and delete their data."""

    def voter_endpoint(self, node: NodeSpec) -> Address:
        """Where the other nodes reach a controller."""

    def remove(self, *, keep_data: bool) -> None:
        """End everything that `launch` made, however far it got."""

    def logs(self, node: NodeSpec, since: float | None = None) -> str:
        """A node's output; at least what came after the Unix time `since`."""

    def container_network(self) -> tuple[str, str] | None:
        """The Docker network, and the bootstrap servers for a container on it."""

    def resident(self, name: str) -> Resident:
        """It must be running."""

    def revive(self, ids: Sequence[str]) -> None:
        """Residents that still exist run again."""

    def way_to(self, address: Address) -> Address:
        """Where this machine reaches an address that the user has named."""
