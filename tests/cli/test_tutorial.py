"""The docs' commands and code, run as they are written."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import uuid

import pytest
from confluent_kafka import Producer

from kafkalab import Lab
from kafkalab.waiting import wait_until
from tests.driving import COMMAND, ROOT, chaos, kafkalab, succeed

pytestmark = [pytest.mark.kafka, pytest.mark.usefixtures("scratch")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def commands(page):
    """Each with the variable that it sets, if any, and the output that the page shows."""
    console = "".join(blocks(page, "console"))
    return re.findall(r"^\$ (?:(\w+)=(\S+) )?kafkalab (.*)\n((?:[^$].*\n)*)", console, re.MULTILINE)


def shows(done, shown):
    pattern = ".*".join(re.escape(part) for part in " ".join(shown.split()).split("…"))
    return re.search(pattern.replace(r"\ .*\ ", ".*"), " ".join((done.stdout + done.stderr).split()))


def test_the_tutorial():
    assert len(commands("tutorial.md")) > 10
    for _, _, command, shown in commands("tutorial.md"):
        done = kafkalab(*shlex.split(command))
        assert done.returncode == int(shown.startswith("error")), done.stderr
        assert shows(done, shown), done
        if command.startswith("consume"):  # the page also says which records cannot be read
            assert done.stdout == shown


@pytest.mark.extra
def test_the_shops_tutorial(scratch, monkeypatch):
    shutil.copytree(ROOT / "examples/shop", scratch, dirs_exist_ok=True)
    assert blocks("shop.md", "yaml")[0] in (scratch / "kafkalab.yaml").read_text()
    assert len(commands("shop.md")) == 3
    for _, mistakes, command, shown in commands("shop.md"):
        monkeypatch.setenv("SHOP_MISTAKE", mistakes)
        done = kafkalab(*shlex.split(command))
        assert (done.returncode, bool(shows(done, shown))) == (int("FAIL" in shown), True), done


@pytest.mark.extra
def test_the_api_page():
    whole, fragment = blocks("api.md", "python")
    exec(whole, {})
    with Lab.start(mode="kraft-combined", brokers=1) as lab:
        orders = lab.create_topic("orders")
        exec(fragment, {"lab": lab, "producer": Producer(lab.client_config)})
        assert set(orders.values()) == {b"one"}


@pytest.mark.extra
def test_faults_and_topics_by_hand():
    status = json.loads(succeed("up", "--mode", "kraft-combined", "--racks", 3, "--json"))
    refused = kafkalab("topic", "create", "wide", "--replication-factor", 4)
    assert (refused.returncode, "INVALID_REPLICATION_FACTOR" in refused.stderr) == (1, True)
    succeed("topic", "create", "--topic", "orders", "--replica-assignment", "1:2:3")
    # Any one broker bootstraps a client.
    assert "broker 1" in succeed(
        "produce", "orders", "a", "b", "--bootstrap-server", status["nodes"][2]["address"]
    )
    assert succeed("consume", "orders", "--group", "g", "--from-beginning", "--max-messages", 1) == "a\n"
    assert succeed("consume", "orders", "--group", "g") == "b\n"
    assert "min.insync.replicas 1" in succeed("topic", "alter", "orders", "--min-isr", 1, "--partitions", 2)
    assert "added broker-4" in succeed("node", "add")
    succeed("topic", "reassign", "orders", "--from", "broker-3", "--to", "broker-4")

    def first_partition(*via):
        return json.loads(succeed("topic", "describe", "orders", "--json", *via))["topics"][0]["partitions"][
            0
        ]

    moved = first_partition()
    assert (moved["replicas"], moved["log_ends"]) == ([1, 2, 4], {"1": 2, "2": 2, "4": 2})
    assert moved["bytes"]["4"] == moved["bytes"]["1"] > 0
    succeed("node", "isolate", "leader", "--topic", "orders")
    assert "cut from the cluster" in succeed("status")
    wait_until("a failover", lambda: None if first_partition()["leader"] == 2 else "no", 30)
    assert first_partition("--via", "broker-1")["leader"] == 1
    succeed("node", "heal")
    assert "Kafka Server started" in succeed("node", "logs", "broker-4")
    again = kafkalab("node", "start", "broker-4")
    assert (again.returncode, "it is running" in again.stderr) == (2, True)


@pytest.mark.extra
def test_the_live_view_fits_and_follows_a_cluster_that_froze():
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    succeed("up", "--controllers", 1)
    succeed("topic", "create", "calm", "--replica-assignment", ",".join(["1:2"] * 198))
    succeed("topic", "create", "single", "--replica-assignment", "3")
    succeed("topic", "create", "strict", "--replica-assignment", "1:3")
    tmux = ["tmux", "-u", "-L", uuid.uuid4().hex]

    def await_screen(*texts):
        def missing():
            screen = subprocess.run([*tmux, "capture-pane", "-p"], capture_output=True, text=True).stdout
            return None if re.search(".*".join(texts), screen, re.DOTALL) else screen

        wait_until(" and ".join(texts), missing, 30, 0.2)

    subprocess.run([*tmux, "new", "-d", "-x", "80", "-y", "24", *COMMAND, "status", "--watch"], check=True)
    try:
        await_screen("200 partitions", "more, none worse", "latest changes")
        succeed("node", "pause", "broker-3")
        await_screen(
            "1 offline · 1 below min ISR", "single-0 +offline", "strict-0 +below min ISR", "calm-0 +ok"
        )
        succeed("node", "pause", "controller-1")
        await_screen("no active controller", "controller-1: running → paused")
    finally:
        subprocess.run([*tmux, "kill-server"], check=True)


@pytest.mark.extra
def test_the_scenario_pages_examples_pass(scratch):
    whole = [block for block in blocks("scenarios.md", "yaml") if "steps:" in block]
    for number, block in enumerate(whole):
        (scratch / f"example-{number}.yaml").write_text(block)
    files = sorted(scratch.glob("*.yaml"))
    (aimed,) = [file for file in files if ": service" in file.read_text()]
    assert len(chaos(*(file for file in files if file != aimed))) >= len(whole) > 3
    chaos(aimed, "--", sys.executable, ROOT / "examples/service/consumer.py")
