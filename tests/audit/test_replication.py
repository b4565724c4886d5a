"""Replication settings whose meaning depends on Kafka's version."""

import pytest

from tests.audit.building import SAFE, audit, kinds, kraft

FACTOR, MIN_ISR = (f"SHARE_COORDINATOR_STATE_TOPIC_{name}" for name in ("REPLICATION_FACTOR", "MIN_ISR"))


@pytest.mark.parametrize(
    ("version", "on_brokers", "on_controllers", "factor"),
    [("4.3.2", None, 3, 3), ("4.2.2", None, 3, 1), ("4.3.2", 1, 3, 1), ("4.3.2", 3, None, 1)],
)
def test_from_4_3_a_broker_leaves_the_factor_to_the_controller(
    tmp_path, version, on_brokers, on_controllers, factor
):
    services = kraft(f"apache/kafka:{version}", count=6)
    for number, service in enumerate(services.values(), 1):
        variables, votes = service["environment"], number <= 3
        variables |= {
            "KAFKA_CONTROLLER_QUORUM_VOTERS": "1@k1:9093,2@k2:9093,3@k3:9093",
            "KAFKA_PROCESS_ROLES": "controller" if votes else "broker",
            "KAFKA_LISTENERS": "CONTROLLER://:9093" if votes else "PLAINTEXT://:9092",
            "KAFKA_DEFAULT_REPLICATION_FACTOR": on_controllers if votes else on_brokers,
            **({"KAFKA_ADVERTISED_LISTENERS": None} if votes else {}),
        }
        service["environment"] = {name: value for name, value in variables.items() if value}
    result = audit(tmp_path, services)
    assert result.reading.effective["default.replication.factor"].value == factor
    assert kinds(result, "error") == (set() if factor == 3 else {"default-rf-1"})


@pytest.mark.parametrize(
    ("version", "settings", "found"),
    [
        ("4.2.2", {FACTOR: 1, MIN_ISR: 1}, {"share-state-rf-1"}),
        ("4.2.2", {FACTOR: 2}, {"share-state-too-few-replicas"}),
        ("4.2.2", {MIN_ISR: 3}, {"share-state-too-few-replicas"}),
        ("4.2.2", {FACTOR: 4}, {"share-state-rf-above-brokers"}),
        ("4.2.2", {FACTOR: 3, MIN_ISR: 2}, set()),
        ("3.9.2", {FACTOR: 1}, set()),
    ],
)
def test_the_state_of_share_groups(tmp_path, version, settings, found):
    result = audit(tmp_path, kraft(f"apache/kafka:{version}", settings=SAFE | settings))
    assert (kinds(result, "warning"), result.passed) == (found, True)
    for finding in (each for each in result.findings if each.kind in found):
        assert set(finding.edits[0].lines) <= {f"KAFKA_{FACTOR}: 3", f"KAFKA_{MIN_ISR}: 2"}
