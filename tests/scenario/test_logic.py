"""A step on a down node is refused only when no run could have the node down."""

import pytest

from kafkalab.errors import InputError

POWER_CUT = "{lose_tail: a, keep: 20%}"


@pytest.mark.parametrize(
    "steps",
    [
        ["{kill: follower, as: a}", "wipe: a"],
        ["{stop: followers, as: a}", "wipe: a"],
        ["stop: brokers", "wipe: broker-2"],
        ["kill: leader", "wipe: broker-2"],
        ["name: {a: follower}", "kill: leader", "wipe: a"],
        ["name: {a: broker-1}", "kill: broker-1", POWER_CUT],
        ["stop: followers", "{kill: leader, as: a}", POWER_CUT],
        ["{stop: leader, as: a}", "start: a", "kill: a", POWER_CUT],
        ["name: {a: leader, b: follower}", "kill: [a, b]", "start: b", "wipe: a"],
        ["{each: brokers, as: a, steps: [kill: a, wipe: a, start: a]}"],
        ["{each: [broker-1, broker-2], as: a, steps: [kill: a]}", "wipe: broker-1"],
    ],
)
def test_may_be_down(one, steps):
    assert len(one(*steps).steps) == len(steps) + 1


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (["{pause: leader, as: a}", "wipe: a"], "is running here"),
        (["{restart: leader, as: a}", "wipe: a"], "is running here"),
        (["{kill: leader, as: a}", "start: a", "wipe: a"], "is running here"),
        (["name: {a: leader, b: follower}", "kill: b", "wipe: a"], "is running here"),
        (["{kill: leader, as: a}", "start: a", "wipe: broker-1"], "is running here"),
        (["kill: broker-1", "wipe: [broker-1, broker-2]"], '"broker-2" is running here'),
        (["{each: brokers, as: a, steps: [wipe: a, kill: a]}"], "is running here"),
        (["kill: leader", "start: leader"], "picks a running one"),
        (["name: {a: broker-1}", "stop: brokers", POWER_CUT], "stopped cleanly"),
        (["{kill: leader, as: a}", "start: a", "stop: a", POWER_CUT], "stopped cleanly"),
        (["{each: racks, as: zone, steps: [expect: {leader: zone}]}"], "takes one node"),
    ],
)
def test_cannot_work(one, steps, message):
    with pytest.raises(InputError, match=message):
        one(*steps)


def test_a_round_of_each_is_one_node(one):
    [each, _] = one("{each: followers, as: f, steps: [{write: 1, via: f}]}").steps
    assert each.steps[0].via == ("f",)
