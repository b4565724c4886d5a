"""Whose view counts while links are delayed or cut one way, and what `status` says of such faults."""

import pytest

from kafkalab import Lab, UsageError
from kafkalab.lab import status
from tests.fake_lab import fake_lab


@pytest.fixture
def lab_of(monkeypatch, tmp_path):
    return lambda mode: Lab(fake_lab(monkeypatch, tmp_path, mode=mode, controllers=1))


@pytest.mark.parametrize(
    ("mode", "controller", "node", "peer", "witnesses"),
    [
        ("kraft", "controller-1", "broker-2", "broker-1", [1, 2, 3]),
        ("kraft", "controller-1", "broker-2", "controller-1", [1, 3]),
        ("kraft", "controller-1", "controller-1", "broker-2", [1, 2, 3]),
        ("zookeeper", "broker-1", "broker-2", "broker-1", [1, 2, 3]),
        ("zookeeper", "broker-1", "broker-1", "broker-2", [1, 3]),
        ("zookeeper", "broker-1", "broker-2", "zookeeper-1", [1, 3]),
    ],
)
def test_a_one_way_cut_costs_a_witness_only_where_metadata_travels(
    lab_of, mode, controller, node, peer, witnesses
):
    lab = lab_of(mode)
    lab.node(node).cut(lab.node(peer), one_way=True)
    assert lab._live.witnesses(controller) == witnesses
    assert status._faults(lab._live, node) == (f"cut one way from {peer}",)


@pytest.mark.parametrize(("seconds", "shown", "witnesses"), [(0.2, "200 ms", [1, 2, 3]), (2, "2 s", [1, 3])])
def test_a_delay_costs_a_witness_only_when_requests_time_out(lab_of, seconds, shown, witnesses):
    lab = lab_of("kraft")
    lab.brokers[1].delay(seconds)
    assert lab._live.witnesses("controller-1") == witnesses
    assert status._faults(lab._live, "broker-2") == (f"delayed by {shown} to the cluster",)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda node: node.cut("clients", one_way=True), "cannot be one way"),
        (lambda node: node.delay(0), "1ms to 60s"),
        (lambda node: node.delay(200), "1ms to 60s"),
        (lambda node: node.delay(1, node), "no link to delay"),
    ],
)
def test_a_fault_that_makes_no_sense_is_refused(lab_of, fault, message):
    lab = lab_of("kraft")
    with pytest.raises(UsageError, match=message):
        fault(lab.brokers[0])
    assert lab._live.store.load().network == ()
