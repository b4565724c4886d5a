"""The ways in which Docker is installed, imitated with no engine. test_docker.py has those that need one."""

import base64
import errno
import json
import os
import shutil
import socket
import subprocess
from dataclasses import replace

import pytest

from kafkalab import processes
from kafkalab.cluster.wire import Connection
from kafkalab.errors import LabError
from kafkalab.lab import blueprints, lifecycle
from kafkalab.lab.injector import Injector
from kafkalab.lab.live import LiveLab
from kafkalab.lab.state import LabState, NetworkFault, Store, rules_of
from kafkalab.proxy.tap.control import NoTap
from kafkalab.runtimes.docker import compose_file, engine, published
from kafkalab.runtimes.docker.helper import Helper
from kafkalab.runtimes.docker.runtime import DockerRuntime
from kafkalab.runtimes.protocol import Blueprint, NotApplied
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.ports import SPARE, PortPicker, is_free
from tests.runtimes.fake_engine import Broker, Engine, serving

SPEC = ClusterOptions(mode="kraft-combined", brokers=1).spec()
# Like snap's, it can read no file that it is pointed at.
COMPOSE = """
case "$*" in
  *version*) echo {version} ;;
  *"--file - "*) /bin/cat >"$0.input" ;;
  *) echo "open compose.yaml: permission denied" >&2; exit 1 ;;
esac
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a program on an otherwise empty PATH."""

    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    engine.compose_command.cache_clear()
    yield install
    engine.compose_command.cache_clear()


@pytest.fixture
def docker(install, tmp_path, monkeypatch):
    install("docker", COMPOSE.format(version="2.29.1"))
    with serving(Engine()) as server:
        for name in ("DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "KAFKALAB_HELPER_IMAGE"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


@pytest.fixture
def broker():
    with serving(Broker()) as server:
        yield server


def blueprint(broker, **changes):
    ports = {"broker-1": dict.fromkeys(("client", "observer", "controller"), broker.server_address[1])}
    return Blueprint("lab", "docker", "0123456789abcdef", "id", SPEC, ports, **changes)


def launch(blueprint, folder):
    DockerRuntime(blueprint, folder).launch(SPEC.nodes, lambda _: None)


@pytest.mark.parametrize("version", ["1.29.2", "docker-compose version 1.25.0, build unknown"])
def test_compose_1_is_refused(install, version):
    install("docker", "exit 1")
    install("docker-compose", f"echo {version}")
    with pytest.raises(LabError, match=r"Compose is version 1\.2\d\.\d, and kafkalab needs 2 or later"):
        engine.compose_command()


@pytest.mark.parametrize("version", ["2.0.0", "v2.39.1-desktop.1", "10.1.0", "dev"])
def test_a_later_compose_is_taken_even_behind_an_old_one(install, version):
    install("docker", "echo 1.29.2")
    install("docker-compose", f"echo {version}")
    assert engine.compose_command() == ("docker-compose",)


def test_compose_gets_the_file_on_standard_input(docker, broker, tmp_path):
    launch(blueprint(broker), tmp_path)
    assert (tmp_path / "docker.input").read_text() == compose_file.render(blueprint(broker))


@pytest.mark.parametrize(
    "config",
    [
        {"credsStore": "absent"},
        {"credHelpers": {"registry.example": "expired"}},
        {"auths": {"registry.example": {"auth": base64.b64encode(b"me:secret").decode()}}},
    ],
)
def test_the_helper_image_is_built_with_no_login(docker, install, tmp_path, config):
    install("docker-credential-expired", "echo the login has expired; exit 1")
    (tmp_path / "config.json").write_text(json.dumps(config))
    Helper(engine.connect(), "token").prepare()
    (headers,) = docker.builds
    assert not any(json.loads(base64.urlsafe_b64decode(headers["X-Registry-Config"])).values())


@pytest.mark.filterwarnings("ignore:docker-credential-absent")
def test_a_broken_credential_store_keeps_a_named_helper_image_from_being_pulled(
    docker, tmp_path, monkeypatch
):
    monkeypatch.setenv("KAFKALAB_HELPER_IMAGE", "own-tools")
    (tmp_path / "config.json").write_text('{"credsStore": "absent"}')
    with pytest.raises(NotApplied, match=r"(?s)own-tools.*docker-credential-absent not installed"):
        Helper(engine.connect(), "token").prepare()


@pytest.fixture
def elsewhere(docker, broker, monkeypatch):
    """From here on, no address is this machine's."""

    def refuse(*_):
        raise OSError(errno.EADDRNOTAVAIL, "Cannot assign requested address")

    monkeypatch.setattr(socket.socket, "bind", refuse)


def test_a_remote_engine_is_refused_before_anything_starts(elsewhere, broker, tmp_path):
    with pytest.raises(LabError, match=r"(?s)engine is on 127.0.0.1.*--advertise-host 127.0.0.1"):
        launch(blueprint(broker), tmp_path)
    assert not (tmp_path / "docker.input").exists()


def test_a_remote_engine_serves_an_advertised_host(elsewhere, broker, tmp_path):
    launch(blueprint(broker, host="127.1"), tmp_path)  # loopback by a name that kafkalab does not know
    assert (tmp_path / "docker.input").exists()


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("ssh://me@localhost:22", "localhost"),
        ("localhost:2375", "localhost"),
        ("tcp://[::1]:2376", "::1"),
        ("tcp://:2375", None),
        ("unix:///run/user/1000/docker.sock", None),
        ("npipe:////./pipe/docker_engine", None),
    ],
)
def test_the_engines_machine_is_read_from_its_address(elsewhere, monkeypatch, url, host):
    monkeypatch.setenv("DOCKER_HOST", url)
    assert engine.remote_host() == host


