"""A live cluster at one moment. `cluster/` gathers it, and `audit/` judges it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

# What a user may accept as unchecked, since a managed service or ZooKeeper keeps it from every client.
Unseen = Literal["quorum", "broker-settings", "hidden-topics"]


class Placement(NamedTuple):
    """One partition. `replicas` is in assignment order, and `isr` and `elr` hold only replicas that are online.

    A reassignment is `adding` some of the replicas.
    """

    leader: int | None
    replicas: tuple[int, ...]
    isr: tuple[int, ...]
    elr: tuple[int, ...] = ()
    adding: tuple[int, ...] = ()


@dataclass(frozen=True)
class LiveTopic:
    """`min_isr` is None when the topic leaves it to whichever broker leads, or when it could not be read."""

    name: str
    partitions: tuple[Placement, ...]
    min_isr: int | None = None
    unclean: bool = False
    settings_read: bool = True


@dataclass(frozen=True)
class LiveBroker:
    """`settings` holds only those that an audit needs, and is empty when they could not be read."""

    id: int
    rack: str | None
    kafka: str
    settings: Mapping[str, str]


@dataclass(frozen=True)
class LiveQuorum:
    """`following` holds the voters that have just been level with the leader, itself included."""

    voters: frozenset[int]
    following: frozenset[int]


@dataclass(frozen=True)
class Gap:
    """Something that a verdict needs, and that could not be read."""

    message: str
    advice: str
    topics: tuple[str, ...] = ()
    about: Unseen | None = None


@dataclass(frozen=True)
class Snapshot:
    """`brokers` are those that are up. `quorum` is None when no broker tells of it, as with ZooKeeper.

    `zookeepers` counts the servers that the brokers name, where that is sure to be all of them. On Kubernetes,
    `machines`, `zones` and `names` tell where each node is, and its pod's name, by its id.
    """

    address: str
    cluster_id: str | None
    brokers: tuple[LiveBroker, ...]
    topics: tuple[LiveTopic, ...]
    quorum: LiveQuorum | None
    gaps: tuple[Gap, ...] = ()
    zookeepers: int | None = None
    machines: Mapping[int, str] = field(default_factory=dict)
    zones: Mapping[int, str] = field(default_factory=dict)
    names: Mapping[int, str] = field(default_factory=dict)
