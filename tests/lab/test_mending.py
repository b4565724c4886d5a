"""A user's project runs again when mending goes wrong. The containers here are a table of states."""

import errno
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from kafkalab.errors import LabError, UsageError
from kafkalab.faults.cut import Cut
from kafkalab.faults.kill import Kill
from kafkalab.faults.mute import Mute
from kafkalab.faults.start import Start
from kafkalab.lab import injector, lifecycle, live
from kafkalab.lab.injector import Injector
from kafkalab.lab.state import Borrowed, LabState, NetworkFault, Store, lab_names
from kafkalab.runtimes.docker.attached import ContainerRuntime
from kafkalab.runtimes.protocol import Blueprint, NotApplied
from kafkalab.spec.options import ClusterOptions
from tests.fake_lab import FakeProject, fake_lab

SPEC = ClusterOptions(controllers=1).spec()
ONE, TWO, THREE, CONTROLLER = SPEC.nodes
BLUEPRINT = Blueprint("attached-shop", "attached", "no-process-has-this", "", SPEC, {})


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """broker-1 has been killed."""
    monkeypatch.setenv("KAFKALAB_STATE_DIR", str(tmp_path))
    containers = FakeProject()
    containers.launch(SPEC.nodes, print)
    monkeypatch.setattr(live, "runtime_for", lambda *_: containers)
    monkeypatch.setattr(lifecycle, "runtime_for", lambda *_: containers)
    lab = live.LiveLab(Store(BLUEPRINT.name), LabState(BLUEPRINT, ClusterOptions(), "running"), print)
    Injector(lab).apply(Kill(), [ONE])
    return lab


def test_a_fault_that_was_never_applied_is_forgotten(lab):
    lab.runtime.failures["hold"] = NotApplied("no helper image")
    with pytest.raises(NotApplied):
        Injector(lab).apply(Mute(), [TWO])
    assert lab.store.load().network == ()


def test_containers_run_again_even_if_a_link_cannot_be_healed(lab):
    Injector(lab).apply(Mute(), [TWO])
    lab.runtime.failures["hold"] = LabError("the helper failed")
    with pytest.raises(LabError, match="the helper failed"):
        Injector(lab).restore()
    assert lab.runtime.states["broker-1"] == "running"
    assert lab.store.load().network == (NetworkFault("mute", "broker-2"),)


def test_a_full_disk_keeps_nothing_from_being_mended(lab, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Injector(lab).apply(Mute(), [TWO])
    monkeypatch.setattr(Store, "save", full)
    with pytest.raises(OSError, match="No space"):
        Injector(lab).restore()
    assert (lab.runtime.states["broker-1"], lab.runtime.rules) == ("running", [])


def test_down_starts_what_kafkalab_killed_and_not_what_the_user_stopped(lab):
    Injector(lab).apply(Mute(), [TWO])
    lab.update(borrowed=Borrowed("nor-this", "kafkalab-1234"))
    lab.runtime.states[THREE.name] = "down"
    said = []
    assert lifecycle.down(lab.store, said.append) == "released"
    assert [lab.runtime.states[node.name] for node in (ONE, THREE)] == ["running", "down"]
    assert (lab.runtime.rules, lab_names()) == ([], [])
    assert "kafkalab-1234… may be left" in said[0]


def test_ctrl_c_does_not_wait_for_a_stop_that_hangs():
    script = """
import signal, threading, time
from kafkalab.lab.injector import _together

def hang(node):
    while True:  # a signal that comes just before the main thread blocks does not wake it
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.1)

def interrupt(*_):
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise SystemExit(130)

signal.signal(signal.SIGINT, interrupt)
_together(hang, ["broker-1"])
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 130


@pytest.mark.parametrize(("node", "waits"), [(CONTROLLER, True), (TWO, False)])
def test_health_counts_only_a_session_after_a_voter_is_back(lab, monkeypatch, node, waits):
    clock, looked = [1000.0], []
    stopped = SimpleNamespace(
        time=lambda: clock[0], sleep=lambda seconds: clock.insert(0, clock[0] + seconds)
    )
    monkeypatch.setattr(injector, "time", stopped)
    monkeypatch.setattr(injector.health, "wait_serving", lambda *_: None)
    monkeypatch.setattr(injector.health, "wait_healthy", lambda _: looked.append(clock[0]))
    Injector(lab).apply(Cut(from_=["broker-3"]), [node])
    Injector(lab).restore()
    assert looked == [1000 + waits * lab.deadlines.session]


def test_a_controller_cannot_be_cut_from_clients(lab):
    with pytest.raises(UsageError, match="no client talks to controller-1"):
        Injector(lab).apply(Cut(from_=["clients"]), [CONTROLLER])


def test_links_that_lead_through_the_host_are_not_said_to_be_cut(tmp_path):
    runtime = ContainerRuntime(replace(BLUEPRINT, detour="192.168.1.5"), tmp_path)
    with pytest.raises(UsageError, match=r"by way of 192\.168\.1\.5"):
        runtime.links.hold(Cut(from_="broker-2").effects("broker-1"))


def test_a_local_node_starts_only_once_its_forwarder_is_back(tmp_path, monkeypatch):
    lab, seen = fake_lab(monkeypatch, tmp_path), []
    node = lab.spec.brokers[0]
    Injector(lab).apply(Kill(), [node])
    lab.runtime.forwarder = SimpleNamespace(
        working=lambda: bool(seen), hold=lambda rules: seen.append(lab.runtime.states[node.name])
    )
    Injector(lab).apply(Start(), [node])
    assert (seen, lab.runtime.states[node.name]) == (["down"], "running")
