"""`--kubernetes`, on a real kubelet with real brokers. tests/strimzi/run starts those."""

import json
import os
import re
import shutil
import socket
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from kafkalab import Lab
from kafkalab.cluster import users
from kafkalab.lab import health
from kafkalab.lab.attach.kubernetes import attach, cluster_named
from kafkalab.proxy.links.pipes import Pipe
from kafkalab.runtimes.kubernetes import freezing
from kafkalab.spec.security import Security
from kafkalab.waiting import wait_until
from tests.driving import ROOT, chaos, kafkalab, started, succeed
from tests.runtimes import test_contract as contract
from tests.strimzi.cluster import NAME, PASSWORD, STAND_IN, USER, pkcs8

pytestmark = [pytest.mark.kubernetes, pytest.mark.kafka]
extra = pytest.mark.extra
stand_in_only = pytest.mark.skipif(not STAND_IN, reason="it needs the stand-in's image or its authority")
PRODUCER = ["--id-from", "json:id", "--", sys.executable, ROOT / "examples/service/producer.py"]
FIRST = f"{NAME}-brokers-0"
REPEAT = ["--repeat", os.environ.get("KAFKALAB_REPEAT", "1")]


def live(cluster):
    return attach(cluster_named(cluster.flags[1], "limited"), None, print)


def await_step(run, verb):
    said = ""
    while not re.search(rf"✓.* {verb} ", said):
        line = run.stdout.readline()
        assert line, said
        said += line


def test_a_killed_leader_is_replaced_and_two_stopped_brokers_refuse_writes(cluster):
    runs = chaos("leader-kill", "not-enough-replicas", *cluster.flags, "--yes", *REPEAT)
    for run in runs:
        assert run["records"]["acknowledged"] and not run["records"]["lost"]
        logs = [file.read_text() for file in Path(run["folder"]).glob("logs/*brokers*")]
        clean = sum("Terminating process due to signal SIGTERM" in log for log in logs)
        assert (clean, sum("Kafka Server started" in log for log in logs)) == (
            (0, 1) if run["scenario"] == "leader-kill" else (2, 2)
        )


def test_no_fault_is_made_without_consent_or_rights(cluster):
    def refusal(*words):
        done = kafkalab("chaos", *words)
        assert (done.returncode, cluster.traces()) == (2, []), done.stderr
        return done.stderr

    assert "needs its context by name" in refusal("leader-kill", *cluster.flags[:2], "--yes")
    assert re.search(rf"(?s){FIRST}.*add --yes", refusal("leader-kill", *cluster.flags))
    assert "damages a disk" in refusal("disk-wipe", "--variant", "rf-3", *cluster.flags, "--yes")
    cluster.kubectl("label", "namespace", cluster.namespace, "pod-security.kubernetes.io/enforce=baseline")
    try:
        assert "NET_ADMIN" in refusal("leader-kill", "client-safety", *cluster.flags, "--yes")
    finally:
        cluster.kubectl("label", "namespace", cluster.namespace, "pod-security.kubernetes.io/enforce-")
    cluster.kubectl("annotate", "kafka", NAME, "kafkalab/allow-faults-")
    try:
        assert "does not allow faults" in refusal("leader-kill", *cluster.flags, "--yes")
    finally:
        cluster.kubectl("annotate", "kafka", NAME, "kafkalab/allow-faults=true")


