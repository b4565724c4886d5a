"""The bundled scenarios, on real brokers."""

from pathlib import Path

import pytest

from kafkalab.scenario.catalogue import bundled_scenarios
from kafkalab.scenario.loading import read_scenario
from tests.driving import CHANGING, chaos, flags, leftovers
from tests.report.browser import assert_report_matches_history

pytestmark = [pytest.mark.kafka, pytest.mark.usefixtures("scratch")]

PLAIN_FAULTS = ["leader-kill", "not-enough-replicas", "leader-pause", "slow-follower"]
VARIED_FAULTS = {
    "isolated-leader": "acks-1",
    "retry-duplicates": "idempotence-off",
    "disk-wipe": "rf-3",
    "last-replica-standing": "kafka-3.9",
}


def assert_failover(run):
    states = [(step["leader"], len(step["isr"])) for step in run["steps"] if step["writes"]]
    (old, _), (new, _), _ = states
    assert states == [(old, 3), (new, 2), (new, 3)]
    assert old != new
    assert run["records"]["lost"] == 0 < run["records"]["acknowledged"]


def assert_refusal(run):
    seen = [(len(step["isr"]), step["writes"]) for step in run["steps"] if step["writes"]]
    assert seen == [(3, "accepted"), (2, "accepted"), (1, "NOT_ENOUGH_REPLICAS"), (3, "accepted")]
    assert run["records"]["lost"] == 0 < run["records"]["refused"]


@pytest.mark.parametrize(
    "where",
    [
        pytest.param(("local", "kraft"), id="local-kraft"),
        pytest.param(("local", "kraft-combined"), id="local-combined", marks=pytest.mark.extra),
        pytest.param(("docker", "kraft"), id="docker-kraft", marks=[pytest.mark.docker, pytest.mark.slow]),
        pytest.param(
            ("docker", "zookeeper"), id="docker-zookeeper", marks=[pytest.mark.docker, pytest.mark.extra]
        ),
    ],
)
def test_a_failover_and_a_refusal(where):
    failover, refusal = chaos("leader-kill", "not-enough-replicas", *flags(*where))
    assert_failover(failover)
    assert_refusal(refusal)
    assert failover["lab"]["name"] == refusal["lab"]["name"]
    assert leftovers(where[0]) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "where",
    [
        pytest.param(("local", "zookeeper"), id="local-zookeeper"),
        pytest.param(("docker", "kraft"), id="docker-kraft", marks=[pytest.mark.docker, pytest.mark.extra]),
    ],
)
def test_one_scenario_for_each_fault(where):
    variants = [word for variant in VARIED_FAULTS.values() for word in ("--variant", variant)]
    runs = chaos(*PLAIN_FAULTS, *VARIED_FAULTS, *variants, *flags(*where), "--controllers", 1)
    assert [(run["scenario"], run["verdict"]) for run in runs] == [
        (name, "pass") for name in [*PLAIN_FAULTS, *VARIED_FAULTS]
    ]
    assert_failover(runs[0])
    assert_refusal(runs[1])
    assert leftovers(where[0]) == []


@pytest.mark.docker
@pytest.mark.extra
def test_a_quorum_on_docker_is_not_stalled_by_looking_up_its_dead_members():
    (run,) = chaos("quorum-size", "--variant", "five", *flags("docker"))
    assert run["verdict"] == "pass"


@pytest.mark.slow
def test_a_loss_in_kraft_and_a_torn_transaction():
    loss, torn = chaos("isolated-leader", "late-commit", "--variant", "acks-1", "--variant", "lab")
    assert loss["records"]["lost"] > 0 and torn["transactions"]["torn"]
    assert_report_matches_history(Path(loss["folder"]))


@pytest.mark.extra
def test_the_whole_catalogue():
    """But for those that change a cluster, which tests/lab/test_life.py plays, and those that need a program."""
    own = {name for name, file in bundled_scenarios().items() if read_scenario(file)[0].needs}
    names = [name for name in bundled_scenarios() if name not in (*CHANGING, *own)]
    runs = {(run["scenario"], run["variant"]): run for run in chaos(*names)}
    assert {name for name, _ in runs} == set(names)
    assert {run["verdict"] for run in runs.values()} == {"pass"}
    assert {key for key, run in runs.items() if run["records"]["lost"]} == {
        ("isolated-leader", "acks-1"),
        ("unclean-election", "unclean-on"),
        ("last-replica-standing", "kafka-3.9"),
        ("disk-wipe", "rf-1"),
    }
    assert {key for key, run in runs.items() if (run["transactions"] or {}).get("torn")} == {
        ("late-commit", "lab")
    }
    assert runs["client-safety", None]["not_checked"] == runs["client-errors", None]["not_checked"] == []
    assert_failover(runs["leader-kill", None])
    assert_refusal(runs["not-enough-replicas", None])
    for key in (("not-enough-replicas", None), ("isolated-leader", "acks-1")):
        assert_report_matches_history(Path(runs[key]["folder"]))
    assert leftovers() == []
