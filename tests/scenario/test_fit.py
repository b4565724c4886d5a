import pytest

from kafkalab.errors import InputError, UsageError
from kafkalab.faults.kill import Kill
from kafkalab.scenario.fit import check_fit, needs_racks
from kafkalab.scenario.pins import misfit_without_flags
from kafkalab.scenario.resolved import Scenario
from kafkalab.spec.options import ClusterOptions

ZOOKEEPER = {"mode": "zookeeper"}
COMBINED = {"mode": "kraft-combined"}
EAST = {"rack": {"east": ("broker-1", "broker-2", "broker-3")}}
MOVE = "reassign: {from: leader, to: broker-4}"


# The blocks and steps, flags under which they fit, flags under which they do not, and why.
@pytest.mark.parametrize(
    ("blocks", "written", "fits", "misfits", "message"),
    [
        ("", ["kill: broker-4"], {"brokers": 4}, {}, "has no broker-4"),
        ("", ["add_broker: 1", "kill: broker-4"], {}, {"brokers": 2}, "has no broker-4"),
        ("", ["kill: broker-4", "add_broker: 1"], {"brokers": 4}, {}, "has no broker-4"),
        ("", ["kill: zookeeper-1"], ZOOKEEPER, {}, "has no zookeeper-1"),
        ("", ["kill: controller-1"], {}, COMBINED, "has no controller-1"),
        ("", ["kill: rack-c"], {"racks": 3}, {"racks": 2}, 'no rack "rack-c"'),
        ("", ["kill: rack-east"], EAST, {}, "needs racks"),
        ("", ["kill: leader-rack"], {"racks": 1}, {}, "needs racks"),
        ("", ["kill: follower"], {"replication_factor": 2}, {"replication_factor": 1}, "no follower"),
        ("", ["expect: {isr: {without: followers}}"], {}, {"brokers": 1}, "no follower"),
        ("", ["name: {a: follower, b: follower}"], {}, {"replication_factor": 2}, "2 distinct followers"),
        ("", ["kill: quorum-follower"], {}, {"controllers": 1}, "quorum of 1"),
        ("", ["expect: {elr: 1}"], {"kafka": "4.1"}, {"kafka": "4.0"}, "4.0.2 keeps no eligible"),
        ("", ["expect: {elr: 1}"], {}, ZOOKEEPER, "ZooKeeper mode has no eligible"),
        ("", ["mute: controller"], ZOOKEEPER, {}, "mute is for brokers"),
        ("", ["{throttle: quorum, to: 1kB}"], COMBINED, ZOOKEEPER, "throttle is for brokers"),
        ("", ["{kill: quorum-leader, as: q}", "{lose_tail: q, keep: 20%}"], COMBINED, {}, '"q" is not one'),
        (
            "",
            ["kill: rack-a", "{lose_tail: rack-a, keep: 20%}"],
            COMBINED | {"racks": 3},
            {"racks": 3},
            "includes controller-1",
        ),
        ("", ["{cut: controller, from: clients}"], ZOOKEEPER, {}, "cut is for brokers"),
        ("", ["expect: {leader: controller}"], ZOOKEEPER, {}, "leader is for brokers"),
        ("", ["expect: {controller: broker-1}"], ZOOKEEPER, {}, "cannot be the active controller"),
        ("", [MOVE], {"brokers": 4}, {"brokers": 4, "replication_factor": 4}, "already holds a replica"),
        ("", ["add_broker: 1", MOVE], {}, {"brokers": 2}, "has no broker-4"),
        ("topic: {replication_factor: 3}", [], {"replication_factor": 1}, {"brokers": 2}, "has 2 brokers"),
        (
            "topic: {replication_factor: 3}",
            ["kill: follower"],
            {"replication_factor": 1},
            {"brokers": 1},
            "1 broker",
        ),
        ("topic: {replicas: [1, 4]}", [], {"brokers": 4}, {}, "has no broker-4"),
        ("topic: {min_isr: 3}", [], {}, {"replication_factor": 2}, "above its replication factor"),
    ],
)
def test_fit(one, blocks, written, fits, misfits, message):
    scenario = one(*written, blocks=blocks)
    check_fit(scenario, ClusterOptions(**fits).spec())
    with pytest.raises(InputError, match=message) as caught:
        check_fit(scenario, ClusterOptions(**misfits).spec())
    assert caught.value.problems[0].source.strip(" -") in [blocks, *written]


@pytest.mark.parametrize("flags", [{"replication_factor": 1}, {"min_isr": 3}, {"brokers": 1}, ZOOKEEPER])
def test_an_expectation_that_will_fail_is_left_to_fail(one, flags):
    scenario = one("{kill: leader, as: old}", "expect: {leader: {not: old}, isr: 2}", "start: old")
    assert check_fit(scenario, ClusterOptions(**flags).spec()) is None


def test_an_inherited_min_isr_is_no_misfit(one):
    assert check_fit(one(blocks="topic: {replication_factor: 1}"), ClusterOptions(min_isr=3).spec()) is None


def test_a_scenario_made_in_code_has_no_places():
    scenario = Scenario("mine", None, "", (Kill(target="broker-9"),))
    with pytest.raises(UsageError) as caught:
        check_fit(scenario, ClusterOptions().spec())
    assert str(caught.value) == "the cluster has no broker-9\n  it has broker-1 to broker-3"


@pytest.mark.parametrize(
    ("step", "needed"),
    [
        ("kill: leader-rack", True),
        ("{each: racks, steps: [wait: 1s]}", True),
        ("{each: brokers, steps: [expect: {isr: {without: leader-rack}}]}", True),
        ("kill: leader", False),
    ],
)
def test_needs_racks(one, step, needed):
    assert needs_racks(one(step)) is needed


def test_pins_that_flags_can_satisfy_are_valid(one):
    assert "replication factor is 5" in misfit_without_flags(one(blocks="cluster: {replication_factor: 5}"))
    assert misfit_without_flags(one("kill: zookeeper-5")) == "the cluster has no zookeeper-5"
    assert misfit_without_flags(one("kill: leader-rack")) is None
    assert misfit_without_flags(one("reassign: {from: leader, to: broker-3}", blocks="cluster: {brokers: 3}"))


def test_steps_that_fit_no_one_mode_are_refused(one):
    with pytest.raises(InputError, match="has no zookeeper-1"):
        one("kill: controller-1", "kill: zookeeper-1")
