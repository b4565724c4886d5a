"""A start that fails for want of a port names the port and who holds it. Here that is the test's own process."""

import os
import socket
import sys
from contextlib import ExitStack

import psutil
import pytest

from kafkalab import Lab, LabError, processes
from kafkalab.faults.kill import Kill
from kafkalab.faults.start import Start
from kafkalab.lab import borrowing, health, host_ports
from kafkalab.lab.injector import Injector
from kafkalab.lab.state import Borrowed, Store
from kafkalab.runtimes.local.configuration import port_purposes
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.ports import SPARE, PortPicker, is_free
from kafkalab.waiting import wait_until
from tests.driving import SMALL, succeed
from tests.fake_lab import fake_lab, fake_runtimes

NODES = ClusterOptions(mode="zookeeper", controllers=1).spec().nodes
BROKER, ZOOKEEPER = NODES[0], NODES[-1]
EXITED = LabError("broker-1 exited with code 1 while starting", "check the settings given with --set")


@pytest.fixture
def take():
    with ExitStack() as held:
        yield lambda port: held.enter_context(socket.create_server(("127.0.0.1", port)))


@pytest.fixture
def lab_on(monkeypatch, tmp_path):
    """broker-1 and ZooKeeper are down."""

    def make(runtime):
        ports = PortPicker(is_free, familiar=False, among=SPARE).for_nodes(NODES, port_purposes)
        live = fake_lab(monkeypatch, tmp_path, runtime, ports, mode="zookeeper", controllers=1)
        Injector(live).apply(Kill(), [BROKER, ZOOKEEPER])
        return live

    return make


def held_by_us(port):
    return pytest.raises(LabError, match=rf"port, {port}, is held by '.+' \(pid {os.getpid()}\)")


@pytest.mark.parametrize(
    ("node", "purpose"), [(node, purpose) for node in (BROKER, ZOOKEEPER) for purpose in port_purposes(node)]
)
def test_each_port_is_tried_before_a_local_node_starts(lab_on, take, node, purpose):
    live, told = lab_on("local"), []
    port = live.blueprint.ports[node.name][purpose]
    stranger = take(port)
    with held_by_us(port):
        Injector(live, lambda *fault: told.append(fault)).apply(Start(), [node])
    assert (told, live.runtime.states[node.name], live.state.down[node.name].how) == ([], "down", "killed")
    stranger.close()
    Injector(live).apply(Start(), [node])
    assert live.runtime.states[node.name] == "running"


def test_healing_names_it(lab_on, take):
    live = lab_on("local")
    take(port := live.blueprint.ports[BROKER.name]["client"])
    with held_by_us(port):
        Lab(live).heal()


@pytest.mark.parametrize("way", ["up", "temporary", "add", "restart"])
def test_a_port_that_is_taken_while_the_node_starts_is_named(monkeypatch, tmp_path, take, way):
    runtime, taken = fake_runtimes(monkeypatch, tmp_path)["local"], []

    def lose_the_race(live, *_):
        name = live.spec.brokers[-1].name
        taken.append(take(live.blueprint.ports[name]["internal.private"]).getsockname()[1])
        runtime.states[name] = "down"
        raise EXITED

    with Lab.start(name="first") as lab, pytest.raises(LabError) as caught:
        for wait in ("wait_ready", "wait_serving"):
            monkeypatch.setattr(health, wait, lose_the_race)
        ways = {"up": lambda: Lab.start(name="a"), "temporary": Lab.start, "add": lab.add_broker}
        ways.get(way, lab.brokers[-1].restart)()
    assert f"its internal port, {taken[0]}, is held by" in str(caught.value)
    assert "--set" not in str(caught.value)


def test_the_labs_own_forwarder_is_no_stranger(lab_on, tmp_path):
    live = lab_on("local")
    port = live.blueprint.ports[BROKER.name]["client"]
    script = f"import signal, socket; door = socket.create_server(('127.0.0.1', {port}))"
    script += "; print('ready', flush=True); signal.pause()"
    processes.spawn([sys.executable, "-c", script], tmp_path / "log", processes.marked(live.blueprint.token))
    try:
        wait_until("its door", lambda: None if "ready" in (tmp_path / "log").read_text() else "shut", 30)
        Injector(live).apply(Start(), [BROKER])
    finally:
        processes.kill_marked(live.blueprint.token)
    assert live.runtime.states[BROKER.name] == "running"


@pytest.mark.parametrize(
    ("runtime", "way"), [("docker", "restore"), ("attached", "restore"), ("attached", "undo")]
)
def test_on_docker_the_port_that_it_could_not_publish_is_looked_up(lab_on, take, runtime, way):
    live = lab_on(runtime)
    take(port := live.blueprint.ports[BROKER.name]["client"])
    Injector(live).apply(Start(), [ZOOKEEPER])
    live.runtime.failures["start"] = EXITED
    with pytest.raises(LabError, match="exited with code 1"):
        getattr(Injector(live), way)()
    live.runtime.failures["start"] = LabError(
        "Docker could not start it", f"Bind for 127.0.0.1:{port} failed"
    )
    with held_by_us(port):
        getattr(Injector(live), way)()


def test_another_users_program_is_not_named_but_the_port_is(lab_on, take, monkeypatch):
    def denied(*_):
        raise psutil.AccessDenied

    live = lab_on("local")
    take(port := live.blueprint.ports[BROKER.name]["observer"])
    monkeypatch.setattr(psutil.Process, "net_connections", denied)
    with pytest.raises(LabError, match=rf"{port}, is held by another program \(`sudo lsof -i :{port}`"):
        Injector(live).apply(Start(), [BROKER])


@pytest.mark.parametrize("name", ["named", None])
def test_an_added_broker_follows_the_named_port(monkeypatch, tmp_path, take, name):
    fake_runtimes(monkeypatch, tmp_path)
    first = next(port for port in range(9300, 9900) if all(map(is_free, range(port, port + 6))))
    with Lab.start(name=name, port=first) as lab:
        lab.add_broker()
        take(first + 4)
        lab.add_broker()
        assert lab.bootstrap == ",".join(f"127.0.0.1:{first + n}" for n in (0, 1, 2, 3, 5))


@pytest.mark.kafka
@pytest.mark.slow
def test_a_lab_of_another_state_folder_leaves_the_ports_of_a_node_that_is_down(scratch):
    elsewhere = {"KAFKALAB_STATE_DIR": str(scratch / "state")}
    succeed("up", *SMALL)
    succeed("node", "kill", "broker-1")
    try:
        succeed("up", *SMALL, env=elsewhere)
        ours, theirs = (Store("default", home).load().blueprint.ports for home in (None, scratch / "state"))
    finally:
        succeed("down", env=elsewhere)
    assert {*ours["broker-1"].values()}.isdisjoint(theirs["broker-1"].values())


def test_the_port_of_a_users_process_is_kept_while_that_is_down(lab_on):
    live, port = lab_on("local"), PortPicker(is_free, familiar=False).pick("service")
    live.update(borrowed=Borrowed("token", "prefix"))
    borrowing.record_ports(live, [port])
    with host_ports.picker(temporary=True, near=port) as picker:
        assert is_free(port) and picker.pick("client") > port
