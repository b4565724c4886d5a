"""A row of the flags' tables reaches every place where a user can give that flag."""

import inspect
from dataclasses import fields

import pytest
import typer
from typer.testing import CliRunner

from kafkalab import Lab
from kafkalab.cli.flags import ClusterFlags, grouped
from kafkalab.lab import lifecycle
from kafkalab.lab.blueprints import Hosting
from kafkalab.run.jobs.job import _flags
from kafkalab.run.plan import Asked, comparisons
from kafkalab.scenario.loading import read_scenario
from kafkalab.spec.flags import CLUSTER_FLAGS, HOSTING_FLAGS
from kafkalab.spec.options import ClusterOptions

SINGLE = [flag for flag in CLUSTER_FLAGS if not flag.repeatable]


def two_values(flag):
    return ("4.1", "4.3") if isinstance(flag.takes, str) else flag.takes[:2]


def parsed(words):
    app, found = typer.Typer(), []

    @app.command()
    @grouped
    def command(cluster: ClusterFlags):
        found.extend([cluster.options(), cluster.hosting()])

    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return found


@pytest.fixture
def started(monkeypatch):
    """What `Lab.start` would start."""
    monkeypatch.setattr(lifecycle, "start_temporary", lambda options, hosting, _: ([options, hosting], None))
    return lambda **arguments: Lab.start(**arguments)._live


def test_each_row_has_its_field_and_its_argument():
    cluster, hosting = ({flag.name for flag in flags} for flags in (CLUSTER_FLAGS, HOSTING_FLAGS))
    assert {field.name for field in fields(ClusterOptions)} == cluster | {"nodes", "origin"}
    assert {field.name for field in fields(Hosting)} == hosting
    # In the API, `racks` also takes what --rack does.
    assert {*inspect.signature(Lab.start).parameters, "rack"} == cluster | hosting | {"name", "progress"}


@pytest.mark.parametrize("flag", SINGLE, ids=lambda flag: flag.name)
def test_a_flag_means_the_same_wherever_it_is_given(flag, started):
    first, second = two_values(flag)
    wanted = ClusterOptions(**{flag.name: second})
    assert started(**{flag.name: second})[0] == wanted
    assert parsed(_flags(wanted, ClusterOptions()))[0] == wanted
    for word in flag.spellings:
        assert parsed([f"--{word}", str(second)])[0] == wanted
        assert comparisons(Asked(), [f"{word}={first},{second}"])[1].options == wanted
    for key in (flag.name, *flag.aliases):
        file = {"about": "a flag", "cluster": {key: second}, "steps": [{"expect": {"isr": "all"}}]}
        assert read_scenario(file, (), "flag")[0].cluster == wanted


def test_repeatable_flags_come_back_from_the_command_that_repeats_a_run():
    wanted = ClusterOptions(rack={"a": ("broker-1", "broker-2"), "b": ("broker-3",)}, settings={"a.b": "c=d"})
    assert parsed(_flags(wanted, ClusterOptions()))[0] == wanted


def test_hosting_flags_mean_the_same_in_the_cli_and_the_api(started):
    wanted = Hosting("docker", 19092, "here", "k", "z", ui=True)
    words = [
        "--runtime=docker",
        "--port=19092",
        "--advertise-host=here",
        "--image=k",
        "--zookeeper-image=z",
        "--ui",
    ]
    assert parsed(words)[1] == started(**vars(wanted))[1] == wanted


def test_no_flags_leave_everything_open(started):
    assert parsed([]) == started() == [ClusterOptions(), Hosting()]
