import json
import secrets
import socket
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from kafkalab import processes
from kafkalab.errors import LabError, UsageError
from kafkalab.lab import lifecycle
from kafkalab.lab.state import Borrowed, Down, NetworkFault, Store, lab_names

# Labs outlive upgrades, so this text must go on opening. Never edit it to make a test pass.
FORMAT_1 = """{
 "blueprint": {
  "name": "old", "runtime": "local", "token": "00112233aabbccdd", "cluster_id": "a2Fma2FsYWItY2x1c3Rlcg",
  "spec": {
   "kafka": "4.3.2",
   "nodes": [
    {"name": "broker-1", "id": 1, "roles": ["broker"], "rack": "rack-a", "settings": {}},
    {"name": "controller-1", "id": 101, "roles": ["controller"], "rack": "rack-a", "settings": {}}
   ],
   "settings": {"default.replication.factor": "1", "min.insync.replicas": "1"},
   "timers": "fast"
  },
  "ports": {
   "broker-1": {
    "client": 9092, "client.private": 21001, "internal": 21002, "internal.private": 21003, "observer": 29092
   },
   "controller-1": {"controller": 29193, "controller.private": 21004}
  },
  "host": "127.0.0.1", "image": null, "zookeeper_image": null, "ui_port": null,
  "containers": {}, "container_network": null
 },
 "options": {
  "mode": null, "brokers": 1, "controllers": 1, "replication_factor": null, "min_isr": null, "kafka": null,
  "racks": 1, "rack": {}, "settings": {}, "timers": null, "nodes": []
 },
 "status": "running",
 "temporary": false,
 "down": {"controller-1": {"how": "killed", "at": 1700000000.5}},
 "network": [{"kind": "cut", "node": "broker-1", "peers": ["clients"], "rate": 0}],
 "quorum_back_at": 0.0,
 "borrowed": {"token": "44556677eeff0011", "prefix": "kafkalab-44556677"},
 "format": 1
}"""
# The last release before 0.2.0 wrote these. Never edit them either.
SAVED = Path(__file__).parent / "saved"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("KAFKALAB_STATE_DIR", str(tmp_path / "my 상태"))
    return tmp_path / "my 상태"


def stored(text, name="old"):
    store = Store(name)
    store.folder.mkdir(parents=True)
    (store.folder / "lab.json").write_text(text)
    return store


def quiet(_):
    pass


def test_a_format_1_file_opens():
    state = stored(FORMAT_1).load()
    assert state.blueprint.bootstrap == "127.0.0.1:9092"
    assert state.blueprint.spec.nodes == state.options.spec().nodes
    assert (state.status, state.down) == ("running", {"controller-1": Down("killed", 1700000000.5)})
    assert state.network == (NetworkFault("cut", "broker-1", ("clients",)),)
    assert state.borrowed == Borrowed("44556677eeff0011", "kafkalab-44556677")


def within(today, old):
    """Today's fields that the old file has too."""
    if isinstance(old, dict):
        return {key: within(today[key], value) for key, value in old.items()}
    if isinstance(old, list):
        return [within(*pair) for pair in zip(today, old, strict=True)]
    return today


@pytest.mark.parametrize(("name", "written"), [("plain", 1), ("migrating", 2), ("upgrading", 2)])
def test_a_released_lab_keeps_every_value_and_is_written_as_format_2(name, written):
    text = (SAVED / f"{name}.json").read_text()
    store, old = stored(text), json.loads(text)
    assert store.load().format == written
    store.save(store.load())
    assert within(json.loads((store.folder / "lab.json").read_text()), old) == old | {"format": 2}


def test_what_is_saved_is_loaded_and_no_half_written_file_stays():
    store = stored(FORMAT_1)
    state = replace(store.load(), down={"broker-1": Down("paused", 2), "a": Down("stopped", 1)})
    store.save(state)
    assert Store("old").load() == state
    assert list(Store("old").load().down) == ["broker-1", "a"]
    assert list(store.folder.glob(".*")) == []


