"""A lab whose nodes are a table of states, for tests of kafkalab's own bookkeeping. It says nothing about Kafka."""

import secrets

from kafkalab.lab import faults, health, lifecycle, live
from kafkalab.lab.state import LabState, Store
from kafkalab.runtimes.protocol import Blueprint, Container, Process
from kafkalab.spec.options import ClusterOptions


class FakeRuntime:
    """`states` and `network` are what holds now. `failures` maps a method's name to the error that it raises."""

    def __init__(self):
        self.states, self.network, self.failures = {}, [], {}

    def processes(self):
        return {name: Process(state, container=name) for name, state in self.states.items()}

    def launch(self, nodes, progress):
        self._become("launch", "running", *nodes)

    def remove(self, *, keep_data):
        self._try("remove")
        self.removed()

    def removed(self):
        self.states, self.network = dict.fromkeys(self.states, "down"), []

    def start(self, node):
        self._become("start", "running", node)

    def stop(self, node, grace):
        self._become("stop", "down", node)
        return True

    def kill(self, node):
        self._become("kill", "down", node)

    def pause(self, node):
        self._become("pause", "paused", node)

    def resume(self, node):
        self._become("resume", "running", node)

    def set_network(self, faults, before):
        """As on Docker, a node that neither list names keeps its rules."""
        self._try("set_network")
        touched = {fault.node for fault in [*faults, *before]}
        self.network = [*(fault for fault in self.network if fault.node not in touched), *faults]

    def wipe(self, node):
        self._try("wipe")

    def lose_tail(self, node, topic, keep):
        return 1

    def logs(self, node, since=None):
        return ""

    def container_network(self):
        return None

    def _become(self, method, state, *nodes):
        self._try(method)
        self.states |= {node.name: state for node in nodes}

    def _try(self, method):
        if method in self.failures:
            raise self.failures[method]


class FakeProject(FakeRuntime):
    def removed(self):
        """An attached project's containers stay as they are."""


def fake_runtimes(monkeypatch, tmp_path):
    """From now on each lab runs on the fake of its runtime's name, and is ready at once."""
    runtimes = {"local": FakeRuntime(), "docker": FakeRuntime(), "attached": FakeProject()}

    def runtime_for(blueprint, _):
        fake = runtimes[blueprint.runtime]
        fake.states = {node.name: "down" for node in blueprint.spec.nodes} | fake.states
        return fake

    monkeypatch.setenv("KAFKALAB_STATE_DIR", str(tmp_path / "state"))
    for module in (live, lifecycle):
        monkeypatch.setattr(module, "runtime_for", runtime_for)
    for wait in ("wait_ready", "wait_serving", "wait_healthy", "sickness"):
        monkeypatch.setattr(health, wait, lambda *_: None)
    monkeypatch.setattr(faults.Faults, "outwait_sessions", lambda *_: None)
    return runtimes


def fake_lab(monkeypatch, tmp_path, runtime="local", ports=None, **options):
    """A running `LiveLab` named "fake". Its `runtime` is the fake."""
    fake_runtimes(monkeypatch, tmp_path)
    asked = ClusterOptions(**options)
    spec = asked.spec()
    containers = {node.name: Container(node.name) for node in spec.nodes if runtime == "attached"}
    # Port 0 is always free, and leads nowhere.
    ports = ports or {node.name: {"client": 0, "observer": 0} for node in spec.brokers}
    blueprint = Blueprint("fake", runtime, secrets.token_hex(8), "id", spec, ports, containers=containers)
    lab = live.LiveLab(Store("fake"), LabState(blueprint, asked, "running"), lambda _: None)
    lab.update()
    lab.runtime.launch(spec.nodes, lab.progress)
    return lab