@stand_in_only
def test_the_audit_tells_that_all_share_one_machine(cluster):
    done = kafkalab("audit", *cluster.flags[:2], "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["survives"], found["controllers"]) == (1, 0, 1)
    assert "shared-machine" in {each["kind"] for each in found["findings"] if each["severity"] == "error"}
    safe = {each["down"]: each["safe"] for each in found["outages"]}
    assert (safe[FIRST], safe["machine node"]) == (True, False)


@extra
def test_a_frozen_leader_is_replaced(cluster):
    chaos("leader-pause", *cluster.flags, "--yes", *REPEAT)


@extra
def test_a_safe_client_passes_through_the_tap_and_one_with_acks_1_fails(cluster):
    for run in chaos("client-safety", *cluster.flags, "--yes", *REPEAT, *PRODUCER):
        assert all(step["ok"] for step in run["steps"])
        assert next(each for each in run["tallies"] if each["witness"] == "tap")["acknowledged"]
    for run in chaos("client-safety", *cluster.flags, "--yes", *REPEAT, *PRODUCER, "--acks", "1", code=1):
        assert run["verdict"] == "fail" and "acks=1" in run["reason"]


@extra
def test_one_command_plays_what_applies_and_nodes_are_broken_by_hand(cluster):
    done = kafkalab("test", "--json", *cluster.flags, "--yes", *PRODUCER)
    played = {each["scenario"]: each["verdict"] for each in json.loads(done.stdout)["scenarios"]}
    assert (done.returncode, played["client-safety"], played["connection-safety"]) == (0, "pass", "pass"), (
        done
    )
    succeed("node", "pause", FIRST, *cluster.flags, "--yes")
    assert re.search(rf"{FIRST} .*paused", succeed("status", *cluster.flags))
    succeed("node", "resume", FIRST, *cluster.flags, "--yes")


@extra
def test_the_operator_rolls_and_a_drain_keeps_to_the_budget(cluster):
    def uids():
        return {pod["metadata"]["uid"] for pod in cluster.get("pods")["items"]}

    before = uids()
    [run] = chaos("operator-roll", *cluster.flags, "--yes")
    assert not before & uids() and not run["records"]["lost"]


@extra
@pytest.mark.parametrize(
    "check",
    [
        contract.test_a_stopped_leader_has_handed_over,
        contract.test_a_paused_leader_is_replaced_and_wakes_as_a_follower,
        contract.test_an_isolated_leader_serves_clients_and_is_observed_until_it_is_healed,
    ],
)
def test_the_contract_of_every_runtime(cluster, check):
    topic = Lab(live(cluster)).create_topic(check.__name__)
    topic.produce("before")
    check(topic)
    topic.delete()


@extra
@pytest.mark.parametrize("fault", ["kill", "stop", "pause", "cut"])
def test_another_machine_mends_what_a_dead_kafkalab_left(cluster, tmp_path, monkeypatch, fault):
    (tmp_path / "hold.yaml").write_text(
        f"steps: [{{{fault}: {FIRST}}}, {{wait: 300s}}, {{expect: {{writes: accepted}}}}]"
    )
    with monkeypatch.context() as patch:
        patch.setenv("KAFKALAB_STATE_DIR", str(tmp_path / "lost"))
        run = started("chaos", "hold.yaml", *cluster.flags, "--yes")
    await_step(run, fault)
    family = [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]
    for process in family:
        process.suspend()
    for process in family:
        process.kill()
    run.communicate()
    shutil.rmtree(tmp_path / "lost")
    assert any(trace.startswith(FIRST) for trace in cluster.traces())
    second = kafkalab("chaos", "leader-kill", *cluster.flags, "--yes")
    assert second.returncode == 2 and "another kafkalab holds" in second.stderr
    assert "its faults are undone" in succeed("down", *cluster.flags)
    cluster.await_ready()
    assert health.sickness(live(cluster), 60) is None


@extra
def test_a_pause_and_a_cut_end_by_themselves(cluster, monkeypatch):
    monkeypatch.setattr(freezing, "EXPIRY", 12)
    lab = Lab(live(cluster))
    topic = lab.create_topic("expiring")
    _, paused, cut = topic.replicas()
    cut.isolate()
    paused.pause()
    topic.wait_for(isr=1)
    wait_until("a full ISR", lambda: None if len(topic.describe()[0].isr) == 3 else "it is short", 60)
    assert "its faults are undone" in succeed("down", *cluster.flags)
    Lab(live(cluster)).topic("expiring").delete()


@extra
def test_a_lost_connection_to_kubernetes_gives_no_verdict(cluster, tmp_path, monkeypatch):
    config = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
    server, carried = urlsplit(config["clusters"][0]["cluster"]["server"]), []

    def dial():
        carried.append(socket.create_connection((server.hostname, server.port)))
        return carried[-1]

    pipe = Pipe(dial)
    config["clusters"][0]["cluster"] |= {
        "server": f"https://127.0.0.1:{pipe.port}",
        "tls-server-name": "kubernetes.default.svc",
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    (tmp_path / "hold.yaml").write_text(
        "steps:\n  - pause: follower\n    as: it\n  - wait: 8s\n  - resume: it\n  - expect: {isr: all}\n"
    )
    with monkeypatch.context() as patch:
        patch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
        run = started("chaos", "hold.yaml", *cluster.flags, "--yes")
    await_step(run, "pause")
    pipe.close()
    for each in (each for each in carried if each.fileno() >= 0):
        each.shutdown(socket.SHUT_RDWR)
    time.sleep(3)
    pipe = Pipe(dial, pipe.port)
    said = run.communicate(timeout=200)[0]
    pipe.close()
    assert run.returncode == 3 and "lost touch" in said, said


@extra
@stand_in_only
@pytest.mark.parametrize("login", ["scram", "certificate"])
def test_a_secured_listener_is_reached_as_a_kafka_user(cluster, login):
    if login == "scram":
        users.set_scram_user(live(cluster).admin, 0, Security("SASL_SSL", "SCRAM-SHA-512", USER, PASSWORD))
        cluster.secret(USER, {"password": PASSWORD.encode()})
    else:
        leaf = cluster.authority.issue_cert(USER)
        cluster.secret(USER, {"user.crt": leaf.cert_chain_pems[0].bytes(), "user.key": pkcs8(leaf)})
    Path("drop.yaml").write_text("steps:\n  - drop_answer: Produce\n  - expect: {writes: accepted}\n")
    [run] = chaos("drop.yaml", *cluster.flags, "--kafka-user", USER, "--yes", *PRODUCER)
    assert not any(PASSWORD in file.read_text() for file in Path(run["folder"]).rglob("*.*"))


@extra
@stand_in_only
@pytest.mark.parametrize(("mistake", "code"), [("", 0), ("commit-early", 1)])
def test_the_shop_in_pods_gets_both_its_verdicts(cluster, tmp_path, mistake, code):
    shop = ROOT / "examples/shop"
    variables = {
        "KAFKA_BOOTSTRAP_SERVERS": f"{NAME}-kafka-bootstrap:9092",
        "SHOP_DB_HOST": "shop-db",
        "SHOP_BIND": "0.0.0.0",
        "SHOP_MISTAKE": mistake,
    }
    env = [{"name": name, "value": value} for name, value in variables.items()]
    for name, arguments in {
        "db": ["8080", f"{tmp_path}/db"],
        "api": ["8080", "8080"],
        "worker": ["8080"],
    }.items():
        labels, ports = {"app": f"shop-{name}"}, [] if name == "worker" else [8080]
        pod = cluster.pod(
            ["python3", "-B", f"{shop}/{name}.py", *arguments], ports, [shop, tmp_path], env=env
        )
        template = {"metadata": {"labels": labels}, "spec": {**pod, "shareProcessNamespace": True}}
        cluster.apply(
            "apps/v1",
            "Deployment",
            f"shop-{name}",
            spec={"selector": {"matchLabels": labels}, "template": template},
        )
        cluster.apply("v1", "Service", f"shop-{name}", spec={"selector": labels, "ports": [{"port": 8080}]})
    cluster.kubectl("wait", "deployments", "--all", "--for=condition=Available")
    system = re.findall(r"(?s)```yaml\n(processes:.*?)```", (ROOT / "docs/kubernetes.md").read_text())[0]
    Path("kafkalab.yaml").write_text(f"{system}drain: 5s\n")
    try:
        [run] = chaos("system-safety", "--system", "kafkalab.yaml", *cluster.flags, "--yes", code=code)
        assert all(each["spec"]["replicas"] == 1 for each in cluster.get("deployments")["items"])
    finally:
        cluster.kubectl("delete", "deployments", "--all", "--cascade=foreground")
        Lab(live(cluster)).topic("orders").delete()
    assert bool(run["system"]["lost"]) == bool(mistake)
