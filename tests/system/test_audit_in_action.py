"""The live audit's answers and fixes, each held against what real brokers then do."""

import json
import random
import re
from contextlib import ExitStack, contextmanager

import pytest

from kafkalab import KafkaRefusal
from kafkalab.model.uses import Use
from kafkalab.waiting import wait_until
from kafkalab.workers import Worker
from tests.cli.test_audit import run

pytestmark = pytest.mark.kafka

STATES = ("reassigning", "eligible", "whole", "lagging", "down")


def audit(lab, *flags):
    return json.loads(run("--bootstrap-server", lab.bootstrap, "--json", *flags).stdout)


def findings(lab, topic):
    return {each["kind"]: each["fix"] for each in audit(lab)["findings"] if topic.name in each["topics"]}


@contextmanager
def slow_copy(topic, replicas, new):
    """A reassignment that lasts as long as the block, since the new replica cannot reach the leader."""
    with new.cut_from(topic.leader()):
        topic.reassign(replicas)
        topic.wait_for(replicas=list({*replicas, *topic.replicas()}))
        yield


def fate(topic):
    if topic.describe()[0].leader is None:
        return "offline"
    try:
        topic.produce("probe", acks="all")
    except KafkaRefusal as refusal:
        assert refusal.name == "NOT_ENOUGH_REPLICAS"
        return "refused"
    return "works"


def mentioned(document, topic):
    uses = {stop["use"] for stop in document["stops"] if topic.name in stop["topics"]}
    return "offline" if Use.FAST_WRITES in uses else "refused" if uses else "works"


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=pytest.mark.slow if n < 2 else pytest.mark.extra) for n in range(20)]
)
def test_stop_agrees_with_what_then_happens(lab, seed):
    chance, state = random.Random(seed), STATES[seed % len(STATES)]
    first, second, third = brokers = chance.sample(lab.brokers, 3)
    replicas = brokers[
        : 2 if state in ("reassigning", "eligible") else chance.randint(2 - (state == "whole"), 3)
    ]
    min_isr = 2 if state == "eligible" else chance.randint(1, 2)
    stopping = [first] if state == "eligible" and seed < 10 else chance.sample(brokers, chance.randint(1, 2))
    topic = lab.create_topic(f"seed-{seed}", replicas=replicas, min_isr=min_isr)
    topic.produce("first")
    with ExitStack() as stack:
        if state == "reassigning":
            stack.enter_context(slow_copy(topic, brokers, third))
            stack.enter_context(third.cut_from(second))
        elif state == "down":
            stack.enter_context(second.stopped())
            stopping = [node for node in stopping[:1] if node != second] or [first]
        elif state != "whole":
            stack.enter_context(second.cut_from(first, third))
            topic.produce("makes it lag", acks=1)
        if state not in ("whole", "reassigning"):
            topic.wait_for(isr=len(replicas) - 1)
        said = audit(lab, "--stop", ",".join(node.name for node in stopping))
        for node in stopping:
            stack.enter_context(node.killed())

        def unnoticed():
            now = topic.describe()[0]
            gone = {node.id for node in stopping}
            return f"{now}" if now.leader in gone or (now.leader and gone & set(now.isr)) else None

        wait_until("Kafka to notice", unnoticed, 30, 0.2)
        happened = fate(topic) if set(stopping) & set(topic.replicas()) else "works"
    topic.delete()
    print(
        seed, state, [n.name for n in replicas], min_isr, [n.name for n in stopping], happened, said["reason"]
    )
    assert mentioned(said, topic) == happened
    assert not said["passed"] or happened == "works"


@pytest.mark.slow
def test_the_fixes_refuse_no_write_when_followed_in_order(lab):
    one, two, three = lab.brokers
    unclean = "unclean.leader.election.enable"
    topic = lab.create_topic("legacy", replicas=[one], settings={unclean: True})
    load = Worker("write", lambda: topic.produce("steady", acks="all"), 0.02)
    told = findings(lab, topic)
    assert re.search(r"first .*min.insync.replicas=1\. Then add replicas", told["topic-rf-1"])

    topic.configure({"min.insync.replicas": 1})
    with three.cut_from(one), slow_copy(topic, lab.brokers, two):
        assert "topic-reassigning" in findings(lab, topic)
        topic.produce("in mid-copy", acks="all")
    topic.wait_for(isr=3)
    told = findings(lab, topic)
    assert (
        told["min-isr-1"].endswith("min.insync.replicas=2") and f"{unclean}=false" in told["unclean-election"]
    )
    topic.configure({"min.insync.replicas": 3, unclean: False})
    assert "min.insync.replicas" in findings(lab, topic)["topic-min-isr-equals-rf"]
    topic.configure({"min.insync.replicas": 2})
    assert findings(lab, topic) == {}
    assert load.close(30)
    topic.delete()
    load.require_alive()
