"""What is worth telling a user about a spec: where it is fragile, and how it differs from another."""

from kafkalab.spec.cluster import ClusterSpec


def warnings(spec: ClusterSpec) -> list[str]:
    """Fragile specs start all the same, since people come to see them fail."""
    found = []
    if spec.min_isr == spec.replication_factor > 1:
        found.append(
            f"min.insync.replicas equals the replication factor ({spec.min_isr}), "
            "so any one failure refuses acks=all writes"
        )
    voters = len(spec.quorum)
    if voters % 2 == 0:
        found.append(f"a quorum of {voters} survives no more failures than a quorum of {voters - 1}")
    return found


def differences(running: ClusterSpec, wanted: ClusterSpec) -> list[str]:
    has, wants = _facts(running), _facts(wanted)
    return [
        f"{key} is {has.get(key, 'unset')}, not {wants.get(key, 'unset')}"
        for key in has | wants
        if has.get(key) != wants.get(key)
    ]


def _facts(spec: ClusterSpec) -> dict[str, object]:
    return {
        "mode": spec.mode,
        "kafka": spec.kafka,
        "the number of brokers": len(spec.brokers),
        "the size of the quorum": len(spec.quorum),
        "timers": spec.timers,
        "the security protocol": spec.security_protocol,
        "the SASL mechanism": spec.sasl_mechanism or "unset",
        "the quorum": "dynamic" if spec.dynamic else "static",
        "the number of log directories": spec.log_dirs,
        **{f"the rack of {node.name}": node.rack for node in (*spec.brokers, *spec.quorum) if node.rack},
        **{f"{key} on controllers": value or "left out" for key, value in spec.controller_settings.items()},
        **{f"{key} on {node.name}": value for node in spec.nodes for key, value in node.settings.items()},
        **spec.settings,
    }
