"""`kafkalab test` and its faults, on real brokers."""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest
from confluent_kafka import Consumer, Producer

from kafkalab import Lab
from kafkalab.history.events import Fault
from kafkalab.history.loading import read_history
from kafkalab.waiting import wait_until
from tests.driving import chaos, kafkalab, leftovers

pytestmark = pytest.mark.kafka

SERVICE = ["--", sys.executable, str(Path(__file__).with_name("service.py"))]
LAB = ["--runtime", "local", "--controllers", "1"]
# In a group of KIP-848 the brokers set these.
SHORT = {
    6000: ["session.timeout", "min.session.timeout"],
    1000: ["heartbeat.interval", "min.heartbeat.interval"],
}


def made(scenario):
    return {fault.action for fault in read_history(Path(scenario["page"]).parent).of(Fault)}


@pytest.mark.slow
def test_a_safe_service_survives_all_that_applies(tmp_path):
    cluster = ["--security-protocol", "SASL_PLAINTEXT", "--set", "unclean.leader.election.enable=true"]
    done = kafkalab("test", *LAB, *cluster, "--junit", "all.xml", *SERVICE, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[-1].startswith("PASS        Your service survived 7 scenarios")
    assert done.stderr.count("starting a temporary lab") == 1 and leftovers() == []
    found = json.loads((tmp_path / "kafkalab-runs/0001-test/result.json").read_text())["scenarios"]
    passed = [{**each, "page": tmp_path / each["page"]} for each in found if each["verdict"] == "pass"]
    assert {action for each in passed for action in made(each)} >= {
        *("kill", "pause", "half_open", "quiet", "move", "add_partitions", "expire_logins", "truncate")
    }
    assert ElementTree.parse(tmp_path / "all.xml").getroot().get("failures") == "0"


@pytest.mark.slow
def test_a_consumer_that_starts_at_the_end_fails_and_one_with_a_fixed_port_gets_a_guest(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flaws = ["--port", port, "--set", "auto.offset.reset=latest"]
    done = kafkalab("test", *LAB, "--skip", "client-safety", "--json", "--out", tmp_path, *SERVICE, *flaws)
    assert done.returncode == 1, done.stdout + done.stderr
    found = {each["scenario"]: each for each in json.loads(done.stdout)["scenarios"]}
    assert "Address already in use" in found["rebalance-safety"]["reason"]
    assert found["guest-member"]["verdict"] == "pass" and "rebalance" in made(found["guest-member"])
    assert "auto.offset.reset=earliest" in found["change-safety"]["reason"]
    assert found["change-safety"]["command"].startswith("kafkalab chaos change-safety")
    assert found["client-errors"]["verdict"] == "skipped"


@pytest.mark.extra
@pytest.mark.parametrize(
    "setting",
    [
        "group.protocol=consumer",
        "partition.assignment.strategy=cooperative-sticky",
        "group.instance.id=i{instance}",
    ],
)
def test_every_kind_of_group_survives_its_rebalances(setting, tmp_path):
    sessions = [f"--set=group.consumer.{key}.ms={ms}" for ms, keys in SHORT.items() for key in keys]
    both = ["rebalance-safety", "guest-member", "--instances", "2", "--out", tmp_path]
    for run in chaos(*both, *LAB, *sessions, *SERVICE, "--set", setting):
        assert {step["step"].split()[0] for step in run["steps"] if step["skipped"]} <= {
            "pause",
            "wait",
            "resume",
        }
        assert (
            sum(step["ok"] is True and step["verb"] in ("handover", "rebalance") for step in run["steps"]) > 1
        )


@pytest.mark.slow
def test_a_topic_that_is_made_again_and_the_methods_of_the_api(tmp_path):
    scenario = tmp_path / "remake.yaml"
    scenario.write_text("steps:\n- expect: {isr: all}\n- remake: topic\n- expect: {writes: accepted}\n")
    with Lab.start(runtime="local", controllers=1) as lab:
        orders = lab.create_topic("orders", settings={"retention.ms": 123_000})
        orders.produce("kept")
        with orders.truncating():
            orders.produce("cut", timeout=30)
            assert orders.values() == [b"kept", b"cut"]
        assert orders.produce("next") == 1 and orders.values() == [b"kept", b"next"]

        leader, before = orders.leader(), lab.bootstrap
        address = leader.move()
        assert address in lab.bootstrap.split(",") and address not in before and orders.leader() == leader

        orders.add_partitions(2)
        orders.remake()
        assert len(orders.describe()) == 3 and orders.values() == [] and orders.produce("new") == 0

        producer, errors = Producer({**lab.client_config, "socket.timeout.ms": 1000}), []
        for _ in range(2):
            producer.produce("orders", "sent", partition=0, on_delivery=lambda error, _: errors.append(error))
            assert producer.flush(60) == 0 and orders.leader().half_open() >= 1
        assert errors == [None, None]

        consumer, revoked = Consumer({**lab.client_config, "group.id": "g", "heartbeat.interval.ms": 200}), []
        consumer.subscribe(["orders"], on_revoke=lambda *_: revoked.append(1))
        wait_until(
            "it to join", lambda: None if consumer.poll(0.1) or consumer.assignment() else "not yet", 60
        )
        with ThreadPoolExecutor() as pool:
            visit = pool.submit(lab.rebalance, "g", ["orders"], 0.5)
            while not visit.done():
                consumer.poll(0.1)
        assert visit.result() is None and revoked and lab.close_idle(0) >= 1
        consumer.close()
    [run] = chaos(scenario, "--out", tmp_path, *LAB, *SERVICE)
    assert run["records"]["lost"] == 0 and run["client"]["lost"] == [] and run["client"]["skipped"] == []


@pytest.mark.slow
def test_a_share_consumer_must_go_on_acknowledging(tmp_path):
    worker = ["--", sys.executable, str(Path(__file__).with_name("share_worker.py"))]
    with Lab.start(name="default", runtime="local", controllers=1):
        [sound] = chaos("leader-kill", "--out", tmp_path, *worker)
        [stopped] = chaos("leader-kill", "--out", tmp_path, "--recover-within", "5", *worker, "400", code=1)
    assert next(each for each in sound["tallies"] if each["witness"] == "tap")["skipped"] == 0
    assert "stopped acknowledging records in the share group" in stopped["reason"]
