"""`kafkalab explore` from its flags to its exit code: on made-up runs, and at the end on real brokers."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kafkalab.cli.main import application
from kafkalab.run.jobs import job
from kafkalab.scenario.loading import read_scenario
from tests.driving import kafkalab
from tests.explore.made_up import deposes_the_leader, fake_batches
from tests.run.shuffled import shuffle


@pytest.fixture
def explore(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return lambda *flags, program=None: CliRunner().invoke(
        application("explore"), ["explore", "--seed", "1", *flags], obj=program
    )


def losing(_, scenario):
    return "fail" if deposes_the_leader(scenario) else "pass"


def test_a_failure_is_shrunk_saved_and_told(explore, monkeypatch):
    planned = fake_batches(monkeypatch, losing)
    done = explore("--json", "--acks", "1", "--min-isr", "3")
    found = json.loads(done.stdout)
    failure = found["failure"]
    assert (done.exit_code, found["verdict"], found["seed"]) == (1, "fail", 1)
    assert (failure["check"], failure["steps"], failure["failures"], failure["plays"]) == ("lost", 3, 5, 5)
    [saved], last = read_scenario(Path(failure["scenario"])), planned[-1].scenario
    assert (saved.steps, saved.producer.acks, saved.cluster.min_isr) == (last.steps, "1", 3)
    assert shlex.split(failure["command"])[:3] == ["kafkalab", "chaos", failure["scenario"]]
    page = Path(found["page"]).read_text()
    assert "lost &lt;b&gt;" in page and "5 of 5 times" in page


def test_a_seed_gives_the_same_schedules_with_any_number_of_jobs(explore, monkeypatch):
    def schedules(jobs):
        fake_batches(monkeypatch, lambda *_: "pass")
        found = json.loads(explore("--json", "--runs", "7", "--jobs", jobs).stdout)
        assert (found["verdict"], found["runs"]) == ("pass", 7)
        return {file.name: file.read_text() for file in Path(found["page"]).parent.glob("schedules/*")}

    crews = shuffle(monkeypatch, 1)
    assert schedules("3") == schedules("1") and crews[0].most == 3


@pytest.mark.parametrize("seed", range(3))
def test_a_run_that_fails_after_the_limit_fails_the_search(explore, monkeypatch, seed):
    planned = fake_batches(monkeypatch, lambda number, _: "pass" if number < 4 else "fail")
    shuffle(monkeypatch, seed)
    done = explore("--json", "--runs", "4", "--jobs", "3")
    assert (done.exit_code, json.loads(done.stdout)["runs"]) == (1, 4) and len(planned) > 4


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("sound", "code"), [(0, 3), (3, 0)])
def test_five_in_a_row_with_no_verdict_are_counted_by_their_numbers(explore, monkeypatch, seed, sound, code):
    broken = {f"run-{number}" for number in range(1, 7) if number != sound}
    fake_batches(monkeypatch, lambda _, scenario: "error" if scenario.name in broken else "pass")
    shuffle(monkeypatch, seed)
    assert explore("--runs", "14", "--jobs", "3").exit_code == code


def test_a_rare_failure_gives_way_to_a_known_cause_of_the_same_check(explore, monkeypatch):
    def verdict_of(number, scenario):
        return "fail" if number == 1 or deposes_the_leader(scenario) else "pass"

    planned = fake_batches(monkeypatch, verdict_of)
    done = explore("--seed", "2")
    assert not deposes_the_leader(planned[0].scenario) and deposes_the_leader(planned[-1].scenario)
    said = " ".join(done.stdout.split())
    assert "3 steps, with other faults than the" in said and "It failed 5 of 5 times" in said


def test_what_a_failure_left_behind_does_not_shrink_its_schedule(explore, monkeypatch):
    planned = fake_batches(monkeypatch, lambda number, _: "fail" if number == 1 else "fail at once")
    failure = json.loads(explore("--json").stdout)["failure"]
    assert read_scenario(Path(failure["scenario"]))[0].steps == planned[0].scenario.steps
    assert (failure["failures"], failure["plays"]) == (1, 1)


def test_a_failure_before_any_step_is_not_put_down_to_the_steps(explore, monkeypatch):
    fake_batches(monkeypatch, lambda *_: "fail at once")
    done = explore()
    assert done.exit_code == 1
    said = " ".join(done.stdout.split())
    assert "It failed before its first step" in said and "may have left" not in said


def test_a_failure_before_any_step_points_to_the_run_before_it(explore, monkeypatch):
    fake_batches(monkeypatch, lambda number, _: "pass" if number < 3 else "fail at once")
    done = explore()
    assert done.exit_code == 1 and "look at schedules/run-2.yaml" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    "flags",
    [
        "--security-protocol SASL_SSL --sasl-mechanism SCRAM-SHA-512",
        "--security-protocol SSL --mode zookeeper --racks 3 --timers kafka",
        "--brokers 4 --rf 2 --log-dirs 2 --quorum dynamic --set unclean.leader.election.enable=true",
    ],
)
def test_the_command_plays_the_same_cluster_and_pipeline(explore, monkeypatch, flags):
    planned = fake_batches(monkeypatch, lambda *_: "fail")
    pipeline = ["--input", "a", "--output", "b", "--output", "c", "--feed", "x '{id}'", "--instances", "2"]
    done = explore("--json", *flags.split(), *pipeline, program=("true",))
    words, explored = shlex.split(json.loads(done.stdout)["failure"]["command"]), planned[-1]
    assert words[-len(pipeline) - 2 :] == [*pipeline, "--", "true"]
    planned.clear()
    monkeypatch.setattr("kafkalab.lab.lifecycle.find", lambda *_: None)
    CliRunner().invoke(application("chaos"), words[1:-2], obj=("true",))
    assert [(each.spec, each.scenario.steps) for each in planned] == [
        (explored.spec, explored.scenario.steps)
    ]


def test_the_command_repeats_the_services_flags(explore, monkeypatch):
    planned = fake_batches(monkeypatch, losing)
    done = explore("--faults", "cut", "--guarantee", "exactly-once", program=("true", "a b"))
    assert "--guarantee exactly-once -- true 'a b'" in done.stdout
    assert "duplicated" not in planned[0].scenario.outcome


def test_with_no_service_the_guarantee_is_about_the_labs_records(explore, monkeypatch):
    planned = fake_batches(monkeypatch, lambda *_: "pass")
    explore("--runs", "1", "--no-idempotence", "--guarantee", "exactly-once")
    assert planned[0].scenario.expected()["duplicated"] == "none"
    assert not planned[0].scenario.producer.idempotent


@pytest.mark.parametrize(
    ("verdicts", "code", "runs"),
    [
        ("ppp", 0, 3),
        ("pe", 0, 2),
        ("pee", 3, 3),
        ("eef", 1, 3),
        ("ppppppeeeeep", 3, 11),
        ("pppppeeeee", 3, 10),
    ],
)
def test_exit_codes(explore, monkeypatch, verdicts, code, runs):
    words = {"p": "pass", "e": "error", "f": "fail"}
    fake_batches(monkeypatch, lambda number, _: words[verdicts[min(number, len(verdicts)) - 1]])
    done = explore("--json", "--runs", str(len(verdicts)))
    assert (done.exit_code, json.loads(done.stdout)["runs"]) == (code, runs)


@pytest.mark.parametrize(("seventh", "code"), [("exit", 3), ("exit at once", 0)])
def test_a_program_that_exits_after_a_fault_does_not_pass(explore, monkeypatch, seventh, code):
    planned = fake_batches(monkeypatch, lambda number, _: seventh if number == 7 else "pass")
    done = explore("--json", "--runs", "9", program=("true",))
    found = json.loads(done.stdout)
    assert (done.exit_code, found["passed"]) == (code, 8)
    assert ("exited with 0 in run 7 (long_kill brokers)" in found["reason"]) == bool(code)
    assert [play.scenario.producer.rate for play in planned[5:8]] == [100, 10, 100]


def test_a_skipped_fault_is_not_shown_as_tried(explore, monkeypatch):
    fake_batches(monkeypatch, lambda *_: "pass", skipped=["hold"])
    assert "untried hold: it was skipped" in explore("--runs", "3", "--faults", "hold,mute").stdout
    assert explore("--runs", "2", "--faults", "hold").exit_code == 3


@pytest.mark.parametrize(("verdict", "left"), [("pass", "error"), ("fail", "fail")])
def test_an_interrupt_keeps_what_was_found(explore, monkeypatch, verdict, left):
    def verdict_of(number, _):
        if number == 3:
            raise KeyboardInterrupt
        return verdict

    planned = fake_batches(monkeypatch, verdict_of)
    done = explore("--json")
    found = json.loads(done.stdout)
    assert (done.exit_code, found["verdict"]) == (130, left)
    if verdict == "fail":
        assert found["failure"]["shrinking"] == "interrupted"
        assert read_scenario(Path(found["failure"]["scenario"]))[0].steps == planned[1].scenario.steps


@pytest.mark.parametrize(("second", "left"), [("pass", "error"), ("fail", "fail")])
def test_an_interrupt_between_two_runs_keeps_the_verdict_of_the_first(explore, monkeypatch, second, left):
    planned = fake_batches(monkeypatch, lambda number, _: "pass" if number == 1 else second)
    one = job.play

    def interrupted_in_handing_back(*arguments):
        one(*arguments)
        if len(planned) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(job, "play", interrupted_in_handing_back)
    done = explore("--json")
    found = json.loads(done.stdout)
    assert (done.exit_code, found["verdict"], found["runs"], len(planned)) == (130, left, 2, 2)
    assert second == "pass" or Path(found["failure"]["scenario"]).exists()


@pytest.mark.parametrize(("verdict", "code"), [("pass", 3), ("fail", 1)])
def test_a_program_that_goes_missing_does_not_cost_what_was_found(explore, monkeypatch, verdict, code):
    program = Path("service")
    program.write_text("#!/bin/sh\n")
    program.chmod(0o755)
    fake_batches(monkeypatch, lambda *_: program.unlink() or verdict)
    done = explore("--json", program=("./service",))
    found = json.loads(done.stdout)
    assert (done.exit_code, found["runs"], bool(found["failure"])) == (code, 1, verdict == "fail")
    assert "could not go on" in done.stderr and "./service" in done.stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--runs 2 --for 1m", "each say when to stop"),
        ("--for soon", '--for cannot be "soon"'),
        ("--guarantee exactly", "exactly-once"),
        ("./my-service fast", "put -- before it: -- ./my-service"),
        ("--no-tap", "none is given"),
        ("--name mine", "starts its own lab"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(explore, flags, said):
    error = explore(*flags.split()).exception
    assert error.exit_code == 2 and said in str(error)
    assert not Path("kafkalab-runs").exists()


@pytest.mark.kafka
@pytest.mark.slow
def test_real_duplicates_are_found_and_the_saved_file_repeats_them(scratch):
    small = ["--mode", "kraft-combined", "--brokers", "1", "--faults", "drop_answer", "--runs", "1"]
    done = kafkalab(
        "explore", "--json", "--seed", 1, "--no-idempotence", "--guarantee", "exactly-once", *small
    )
    assert done.returncode == 1, done.stderr
    failure = json.loads(done.stdout)["failure"]
    assert (failure["check"], failure["steps"]) == ("duplicated", 2)
    again = kafkalab(*shlex.split(failure["command"])[1:])
    assert again.returncode == 1 and "stored more than once" in again.stdout


@pytest.mark.kafka
@pytest.mark.extra
@pytest.mark.parametrize("flags", [("--acks", "1"), ("--set", "unclean.leader.election.enable=true")])
def test_a_real_loss_is_found_and_shrunk(scratch, flags):
    done = kafkalab("explore", "--json", "--seed", 1, "--runs", 10, *flags)
    assert done.returncode == 1, done.stderr
    failure = json.loads(done.stdout)["failure"]
    assert failure["check"] == "lost" and failure["steps"] <= 6


@pytest.mark.kafka
@pytest.mark.extra
@pytest.mark.parametrize("mode", ["kraft", "kraft-combined", "zookeeper"])
def test_safe_settings_pass_on_one_lab(scratch, mode):
    done = kafkalab("explore", "--json", "--seed", 1, "--runs", 6, "--mode", mode)
    assert (done.returncode, json.loads(done.stdout)["passed"]) == (0, 6), done.stderr
    assert done.stderr.count("starting a temporary lab") == 1


@pytest.mark.kafka
@pytest.mark.extra
def test_a_transaction_that_a_run_leaves_open_does_not_hold_up_the_next(scratch):
    program = [sys.executable, Path(__file__).with_name("careless_transactor.py")]
    small = ["--mode", "kraft-combined", "--brokers", 1, "--faults", "pause", "--ready-timeout", 20]
    done = kafkalab("explore", "--json", "--seed", 1, "--runs", 2, *small, "--", *program)
    assert (done.returncode, json.loads(done.stdout)["passed"]) == (0, 2), done.stderr
