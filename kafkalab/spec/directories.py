"""The ids of controllers' log directories. A dynamic quorum knows each voter by its node id and one of these."""

import base64
import secrets
from collections.abc import Mapping

from kafkalab.spec.cluster import ClusterSpec, NodeSpec


def new_directory_id() -> str:
    """Kafka keeps the lowest ids for itself, and takes one that starts with a hyphen for an option."""
    return _spelled(b"\4" + secrets.token_bytes(15))


def directory_id(node: NodeSpec) -> str:
    """A founder's follows from its node id, so that a rendered file comes out the same each time."""
    return node.disk or _spelled(b"kafkalab" + node.id.to_bytes(8))


def directory_bytes(node: NodeSpec) -> bytes:
    return base64.urlsafe_b64decode(directory_id(node) + "==")


def founders(spec: ClusterSpec, addresses: Mapping[str, str]) -> str:
    """For the storage tool's --initial-controllers. `addresses` maps each controller's name to its `host:port`."""
    return ",".join(f"{n.id}@{addresses[n.name]}:{directory_id(n)}" for n in spec.controllers if not n.disk)


def _spelled(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")
