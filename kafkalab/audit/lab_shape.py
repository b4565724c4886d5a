"""A lab that has the shape and the replication settings of someone's own cluster."""

import re
from collections import Counter

from kafkalab.spec import versions
from kafkalab.spec.cluster import DEFAULT_RF, MIN_ISR, OFFSETS_RF, ClusterSpec, NodeSpec
from kafkalab.spec.options import CONTROLLER_IDS_FROM, ClusterOptions


def lab_options(spec: ClusterSpec) -> tuple[ClusterOptions, dict[str, str]]:
    """The options, and the name in `spec` of each of the lab's nodes."""
    racks = _safe_racks(spec)
    counts: Counter[str] = Counter()
    nodes, names = [], {}
    for node in sorted(spec.nodes, key=lambda node: not node.is_broker):
        kind = node.roles[0]
        counts[kind] += 1
        first = CONTROLLER_IDS_FROM if kind == "controller" else 0
        nodes.append(
            NodeSpec(f"{kind}-{counts[kind]}", first + counts[kind], node.roles, racks.get(node.rack or ""))
        )
        names[nodes[-1].name] = node.name
    settings = dict(spec.settings)
    # Kafka caps min ISR at each topic's own factor, and the offsets topic shares the setting.
    if spec.min_isr > spec.number(DEFAULT_RF) >= spec.number(OFFSETS_RF):
        settings[MIN_ISR] = settings[DEFAULT_RF]
    kafka = versions.nearest(spec.kafka, zookeeper=spec.uses_zookeeper)
    return ClusterOptions(kafka=kafka, settings=settings, nodes=tuple(nodes)), names


def _safe_racks(spec: ClusterSpec) -> dict[str, str]:
    """Kafka places replicas by rack only when every broker has one."""
    if not all(node.rack for node in spec.brokers):
        return {}
    safe: dict[str, str] = {}
    for rack in spec.racks:
        name = re.sub(r"[^A-Za-z0-9_.-]+", "-", rack).strip("_.-")[:40] or "rack"
        while name in safe.values():
            name += "-2"
        safe[rack] = name
    return safe
