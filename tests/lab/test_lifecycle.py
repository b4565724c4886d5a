"""Starting, keeping and removing real labs, also when things go wrong."""

import json
import random
import signal
import subprocess
import time
from dataclasses import asdict

import pytest

from kafkalab import Lab, processes
from kafkalab.lab.state import Store
from kafkalab.spec.versions import KNOWN
from tests.driving import SMALL, flags, kafkalab, leftovers, started, succeed, wait_for_no_leftovers

pytestmark = [pytest.mark.kafka, pytest.mark.usefixtures("scratch")]
MODES = ["kraft", "kraft-combined", "zookeeper"]
extra, on_docker = pytest.mark.extra, [pytest.mark.docker, pytest.mark.slow]


@pytest.mark.parametrize("runtime", ["local", pytest.param("docker", marks=on_docker)])
def test_a_broker_that_dies_on_a_setting_is_reported_and_nothing_is_left(runtime):
    done = kafkalab("up", *flags(runtime), "--controllers", 1, "--set", "num.io.threads=many")
    assert done.returncode == 3
    assert "exited with code 1 while starting" in done.stderr
    assert "Invalid value many for configuration num.io.threads" in done.stderr
    assert leftovers(runtime) == []


@pytest.mark.docker
@pytest.mark.parametrize(
    ("image", "said"),
    [
        ("127.0.0.1:1/absent:1", "could not pull 127.0.0.1:1/absent:1"),
        ("kafkalab-standin/apache/kafka:3.9.2", "run Kafka 3.9.2"),
    ],
)
def test_a_wrong_image_is_reported_and_nothing_is_left(image, said):
    done = kafkalab("up", *SMALL, "--runtime", "docker", "--image", image)
    assert (done.returncode, said in done.stderr) == (3, True), done.stderr
    assert leftovers("docker") == []


@pytest.mark.parametrize(
    "where",
    [
        pytest.param(("local", "kraft"), id="local-kraft"),
        pytest.param(("local", "kraft-combined"), id="local-combined", marks=extra),
        pytest.param(("local", "zookeeper"), id="local-zookeeper", marks=extra),
        *(pytest.param(("docker", mode), id=f"docker-{mode}", marks=[extra, *on_docker]) for mode in MODES),
    ],
)
def test_kept_data_returns_and_a_lab_that_differs_is_never_replaced(where):
    succeed("up", *flags(*where), "--brokers", 2, "--controllers", 1)
    succeed("produce", "orders", "one", "two")
    other = kafkalab("up", "--brokers", 3, "--runtime", where[0])
    assert (other.returncode, "the number of brokers is 2, not 3" in other.stderr) == (2, True)
    succeed("down", "--keep-data")
    assert "its data is kept" in kafkalab("status").stderr
    succeed("up", "--runtime", where[0])
    assert succeed("consume", "orders", "--from-beginning") == "one\ntwo\n"
    succeed("down")
    assert leftovers(where[0]) == []


@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["local", pytest.param("docker", marks=[*on_docker, extra])])
def test_a_signal_at_any_moment_leaves_nothing_behind(runtime):
    """A slice of benchmarks/leaks.py."""
    chance = random.Random(9)
    for number, after in (
        (signal.SIGKILL, "starting"),
        (signal.SIGINT, "waiting for"),
        (signal.SIGTERM, "kill leader"),
    ):
        with started("chaos", "leader-kill", *flags(runtime, "kraft-combined")) as owner:
            next(line for line in owner.stdout if after in line)
            time.sleep(chance.uniform(0.3, 1))
            owner.send_signal(number)
            said = owner.stdout.read()
        assert owner.returncode == (-number if number == signal.SIGKILL else 130), said
        assert "Traceback" not in said
        wait_for_no_leftovers(runtime)


