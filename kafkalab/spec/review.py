"""What is worth telling a user about a spec: where it is fragile, and how it differs from another."""

from kafkalab.spec.cluster import MIN_ISR, ClusterSpec
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.settings import by_role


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


def departures(running: ClusterSpec, asked: ClusterOptions) -> list[str]:
    """Where a lab has moved away from what is asked for, though it was started so. What is left open may differ."""
    found = []
    if asked.kafka and running.phase == "upgrade":
        found.append(f"an upgrade from Kafka {running.kafka} to {running.versions[-1]} is not finalized")
    if (asked.mode or asked.nodes) and running.zookeepers and running.migration:
        found.append(f"a migration from ZooKeeper is in {running.migration}")
    settings = by_role(asked.settings)[0] | ({MIN_ISR: str(asked.min_isr)} if asked.min_isr else {})
    return found + [
        f"{key} is {running.settings[key]}, not {value}"
        for key, value in settings.items()
        if running.settings.get(key, value) != value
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
