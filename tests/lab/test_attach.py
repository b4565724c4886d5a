"""`--attach`, on the example project and on a rendered file that runs by itself."""

import json
import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

from kafkalab import Lab
from kafkalab.runtimes.docker.engine import compose_command
from kafkalab.spec.ports import PortPicker, is_free
from kafkalab.waiting import wait_until
from tests.driving import COMMAND, ROOT, STANDIN, chaos, docker, flags, kafkalab, started, succeed

pytestmark = [pytest.mark.kafka, pytest.mark.docker, pytest.mark.slow]
ATTACH = ["--attach", "compose.yaml"]
THEIRS = [
    "--topic",
    "orders",
    "--group",
    "billing",
    "--acked",
    "sent.txt",
    "--seen",
    "seen.txt",
    "--id-from",
    "json:id",
]


def compose(*arguments):
    return subprocess.run([*compose_command(), *arguments], check=True, capture_output=True, text=True).stdout


@contextmanager
def running(*options):
    try:
        compose("up", "--detach", *options)
        yield
    finally:
        compose("down", "--volumes", "--timeout", "0")


@pytest.fixture
def example(scratch, monkeypatch):
    shutil.copytree(ROOT / "examples", "examples")
    monkeypatch.chdir("examples/compose-project")
    monkeypatch.setenv("COMPOSE_PROJECT_NAME", f"shop-{os.getpid()}")
    monkeypatch.setenv("KAFKA_IMAGE", STANDIN["kraft"].format(version="4.3.2"))
    monkeypatch.setenv("PYTHON_IMAGE", STANDIN["base"])
    picker = PortPicker(is_free, familiar=False)
    for number in (1, 2, 3):
        monkeypatch.setenv(f"PORT{number}", str(picker.pick("client")))
    return Path("compose.yaml")


def change(file, old, new):
    lines = file.read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if old in line]
    file.write_text(file.read_text().replace(old, new))
    return number


def containers():
    """Each container's id, state and mounts."""
    details = json.loads(docker("inspect", *compose("ps", "--all", "--quiet").split()))
    return {
        d["Id"]: (d["State"]["Status"], sorted(mount["Source"] for mount in d["Mounts"])) for d in details
    }


def rules(*services):
    listing = ["run", "--rm", "--cap-add=NET_ADMIN"]
    nodes = compose("ps", "--quiet", *services or ("kafka1", "kafka2", "kafka3")).split()
    return "".join(
        docker(*listing, f"--network=container:{node}", STANDIN["base"], "nft", "list", "tables")
        for node in nodes
    )


def test_the_example_passes_and_is_left_as_it_was(example):
    down = kafkalab("status", *ATTACH)
    assert (down.returncode, "is not up" in down.stderr) == (3, True)
    with running():
        refused = kafkalab("chaos", "client-safety", *ATTACH, *THEIRS)
        assert (refused.returncode, "--yes" in refused.stderr, "(kafka2)" in refused.stderr) == (
            2,
            True,
            True,
        )
        for scenario in ("disk-wipe", "isolated-leader", "quorum-size"):
            assert kafkalab("chaos", scenario, *ATTACH, "--yes").returncode == 2
        lab = Lab.attach(json.loads(succeed("status", *ATTACH, "--json"))["name"])
        wait_until(
            "orders",
            lambda: None if Path("seen.txt").exists() and Path("seen.txt").read_text() else "none",
            90,
        )
        records, before = lab.topic("orders").values(), (containers(), rules())

        (run,) = chaos("client-safety", *ATTACH, *THEIRS, "--yes")

        assert (run["client"]["lost"], run["client"]["skipped"]) == ([], [])
        assert run["client"]["acknowledged"] > 100
        assert lab.topic("orders").values()[: len(records)] == records != []
        assert [topic.name for topic in lab.topics()] == ["orders"]
        assert [group for node in lab.brokers for group in lab._live.coordinators.groups_of(node.id)] == [
            "billing"
        ]
        assert (containers(), rules()) == before

        Path("worker.yaml").write_text(
            "steps: [expect: {isr: all}, pause: billing, resume: billing, kill: billing, wait: 1s]"
        )
        whole = ["worker.yaml", *ATTACH, "--system", "kafkalab.yaml"]
        refused = kafkalab("chaos", *whole)
        assert (refused.returncode, "(billing)" in refused.stderr) == (2, True)
        started_at = [
            "inspect",
            "--format",
            "{{.State.StartedAt}}",
            compose("ps", "--quiet", "billing").strip(),
        ]
        first_start = docker(*started_at)

        (run,) = chaos(*whole, "--yes")

        seen = Counter(re.findall(r"^[0-9]{15}$", Path("seen.txt").read_text(), re.MULTILINE))
        assert (run["system"]["accepted"], run["system"]["lost"], run["not_checked"]) == (len(seen), 0, [])
        assert run["system"]["duplicated"] == sum(count > 1 for count in seen.values())
        assert docker(*started_at) != first_start
        assert (containers(), rules()) == before


