"""The settings that a change makes on each node, as an operator would have to make them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kafkalab.runbook.files import File, file_of
from kafkalab.spec.cluster import ClusterSpec, NodeSpec
from kafkalab.spec.origin import Origin
from kafkalab.spec.settings import property_text

# Those of a new controller that have no part in a migration.
_USUAL = ("listeners=", "log.dirs=", "broker.rack=")


@dataclass(frozen=True)
class Edit:
    """The lines that one node's file loses and gains. `node` is the user's name for it."""

    node: str
    lost: tuple[str, ...]
    gained: tuple[str, ...]


def edits(
    before: ClusterSpec, after: ClusterSpec, origin: Origin | None, nodes: Iterable[NodeSpec]
) -> list[Edit]:
    """Of those nodes whose file changes. A node that comes or goes gains or loses every line."""
    found = []
    for node in nodes:
        old, new = (_lines(_file(spec, origin, node)) for spec in (before, after))
        lost, gained = (
            tuple(line for line in one if line not in other) for one, other in ((old, new), (new, old))
        )
        if lost or gained:
            found.append(Edit(file_of(before, origin, node).name, lost, gained))
    return found


def changed_settings(
    before: ClusterSpec, after: ClusterSpec, origin: Origin | None, nodes: Iterable[NodeSpec]
) -> Iterator[str]:
    """For a terminal: each of these nodes that changes, and below it what it loses and gains."""
    for node in nodes:
        if _file(after, origin, node) is None:
            fate = "keep" if "zookeeper" in node.roles else "discard"
            yield f"  {file_of(before, origin, node).name}: stop it, and {fate} its disk"
            continue
        for edit in edits(before, after, origin, [node]):
            new = _file(before, origin, node) is None
            yield f"  {edit.node}: " + (
                "format it with the cluster's id, and start it" if new else "restart it"
            )
            yield from (f"    - {line}" for line in edit.lost)
            yield from (f"    + {line}" for line in edit.gained if not line.startswith(_USUAL))


def _file(spec: ClusterSpec, origin: Origin | None, node: NodeSpec) -> File | None:
    return next((file_of(spec, origin, each) for each in spec.nodes if each.name == node.name), None)


def _lines(file: File | None) -> list[str]:
    return (
        [f"{property_text(key)}={property_text(value)}" for key, value in file.settings.items()]
        if file
        else []
    )
