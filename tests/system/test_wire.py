"""Programs that tell kafkalab nothing, judged by what the tap sees, on real brokers."""

import shlex
import sys
from collections import Counter
from pathlib import Path

import pytest

from benchmarks.clients.programs import HERE, build
from tests.driving import chaos

pytestmark = [pytest.mark.kafka, pytest.mark.slow]
FLAWED = [sys.executable, Path(__file__).with_name("flawed_service.py"), "unlisted"]
FAILED_OVER = "{expect: {leader: {not: old}, writes: accepted}}"


def scenario(*steps):
    Path("scenario.yaml").write_text(f"steps: [{', '.join(steps)}, {{expect: {{isr: all}}}}]\n")
    return "scenario.yaml"


def together(topic, commands):
    """One program that runs these, on a topic that kafkalab has to find."""
    script = " & ".join(shlex.join(map(str, command)) for command in commands)
    return ["--", "env", f"KAFKALAB_TOPIC={topic}", "sh", "-c", f"{script} & wait"]


def test_the_counts_agree_with_the_own_accounts_of_four_stock_clients(lab, tmp_path):
    """The topic's leader is not the one that kafkalab would choose, so the cut hits only if it was found."""
    topic = lab.create_topic("stock", replicas=lab.brokers[::-1])
    programs = {
        "confluent-kafka-python": [sys.executable, HERE / "python/with_confluent_kafka.py"],
        "kafka-python": [sys.executable, HERE / "python/with_kafka_python.py"],
        "aiokafka": [sys.executable, HERE / "python/with_aiokafka.py"],
        "apache-kafka-java": build("java", tmp_path),
    }
    commands = [[*command, "produce", "--account", name] for name, command in programs.items()]
    steps = scenario("{wait: 3s}", "{cut: leader, as: old}", FAILED_OVER, "{heal: all}", "{wait: 3s}")
    (run,) = chaos(steps, "--recover-within", 60, *together(topic.name, commands), code=1)
    assert run["reason"].startswith("aiokafka sent acks=1; broker-3 acknowledged")
    assert run["reason"].endswith('Pass acks="all".')
    clients, stored = {client["software"]: client for client in run["clients"]}, Counter(topic.values())
    assert {name: (each["acks"], each["idempotent"]) for name, each in clients.items()} == {
        "confluent-kafka-python": ("all", False),
        "kafka-python": ("all", True),
        "aiokafka": (1, False),
        "apache-kafka-java": ("all", True),
    }
    for name, client in clients.items():
        delivered = Path(name).read_bytes().split()
        assert client["acknowledged"] == len(delivered)
        assert client["lost"] == sum(value not in stored for value in delivered)
    assert sum(client["duplicated"] for client in clients.values()) == stored.total() - len(stored)


def test_no_codec_is_taken_for_loss_where_the_broker_rewrites_and_compacts(lab):
    rewriting = {"compression.type": "gzip", "message.timestamp.type": "LogAppendTime"}
    topic = lab.create_topic(
        "codecs", settings=rewriting | {"cleanup.policy": "compact", "segment.ms": "1000"}
    )
    codecs = ["none", "gzip", "snappy", "lz4", "zstd"]
    commands = [[*FLAWED, f"codec={codec}", "keys=10"] for codec in codecs]
    steps = scenario("{wait: 1s}", "{pause: leader, as: old}", FAILED_OVER, "{resume: old}")
    (run,) = chaos(steps, "--guarantee", "exactly-once", *together(topic.name, commands))
    assert {client["client_id"]: client["lost"] for client in run["clients"]} == dict.fromkeys(codecs, 0)
    assert run["not_checked"] == []
    assert len(topic.values()) < sum(client["acknowledged"] for client in run["clients"]), (
        "nothing was compacted"
    )


def test_a_group_that_jumps_over_records_fails(lab):
    program = together(lab.create_topic("jumps").name, [[*FLAWED, "group=jumper", "jumps"]])
    (run,) = chaos(scenario("{pause: coordinator, as: old}", "{wait: 1s}", "{resume: old}"), *program, code=1)
    assert run["reason"].startswith("The group jumper committed past")


@pytest.mark.extra
def test_with_acks_0_a_record_that_is_absent_is_lost(lab):
    program = together(lab.create_topic("unconfirmed").name, [[*FLAWED, "acks=0"]])
    (run,) = chaos(scenario("{cut: leader, as: old}", FAILED_OVER, "{heal: all}"), *program, code=1)
    assert run["reason"].startswith("confluent-kafka sent acks=0; it never learnt")
