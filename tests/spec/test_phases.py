"""Each node's settings in each phase of a cluster's life, and by role, as both runtimes write them."""

from pathlib import Path

import javaproperties
import pytest
from ruamel.yaml import YAML

from kafkalab.errors import UsageError
from kafkalab.lab import blueprints
from kafkalab.runtimes.docker import compose_file
from kafkalab.runtimes.local import configuration
from kafkalab.spec import changes
from kafkalab.spec.cluster import MIN_ISR
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.ports import PortPicker
from kafkalab.spec.settings import MIGRATION_FLAG
from kafkalab.spec.timers import KRAFT_SESSION, ZOOKEEPER_SESSION, Deadlines
from tests.audit import real_validation

ZOOKEEPER = ClusterOptions(mode="zookeeper", settings={"zookeeper.max.in.flight.requests": "5"}).spec()
SPECS = {phase: changes.migrated(ZOOKEEPER, phase) for phase in changes.PHASES}
SPECS |= {
    "upgraded": changes.upgraded(SPECS["finalize"], "4.3"),
    "dynamic": changes.with_controller(ClusterOptions(quorum="dynamic").spec()),
    "dynamic-3.9": ClusterOptions(quorum="dynamic", kafka="3.9").spec(),
    "directories": ClusterOptions(log_dirs=2, mode="kraft-combined").spec(),
    "zookeeper-directories": ClusterOptions(log_dirs=2, mode="zookeeper").spec(),
    "by-role": ClusterOptions(settings={f"broker:{MIN_ISR}": "2", "controller:num.partitions": "4"}).spec(),
}


def drawn(spec, runtime):
    return blueprints.draw("lab", spec, blueprints.Hosting(), runtime, PortPicker(lambda _: True))


def services(spec):
    return YAML(typ="safe").load(compose_file.render(drawn(spec, "docker")))["services"]


def local(spec, name):
    return javaproperties.loads(configuration.node_file(drawn(spec, "local"), spec.node(name), Path("/data")))


def docker(spec, name):
    variables = services(spec)[name]["environment"].items()
    settings = {key.removeprefix("KAFKA_").lower().replace("_", "."): value for key, value in variables}
    return {
        key: value for key, value in settings.items() if not key.endswith((".opts", ".loggers", "cluster.id"))
    }


@pytest.mark.parametrize("written", [local, docker])
@pytest.mark.parametrize(
    ("phase", "name", "keys"),
    [
        ("provision", "broker-1", {"broker.id", "zookeeper.connect", ZOOKEEPER_SESSION}),
        (
            "provision",
            "controller-1",
            {"node.id", "zookeeper.connect", ZOOKEEPER_SESSION, MIGRATION_FLAG, KRAFT_SESSION},
        ),
        (
            "hybrid",
            "broker-1",
            {"broker.id", "zookeeper.connect", ZOOKEEPER_SESSION, MIGRATION_FLAG, KRAFT_SESSION},
        ),
        ("dual-write", "broker-1", {"node.id", KRAFT_SESSION}),
        ("finalize", "controller-1", {"node.id", KRAFT_SESSION}),
    ],
)
def test_what_a_node_knows_of_each_store(written, phase, name, keys):
    settings = written(SPECS[phase], name)
    telling = {"broker.id", "node.id", "zookeeper.connect", MIGRATION_FLAG, KRAFT_SESSION, ZOOKEEPER_SESSION}
    assert telling & settings.keys() == keys
    assert ("controller.quorum.voters" in settings) == (KRAFT_SESSION in keys)
    assert any(key.startswith("zookeeper.") for key in settings) == ("zookeeper.connect" in keys)


def test_a_migrated_lab_keeps_its_image_until_it_is_upgraded():
    assert services(SPECS["finalize"])["broker-1"]["image"] == compose_file.ZOOKEEPER_MODE_IMAGE
    assert services(SPECS["upgraded"])["broker-1"]["image"] == "apache/kafka:4.3.2"


def test_only_founders_are_formatted_with_the_list_of_voters():
    founder, later = (
        services(SPECS["dynamic"])[name]["command"][-1] for name in ("controller-1", "controller-4")
    )
    assert "--initial-controllers=101@controller-1:9093:" in founder and "104@" not in founder
    assert "--initial-controllers" not in later


@pytest.mark.parametrize("written", [local, docker])
def test_a_setting_for_one_role_is_not_in_the_others_file(written):
    broker, controller = (written(SPECS["by-role"], name) for name in ("broker-1", "controller-1"))
    assert (broker[MIN_ISR], controller.get(MIN_ISR)) == ("2", None)
    assert (broker.get("num.partitions"), controller["num.partitions"]) == (None, "4")


@pytest.mark.parametrize(("role", "seconds"), [("controller", 5), ("broker", 9)])
def test_the_session_is_the_controllers(role, seconds):
    assert (
        Deadlines.of(ClusterOptions(settings={f"{role}:{KRAFT_SESSION}": "5000"}).spec()).session == seconds
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "kraft-combined", "settings": {"broker:num.partitions": "2"}}, "reads one file"),
        ({"settings": {"controller:node.id": "2"}}, "the lab sets node.id itself"),
        ({"settings": {"client:linger.ms": "2"}}, "is not a Kafka setting's name"),
        ({"mode": "zookeeper", "quorum": "dynamic"}, "needs mode kraft"),
        ({"log_dirs": 0}, "log directories is 0"),
    ],
)
def test_refused(options, message):
    with pytest.raises(UsageError, match=message):
        ClusterOptions(**options).spec()


@pytest.mark.kafka
@pytest.mark.extra
@pytest.mark.skipif(not real_validation.JAVAC, reason="there is no JDK to run KafkaValidation.java")
@pytest.mark.parametrize("version", ["3.9.2", "4.3.2"])
def test_kafka_accepts_every_file(version):
    files = [
        written(spec, node.name)
        for spec in SPECS.values()
        for node in (spec.brokers[0], *spec.controllers[-1:])
        for written in (local, docker)
        if spec.version_of(node) == version
    ]
    assert set(real_validation.answers(version, files)) == {"accepted"}
