"""Which faults are skipped, on a lab whose nodes are a table of states."""

from types import SimpleNamespace

import pytest

from kafkalab.errors import UsageError
from kafkalab.faults.cut import Cut
from kafkalab.faults.kill import Kill
from kafkalab.faults.pause import Pause
from kafkalab.faults.resume import Resume
from kafkalab.faults.start import Start
from kafkalab.faults.wipe import Wipe
from kafkalab.run.context import RunContext
from kafkalab.run.steps import player
from kafkalab.run.steps.optional import nodes_for, why_needed
from kafkalab.run.steps.requests import Requests
from kafkalab.run.steps.targets import Targets
from kafkalab.runtimes.protocol import NotApplied
from kafkalab.scenario.resolved import Scenario
from kafkalab.scenario.steps import Each
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.timers import Deadlines
from kafkalab.spec.views import PartitionView, Situation, View
from tests.fake_lab import fake_lab

SPEC = ClusterOptions().spec()


def seen(leader, isr, live=(2, 3), down=("broker-1",), replicas=(1, 2, 3)):
    partitions = {("orders", 0): PartitionView(leader, 1, replicas, isr)}
    return Situation(SPEC, {broker: View(broker, 0, live, 0, partitions) for broker in (2, 3)}, [2, 3], down)


@pytest.fixture
def run(monkeypatch, tmp_path):
    """`play` gives each step's `ok`. No broker answers, so no word such as `leader` finds a node."""
    lab, done = fake_lab(monkeypatch, tmp_path), []
    monkeypatch.setattr(player, "Explainer", lambda _: SimpleNamespace(remember=list))
    monkeypatch.setattr(Deadlines, "failover", 0)
    watch = SimpleNamespace(
        worker=SimpleNamespace(require_alive=list), situation=lambda since: Situation(lab.spec, {}, [])
    )
    recorder = SimpleNamespace(now=float, add=lambda _: None)
    context = RunContext(
        lab,
        Scenario("", None, "", ()),
        recorder,
        watch,
        SimpleNamespace(issued=0),
        "own",
        ("own", 0),
        "group",
        {},
        None,
    )

    def play(*steps):
        done.clear()
        assert player.Stepper(context, None, Requests(context, None), lambda _: None, done.append).play(steps)
        return [step.ok for step in done]

    return SimpleNamespace(lab=lab, play=play, done=done)


def test_a_role_that_nobody_has_skips_the_fault_and_its_mending(run):
    assert run.play(Kill(target="leader", as_="old", optional=True), Start(target="old")) == [None, None]


def test_going_through_a_role_that_no_process_has_is_told_as_a_skipped_step(run, monkeypatch):
    monkeypatch.setattr(Targets, "_of_service", lambda *_: [])
    assert run.play(Each(target="dependencies", as_="db", steps=(Kill(target="db"),))) == [None]
    assert run.done[0].skipped.startswith("no process of yours is a database")


def test_an_optional_fault_takes_only_the_nodes_that_it_can(run):
    both = Pause(target=("broker-1", "broker-2"), optional=True)
    steps = (Kill(target="broker-1"), both, both, Resume(target="broker-1", optional=True))
    assert run.play(*steps) == [True, True, None, None]
    assert {name: down.how for name, down in run.lab.state.down.items()} == {
        "broker-1": "killed",
        "broker-2": "paused",
    }
    with pytest.raises(UsageError, match="it is down"):
        run.play(Pause(target="broker-1"))


def test_an_optional_fault_on_the_service_needs_no_node(run):
    targets = Targets(run.lab, None, ("own", 0), "group", {}, 0, {"service": [[1]]}.get)
    assert nodes_for(Kill(target="service", at="Produce", optional=True), targets, list) == []


def test_a_fault_that_the_runtime_refuses_is_skipped(run):
    run.lab.runtime.failures["hold"] = NotApplied("this kernel cannot")
    assert run.play(Cut(target="broker-1", optional=True)) == [None]
    assert not run.lab.state.network


@pytest.mark.parametrize(("now", "ok"), [(seen(2, (2, 3)), True), (seen(None, (1,)), None)])
def test_only_a_spare_disk_is_damaged(run, now, ok):
    run.lab.situation = lambda _: now
    assert run.play(Kill(target="broker-1"), Wipe(target="broker-1", if_spare=True)) == [True, ok]
    assert bool(run.lab.runtime.changes) == bool(ok)


@pytest.mark.parametrize(
    ("now", "needed"),
    [
        (seen(2, (2,)), False),
        (seen(None, (), replicas=(2, 3)), False),
        (seen(2, (1, 2)), True),
        (seen(None, ()), True),  # it may be the last known leader
        (seen(2, (2,), live=(1, 2, 3)), True),
        (seen(2, (2,), down=("broker-1", "broker-2")), True),
        (Situation(SPEC, {}, []), True),
        (Situation(SPEC, {}, [2]), True),
    ],
)
def test_when_a_disk_is_needed(now, needed):
    assert bool(why_needed(SPEC.node("broker-1"), now)) == needed


def test_a_quorum_members_disk_is_never_spare(run):
    run.lab.situation = lambda _: seen(2, (2, 3))
    assert run.play(Kill(target="controller-1"), Wipe(target="controller-1", if_spare=True)) == [True, None]
    assert not run.lab.runtime.changes
