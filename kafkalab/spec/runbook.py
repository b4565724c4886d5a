"""The settings that a change makes on each node, as an operator would have to make them."""

from collections.abc import Iterable

from kafkalab.spec.cluster import ClusterSpec, NodeSpec
from kafkalab.spec.settings import LEAN, Wiring, own_settings, shared_settings

# Those of a new controller that have no part in a migration.
_USUAL = ("listeners=", "log.dirs=", "broker.rack=")


def changed_settings(before: ClusterSpec, after: ClusterSpec, nodes: Iterable[NodeSpec]) -> list[str]:
    """Each of these nodes that changes, and below it what it loses and gains.

    The lab's own timers and buffer sizes are left out.
    """
    lines = []
    for name in (node.name for node in nodes):
        old, new = _settings(before, name), _settings(after, name)
        if new is None:
            lines.append(f"  {name}: stop it, and discard its disk")
        elif old is None:
            lines.append(f"  {name}: format it with the cluster's id, and start it")
            lines += [f"    + {line}" for line in new if not line.startswith(_USUAL)]
        elif old != new:
            lines.append(f"  {name}: restart it")
            lines += [f"    - {line}" for line in old if line not in new]
            lines += [f"    + {line}" for line in new if line not in old]
    return lines


def _settings(spec: ClusterSpec, name: str) -> list[str] | None:
    node = next((node for node in spec.nodes if node.name == name), None)
    if node is None or "zookeeper" in node.roles:
        return None if node is None else []
    themes = shared_settings(spec, node, {each.name: _address(each) for each in spec.nodes})
    cluster = {key: value for key, value in themes["cluster"].items() if key not in LEAN}
    settings = own_settings(spec, node, Wiring({}, {}, "")) | cluster | themes["replication"]
    return [f"{key}={value}" for key, value in settings.items()]


def _address(node: NodeSpec) -> str:
    return f"{node.name}:{2181 if 'zookeeper' in node.roles else 9093}"
