import pytest
from typer.testing import CliRunner

from kafkalab.cli.main import application
from kafkalab.faults.effects import Erase, Shorten
from kafkalab.faults.kinds import FAULTS
from tests.fake_lab import fake_lab
from tests.golden.commands import flags


@pytest.fixture
def lab(monkeypatch, tmp_path):
    return fake_lab(monkeypatch, tmp_path, controllers=1)


def node(words):
    result = CliRunner().invoke(application(), ["node", *words.split(), "--name", "fake"])
    assert result.exit_code == 0, result.exception
    return result.stdout.strip()


def test_every_fault_has_a_command():
    assert {f"node {verb.replace('_', '-')}" for verb in FAULTS} <= flags().keys()


def test_each_signal_reaches_its_node_and_says_so(lab):
    for verb, done, state in [
        ("pause", "paused", "paused"),
        ("resume", "resumed", "running"),
        ("stop", "stopped", "down"),
        ("start", "started", "running"),
        ("restart", "restarted", "running"),
        ("kill", "killed", "down"),
    ]:
        assert node(f"{verb} broker-1") == f"{done} broker-1"
        assert lab.runtime.states["broker-1"] == state


def test_a_disk_is_damaged_as_asked(lab):
    node("kill broker-1")
    assert node("lose-tail broker-1 --topic orders --keep 20%") == "shortened the log of broker-1"
    assert node("wipe broker-1") == "wiped broker-1"
    assert lab.runtime.changes == [Shorten("broker-1", ("orders",), 0.2), Erase("broker-1")]


@pytest.mark.parametrize(
    ("words", "said", "apart"),
    [
        ("cut broker-1", "cut from cluster: broker-1", ["broker-2", "broker-3", "controller-1"]),
        ("isolate broker-1", "cut from cluster: broker-1", ["broker-2", "broker-3", "controller-1"]),
        ("cut broker-1 --from brokers", "cut from brokers: broker-1", ["broker-2", "broker-3"]),
        ("isolate broker-1 --from quorum", "cut from quorum: broker-1", ["controller-1"]),
        ("mute broker-1", "muted broker-1", []),
        ("throttle broker-1 --to 1000", "throttled broker-1", []),
    ],
)
def test_a_fault_on_links_holds_until_heal(lab, words, said, apart):
    assert node(words) == said
    lab.refresh()
    assert lab.cut_from("broker-1") == apart
    assert lab.runtime.rules
    assert node("heal broker-1") == "healed broker-1"
    assert lab.runtime.rules == []