@pytest.mark.extra
def test_the_example_is_mended_after_faults_by_hand_and_after_a_killed_run(example):
    with running("kafka1", "kafka2", "kafka3"):
        lab = Lab.attach(json.loads(succeed("status", *ATTACH, "--json"))["name"])
        lab.create_topic("orders")
        before = containers(), rules()

        succeed("node", "pause", "kafka2", *ATTACH, "--yes")
        states = {
            node["name"]: node["state"] for node in json.loads(succeed("status", *ATTACH, "--json"))["nodes"]
        }
        assert states == {"kafka1": "running", "kafka2": "paused", "kafka3": "running"}
        succeed("node", "resume", "kafka2", *ATTACH)
        assert kafkalab("node", "add", *ATTACH).returncode == 2

        # Now kafkalab dies with one container killed and another cut off.
        Path("both.yaml").write_text(
            "about: x\nsteps:\n- {cut: kafka1, from: kafka2}\n- kill: kafka3\n- wait: 60s\n- expect: {isr: all}\n"
        )
        with subprocess.Popen(
            [*COMMAND, "chaos", "both.yaml", *ATTACH, "--yes"], stdout=subprocess.PIPE, text=True
        ) as owner:
            next(line for line in owner.stdout if "kill kafka3" in line)
            assert "kafkalab" in rules("kafka1")
            owner.send_signal(signal.SIGKILL)
        wait_until("the reaper", lambda: "at work" if lab._live.store.load().borrowed else None, 120, 0.5)
        assert [topic.name for topic in lab.topics()] == ["orders"]
        assert "let go" in succeed("down", "--all")
        assert (containers(), rules()) == before


@pytest.mark.extra
def test_one_copy_of_the_offsets_fails_and_points_at_the_line(example):
    line = change(example, "OFFSETS_TOPIC_REPLICATION_FACTOR: 3", "OFFSETS_TOPIC_REPLICATION_FACTOR: 1")
    with running():
        (run,) = chaos("client-safety", *ATTACH, *THEIRS, "--yes", "--ready-timeout", 30, code=1)
    assert (
        f"billing stopped committing: offsets.topic.replication.factor is 1 (compose.yaml:{line})"
        in run["reason"]
    )


def test_a_producer_on_acks_1_fails_and_the_lost_ids_are_listed(example):
    change(example, "--acks=all", "--acks=1")
    with running():
        done = kafkalab("chaos", "client-safety", *ATTACH, *THEIRS, "--yes")
    assert done.returncode == 1
    (result,) = Path("kafkalab-runs").glob("*/result.json")
    lost = json.loads(result.read_text())["runs"][0]["client"]["lost"]
    assert lost[0] in done.stdout
    assert set(lost) <= set(Path("sent.txt").read_text().split())


@pytest.mark.extra
def test_a_rendered_file_runs_alone_and_passes_on_stock_zookeeper_timers(scratch):
    port = PortPicker(is_free, familiar=False).pick("client")
    name = f"alone-{os.getpid()}"
    succeed(
        "render",
        *flags("docker", "zookeeper"),
        "--zookeepers",
        1,
        "--timers",
        "kafka",
        "--name",
        name,
        "--port",
        port,
        "-o",
        "compose.yaml",
    )
    with running("--wait"):
        inside = (
            "from confluent_kafka import Producer; p = Producer({'bootstrap.servers': 'broker-1:19092'});"
            "p.produce('greetings', 'from a container'); exit(p.flush(60))"
        )
        docker("run", "--rm", f"--network=kafkalab-{name}_default", STANDIN["base"], "python3", "-c", inside)
        from_host = ["greetings", "--bootstrap-server", f"127.0.0.1:{port}"]
        succeed("produce", *from_host, input="from the host\n")
        assert succeed("consume", *from_host, "--from-beginning") == "from a container\nfrom the host\n"

        (run,) = chaos("leader-kill", *ATTACH, "--yes")
    assert run["failovers"][0]["seconds"] > 10  # Kafka's 18 s session, and not the lab's 3 s


@pytest.mark.extra
def test_what_would_spoil_a_verdict_gets_none(example):
    Path("quiet.yaml").write_text(
        "about: x\nsteps:\n- expect: {isr: all}\n- wait: 15s\n- expect: {isr: all}\n"
    )
    with running("kafka1", "kafka2", "kafka3"):
        succeed("status", *ATTACH)

        # The restart policy hides a crash.
        with started("chaos", "quiet.yaml", *ATTACH, "--yes") as owner:
            next(line for line in owner.stdout if "expect ISR all" in line)
            compose("exec", "-T", "kafka3", "bash", "-c", "kill 1")
            said = owner.stdout.read()
        assert (owner.returncode, "kafka3 exited by itself" in said) == (3, True), said

        succeed("node", "kill", "kafka1", *ATTACH, "--yes")
        absent = {"KAFKALAB_HELPER_IMAGE": "127.0.0.1:1/absent:1"}
        done = kafkalab("node", "isolate", "kafka2", *ATTACH, "--yes", env=absent)
        assert (done.returncode, "cannot get the image" in done.stderr) == (3, True)
        succeed("down", "--all", env=absent)
        assert {state for state, _ in containers().values()} == {"running"}

        text = example.read_text()
        Path("two.yaml").write_text(text[: text.index("  kafka3:")])
        done = kafkalab("status", "--attach", "two.yaml")
        assert (done.returncode, "has 3 brokers and the files describe 2" in done.stderr) == (3, True), (
            done.stderr
        )


def test_a_broker_that_the_host_cannot_reach_gets_the_lines_to_add(example):
    example.write_text(example.read_text().replace("HOST://localhost", "HOST://kafka1"))
    with running("kafka1", "kafka2", "kafka3"):
        done = kafkalab("status", *ATTACH)
    assert done.returncode == 3
    assert "kafka1 has no plaintext listener that this machine can reach" in done.stderr
    assert "KAFKALAB://127.0.0.1:39092" in done.stderr


@pytest.mark.parametrize("file", sorted((ROOT / "compose").glob("*.yaml")), ids=lambda file: file.stem)
def test_compose_accepts_the_ready_made_files(file):
    assert "broker-3" in compose("--file", str(file), "config", "--services")
