"""Which scenarios a suite plays, and what it makes of them, with made-up runs in place of a lab."""

import json
from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from kafkalab.history import wire_events as wire
from kafkalab.history.events import Fault, StepDone, Trouble
from kafkalab.history.loading import read_history
from kafkalab.history.service_events import Exited
from kafkalab.run.batch import Batch
from kafkalab.run.folders import new_folder
from kafkalab.run.jobs import job
from kafkalab.run.plan import Asked
from kafkalab.run.runner import RunOptions
from kafkalab.spec.options import ClusterOptions
from kafkalab.suite import reporting
from kafkalab.suite.playing import Suite
from kafkalab.system.description import Description
from kafkalab.system.parts import program
from kafkalab.verdict.judge import judge
from tests.driving import kafkalab
from tests.history.building import save, step
from tests.run.shuffled import shuffle
from tests.verdict.stories import JAVA, Story, service, stored, told_by, wrote

PROGRAM = Description(program(("true",)))
HEARTBEAT = wire.Asked(0.3, 0, 1, "group", 1)
ASSIGNING = told_by(Story.sound(5), ["tap"])
SOUND = [*ASSIGNING, HEARTBEAT]
LOSS = service(JAVA, wrote([1, 2], 0), *stored([1]))
WRITER = service(JAVA, wrote([1], 0), *stored([1]))
EARLY_CRASH = [
    *(event for event in SOUND if not isinstance(event, Fault | StepDone)),
    Exited(1.0, 1, 1, "Address already in use <b>"),
]
ALL_SKIPPED = [
    *(event for event in SOUND if not isinstance(event, Fault)),
    replace(step(3.0, "refuse"), verb="refuse", ok=None, skipped="it sends none"),
]
USUAL = ["client-safety", "rebalance-safety", "change-safety", "client-errors", "connection-safety"]


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Each scenario has the history that is given for it, or else the `usual` one."""

    def run(special=None, usual=SOUND, described=PROGRAM, options=None, jobs=1, seed=0, **flags):
        played = {}

        def one(order, labs, listener, ended):
            name = order.play.scenario.name
            played[name] = order.options.client.instances
            file = save((special or {}).get(name, usual), new_folder(tmp_path, name) / "run")
            ended(replace(judge(read_history(file)), scenario=name))

        monkeypatch.setattr(job, "play", one)
        crews = shuffle(monkeypatch, seed)
        listener = SimpleNamespace(starting=lambda *_: None, finished=lambda _: None)
        batch = Batch(RunOptions(tmp_path, client=described), None, jobs=jobs)
        suite = Suite(described, Asked(options or ClusterOptions()), batch, listener, **flags)
        suite.play()
        left = {entry.result.scenario: entry.result.reason for entry in suite.outcome.those("skipped")}
        return SimpleNamespace(played=played, left=left, outcome=suite.outcome, suite=suite, crews=crews)

    return run


def test_a_consumer_gets_a_second_instance_only_for_its_rebalances(play):
    done = play()
    assert done.played == {name: 1 + (name == "rebalance-safety") for name in USUAL}
    assert list(done.played) == USUAL and done.outcome.verdict == "pass"
    assert done.left["late-commit"] == "your service uses no transactions"


@pytest.mark.parametrize("usual", [WRITER, ASSIGNING])
def test_a_producer_and_a_consumer_that_assigns_its_partitions_are_spared_the_rebalances(play, usual):
    done = play(usual=usual)
    assert done.left["rebalance-safety"] == "your service is in no consumer group"
    assert "guest-member" not in {*done.played, *done.left}


def test_what_the_cluster_allows_and_a_search_add_scenarios(play):
    settings = {"connections.max.reauth.ms": "10000"}
    done = play(options=ClusterOptions(security_protocol="SASL_SSL", settings=settings), searching=60)
    assert list(done.played) == [*USUAL, "login-expiry", "remade-topic"]


def test_a_pipeline_is_tested_as_one_first(play):
    done = play(described=replace(PROGRAM, input="orders", outputs=("invoices",)))
    assert next(iter(done.played)) == "pipeline-safety"


def test_it_stops_at_the_first_failure_unless_it_is_to_keep_going(play):
    done = play({"rebalance-safety": LOSS})
    assert list(done.played) == USUAL[:2] and "--keep-going" in done.left["client-errors"]
    assert "--input" in done.left["pipeline-safety"] and "no logins" in done.left["login-expiry"]
    assert done.outcome.verdict == "fail" and done.outcome.reason.startswith("rebalance-safety: ")
    done = play({"rebalance-safety": LOSS}, keep_going=True)
    assert list(done.played) == USUAL and done.outcome.verdict == "fail"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("special", "usual"),
    [({}, WRITER), ({"rebalance-safety": EARLY_CRASH}, SOUND), ({"change-safety": LOSS}, SOUND)],
)
def test_runs_that_end_in_any_order_give_the_result_of_one_job(play, special, usual, seed):
    alone, beside = (play(special, usual, jobs=jobs, seed=seed, keep_going=True) for jobs in (1, 3))
    assert beside.crews[0].most > 1 and beside.played == alone.played
    assert [(each.scenario, each.verdict, each.reason) for each in beside.outcome.results] == [
        (each.scenario, each.verdict, each.reason) for each in alone.outcome.results
    ]


def test_a_run_that_is_under_way_at_the_first_failure_is_reported_too(play):
    done = play(dict.fromkeys(USUAL[1:], LOSS), jobs=2)
    assert [entry.result.scenario for entry in done.outcome.those("fail")] == USUAL[1:3]
    assert list(done.left).count(USUAL[3]) == 1


def test_one_run_with_no_verdict_is_no_pass(play):
    done = play({"client-errors": [*SOUND, Exited(5.0, 1, 0)]})
    assert list(done.played) == USUAL and done.outcome.verdict == "error"


def test_skipping_everything_is_no_pass(play):
    assert play(skip=[*USUAL, "guest-member", "late-commit"]).outcome.verdict == "error"


def test_a_service_that_cannot_run_twice_gets_a_guest(play):
    done = play({"rebalance-safety": EARLY_CRASH})
    assert done.played["guest-member"] == 1 and done.outcome.verdict == "pass"
    assert all(word in done.left["rebalance-safety"] for word in ("already in use", "KAFKALAB_INSTANCE"))


def two(events, group):
    """The service's client is in instance 1, and another in instance 2 joins this group."""
    second = [replace(JAVA, client=1, instance=2), wire.Joined(0.3, 1, group), replace(HEARTBEAT, client=1)]
    first = [replace(JAVA, instance=1), wire.Joined(0.3, 0, "billing"), HEARTBEAT]
    return [*(event for event in events if event != JAVA), *first, *second]


