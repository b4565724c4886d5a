"""A training that goes wrong only makes labs slower, so nothing else would notice."""

import os
import shutil
import signal
import subprocess

import psutil
import pytest

from kafkalab import Lab
from kafkalab.paths import cache_dir
from kafkalab.runtimes.local import jars, jvm
from kafkalab.runtimes.local.archive import Archive
from kafkalab.spec.versions import KNOWN
from kafkalab.waiting import wait_until
from tests.driving import SMALL, kafkalab, started, succeed, wait_for_no_leftovers

pytestmark = pytest.mark.kafka
# Of following a leader, of serving a write, and of the training's last act, handing out a producer id.
USED = ["ReplicaFetcherThread", "ProduceResponse", "OffsetCommitResponse", "InitProducerIdResponse"]


@pytest.mark.parametrize(
    "version", [v if v in ("3.9.2", "4.3.2") else pytest.param(v, marks=pytest.mark.extra) for v in KNOWN]
)
def test_the_archive_holds_what_a_working_broker_uses(version):
    env = {**os.environ, **jvm.environment()}
    jars.fetch(version, print, env)
    archive = Archive(version, env)
    archive.ensure(print)
    command = jvm.command(version, [*archive.flags(), "-XX:+PrintSharedArchiveAndExit"], jvm.KAFKA)
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert [name for name in USED if f".{name} " not in listing] == []


@pytest.fixture
def archives(scratch, monkeypatch):
    """The folder of archives, not yet made, in a cache that has the jars."""
    jars.fetch("4.3.2", print, os.environ)
    files = jars.class_path("4.3.2")
    monkeypatch.setenv("KAFKALAB_CACHE_DIR", str(scratch / "cache"))
    (cache_dir() / "jars").mkdir(parents=True)
    for file in files:
        shutil.copy(file, cache_dir() / "jars")
    return cache_dir() / "archives"


def training_peer(owner):
    def peers():
        return [p for p in psutil.Process(owner.pid).children() if p.cmdline()[-1].endswith("2.properties")]

    next(line for line in owner.stdout if "preparing Kafka" in line)
    logs = cache_dir() / "archives"
    wait_until("the peer", lambda: None if any(logs.glob("*/training/2.log")) and peers() else "none", 120)
    return peers()[0]


@pytest.mark.extra
def test_a_training_that_is_interrupted_leaves_nothing_and_begins_again(archives):
    for number in (signal.SIGINT, signal.SIGKILL):
        with started("up", *SMALL) as owner:
            training_peer(owner)
            owner.send_signal(number)
            assert "Traceback" not in owner.stdout.read()
        wait_for_no_leftovers()
    assert "preparing Kafka" in kafkalab("up", *SMALL).stderr
    assert len(list(archives.glob("*/app.jsa"))) == 1


@pytest.mark.extra
def test_a_training_that_fails_is_reported_and_the_lab_starts(archives):
    with started("up", *SMALL) as owner:
        training_peer(owner).kill()
        said = owner.stdout.read()
    assert (owner.returncode, "labs will start slowly" in said) == (0, True), said
    assert Lab.attach().create_topic("orders").produce("one") == 0


@pytest.mark.extra
def test_a_stale_archive_is_built_anew_by_the_next_lab_and_never_beside_a_running_one(archives):
    succeed("up", *SMALL)
    os.utime(jars.class_path("4.3.2")[0], (0, 0))
    succeed("node", "restart", "broker-1")
    assert len(list(archives.glob("*/app.jsa"))) == 1
    succeed("down")
    assert "preparing Kafka" in kafkalab("up", *SMALL).stderr
    assert len(list(archives.glob("*/app.jsa"))) == 2


@pytest.mark.extra
def test_an_archive_that_was_damaged_since_it_was_built_is_not_given_to_a_node(archives):
    succeed("up", *SMALL)
    succeed("down")
    assert Archive("4.3.2", os.environ).flags()
    (file,) = archives.glob("*/app.jsa")
    file.chmod(0o644)
    file.write_bytes(file.read_bytes()[:-1])
    assert Archive("4.3.2", os.environ).flags() == []
