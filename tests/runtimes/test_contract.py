"""What every runtime must do, measured on real brokers: each fault's effect, and its healing.

The other two pairs of runtime and mode play one scenario per fault in tests/run/test_catalogue.py.
KAFKALAB_CONTRACT=all runs this file on all four.
"""

import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, ConfigResource

from kafkalab import Lab, LabError, UsageError, processes
from kafkalab.cluster import probe, viewing
from kafkalab.runtimes.protocol import NotApplied
from kafkalab.runtimes.tracked import Tracked
from kafkalab.spec.ports import is_free
from kafkalab.waiting import wait_until
from tests.driving import hosted, leftovers

pytestmark = pytest.mark.kafka
ON_DOCKER = [pytest.mark.docker, pytest.mark.slow]
PAIRS = [
    pytest.param(("local", "kraft"), id="local-kraft"),
    pytest.param(("docker", "zookeeper"), id="docker-zookeeper", marks=ON_DOCKER),
]
if os.environ.get("KAFKALAB_CONTRACT") == "all":
    PAIRS += [
        pytest.param(("local", "zookeeper"), id="local-zookeeper"),
        pytest.param(("docker", "kraft"), id="docker-kraft", marks=ON_DOCKER),
    ]


@pytest.fixture(scope="module", params=PAIRS)
def lab(request):
    with Lab.start(**hosted(*request.param), settings={"log.retention.hours": 7}) as lab:
        yield lab
    assert leftovers(request.param[0]) == []


@pytest.fixture
def topic(lab, request):
    """Three replicas, of which the last is the controller where a broker is."""
    replicas = sorted(lab.brokers, key=lambda node: node == lab.controller())
    topic = lab.create_topic(request.node.originalname, replicas=replicas)
    topic.produce("before")
    yield topic
    lab.heal()
    topic.delete()


def log_end(topic, node):
    return topic.describe()[0].log_ends[node.id]


def test_the_settings_reach_the_brokers_and_the_internal_topics(lab):
    admin = AdminClient({"bootstrap.servers": lab.bootstrap})

    def settings(kind, name):
        (answer,) = admin.describe_configs([ConfigResource(kind, name)]).values()
        return {key: entry.value for key, entry in answer.result(20).items()}

    wanted = {
        "default.replication.factor": "3",
        "min.insync.replicas": "2",
        "transaction.state.log.replication.factor": "3",
        "transaction.state.log.min.isr": "2",
        "log.retention.hours": "7",
    }
    for broker in lab.brokers:
        assert settings("broker", str(broker.id)).items() >= wanted.items()
    assert settings("topic", "__consumer_offsets")["min.insync.replicas"] == "2"
    assert len(admin.list_topics(timeout=20).topics["__consumer_offsets"].partitions[0].replicas) == 3
    # The controller makes this one, from its own defaults.
    plain = lab.create_topic("plain")
    assert (len(plain.replicas()), settings("topic", "plain")["min.insync.replicas"]) == (3, "2")


def test_a_new_topic_has_every_replicas_log_open(lab):
    topic = lab.create_topic("wide", partitions=30)
    views = lab._live.views([topic.name]).values()
    topic.delete()
    assert [seen.log_end for view in views for seen in view.partitions.values()] == [0] * 90


def test_status_names_the_true_controller_every_time(lab):
    statuses = [lab.status() for _ in range(5)]
    assert {status.controller for status in statuses} == {lab.controller().name}
    if statuses[0].mode == "zookeeper":
        assert statuses[0].zookeeper_leader in [node.name for node in lab.quorum]
    else:
        assert lab.controller() in lab.quorum


def test_a_stopped_leader_has_handed_over(topic):
    old = topic.leader()
    with old.stopped():
        assert old.state() == "stopped"
        assert old not in topic.isr()
        with pytest.raises(UsageError, match="stopped cleanly"):
            old.lose_tail(topic.name, 0.5)
    topic.wait_for(isr="all", leader_not=old)


def test_a_killed_broker_comes_back_at_once_with_a_shortened_log_and_refills(topic):
    for number in range(20):
        topic.produce(str(number))
    old = topic.leader()
    with old.killed():
        assert old.state() == "killed"
        old.lose_tail(topic.name, 0.3)
    topic.wait_for(isr="all", leader_not=old)
    assert "Corruption found in segment" in old.logs()
    assert log_end(topic, old) == len(topic.values()) == 21


def test_a_wiped_disk_loses_what_only_it_had_and_refills_the_rest(lab, topic):
    victim = topic.replicas()[1]
    alone = lab.create_topic("alone", replicas=[victim], min_isr=1)
    alone.produce("only copy")
    with pytest.raises(UsageError, match="it is running"):
        victim.wipe()
    with victim.killed():
        victim.wipe()
    topic.wait_for(isr="all")
    alone.wait_for(leader=victim)
    assert (log_end(topic, victim), log_end(alone, victim)) == (1, 0)
    alone.delete()


def test_a_paused_leader_is_replaced_and_wakes_as_a_follower(topic):
    with topic.leader().paused() as old:
        assert old.state() == "paused"
        topic.wait_for(leader_not=old, isr=2)
    topic.wait_for(leader_not=old, isr="all")


def test_an_isolated_leader_serves_clients_and_is_observed_until_it_is_healed(topic):
    with topic.leader().isolated() as old:
        topic.wait_for(leader_not=old, isr=2)
        assert topic.describe(via=old)[0].leader == old.id
        leading = {
            broker for broker, at in topic._lab.addresses().items() if viewing.leads(at, (topic.name, 0))
        }
        assert leading == {old.id, topic.leader().id}
        assert topic.produce("doomed", acks=1, via=old) == topic.produce("kept") == 1
    topic.wait_for(isr="all")
    assert topic.values() == [b"before", b"kept"]