def test_a_context_names_the_engines_machine_too(elsewhere, monkeypatch, tmp_path):
    from docker.context import ContextAPI

    (tmp_path / "config.json").write_text("{}")
    ContextAPI.create_context("far", host="ssh://me@localhost")
    monkeypatch.delenv("DOCKER_HOST")
    monkeypatch.setenv("DOCKER_CONTEXT", "far")
    assert engine.remote_host() == "localhost"


@pytest.fixture
def unpublished(broker, monkeypatch):
    monkeypatch.setattr(published, "_FORWARDING", 0)
    broker.shutdown()
    broker.server_close()
    return blueprint(broker)


def test_containers_that_listen_where_no_port_answers_name_the_flag(docker, unpublished, tmp_path):
    with pytest.raises(LabError, match=r"(?s)none of their ports answers at 127.0.0.1.*--advertise-host"):
        launch(unpublished, tmp_path)


def test_a_slow_start_or_an_exit_is_not_blamed_on_the_ports(unpublished):
    states = [{"Running": True, "Health": {"Status": "starting"}}] * 4
    published.require_reachable(unpublished, lambda: [states.pop() if states else {"Running": False}])
    assert states == []


def drawn(**hosting):
    picker = PortPicker(is_free, familiar=False, among=SPARE)
    hosting, identity = blueprints.Hosting(**hosting), blueprints.new_identity()
    return blueprints.draw("lab", SPEC, hosting, "docker", picker, identity)


@pytest.fixture
def stored(docker, tmp_path, monkeypatch):
    """Makes a blueprint the running lab's."""
    monkeypatch.setenv("KAFKALAB_STATE_DIR", str(tmp_path / "state"))
    docker.state |= {"Restarting": False, "Paused": False}
    tokens = []

    def store(blueprint):
        tokens.append(blueprint.token)
        state = LabState(blueprint, ClusterOptions(), "running")
        Store("lab").save(state)
        return LiveLab(Store("lab"), state, print)

    yield store
    for token in tokens:
        processes.kill_marked(token)


@pytest.fixture
def forwarded(stored, broker):
    plan = drawn()
    own = plan.ports["broker-1"] | dict.fromkeys(
        plan.ports["broker-1"].keys() - {"client"}, broker.server_address[1]
    )
    lab = stored(replace(plan, ports={"broker-1": own}))
    lab.runtime.launch(SPEC.nodes, print)
    return lab


def greet(lab):
    with Connection(lab.blueprint.address("broker-1", "client"), 10) as connection:
        connection.open()


def test_clients_reach_a_published_private_port_through_the_forwarder(forwarded, tmp_path):
    own, text = forwarded.blueprint.ports["broker-1"], (tmp_path / "docker.input").read_text()
    assert f'"127.0.0.1:{own["client.private"]}:9092"' in text
    assert f"CLIENT://127.0.0.1:{own['client']}" in text
    assert f":{own['client']}:" not in text
    greet(forwarded)
    forwarded.tap().close()


def test_the_next_command_brings_back_a_forwarder_once_its_port_is_free(forwarded):
    processes.kill_marked(forwarded.blueprint.token)
    said, address = [], forwarded.blueprint.address("broker-1", "client")
    with socket.create_server(address):
        assert lifecycle.find("lab", said.append)
    greet(lifecycle.find("lab", said.append))
    (warning,) = said
    assert f"cannot listen on port {address[1]}" in warning


def test_the_forwarders_port_does_not_pass_for_a_published_one(forwarded, unpublished):
    with pytest.raises(LabError, match="none of their ports answers"):
        forwarded.runtime.launch(SPEC.nodes, print)


