"""The user's own cluster, of which a lab is a copy. Runbooks are written for it. Part of the stored lab state."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class OwnNode:
    """A node as its file has it. A value is None if it is a secret, or if the file does not tell it.

    With no `id`, the lab's node has one that kafkalab chose.
    """

    name: str
    id: int | None
    settings: Mapping[str, str | None]


@dataclass(frozen=True)
class Origin:
    """`nodes` goes by the lab's names. `zookeeper_path` is the znode under which Kafka keeps all its own."""

    nodes: Mapping[str, OwnNode] = field(default_factory=dict)
    zookeeper_path: str = ""

    def among(self, names: Iterable[str]) -> "Origin":
        """A node that comes later may get the name of one that has left."""
        return replace(self, nodes={name: self.nodes[name] for name in names if name in self.nodes})

    def lab_name(self, name: str) -> str:
        """The user's name for a node outranks the lab's, since that is the one in their runbook."""
        return next((lab for lab, own in self.nodes.items() if own.name == name), name)
