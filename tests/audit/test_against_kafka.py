"""Good settings are damaged at random, and the audit must refuse exactly those that Kafka's own code refuses."""

import random
import re

import javaproperties
import pytest

from kafkalab.audit.definitions import Definition, definitions
from kafkalab.spec import versions
from tests.audit import real_validation
from tests.audit.building import audit, kinds

pytestmark = [
    pytest.mark.kafka,
    pytest.mark.skipif(not real_validation.JAVAC, reason="there is no JDK to run KafkaValidation.java"),
]
VERSIONS = [
    pytest.param(version, marks=[] if version in ("3.9.2", versions.DEFAULT) else pytest.mark.extra)
    for version in versions.KNOWN
]

SHARED = {
    "default.replication.factor": "1",
    "offsets.topic.replication.factor": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "log.retention.hours": "24",
    "auto.create.topics.enable": "false",
    "compression.type": "lz4",
    "log.dirs": "/data",
}
KRAFT = {"controller.quorum.voters": "1@first:9093", "controller.listener.names": "CONTROLLER"}
TWO_LISTENERS = {
    "listeners": "IN://:9092,OUT://0.0.0.0:9094",
    "advertised.listeners": "IN://second:9092,OUT://localhost:9094",
    "listener.security.protocol.map": "IN:PLAINTEXT,OUT:PLAINTEXT,CONTROLLER:PLAINTEXT",
    "inter.broker.listener.name": "IN",
}
CONTROLLER = KRAFT | {"process.roles": "controller", "node.id": "1", "listeners": "CONTROLLER://:9093"}
COMBINED = CONTROLLER | {
    "process.roles": "broker,controller",
    "listeners": "PLAINTEXT://:9092,CONTROLLER://:9093",
    "advertised.listeners": "PLAINTEXT://first:9092",
}
CLUSTERS = {
    "combined": {"first": COMBINED},
    "dedicated": {
        "first": CONTROLLER,
        "second": KRAFT | TWO_LISTENERS | {"process.roles": "broker", "node.id": "2"},
    },
    "zookeeper": {"second": TWO_LISTENERS | {"broker.id": "2", "zookeeper.connect": "keeper:2181"}},
}

VALUES = [
    "",
    "-2",
    "-1",
    "0",
    "1",
    "2",
    "7",
    "1001",
    "40000",
    "3000000000",
    "1.5",
    "1g",
    "yes",
    "TRUE",
    "none",
]
MISTAKES = {
    "process.roles": ["broker", "controller", "controller, broker", "broker,broker", "Broker", "broker,"],
    "broker.id": ["1", "2", "5000"],
    "broker.id.generation.enable": ["false"],
    "zookeeper.metadata.migration.enable": ["true"],
    "controller.quorum.voters": ["first:9093", "1@first", "2@first:9093", "1@first:9093;2@second:9093"],
    "controller.quorum.bootstrap.servers": ["first:9093", "1@first:9093", "first"],
    "controller.listener.names": ["CONTROLLER", "controller", "IN", "PLAINTEXT", "CONTROLLER,OTHER", "SSL"],
    "inter.broker.listener.name": ["CONTROLLER", "PLAINTEXT", "OUT", "in", "OTHER"],
    "security.inter.broker.protocol": ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "plaintext"],
    "sasl.enabled.mechanisms": ["PLAIN"],
    "log.cleanup.policy": ["compact,delete", "compacted"],
}
ENTRIES = {
    "listeners": [
        "CONTROLLER://:9093",
        "SSL://:9095",
        "MY-NET://:9096",
        "PLAINTEXT://0.0.0.0:9097",
        "IN://:9098",
    ],
    "advertised.listeners": ["CONTROLLER://first:9093", "CONTROLLER://0.0.0.0:9093", "SSL://a:1", "a:9092"],
    "listener.security.protocol.map": ["PLAINTEXT:PLAINTEXT", "MY-NET:ssl", "IN:SASL_SSL", "OUT:TLS", "OUT"],
}
SLIPS = [("://", ":"), (",", ";"), (",", " , "), ("9094", "9092"), ("9093", "9092"), ("localhost", "0.0.0.0")]


