"""A `with` block ends its own fault, whatever else happens inside it."""

import json
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from kafkalab import Lab, UsageError
from kafkalab.lab.state import NetworkFault, rules_of
from tests.fake_lab import fake_lab

BLOCKS = {
    "stopped": lambda a, b: a.stopped(),
    "killed": lambda a, b: a.killed(),
    "paused": lambda a, b: a.paused(),
    "isolated": lambda a, b: a.isolated(),
    "cut_from": lambda a, b: a.cut_from(b, "clients"),
    "cut_one_way": lambda a, b: a.cut_from(b, one_way=True),
    "delayed": lambda a, b: a.delayed(0.2),
    "throttled": lambda a, b: a.throttled(10),
    "muted": lambda a, b: a.muted(),
}
# Each with what it leaves, on a healthy lab: the node's state, and its faults.
ACTIONS = {
    "stop": (lambda node: node.stop(), "stopped", ()),
    "kill": (lambda node: node.kill(), "killed", ()),
    "pause": (lambda node: node.pause(), "paused", ()),
    "start": (lambda node: node.start(), "running", ()),
    "resume": (lambda node: node.resume(), "running", ()),
    "restart": (lambda node: node.restart(), "running", ()),
    "wipe": (lambda node: node.wipe(), "running", ()),
    "lose_tail": (lambda node: node.lose_tail("orders", 0.5), "running", ()),
    "heal": (lambda node: node.heal(), "running", ()),
    "isolate": (lambda node: node.isolate(), "running", ("cut",)),
    "cut": (lambda node: node.cut("clients"), "running", ("cut",)),
    "delay": (lambda node: node.delay(0.1, "clients"), "running", ("delay",)),
    "throttle": (lambda node: node.throttle(10), "running", ("throttle",)),
    "mute": (lambda node: node.mute(), "running", ("mute",)),
}


@pytest.fixture
def live(monkeypatch, tmp_path):
    monkeypatch.setattr("kafkalab.lab.injector.time", SimpleNamespace(time=time.time, sleep=lambda _: None))
    return fake_lab(monkeypatch, tmp_path)


@pytest.fixture
def lab(live):
    return Lab(live)


def troubles(lab):
    """Each node that is not as it began, by what the runtime holds."""
    live = lab._live
    assert sorted(live.runtime.rules, key=repr) == sorted(rules_of(live.store.load().network), key=repr)
    found = {
        node.name: (node.state(), tuple(f.kind for f in live.store.load().network if f.node == node.name))
        for node in lab.nodes
    }
    return {name: now for name, now in found.items() if now != ("running", ())}


def rates(live):
    return [rule.action.rate for rule in live.runtime.rules]


@pytest.mark.parametrize("on", [0, 1], ids=["same node", "its peer"])
@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("block", BLOCKS)
def test_only_what_was_done_inside_a_block_outlasts_it(lab, block, action, on):
    (act, *left), target = ACTIONS[action], lab.brokers[on]
    with BLOCKS[block](*lab.brokers[:2]):
        try:
            act(target)
        except UsageError:  # such as stopping a node that is down
            left = ["running", ()]
    assert troubles(lab) == ({} if left == ["running", ()] else {target.name: tuple(left)})


@pytest.mark.parametrize("inner", BLOCKS)
@pytest.mark.parametrize("outer", ["isolated", "cut_from", "delayed", "throttled", "muted"])
def test_blocks_nest(lab, live, outer, inner):
    with BLOCKS[outer](*lab.brokers[:2]):
        held = list(live.runtime.rules)
        with BLOCKS[inner](*lab.brokers[:2]):
            pass
        assert live.runtime.rules == held != []
    assert troubles(lab) == {}


@pytest.mark.parametrize("block", BLOCKS)
def test_a_block_ends_its_fault_when_it_raises(lab, block):
    with pytest.raises(KeyError), BLOCKS[block](*lab.brokers[:2]):
        assert list(troubles(lab)) == ["broker-1"]
        raise KeyError
    assert troubles(lab) == {}


@pytest.mark.parametrize("block", BLOCKS)
def test_the_same_fault_made_again_after_a_healing_is_not_the_blocks(lab, block):
    with ExitStack() as second:
        with BLOCKS[block](*lab.brokers[:2]):
            lab.heal()
            second.enter_context(BLOCKS[block](*lab.brokers[:2]))
        assert list(troubles(lab)) == ["broker-1"]
    assert troubles(lab) == {}


@pytest.mark.parametrize("keep_data", [False, True])
@pytest.mark.parametrize("block", BLOCKS)
def test_a_lab_may_go_down_inside_a_block(lab, live, monkeypatch, block, keep_data):
    monkeypatch.setattr("kafkalab.lab.lifecycle._stop_cleanly", lambda _: None)
    with BLOCKS[block](*lab.brokers[:2]):
        lab.down(keep_data=keep_data)
    assert set(live.runtime.states.values()) == {"down"}


def test_a_paused_node_that_died_is_not_resumed(lab, live):
    with lab.brokers[0].paused() as node:
        live.runtime.states[node.name] = "down"
    assert node.state() == "exited"


def test_a_replaced_throttle_returns(lab, live):
    one = lab.brokers[0]
    one.throttle(2000)
    one.throttle(1000)
    with one.throttled(100):
        with one.throttled(10):
            assert rates(live) == [10]
        assert rates(live) == [100]
    assert rates(live) == [1000]


def test_a_healed_throttle_does_not_return(lab, live):
    one = lab.brokers[0]
    one.throttle(1000)
    with one.throttled(10):
        one.heal()
    assert rates(live) == []
    with one.throttled(10):
        pass
    assert rates(live) == []


def test_throttles_that_overlap_leave_nothing(lab, live):
    with ExitStack() as later:
        with lab.brokers[0].throttled(100):
            later.enter_context(lab.brokers[0].throttled(10))
        assert rates(live) == [10]
    assert rates(live) == []


def test_faults_that_were_stored_with_no_id_outlast_a_block_and_can_be_healed(lab, live):
    one, two, _ = lab.brokers
    one.throttle(1000)
    one.mute()
    two.kill()
    file = live.store.folder / "lab.json"
    stored = json.loads(file.read_text())
    for fault in [*stored["network"], *stored["down"].values()]:
        del fault["id"]
    for fault in stored["network"]:
        del fault["settings"]
    del stored["overridden"]
    file.write_text(json.dumps(stored))
    with one.muted(), one.throttled(10), one.paused():
        pass
    assert set(live.store.load().network) == {
        NetworkFault("mute", one.name),
        NetworkFault("throttle", one.name, rate=1000),
    }
    assert two.state() == "killed"
    lab.heal()
    assert troubles(lab) == {}


def test_the_end_of_a_voters_cut_counts_as_its_return(lab, live):
    with lab.quorum[0].isolated():
        assert live.state.quorum_back_at == 0
    assert live.state.quorum_back_at > 0