def test_instances_with_a_group_each_are_no_test_of_a_rebalance_but_their_loss_stands(play):
    done = play({"rebalance-safety": two(SOUND, "other")})
    assert "a group of its own" in done.left["rebalance-safety"] and "guest-member" in done.played
    assert play({"rebalance-safety": two(LOSS, "other")}).outcome.verdict == "fail"


def test_a_crash_as_the_second_instance_joins_is_no_pass_unless_the_guest_is_played(play):
    crash = two(EARLY_CRASH, "billing")
    assert play({"rebalance-safety": crash, "guest-member": ALL_SKIPPED}).outcome.verdict == "error"
    assert play({"rebalance-safety": EARLY_CRASH, "guest-member": ALL_SKIPPED}).outcome.verdict == "pass"


@pytest.mark.parametrize("scenario", ["rebalance-safety", "client-errors"])
def test_the_labs_trouble_is_never_taken_for_a_scenario_that_does_not_apply(play, scenario):
    assert play({scenario: [*ALL_SKIPPED, Trouble(5.0, "the tap died")]}).outcome.verdict == "error"


def test_a_scenario_whose_faults_were_all_skipped_does_not_apply_unless_the_program_ended(play):
    assert play({"client-errors": ALL_SKIPPED}).left["client-errors"] == "it sends none"
    assert play({"client-errors": [*ALL_SKIPPED, Exited(5.0, 1, 0)]}).outcome.verdict == "error"


def test_two_instances_that_the_user_asked_for_must_work(play):
    done = play({"rebalance-safety": EARLY_CRASH}, described=Description(program(("true",), 2)))
    assert done.outcome.verdict == "fail" and "guest-member" not in done.played


def test_the_search_makes_no_kill_that_nothing_could_judge_and_no_fault_that_was_skipped(play):
    kinds = play(skip=["remade-topic"]).suite.scope().kinds
    assert "stop_service" in kinds and not {"kill_service", "remake"} & {*kinds}
    assert "kill_service" in play(usual=told_by(Story.sound(5), ["tap", "ids"])).suite.scope().kinds


def test_the_page_the_junit_file_and_the_json_agree(play, tmp_path):
    outcome = play({"rebalance-safety": EARLY_CRASH, "client-errors": LOSS}).outcome
    reporting.write_results(outcome)
    document = json.loads((tmp_path / "result.json").read_text())
    verdicts = {each["scenario"]: each["verdict"] for each in document["scenarios"]}
    suites = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert {each.get("name"): each.find("*/property").get("value") for each in suites} == verdicts
    assert (document["verdict"], verdicts["client-errors"], suites.get("failures")) == ("fail", "fail", "1")
    page = outcome.page.read_text()
    assert all(f'data-scenario="{name}"' in page for name in verdicts) and "in use &lt;b&gt;" in page


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "this folder has no kafkalab.yaml"),
        (["./service"], "put -- before it"),
        (["--skip", "client-error", "--", "true"], 'did you mean "client-errors"'),
        (["--seed", "1", "--", "true"], "add --for"),
        (["--for", "soon", "--", "true"], '--for cannot be "soon"'),
        (["--scale", "a=2", "--", "true"], "use --instances"),
        (["--", "no-such-program"], "there is no such program"),
    ],
)
def test_a_mistake_is_refused_before_a_lab_starts(arguments, said, tmp_path):
    done = kafkalab("test", *arguments, cwd=tmp_path)
    assert done.returncode == 2 and said in done.stderr and not list(tmp_path.iterdir())


def test_the_system_file_of_the_folder_is_read(tmp_path):
    (tmp_path / "kafkalab.yaml").write_text("processes:\n  worker: {run: 'true'}\n")
    done = kafkalab("test", "--scale", "wroker=2", cwd=tmp_path)
    assert done.returncode == 2 and 'did you mean "worker"' in done.stderr
