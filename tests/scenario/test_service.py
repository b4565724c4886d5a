"""The user's program as a target."""

import pytest

from kafkalab.errors import UsageError
from kafkalab.scenario.loading import read_scenario
from kafkalab.scenario.resolved import Scenario
from kafkalab.scenario.service import service_words
from kafkalab.system.description import Description, require_service
from kafkalab.system.parts import program

PROGRAM = ("true",)


def read(*steps, services=(), **blocks):
    return read_scenario({"steps": [*steps, {"expect": {"isr": "all"}}], **blocks}, services)[0]


def test_a_name_a_rack_or_a_node_that_is_called_service_wins():
    kill = {"kill": "service"}
    assert list(service_words(read(kill, {"start": ["service-2", "leader-rack"]}))) == [
        "service",
        "service-2",
    ]
    assert not list(service_words(read({"pause": "leader", "as": "service"}, {"cut": "service"})))
    assert not list(service_words(read(kill, cluster={"brokers": 1, "rack": {"service": ["broker-1"]}})))
    assert not list(service_words(read({"mute": "service-1"}, services=["service-1"])))
    assert not list(service_words(read(kill), racks=["service"]))


@pytest.mark.parametrize("step", [{"cut": "service"}, {"wipe": "dead"}, {"expect": {"leader": "service-1"}}])
def test_only_signals_reach_a_program(step):
    with pytest.raises(UsageError, match="is your program, and"):
        read({"kill": "service", "as": "dead"}, step)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (None, "so it needs a program"),
        (Description(topics=("orders",)), "so it needs a program"),
        (Description(program(PROGRAM)), "add --instances 2"),
        (Description(program(["docker", "run", "mine"], 2)), "would not reach its container"),
    ],
)
def test_a_scenario_is_refused_without_the_instances_that_it_aims_at(options, message):
    with pytest.raises(UsageError, match=message):
        require_service(read({"kill": "service-2"}), options, ())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"input": "a"}, "--input needs --output"),
        ({"outputs": ("b",)}, "--output needs --input"),
        ({"feed": "{id}"}, "--feed needs --input"),
        ({"input": "a", "outputs": ("b", "a")}, "would pass for its own output"),
        ({"input": "a", "outputs": ("b,c",)}, "once for each topic"),
        ({"input": "", "outputs": ("b",)}, "cannot be a topic"),
        ({"input": "__consumer_offsets", "outputs": ("b",)}, "cannot be a topic"),
        ({"input": "a", "outputs": ("b",), "feed": "@absent.json"}, "cannot read absent.json"),
        ({"processes": program(PROGRAM, 0)}, "give 1 to 16"),
    ],
)
def test_pipeline_flags_that_do_not_go_together(given, message):
    with pytest.raises(UsageError, match=message):
        Description(**{"processes": program(PROGRAM), **given}).check(read())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"topics": ("",)}, '"" cannot be a topic'),
        ({"topics": ("a b",)}, '"a b" cannot be a topic'),
        ({"topics": ("a",), "allow_unchecked": ("los",)}, 'did you mean "loss"'),
    ],
)
def test_a_bad_name_is_refused_before_a_lab_starts(given, message):
    with pytest.raises(UsageError, match=message):
        Description(**given).check(Scenario("", None, "", ()))


@pytest.mark.parametrize(
    "given", [{"guarantee": "exactly-once"}, {"ordered": True}, {"allow_unchecked": ("loss",)}]
)
def test_a_promise_with_no_service_is_refused(given):
    with pytest.raises(UsageError, match="is about your service, and none is given"):
        Description(**given).or_none()
    assert Description().or_none() is None