@pytest.mark.extra
def test_two_runs_on_one_lab_take_turns_and_a_killed_run_is_healed():
    succeed("up", "--mode", "kraft-combined")
    with started("chaos", "leader-kill") as first:
        next(line for line in first.stdout if "kill leader" in line)
        with started("chaos", "leader-kill", "--json") as second:
            assert "waiting for another kafkalab" in second.stdout.readline()
            first.kill()
            said = second.stdout.read()
    assert second.returncode == 0, said
    assert json.loads(said[said.index("{") :])["runs"][0]["lab"]["name"] == "default"
    status = json.loads(succeed("status", "--json"))
    assert ({node["state"] for node in status["nodes"]}, status["topics"]) == ({"running"}, [])


@pytest.mark.extra
def test_after_a_reboot_the_records_return_and_the_new_owner_of_a_pid_is_left_alone():
    succeed("up", *SMALL)
    succeed("produce", "orders", "one")
    folder = Store("default").folder
    processes.kill_marked(Store("default").load().blueprint.token)
    with subprocess.Popen(["sleep", "600"]) as stranger:
        try:
            # Even its start time is the one that was written down.
            identities = list(folder.rglob("process.json"))
            for file in identities:
                file.write_text(json.dumps(asdict(processes.ProcessId.of(stranger.pid))))
            assert len(identities) == 2
            assert "its data is kept" in kafkalab("node", "kill", "broker-1").stderr
            succeed("up")
            assert succeed("consume", "orders", "--from-beginning") == "one\n"
            succeed("down", "--all")
            assert stranger.poll() is None
        finally:
            stranger.kill()
    assert leftovers() == []


@pytest.mark.extra
def test_a_lab_from_a_file_that_has_grown_still_fits_itself_and_its_runs_can_be_repeated(scratch):
    succeed("render", "--mode", "kraft-combined", "-o", "compose.yaml")
    file = scratch / "compose.yaml"
    file.write_text(
        file.read_text().replace('DEFAULT_REPLICATION_FACTOR: "3"', 'DEFAULT_REPLICATION_FACTOR: "1"')
    )
    asked = ["--from", "compose.yaml", "--set", "log.retention.ms=600000"]
    succeed("up", *asked)
    succeed("node", "add")
    assert "is running already" in kafkalab("up").stderr
    succeed("down")
    (scratch / "calm.yaml").write_text("about: x\nsteps:\n- expect: {isr: all}\n")
    succeed("chaos", "calm.yaml", *asked)
    (history,) = scratch.glob("kafkalab-runs/*/history.jsonl")
    assert set(asked) <= set(json.loads(history.read_text().splitlines()[0])["command"])


@pytest.mark.extra
def test_three_labs_start_at_once_on_an_empty_cache_in_an_awkward_place(scratch, monkeypatch):
    monkeypatch.setenv("KAFKALAB_CACHE_DIR", str(scratch / "캐시 cache"))
    monkeypatch.setenv("KAFKALAB_STATE_DIR", str(scratch / "상태 state"))
    monkeypatch.setenv("LC_ALL", "C")
    starting = [started("up", *SMALL, "--name", name) for name in "abc"]
    said = [process.communicate()[0] for process in starting]
    try:
        assert [process.returncode for process in starting] == [0, 0, 0], said
        assert len({Lab.attach(name).bootstrap for name in "abc"}) == 3
        assert sum("downloading" in text for text in said) == 1
        # A damaged archive would crash the JVM.
        (archive,) = scratch.glob("*/archives/*/app.jsa")
        succeed("down", "--all")
        archive.chmod(0o644)
        archive.write_bytes(archive.read_bytes()[:-100_000] + bytes(range(100)) * 1000)
        assert "preparing Kafka" in kafkalab("up", *SMALL).stderr
        assert Lab.attach().create_topic("orders").produce("one") == 0
    finally:
        succeed("down", "--all")
    assert leftovers() == []


@pytest.mark.extra
@pytest.mark.parametrize("version", [version for version in KNOWN if version not in ("3.9.2", "4.3.2")])
def test_every_version_starts_and_serves(version):
    with Lab.start(kafka=version, brokers=1, controllers=1) as lab:
        assert f"Kafka version: {version}" in lab.brokers[0].logs()
        orders = lab.create_topic("orders")
        orders.produce("one")
        assert orders.values() == [b"one"]
