"""Which runtime `auto` takes on a machine whose Docker engine answers."""

import sys

import pytest

from kafkalab import Lab, LabError, UsageError
from kafkalab.api.pool import Pool
from kafkalab.lab import blueprints, health, lifecycle
from kafkalab.lab.blueprints import Hosting
from kafkalab.lab.state import Store, lab_names
from kafkalab.run.labs import LabProvider, LabRules
from kafkalab.run.plan import Asked, plan
from kafkalab.runtimes.docker import engine
from kafkalab.scenario.catalogue import find
from kafkalab.spec.options import ClusterOptions
from kafkalab.system.description import Description
from kafkalab.system.parts import program
from tests.fake_lab import fake_runtimes

NO_PULL = LabError("Docker could not pull apache/kafka:4.3.2", "no route to host", "check the network")
FOR_DOCKER = [{"runtime": "docker"}, {"image": "mine"}, {"zookeeper_image": "mine"}, {"ui": True}]


@pytest.fixture(autouse=True)
def runtimes(monkeypatch, tmp_path):
    monkeypatch.delenv("KAFKALAB_RUNTIME")
    monkeypatch.setattr(engine, "require", lambda: None)
    return fake_runtimes(monkeypatch, tmp_path)


def raising(error):
    def fail(*_):
        raise error

    return fail


def started_on(**arguments):
    with Lab.start(**arguments) as lab:
        return Store(lab.name).load().blueprint.runtime


def test_a_temporary_lab_is_local_and_docker_is_not_even_asked(monkeypatch):
    monkeypatch.setattr(engine, "require", raising(AssertionError("asked")))
    monkeypatch.setattr("kafkalab.api.pool.Lease", lambda _, live: live)
    assert started_on() == started_on(advertise_host="localhost") == "local"
    with Pool() as pool:
        assert pool.lease({}).blueprint.runtime == "local"


@pytest.mark.parametrize("asked", [*FOR_DOCKER, {"name": "named"}], ids=str)
def test_what_calls_for_docker_gets_it(asked):
    assert started_on(**asked) == "docker"


@pytest.mark.parametrize("cause", ["Windows", "an image in the environment", "another machine's address"])
def test_so_does_what_no_flag_says(monkeypatch, cause):
    hosting = Hosting()
    if cause == "Windows":
        monkeypatch.setattr(sys, "platform", "win32")
    elif "image" in cause:
        monkeypatch.setenv("KAFKALAB_IMAGE", "mine")
    else:
        hosting = Hosting(advertise_host="engine")
        monkeypatch.setattr(blueprints, "_is_this_machine", lambda _: False)
    assert (hosting.choose_runtime(print), hosting.may_go_local()) == ("docker", False)


@pytest.mark.parametrize(
    "error", [LabError("Compose is too old"), UsageError("the engine is remote")], ids=str
)
def test_up_is_local_when_the_engine_will_not_do(monkeypatch, error):
    monkeypatch.setattr(engine, "require", raising(error))
    said = []
    assert started_on(name="a", progress=said.append) == "local"
    assert said == [f"runtime: local, because {error}"]


@pytest.mark.parametrize("at", ["launch", "readiness"])
def test_once_docker_is_chosen_its_failure_is_the_error(runtimes, monkeypatch, at):
    if at == "launch":
        runtimes["docker"].failures["launch"] = NO_PULL
    else:
        monkeypatch.setattr(health, "wait_ready", raising(NO_PULL))
    with pytest.raises(LabError, match="could not pull"):
        Lab.start(name="a")
    assert set(runtimes["docker"].states.values()) == {"down"}
    assert (runtimes["local"].states, lab_names()) == ({}, [])


@pytest.mark.parametrize("asked", FOR_DOCKER, ids=str)
def test_what_only_docker_can_do_is_not_done_locally(runtimes, asked):
    runtimes["docker"].failures["launch"] = NO_PULL
    with pytest.raises(LabError, match="could not pull"):
        Lab.start(name="a", **asked)
    assert (runtimes["local"].states, lab_names()) == ({}, [])


def test_kept_data_stays_with_docker(runtimes, monkeypatch):
    monkeypatch.setattr(lifecycle, "_stop_cleanly", lambda _: None)
    Lab.start(name="a").down(keep_data=True)
    runtimes["docker"].failures["launch"] = NO_PULL
    with pytest.raises(LabError, match="could not pull"):
        Lab.start(name="a")
    state = Store("a").load()
    assert (state.status, state.blueprint.runtime, runtimes["local"].states) == ("kept", "docker", {})


def test_ctrl_c_is_no_reason_to_go_on(runtimes):
    runtimes["docker"].failures["launch"] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        Lab.start(name="a")
    assert (runtimes["local"].states, lab_names()) == ({}, [])


def test_containers_that_could_not_be_removed_are_not_forgotten(runtimes, monkeypatch):
    monkeypatch.setattr(lifecycle, "Reaper", lambda *_: None)
    runtimes["docker"].failures = {"launch": NO_PULL, "remove": LabError("the engine has gone")}
    with pytest.raises(LabError, match="could not pull"):
        Lab.start(name="a")
    assert (Store("a").load().blueprint.runtime, runtimes["local"].states) == ("docker", {})


def played_on(tmp_path, scenario, word, beside):
    running = beside and lifecycle.up("a", ClusterOptions(), Hosting(beside), print)
    labs = LabProvider(LabRules(Description(program(("echo", word)))), running, print)
    with labs.lab_for(plan([(scenario, find(scenario))], [Asked()])[0], again=False) as (lab, _):
        return lab.blueprint.runtime


@pytest.mark.parametrize("beside", [None, "local", "docker"])
@pytest.mark.parametrize(
    ("word", "runtime"),
    [("{bootstrap}", "local"), ("--net={network}", "docker"), ("{container_bootstrap}", "docker")],
)
def test_a_runs_temporary_lab_is_on_docker_only_for_a_command_that_needs_it(tmp_path, beside, word, runtime):
    assert played_on(tmp_path, "disk-wipe", word, beside) == runtime


def test_a_local_lab_that_fits_is_passed_over_for_such_a_command(tmp_path):
    assert played_on(tmp_path, "leader-kill", "{network}", "local") == "docker"


def test_with_no_engine_such_a_command_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "require", raising(LabError("no Docker engine answers")))
    with pytest.raises(UsageError, match="needs a lab on Docker"):
        played_on(tmp_path, "leader-kill", "{network}", None)
