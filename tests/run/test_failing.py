"""Runs that must fail do, and say why."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from junitparser import JUnitXml

from kafkalab.scenario.catalogue import find
from tests.driving import chaos, kafkalab, started, succeed

pytestmark = [pytest.mark.kafka, pytest.mark.usefixtures("scratch")]


def claiming_no_loss(name):
    Path(f"{name}.yaml").write_text(re.sub("lost: (some|all)", "lost: none", find(name).read_text()))
    return f"{name}.yaml"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("leader-kill --min-isr 3", "min.insync.replicas equals the replication factor (3)"),
        pytest.param(
            "leader-kill --rf 1",
            "replication factor (default.replication.factor) is 1",
            marks=pytest.mark.extra,
        ),
        pytest.param("not-enough-replicas --min-isr 1", "min.insync.replicas is 1", marks=pytest.mark.extra),
    ],
)
def test_a_fragile_setting_fails_and_is_named(arguments, cause):
    done = kafkalab(
        "chaos", *arguments.split(), "--junit", "junit.xml", env={"GITHUB_STEP_SUMMARY": "summary.md"}
    )
    assert done.returncode == 1, done.stdout + done.stderr
    assert cause in done.stdout
    assert "FAIL" in done.stdout
    assert JUnitXml.fromfile("junit.xml").failures == 1
    assert "fail" in Path("summary.md").read_text().lower()
    (folder,) = Path("kafkalab-runs").iterdir()
    again = kafkalab("report", folder, "--json")
    assert again.returncode == 1
    assert cause in json.loads(again.stdout)["runs"][0]["reason"]


def test_a_plain_consumer_misses_exactly_the_records_that_are_reported_lost():
    (run,) = chaos(claiming_no_loss("isolated-leader"), "--variant", "acks-1", "--keep", code=1)
    consumer = Consumer(
        {"bootstrap.servers": run["lab"]["bootstrap"], "group.id": "test", "enable.partition.eof": True}
    )
    consumer.assign([TopicPartition(run["topic"], 0, OFFSET_BEGINNING)])
    present = set()
    while not (message := consumer.poll(30)).error():
        present.add(int(message.value().rpartition(b":")[2]))
    consumer.close()
    events = map(json.loads, Path(run["folder"], "history.jsonl").read_text().splitlines())
    acknowledged = {event["id"] for event in events if event.get("outcome") == "acknowledged"}
    assert acknowledged - present == {loss["id"] for loss in run["losses"]}
    assert len(run["losses"]) == run["records"]["lost"] >= 50


@pytest.mark.extra
def test_the_other_loss_scenarios_fail_when_they_claim_no_loss():
    losing = {"unclean-election": "unclean-on", "last-replica-standing": "kafka-3.9", "disk-wipe": "rf-1"}
    variants = [word for variant in losing.values() for word in ("--variant", variant)]
    done = kafkalab("chaos", *map(claiming_no_loss, losing), *variants)
    assert done.returncode == 1
    assert len(re.findall(r"^FAIL .*report.html", done.stdout, re.MULTILINE)) == 3
    assert (
        len(re.findall(r"^found .* lost.*\n +records? \d+.* at offsets? \d+", done.stdout, re.MULTILINE)) == 3
    )


@pytest.mark.slow
def test_nothing_passes_by_default():
    """Each of these is true of the brokers' views for a moment, or never put to the test."""
    claims = {
        "dead-leader": "{leader: old}",
        "dead-isr": "{isr: all}",
        "mere-failover": "{writes: stalled}",
        "flowing": "{reads: frozen}",
    }
    steps = [f"  - {{expect: {claim}, within: 3s, only: {name}}}" for name, claim in claims.items()]
    lines = [
        "about: x",
        "steps:",
        "  - {kill: leader, as: old}",
        *steps,
        "variants:",
        *(f"  {n}: {{}}" for n in claims),
    ]
    Path("claims.yaml").write_text("\n".join(lines))
    runs = chaos("claims.yaml", "--mode", "kraft-combined", code=1)
    assert {run["variant"]: run["verdict"] for run in runs} == dict.fromkeys(claims, "fail")


@pytest.mark.extra
def test_a_broker_that_falls_silent_by_itself_leaves_no_verdict():
    # Within a session the broker is not fenced, which would be an excuse of another kind.
    succeed("up", "--controllers", 1, "--set", "broker.session.timeout.ms=30000")
    pid = next(n["pid"] for n in json.loads(succeed("status", "--json"))["nodes"] if n["name"] == "broker-3")
    steps = "[{write: 1}, {wait: 3s}, {expect: {leader: broker-1}, within: 3s}]"
    Path("calm.yaml").write_text(f"about: x\ntopic: {{replicas: [broker-1, broker-2]}}\nsteps: {steps}\n")
    with started("chaos", "calm.yaml") as run:
        next(line for line in run.stdout if "write 1" in line)
        os.kill(pid, signal.SIGSTOP)
        next(line for line in run.stdout if "broker-3 does not answer" in line)
        os.kill(pid, signal.SIGCONT)
        said = " ".join(run.stdout.read().split())
    assert run.returncode == 3, said
    assert "could not be judged: after 3 s, broker-3 does not answer" in said