def test_a_field_that_a_later_version_added_is_passed_over():
    later = json.dumps(json.loads(FORMAT_1) | {"added": True})
    assert stored(later, "later").load() == stored(FORMAT_1).load()


def test_a_newer_format_asks_for_an_upgrade_and_is_not_removed():
    store = stored('{"format": 3}')
    with pytest.raises(LabError, match=r"(?s)a newer kafkalab.*upgrade"):
        lifecycle.down(store, quiet)
    assert lab_names() == ["old"]


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("", id="empty"),
        pytest.param("\0" * 64, id="zeroed"),
        pytest.param(FORMAT_1[:300], id="cut short"),
        pytest.param("[]", id="a list"),
        pytest.param('{"format": "1"}', id="no number"),
        pytest.param('{"format": 1}', id="no lab"),
        pytest.param(FORMAT_1.replace("running", "dancing"), id="unknown status"),
    ],
)
def test_a_damaged_file_is_named(text):
    with pytest.raises(LabError, match='the state of the lab "old" is damaged'):
        stored(text).load()


@pytest.mark.parametrize("name", ["", ".", "..", "../up", "a/b", "a\\b", "a\n", "-a", "A", "a" * 64])
def test_a_name_cannot_leave_its_folder(name, home):
    with pytest.raises(UsageError, match="cannot name a lab"):
        Store(name)
    assert not home.exists()


def test_a_folder_that_kafkalab_did_not_make_is_never_deleted(home):
    notes = home / "labs" / "week-1" / "notes.txt"
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")
    for name in lab_names():
        lifecycle.down(Store(name), quiet)
    assert notes.exists()


@pytest.fixture
def stale():
    """A lab whose nodes are gone, on a port where nothing listens."""
    store = stored(FORMAT_1)
    state = store.load()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        ports = {
            node: dict.fromkeys(own, unused.getsockname()[1]) for node, own in state.blueprint.ports.items()
        }
        blueprint = replace(state.blueprint, token=secrets.token_hex(8), ports=ports)
        store.save(replace(state, blueprint=blueprint, down={}, network=(), borrowed=None))
        yield store


def sleeper(token):
    command = [sys.executable, "-S", "-c", "import sys; print(flush=True); print(sys.stdin.read(), end='')"]
    env = processes.marked(token) if token else None
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env)
    process.stdout.readline()
    return process


@pytest.mark.parametrize("token", [None, "another-lab"])
@pytest.mark.parametrize(("keep_data", "fate"), [(False, "removed"), (True, "kept")])
def test_a_stranger_with_a_nodes_old_pid_is_not_harmed(stale, token, keep_data, fate):
    with sleeper(token) as stranger:
        # After a reboot even the start time, which counts from boot, can be the same.
        identity = json.dumps(asdict(processes.ProcessId.of(stranger.pid)))
        for folder in ("nodes/broker-1", "nodes/controller-1", "forwarder"):
            (stale.folder / folder).mkdir(parents=True)
            (stale.folder / folder / "process.json").write_text(identity)
        assert lifecycle.find("old", quiet) is None
        assert lifecycle.down(stale, quiet, keep_data=keep_data) == fate
        assert stranger.communicate(b"alive", timeout=30)[0] == b"alive"
    assert lab_names() == ["old"] * keep_data


def test_a_process_of_the_lab_is_ended_even_if_its_pid_was_never_written_down(stale):
    with sleeper(stale.load().blueprint.token) as node:
        lifecycle.down(stale, quiet)
        assert node.communicate(b"alive", timeout=30)[0] == b""


@pytest.mark.parametrize(("relaunching", "status"), [(True, "kept"), (False, "running")])
def test_the_reaper_of_a_dead_up_spares_the_lab_that_a_later_up_has_started(stale, relaunching, status):
    stale.save(replace(stale.load(), relaunching=relaunching))
    token = stale.load().blueprint.token
    with sleeper(token) as node:
        lifecycle.reap("old", token, "keep-data")
        assert node.communicate(b"alive", timeout=30)[0] == (b"" if relaunching else b"alive")
    assert stale.load().status == status
