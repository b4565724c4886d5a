"""Labs side by side: how many, and what becomes of their runs."""

import json
import signal
import sys
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from kafkalab.errors import UsageError
from kafkalab.explore.findings import Run
from kafkalab.history.loading import read_history
from kafkalab.lab.blueprints import Hosting
from kafkalab.run.jobs import count, crews
from kafkalab.run.jobs.count import jobs_for
from kafkalab.run.jobs.job import Order
from kafkalab.run.plan import Asked, plan_one
from kafkalab.run.runner import RunOptions
from kafkalab.scenario.catalogue import find
from kafkalab.spec.options import ClusterOptions
from kafkalab.system.description import Description
from kafkalab.system.parts import program
from kafkalab.verdict.judge import judge
from kafkalab.waiting import wait_until
from tests.driving import ROOT, SMALL, chaos, kafkalab, leftovers, started, wait_for_no_leftovers

USUAL = [(ClusterOptions().spec(), Hosting())]
BRIEF = "steps: [{restart: broker-1}, {expect: {isr: all, writes: accepted}}]"
ENDLESS = "steps: [{kill: broker-1}, {wait: 10m}, {start: broker-1}, {expect: {isr: all}}]"


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def machine(cores, gigabytes, limit="max"):
        monkeypatch.delenv("KAFKALAB_JOBS", raising=False)
        monkeypatch.setattr("loky.cpu_count", lambda: cores)
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=gigabytes * 2**30))
        (tmp_path / "memory.max").write_text(f"{limit}\n")
        monkeypatch.setattr(count, "_MEMORY_LIMITS", [tmp_path / "memory.max", tmp_path / "absent"])

    return machine


@pytest.mark.parametrize(
    ("cores", "gigabytes", "limit", "brokers", "jobs"),
    [
        (1, 1, "max", 3, 1),
        (2, 64, "max", 3, 1),
        (4, 16, "max", 3, 2),
        (64, 256, "max", 3, 4),
        (64, 7, "max", 3, 2),
        (64, 256, 4 * 2**30, 3, 1),
        (8, 256, "max", 9, 2),
    ],
)
def test_the_default_follows_the_cores_the_memory_and_the_cluster(
    machine, cores, gigabytes, limit, brokers, jobs
):
    machine(cores, gigabytes, limit)
    clusters = [*USUAL, (ClusterOptions(brokers=brokers).spec(), Hosting())]
    assert jobs_for(None, clusters, None, only_there=False) == jobs


def test_a_service_a_running_lab_a_port_and_docker_get_one_job_unless_more_are_asked_for(machine):
    machine(64, 256)
    service, spec = Description(program(("true",))), USUAL[0][0]
    assert jobs_for(None, USUAL, service, only_there=False) == 1
    assert jobs_for(None, USUAL, None, only_there=False, running=True) == 1
    for hosting in (Hosting(port=9500), Hosting("docker")):
        assert jobs_for(None, [(spec, hosting)], None, only_there=False) == 1
    assert jobs_for(9, USUAL, service, only_there=False, running=True) == 9


@pytest.mark.parametrize("text", ["0", "two", "-1", "²"])
def test_the_variable_must_be_a_number_of_labs(monkeypatch, text):
    monkeypatch.setenv("KAFKALAB_JOBS", text)
    with pytest.raises(UsageError, match="KAFKALAB_JOBS cannot be"):
        jobs_for(None, USUAL, None, only_there=False)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("chaos leader-kill --port 9500", "only one can have --port"),
        ("explore --acked ids.txt -- true", "its own file of ids"),
        ("test --system fixed.yaml", "the same URL of fixed.yaml"),
        ("test --attach compose.yaml -- true", "the one that is running"),
    ],
)
def test_what_two_labs_would_share_is_refused(tmp_path, words, said):
    (tmp_path / "fixed.yaml").write_text(
        "processes: {api: {run: 'true'}}\nsend: {post: 'http://127.0.0.1:8080/'}\nstored: {topic: out}"
    )
    command, *rest = words.split()
    done = kafkalab(command, "--jobs", 2, *rest, cwd=tmp_path)
    assert done.returncode == 2 and said in done.stderr and "leave out --jobs" in done.stderr


