"""The model against real brokers."""

import json
import subprocess
import sys

import pytest

from kafkalab.lab.blueprints import Hosting
from kafkalab.model.partition import Prediction
from kafkalab.predict import experiment, studies
from kafkalab.spec.options import ClusterOptions
from tests.audit.building import SAMPLES
from tests.driving import ROOT, kafkalab, succeed

pytestmark = [pytest.mark.kafka, pytest.mark.slow, pytest.mark.usefixtures("scratch")]


def proof(sample):
    done = kafkalab("audit", SAMPLES / sample / "compose.yaml", "--prove", "--json")
    found = json.loads(done.stdout)["proof"]
    assert found["disagreements"] == 0
    return done, {
        (tuple(trial["down"]), trial["use"]) for trial in found["trials"] if trial["observed"] != "works"
    }


@pytest.mark.extra
def test_the_matrix():
    rows = json.loads(succeed("matrix", "--controllers", 1, "--json"))["rows"]
    seen = {
        (row["replication_factor"], row["min_isr"], row["acks"], row["brokers_down"]): (
            row["writes"]["observed"],
            row["reads"]["observed"],
        )
        for row in rows
    }
    assert len(seen) == 6 * 2 * 3
    assert seen[3, 2, "all", 1] == ("works", "works")
    assert seen[3, 2, "all", 2] == ("NOT_ENOUGH_REPLICAS", "stalled")
    assert seen[3, 2, "1", 2] == ("works", "stalled")
    assert seen[1, 1, "1", 1] == ("stalled", "stalled")


def test_a_wrong_prediction_is_reported(monkeypatch):
    monkeypatch.setattr(experiment, "predict", lambda *_: Prediction("works", "a model that sees no trouble"))
    study = studies.matrix(ClusterOptions(brokers=1, controllers=1), Hosting(), "stop", lambda _: None)
    assert {(len(trial.failures), trial.observed) for trial in study.disagreements} == {(1, "stalled")}


@pytest.mark.extra
def test_a_fragile_file_is_shown_to_stall_its_groups():
    done, stopped = proof("bitnami-defaults")
    assert done.returncode == 1
    assert "the lab runs 3.9.2" in done.stderr
    assert any(use == "consumer groups" and len(down) == 1 for down, use in stopped)


@pytest.mark.extra
def test_a_sound_file_is_shown_to_survive():
    done, stopped = proof("sound")
    assert (done.returncode, stopped) == (0, set())


def test_a_slice_of_the_model_benchmark():
    command = [
        sys.executable,
        ROOT / "benchmarks/model.py",
        "--seed",
        "1",
        "--sequences",
        "1",
        "--modes",
        "kraft-combined",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, " 0 disagreements" in done.stdout) == (0, True), done.stdout + done.stderr
