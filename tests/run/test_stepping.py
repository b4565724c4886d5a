"""How a scenario's faults are played, on a lab whose nodes are a table of states."""

from types import SimpleNamespace

import pytest

from kafkalab.errors import LabError
from kafkalab.faults.cut import Cut
from kafkalab.faults.effects import Shorten
from kafkalab.faults.kill import Kill
from kafkalab.faults.lose_tail import LoseTail
from kafkalab.faults.restart import Restart
from kafkalab.faults.start import Start
from kafkalab.history.events import Fault, StepDone
from kafkalab.run.context import RunContext
from kafkalab.run.steps import player
from kafkalab.run.steps.requests import Requests
from kafkalab.scenario.changes import Upgrade
from kafkalab.scenario.resolved import Scenario
from kafkalab.spec.views import Situation
from tests.fake_lab import fake_lab


@pytest.fixture
def run(monkeypatch, tmp_path):
    """`said` has the faults, the finished steps and what the user's service was told, in order."""
    lab, said = fake_lab(monkeypatch, tmp_path), []

    def record(event):
        if isinstance(event, Fault):
            said.append((event.action, *event.nodes, *event.peers))
        elif isinstance(event, StepDone):
            said.append(event.text)

    monkeypatch.setattr(player, "Explainer", lambda _: SimpleNamespace(remember=list))
    watch = SimpleNamespace(
        follow_brokers=list, situation=lambda since: Situation(lab.spec, {}, [], (), None)
    )
    recorder = SimpleNamespace(now=float, add=record)
    context = RunContext(
        lab, Scenario("", None, "", ()), recorder, watch, None, "own", ("theirs", 0), "group", {}, None
    )
    service = SimpleNamespace(
        check=list,
        instances=SimpleNamespace(meant_by=lambda _: None, named=list),
        before_fault=lambda: said.append("before the fault"),
        before_mending=lambda prolong=True: said.append("before mending"),
        changed=lambda fault: said.append(f"changed: {fault}"),
    )
    stepper = player.Stepper(context, service, Requests(context, service), lambda _: None, lambda _: None)
    return SimpleNamespace(lab=lab, said=said, play=lambda *steps: stepper.play(steps))


def test_a_restart_is_a_stop_the_services_wait_and_a_start(run):
    run.play(Restart(target="broker-2"))
    assert run.said == [
        "before the fault",
        ("stop", "broker-2"),
        "changed: restart broker-2",
        "before mending",
        ("start", "broker-2"),
        "changed: None",
        "restart broker-2",
    ]


def test_a_step_lists_the_nodes_that_it_does_not_name(run):
    run.play(Kill(target="broker-1", as_="old"), Kill(target="brokers"), Start(target="old"))
    assert {"kill broker-1", "kill brokers (broker-2, broker-3)", "start old (broker-1)"} <= set(run.said)


def test_nodes_that_are_cut_together_stay_in_touch(run):
    run.play(Cut(target=("broker-1", "broker-2"), from_="brokers"))
    assert ("cut", "broker-1", "broker-2", "broker-3") in run.said
    assert run.lab.cut_from("broker-1") == ["broker-3"]


def test_a_power_cut_shortens_the_labs_topic_and_the_users(run):
    run.play(Kill(target="broker-1"), LoseTail(target="broker-1", keep=0.2))
    assert run.lab.runtime.changes == [Shorten("broker-1", ("theirs", "own"), 0.2)]


def test_only_a_mending_may_find_no_node(run):
    assert run.play(Start(target="all"), Kill(target="brokers"))
    with pytest.raises(LabError, match="there is no node to kill among brokers"):
        run.play(Kill(target="brokers"))


def test_the_service_is_judged_under_each_planned_stop(run):
    run.play(Upgrade(to="4.4.0"))
    step = "restart every node on Kafka 4.4.0"
    assert run.said[-8:] == [
        "before the fault",
        ("stop", "broker-3"),
        f"changed: {step} (stop broker-3)",
        "before mending",
        ("start", "broker-3"),
        "changed: None",
        f"changed: {step}",
        step,
    ]
