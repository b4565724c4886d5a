"""The order in which several runs are played. Their results are made up."""

import json
from itertools import pairwise

import pytest
from typer.testing import CliRunner

from kafkalab.cli.main import application
from kafkalab.run.folders import new_folder
from kafkalab.verdict.result import RunResult


@pytest.fixture
def chaos(monkeypatch, tmp_path):
    """Gives the titles as they were played, and the JSON's. A lab stays up only if the next run can use it."""
    played = []

    def title(play):
        return " ".join(filter(None, [play.scenario.name, play.scenario.variant]))

    def one(order, labs, listener, ended):
        played.append(order)
        scenario = order.play.scenario
        ended(RunResult(scenario.name, scenario.variant, "pass", None, new_folder(tmp_path, scenario.name)))

    def chaos(*words):
        done = CliRunner().invoke(application(), ["chaos", "--json", "--out", str(tmp_path), *words])
        assert done.exit_code == 0, done.output
        titles = [title(order.play) for order in played]
        alike = [
            order.play.spec == later.play.spec and not later.play.upgrades
            for order, later in pairwise(played)
        ]
        assert [order.again for order in played] == [*alike, False]
        return titles, [(run["scenario"], run["variant"]) for run in json.loads(done.stdout)["runs"]]

    monkeypatch.setattr("kafkalab.run.jobs.job.play", one)
    return chaos


def test_runs_on_one_cluster_are_played_together_and_reported_as_asked(chaos):
    played, reported = chaos("leader-kill", "leader-stop", "--compare", "mode=kraft,zookeeper")
    assert played == [
        "leader-kill mode=kraft",
        "leader-stop mode=kraft",
        "leader-kill mode=zookeeper",
        "leader-stop mode=zookeeper",
    ]
    assert reported == [
        (name, f"mode={mode}") for name in ("leader-kill", "leader-stop") for mode in ("kraft", "zookeeper")
    ]


def test_a_run_that_spoils_the_lab_waits_for_those_that_can_share_it(chaos, tmp_path):
    played, reported = chaos("add-broker", "zone-outage", "leader-kill")
    assert played == ["leader-kill", "add-broker", "zone-outage"]
    assert [name for name, _ in reported] == ["add-broker", "zone-outage", "leader-kill"]
    assert [page.name for page in tmp_path.glob("*.html")] == ["0001-index.html"]


def test_skipped_runs_keep_their_place_in_the_results(chaos):
    played, reported = chaos("--all", "--mode", "zookeeper")
    names = [name for name, _ in reported]
    assert len(played) < len(reported) and names == sorted(names)
