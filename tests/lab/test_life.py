"""Upgrades, migrations and changes of members, on real brokers."""

import json

import pytest
from ruamel.yaml import YAML

from kafkalab import Lab
from kafkalab.history.events import Reshaped
from kafkalab.history.loading import read_history
from tests.driving import CHANGING, chaos, flags, hosted, kafkalab, leftovers, succeed

pytestmark = [pytest.mark.kafka, pytest.mark.usefixtures("scratch")]

RUNTIMES = ["local", pytest.param("docker", marks=pytest.mark.docker)]


@pytest.mark.slow
def test_a_migration_and_an_upgrade_under_load_lose_nothing(scratch):
    steps = [
        {"migrate": "finalize"},
        {"upgrade": "4.3"},
        {"upgrade": "finalize"},
        {"expect": {"isr": "all", "elr": "none", "writes": "accepted", "commits": "accepted"}},
    ]
    YAML().dump(
        {"cluster": {"mode": "zookeeper", "brokers": 1, "controllers": 1}, "steps": steps},
        scratch / "life.yaml",
    )
    (run,) = chaos("life.yaml")
    assert run["verdict"] == "pass"
    assert run["records"]["lost"] == 0 < run["records"]["acknowledged"]
    last = read_history(scratch / run["folder"]).of(Reshaped)[-1].spec
    assert last.summary == "Kafka 4.3.2 · kraft · 1 broker, 1 controller"
    assert "Kafka version: 4.3.2" in (scratch / run["folder"] / "logs" / "broker-1.log").read_text()
    assert leftovers() == []


@pytest.mark.extra
@pytest.mark.parametrize("name", CHANGING)
def test_a_bundled_scenario_shows_its_lesson(name):
    assert {run["verdict"] for run in chaos(name)} == {"pass"}
    assert leftovers() == []


@pytest.mark.extra
@pytest.mark.docker
@pytest.mark.parametrize(
    "name", ["rolling-upgrade", "zookeeper-migration", "controller-disk-loss", "failed-disk"]
)
def test_on_docker(name):
    mode = "zookeeper" if name == "zookeeper-migration" else "kraft"
    assert {run["verdict"] for run in chaos(name, *flags("docker", mode))} == {"pass"}
    assert leftovers("docker") == []


@pytest.mark.extra
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_kept_data_comes_back_in_every_phase(runtime):
    succeed("up", "--brokers", 1, "--zookeepers", 1, *flags(runtime, "zookeeper"))
    Lab.attach().create_topic("orders").produce("first")
    assert '"leader":1' in succeed("zookeeper", "/brokers/topics/orders")
    image = ["--image", hosted(runtime)["image"]] if runtime == "docker" else []
    for words, phase in [
        (["migrate", "--to", "provision"], "provision"),
        (["migrate", "--to", "hybrid"], "hybrid"),
        (["migrate", "--back"], None),
        (["migrate", "--to", "dual-write"], "dual-write"),
        (["migrate"], None),
        (["upgrade", "--kafka", "4.3", *image], "upgrade"),
        (["upgrade", "--kafka", "3.9"], None),
    ]:
        succeed(*words)
        succeed("down", "--keep-data")
        assert json.loads(succeed("up", "--runtime", runtime, "--json"))["phase"] == phase
        assert Lab.attach().topic("orders").values() == [b"first"]
    assert kafkalab("migrate").returncode == 2


@pytest.mark.extra
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_dynamic_quorum_can_replace_all_its_members(runtime):
    lab = Lab.start(name="default", brokers=1, controllers=1, quorum="dynamic", **hosted(runtime))
    lab.configure({"log.retention.ms": 7_200_000})
    lab.create_topic("orders").produce("first")
    new = lab.add_controller()
    lab.node("controller-1").remove()
    assert lab.quorum == [lab.controller()] == [new]
    lab.down(keep_data=True)
    assert Lab.start(name="default", runtime=runtime).topic("orders").values() == [b"first"]


@pytest.mark.extra
def test_an_upgrade_goes_back_after_a_node_refuses_its_settings():
    """Kafka 4 wants segments of at least 1 MB."""
    succeed("up", "--kafka", "3.9", "--brokers", 1, "--controllers", 1, "--set", "log.segment.bytes=500000")
    Lab.attach().create_topic("orders").produce("first")
    refused = kafkalab("upgrade", "--kafka", "4.3")
    assert (refused.returncode, "log.segment.bytes" in refused.stderr) == (3, True), refused.stderr
    succeed("upgrade", "--kafka", "3.9")
    assert Lab.attach().topic("orders").values() == [b"first"]


@pytest.mark.extra
def test_a_wiped_zookeeper_server_copies_the_tree_again():
    lab = Lab.start(name="default", mode="zookeeper", brokers=1)
    lab.create_topic("orders")
    with lab.node("zookeeper-1").killed() as server:
        server.wipe()
    lab.node("zookeeper-2").kill()
    assert lab.create_topic("later").produce("a majority needs zookeeper-1") == 0
    assert "/brokers/topics/orders" in succeed("zookeeper")
