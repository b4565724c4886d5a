"""A lab whose nodes are a table of states, for tests of kafkalab's own bookkeeping. It says nothing about Kafka."""

import secrets
from types import SimpleNamespace

from kafkalab.lab import health, lifecycle, live
from kafkalab.lab.injector import Injector
from kafkalab.lab.state import LabState, Store
from kafkalab.runtimes.protocol import Blueprint, Container, Process
from kafkalab.spec.options import ClusterOptions


class FakeRuntime:
    """`states` and `rules` hold now, and `changes` were made. `failures` maps a method or a signal to its error."""

    def __init__(self):
        self.states, self.rules, self.changes, self.failures = {}, [], [], {}
        self.processes = SimpleNamespace(states=self._processes, signal=self._signal)
        self.links = SimpleNamespace(hold=self._hold, delays=lambda since: ())
        self.disks = SimpleNamespace(change=lambda node, change: self.changes.append(change))
        self.forwarder = self.custody = None

    def launch(self, nodes, progress):
        self._become("launch", "running", *nodes)

    def remove(self, *, keep_data):
        self._try("remove")
        self.removed()

    def fetch(self, version, progress):
        self._try("fetch")

    def prune(self):
        self.states = {node.name: self.states[node.name] for node in self.blueprint.spec.nodes}

    def way_to(self, address):
        return address

    def voter_endpoint(self, node):
        return node.name, 0

    def removed(self):
        self.states, self.rules = dict.fromkeys(self.states, "down"), []

    def logs(self, node, since=None):
        return ""

    def container_network(self):
        return None

    def _processes(self):
        return {name: Process(state, container=name) for name, state in self.states.items()}

    def _signal(self, node, how, grace=0):
        self._become(how, {"stop": "down", "kill": "down", "pause": "paused"}.get(how, "running"), node)
        return True

    def _hold(self, rules, before=()):
        """As on Docker, a node that neither list names keeps its rules."""
        self._try("hold")
        touched = {rule.at for rule in [*rules, *before]}
        self.rules = [*(rule for rule in self.rules if rule.at not in touched), *rules]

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
        fake.blueprint = blueprint
        fake.states = {node.name: "down" for node in blueprint.spec.nodes} | fake.states
        return fake

    monkeypatch.setenv("KAFKALAB_STATE_DIR", str(tmp_path / "state"))
    tmp_path.mkdir(exist_ok=True)
    monkeypatch.chdir(tmp_path)  # a change writes its runbook
    for module in (live, lifecycle):
        monkeypatch.setattr(module, "runtime_for", runtime_for)
    for wait in ("wait_ready", "wait_serving", "wait_healthy", "sickness"):
        monkeypatch.setattr(health, wait, lambda *_: None)
    monkeypatch.setattr(Injector, "outwait_sessions", lambda *_: None)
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
