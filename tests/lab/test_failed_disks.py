"""What the lab writes down of a failed disk, and what the local runtime does to the folders."""

import pytest

from kafkalab.api.lab import Lab
from kafkalab.cluster.admin import Admin
from kafkalab.errors import UsageError
from kafkalab.faults.effects import Break, Erase, Repair
from kafkalab.faults.fail_disk import FailDisk
from kafkalab.lab import lifecycle
from kafkalab.lab.injector import Injector
from kafkalab.lab.status import node_statuses
from kafkalab.runtimes.disks import BLOCKER
from kafkalab.runtimes.local.formatting import format_node
from kafkalab.runtimes.local.runtime import LocalRuntime
from kafkalab.runtimes.protocol import NotApplied
from tests.fake_lab import fake_lab


def shown(lab):
    node = node_statuses(lab, lab.runtime.processes.states())[0]
    return node.state, node.faults


def test_a_broker_with_one_directory_exits_and_is_repaired_before_it_starts(monkeypatch, tmp_path):
    lab = fake_lab(monkeypatch, tmp_path)
    change = lab.runtime.disks.change
    lab.runtime.disks.change = lambda *given: (
        change(*given),
        lab.runtime.states.update({"broker-1": "down"}),
    )
    node = Lab(lab).node("broker-1")
    node.fail_disk("orders")
    assert shown(lab) == ("exited", ("failed disk",))
    node.start()
    assert shown(lab) == ("running", ())
    assert lab.runtime.changes == [Break("broker-1", ("orders",)), Repair("broker-1")]


@pytest.mark.parametrize("ending", [Lab.heal, lambda lab: lab.down(keep_data=True)])
def test_a_broker_with_two_lives_on_until_the_lab_repairs_it(monkeypatch, tmp_path, ending):
    lab = fake_lab(monkeypatch, tmp_path, log_dirs=2)
    monkeypatch.setattr(Admin, "failed_directories", lambda *_: 1)
    monkeypatch.setattr(lifecycle, "_stop_cleanly", lambda _: None)
    Lab(lab).node("broker-1").fail_disk()
    assert shown(lab) == ("running", ("failed disk",))
    with pytest.raises(UsageError, match="has failed already"):
        Lab(lab).node("broker-1").fail_disk()
    ending(Lab(lab))
    assert (lab.runtime.changes[-1], lab.store.load().failed_disks) == (Repair("broker-1"), ())


def test_the_directory_that_holds_the_topic_fails_and_never_the_metadata_logs(monkeypatch, tmp_path):
    blueprint = fake_lab(monkeypatch, tmp_path, log_dirs=2).blueprint
    node, data = blueprint.spec.brokers[0], tmp_path / "nodes" / "broker-1" / "data"
    disks = LocalRuntime(blueprint, tmp_path).disks
    format_node(blueprint, node, data, None)
    formatted = sorted(data.rglob("*"))
    (data / "metadata" / "__cluster_metadata-0").mkdir()
    with pytest.raises(NotApplied, match="holds no partition"):
        disks.change(node, Break(node.name, ()))
    for folder in ("disk-1/other-0", "disk-1/my-orders-1", "disk-2/my-orders-0"):
        (data / folder).mkdir()

    disks.change(node, Break(node.name, ("my-orders", "other")))
    assert list(data.rglob(BLOCKER)) == [data / "disk-2" / BLOCKER]
    disks.change(node, Repair(node.name))
    assert list(data.rglob(BLOCKER)) == []
    disks.change(node, Erase(node.name))
    assert sorted(data.rglob("*")) == formatted


def test_a_failure_that_could_not_be_made_is_not_recorded(monkeypatch, tmp_path):
    def refuse(*_):
        raise NotApplied("it holds no partition")

    lab, told = fake_lab(monkeypatch, tmp_path), []
    lab.runtime.disks.change = refuse
    with pytest.raises(NotApplied):
        Injector(lab, lambda *event: told.append(event)).apply(FailDisk(), lab.spec.brokers[:1])
    assert (told, lab.state.failed_disks) == ([], ())