def test_a_refusal_inside_a_job_is_the_commands_own(scratch):
    done = kafkalab("chaos", "leader-kill", "--repeat", 2, "--jobs", 2, "--", "echo", "{network}")
    assert done.returncode == 2 and "error: {network} needs a lab on Docker\n  add --runtime" in done.stderr
    assert "Traceback" not in done.stderr and not leftovers()


def jobs_of(command):
    return [each for each in psutil.Process(command.pid).children() if "run.jobs" in " ".join(each.cmdline())]


def test_a_job_that_dies_is_no_pass(scratch):
    command = started("chaos", "leader-kill", "--repeat", "2", "--jobs", "2")
    wait_until("both jobs", lambda: None if len(jobs_of(command)) == 2 else "fewer", 30, 0.01)
    for each in jobs_of(command):
        each.kill()
    said = command.communicate()[0]
    assert command.returncode == 3 and "job 2 ended with code -9" in said and "ERROR   2 error" in said
    wait_for_no_leftovers()


def test_a_search_does_not_overlook_a_job_that_died():
    order = Order(plan_one("leader-kill", find("leader-kill"), Asked()), RunOptions(), (), again=True)
    assert Run((), crews._crashed(order, "job 2 ended"), 1).lacks_evidence


@pytest.mark.kafka
@pytest.mark.slow
def test_two_labs_start_in_turn_and_play_at_once_and_one_failure_fails_the_command(scratch):
    Path("brief.yaml").write_text(BRIEF)
    producer = f"exec {sys.executable} {ROOT}/examples/service/producer.py"
    # Only the second job's program lists an id that it never wrote.
    script = f'[ "$KAFKALAB_JOB" = 1 ] || echo never-written >>"$KAFKALAB_ACKS"; {producer}'
    flags = ["--repeat", 2, "--jobs", 2, "--id-from", "json:id", *SMALL]
    done = kafkalab("chaos", "brief.yaml", "--json", *flags, "--", "sh", "-c", script)
    runs = json.loads(done.stdout)["runs"]
    assert (done.returncode, [run["verdict"] for run in runs]) == (1, ["pass", "fail"]), done.stderr
    turns = [
        line[4] for line in done.stderr.splitlines() if line.endswith(("starting 1 JVM", "acks=all write"))
    ]
    assert turns in (list("1122"), list("2211"))
    starts = [read_history(Path(run["folder"])).start for run in runs]
    first, second = (datetime.fromisoformat(each.started_at) for each in starts)
    assert starts[0].lab.name != starts[1].lab.name
    assert abs((second - first).total_seconds()) < runs[second < first]["seconds"]
    assert not leftovers()


@pytest.mark.kafka
@pytest.mark.parametrize(
    "number",
    [
        pytest.param(signal.SIGINT, marks=pytest.mark.extra),
        pytest.param(signal.SIGKILL, marks=pytest.mark.slow),
    ],
)
def test_no_job_and_no_lab_outlives_the_command(scratch, number):
    Path("endless.yaml").write_text(ENDLESS)
    command = started("chaos", "endless.yaml", "--repeat", "2", "--jobs", "2", *SMALL)

    def unharmed():
        histories = [file.read_text() for file in Path().glob("kafkalab-runs/*/history.jsonl")]
        return None if sum('"action":"kill"' in text for text in histories) == 2 else "a run has no fault yet"

    wait_until("both runs", unharmed, 120, 0.2)
    jobs = jobs_of(command)
    command.send_signal(number)
    said = command.communicate()[0]  # the jobs share this pipe, so it returns once they have ended
    assert len(jobs) == 2 and "Traceback" not in said and not leftovers()
    assert command.returncode == (130 if number == signal.SIGINT else -number)
    reasons = [judge(read_history(folder)).reason for folder in Path().glob("kafkalab-runs/*")]
    assert len(reasons) == 2 and all("interrupted" in reason for reason in reasons)


@pytest.mark.kafka
@pytest.mark.extra
def test_with_a_lab_running_the_jobs_copy_it_and_leave_it_alone(scratch):
    Path("brief.yaml").write_text(BRIEF)
    assert kafkalab("up", *SMALL).returncode == 0
    runs = chaos("brief.yaml", "--repeat", 2, "--jobs", 2)
    starts = [read_history(Path(run["folder"])).start for run in runs]
    assert [(each.lab.temporary, len(each.spec.nodes)) for each in starts] == [(True, 1)] * 2