def damaged(settings, rng, names):
    settings = dict(settings)
    for _ in range(rng.choice([1, 1, 2])):
        key, other = rng.sample(sorted(settings), 2)
        listed = rng.choice(sorted(ENTRIES))
        entries = [each for each in settings.get(listed, "").split(",") if each]
        match rng.choice(
            ["drop", "misspell", "swap", "value", "any", "any", "mistake", "mistake", "list", "slip"]
        ):
            case "drop":
                del settings[key]
            case "misspell":
                settings[key[:-1]] = settings.pop(key)
            case "swap":
                settings[key], settings[other] = settings[other], settings[key]
            case "value":
                settings[key] = rng.choice(VALUES)
            case "any":
                settings[rng.choice(names)] = rng.choice(VALUES)
            case "mistake":
                key = rng.choice(sorted(MISTAKES))
                settings[key] = rng.choice(MISTAKES[key])
            case "list":
                kept = rng.sample(entries, max(0, len(entries) - rng.randrange(2)))
                settings[listed] = ",".join(kept + rng.sample(ENTRIES[listed], rng.randrange(2)))
            case "slip":
                value = ",".join(entries)
                settings[listed] = rng.choice(
                    [value.lower(), value + ",", *(value.replace(*s) for s in SLIPS)]
                )
    if settings.get("process.roles") == "":
        del settings[
            "process.roles"
        ]  # Kafka 4.0 and 4.1 let an empty list pass here, and then have nothing to run
    return settings


def audited(folder, version, nodes):
    """Each node starts Kafka on a mounted file, so no image's script stands between the two readers."""
    services = {}
    for name, settings in nodes.items():
        (folder / name).write_text(javaproperties.dumps(settings), encoding="ascii")
        services[name] = {
            "image": f"apache/kafka:{version}",
            "command": "kafka-server-start.sh /own.properties",
            "volumes": [f"./{name}:/own.properties"],
        }
    if "first" not in nodes:
        services["keeper"] = {"image": "zookeeper:3.9"}
    return audit(folder, services, survive=0, cluster="second" if "second" in nodes else "first")


def cases(version, count, seed):
    """Each case is a cluster, and the name of its one damaged node. The first ones are whole."""
    rng, names = random.Random(seed), sorted(definitions(version))
    shapes = [shape for shape in CLUSTERS if shape != "zookeeper" or version.startswith("3.")]
    good = [
        ({each: SHARED | own for each, own in CLUSTERS[shape].items()}, name)
        for shape in shapes
        for name in CLUSTERS[shape]
    ]
    drawn = rng.choices(good, k=count)
    return good, [(nodes | {name: damaged(nodes[name], rng, names)}, name) for nodes, name in drawn]


@pytest.mark.parametrize("version", VERSIONS)
def test_the_audit_refuses_what_kafka_refuses_and_nothing_else(tmp_path, version):
    good, bad = cases(version, 600, seed=13)
    assert all(audited(tmp_path, version, nodes).passed for nodes, _ in good)
    answers = real_validation.answers(version, [nodes[name] for nodes, name in good + bad])
    wrong = []
    for (nodes, name), answer in zip(good + bad, answers, strict=True):
        result = audited(tmp_path, version, nodes)
        refused = "will-not-start" in kinds(result)
        if refused != (answer != "accepted") or (refused and result.passed):
            wrong.append((nodes[name], answer))
    assert wrong == []
    assert 0.25 < answers.count("accepted") / len(answers) < 0.75
    assert len({re.sub(r"[\d']+.*", "", answer) for answer in answers}) > 20


@pytest.mark.parametrize("version", VERSIONS)
def test_the_table_of_settings_is_kafkas_own(version):
    assert definitions(version) == {name: Definition(*rest) for name, *rest in real_validation.rows(version)}