@pytest.mark.extra
def test_not_leader_is_a_sure_refusal_only_when_it_comes_before_the_append(lab, topic):
    leader, follower, _ = topic.replicas()
    addresses, key = lab._live.addresses("client"), (topic.name, 0)
    refused = probe.produce(addresses[follower.id], key, b"never", "all", 5)
    assert (refused.error, refused.outcome) == ("NOT_LEADER_OR_FOLLOWER", "refused")
    with ThreadPoolExecutor() as pool, leader.isolated():  # it hears that it is deposed once it is healed
        waiting = pool.submit(probe.produce, addresses[leader.id], key, b"appended", "all", 120)
        topic.wait_for(leader_not=leader)
        assert log_end(topic, leader) == 2
    assert (waiting.result().error, waiting.result().outcome) == ("NOT_LEADER_OR_FOLLOWER", "unknown")


def test_the_tap_sees_a_clients_write_and_outlives_its_forwarder(lab, topic):
    live, events = lab._live, []
    processes.kill(Tracked(live.store.folder / "forwarder", live.blueprint.token).find())
    with live.tap() as tap:
        lab.heal()
        tap.listen(events.append, time.time())
        producer = Producer({"bootstrap.servers": lab.bootstrap})
        producer.produce(topic.name, b"tapped")
        assert producer.flush(30) == 0
        tap.flush()
    writes = [event for event in events if event.kind == "produced" and event.outcome == "acknowledged"]
    assert [(write.topic, write.broker) for write in writes] == [(topic.name, topic.leader().id)]


def test_a_one_way_cut_stops_a_follower_only_when_the_follower_has_it(topic):
    leader, away, third = topic.replicas()
    with leader.cut_from(away, one_way=True):
        topic.produce("copied")
        assert log_end(topic, away) == 2
    with away.cut_from(leader, one_way=True):
        topic.produce("not copied", acks=1)
        topic.wait_for(leader=leader, isr=[leader, third])
        assert log_end(topic, away) == 2
    topic.wait_for(isr="all")


def test_a_delayed_follower_holds_up_a_write_or_the_delay_is_refused(lab, topic):
    leader, far, _ = topic.replicas()
    try:
        far.delay(0.4, leader)
    except NotApplied as refusal:  # not every kernel has netem
        assert lab._live.traits.containers
        assert "cannot delay a link" in str(refusal)
        assert lab._live.store.load().network == ()
        return
    began = time.monotonic()
    topic.produce("late")
    # A slow machine can only make it longer.
    assert time.monotonic() - began >= 0.4
    assert log_end(topic, far) == 2


def test_a_cut_between_two_brokers_spares_the_third(topic):
    leader, away, third = topic.replicas()
    with away.cut_from(leader):
        topic.produce("after", acks=1)
        topic.wait_for(leader=leader, isr=[leader, third])
        assert (log_end(topic, away), log_end(topic, third)) == (1, 2)
    topic.wait_for(isr="all")


def test_a_cut_from_clients_drops_requests_and_a_mute_only_answers(topic):
    from kafkalab.cluster import probe
    from kafkalab.cluster.wire import Connection

    leader = topic.leader()

    def write_on_an_open_connection(fault):
        with Connection(topic._lab.addresses("client")[leader.id]) as connection:
            connection.open()
            with fault:
                attempt = probe.produce_on(connection, (topic.name, 0), b"x", "1", 0.5, None)
                return attempt.error, log_end(topic, leader)

    assert write_on_an_open_connection(leader.muted()) == ("NO_ANSWER", 2)
    assert write_on_an_open_connection(leader.cut_from("clients")) == ("NO_ANSWER", 2)
    assert topic.produce("healed") >= 2


def test_a_throttled_follower_falls_behind_and_the_other_does_not(topic):
    _, slow, other = topic.replicas()
    with slow.throttled(10_000):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: topic.produce(b"x" * 100_000, acks=1), range(20)))
        topic.wait_for(isr=2, isr_without=slow)
        assert log_end(topic, slow) < log_end(topic, other) == 21
    topic.wait_for(isr="all")


def test_the_quorum_replaces_a_leader_that_is_cut_off(lab, topic):
    def chief():
        status = lab.status()
        return status.zookeeper_leader if status.mode == "zookeeper" else status.controller

    with lab.node(chief()).isolated() as old:
        wait_until("another leader", lambda: None if chief() not in (old.name, None) else "no change", 60)
    lab.heal()
    assert topic.produce("after") == 1


@pytest.mark.extra
def test_a_start_names_the_program_that_has_taken_a_port(lab, topic):
    node = topic.replicas()[1]
    with node.killed():
        address = lab._live.blueprint.address(node.name, "observer")
        wait_until("its port", lambda: None if is_free(address[1]) else "held", 30)
        with (
            socket.create_server(address),
            pytest.raises(LabError, match=rf"{address[1]}.*pid {os.getpid()}"),
        ):
            node.start()
    topic.wait_for(isr="all")


def test_an_added_broker_takes_replicas(lab, topic):
    new = lab.add_broker()
    replicas = [new, *topic.replicas()[:2]]
    topic.reassign(replicas)
    topic.wait_for(replicas=replicas, isr="all")
    topic.elect()
    topic.wait_for(leader=new)
    assert topic.values() == [b"before"]
    assert len(lab.bootstrap.split(",")) == 4
    with new.killed(), pytest.raises(LabError):
        topic.produce("to the dead", via=new)