def test_a_lab_with_no_private_ports_has_no_tap_and_gets_no_forwarder(stored, broker):
    stored(blueprint(broker))
    lab = lifecycle.find("lab", pytest.fail)
    with pytest.raises(NoTap, match=r"without a tap.*--keep-data"):
        lab.tap()
    assert not (lab.store.folder / "forwarder").exists()


def test_a_lab_that_is_advertised_on_another_machine_has_no_tap(stored, monkeypatch):
    monkeypatch.setattr(blueprints, "_is_this_machine", lambda _: False)
    lab = stored(drawn(advertise_host="127.0.0.9"))
    assert "client.private" not in lab.blueprint.ports["broker-1"]
    with pytest.raises(NoTap, match=r"127\.0\.0\.9, which is not this machine"):
        lab.tap()


@pytest.fixture
def rules(docker, monkeypatch):
    """Each set of rules that was put into the container."""
    applied = []
    monkeypatch.setattr(Helper, "remove_leftovers", lambda self: None)
    monkeypatch.setattr(Helper, "run", lambda self, script, text, by, **_: applied.append(text))
    return applied


FROM_CLIENTS = [NetworkFault("mute", "broker-1"), NetworkFault("cut", "broker-1", ("clients",))]


@pytest.mark.parametrize("fault", FROM_CLIENTS)
def test_a_client_fault_that_did_nothing_is_taken_back(rules, broker, tmp_path, monkeypatch, fault):
    monkeypatch.setattr(published, "_GREETING", 30)
    runtime, earlier = (
        DockerRuntime(blueprint(broker), tmp_path),
        NetworkFault("throttle", "broker-1", rate=9),
    )
    runtime.links.hold(rules_of([earlier]))
    with pytest.raises(NotApplied, match="broker-1 still answered clients"):
        runtime.links.hold(rules_of([earlier, fault]), rules_of([earlier]))
    before, during, after = rules
    assert after == before != during


@pytest.mark.parametrize("fault", FROM_CLIENTS)
def test_a_client_fault_that_silences_the_broker_stays(rules, broker, tmp_path, monkeypatch, fault):
    monkeypatch.setattr(published, "_GREETING", 0.05)
    broker.answers = False
    DockerRuntime(blueprint(broker), tmp_path).links.hold(rules_of([fault]))
    assert ["drop" in text for text in rules] == [True]


DELAY = NetworkFault("delay", "broker-1", ("clients",), settings={"by": 0.2})


@pytest.fixture
def shell(docker, install, tmp_path, monkeypatch):
    """The helper's scripts run here, with one network device, and an nft that only notes that it was called."""
    (tmp_path / "net" / "eth0").mkdir(parents=True)
    (tmp_path / "net" / "eth0" / "type").write_text("1\n")
    for name in ("cat", "grep", "basename"):
        (tmp_path / name).symlink_to(shutil.which(name, path=os.defpath))
    install("nft", 'echo nft >>"${0%/*}/calls"; cat >/dev/null')

    def run(self, script, *arguments, **_):
        command = ["/bin/sh", "-ec", script.replace("/sys/class", str(tmp_path)), "helper", *arguments]
        return subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)

    monkeypatch.setattr(Helper, "remove_leftovers", lambda self: None)
    monkeypatch.setattr(Helper, "run", run)
    return tmp_path / "calls"


@pytest.mark.parametrize(
    ("tc", "cause"),
    [
        (None, "has no tc"),
        ("echo Specified qdisc kind is unknown. >&2; exit 2", "sch_netem.*kind is unknown"),
    ],
)
def test_a_delay_that_cannot_work_is_refused_and_not_recorded(shell, install, stored, broker, tc, cause):
    if tc:
        install("tc", tc)
    lab = stored(blueprint(broker))
    with pytest.raises(NotApplied, match=rf"(?s){cause}.*--runtime local"):
        Injector(lab).set_network([DELAY])
    assert lab.store.load().network == ()
    assert not shell.exists()


def test_a_delay_adds_its_queue_once_and_healing_removes_it(shell, install, broker, tmp_path):
    script = """case "$2 $4" in
      "show eth0") if grep -qs "add eth0" "${0%/*}/calls"; then echo "qdisc prio 6b6c: root"; fi ;;
      *eth0) echo "$2 $4 ${13}" >>"${0%/*}/calls" ;;
    esac"""
    install("tc", script)
    links, rules = DockerRuntime(blueprint(broker), tmp_path).links, rules_of([DELAY])
    for now, before in ((rules, []), (rules, rules), ([], rules)):
        links.hold(now, before)
    calls = [line.strip() for line in shell.read_text().splitlines() if line != "nft"]
    assert calls == ["add eth0", "replace eth0 200000us", "replace eth0 200000us", "del eth0"]
