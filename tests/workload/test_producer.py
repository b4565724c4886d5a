"""The lab's producer against librdkafka's own mock broker, which can be made slow."""

import json
import threading

import pytest

from kafkalab.history.recorder import Recorder
from kafkalab.scenario.resolved import ProducerPlan
from kafkalab.waiting import wait_until
from kafkalab.workload.producer import SteadyProducer
from kafkalab.workload.tracker import Tracker

SLOW_BROKER = {"test.mock.num.brokers": 1, "test.mock.broker.rtt": 100}


@pytest.mark.parametrize("acks", ["all", "1"])
def test_records_that_wait_for_a_slow_broker_all_arrive_in_order(tmp_path, acks):
    recorder = Recorder(tmp_path / "history")
    tracker = Tracker(recorder, "orders")
    producer = SteadyProducer(ProducerPlan(acks, rate=1000), SLOW_BROKER, tracker, 2, pytest.fail)
    wait_until("a record", lambda: None if tracker.last_from_workload else "none is acknowledged", 30)
    producer.close(30)
    recorder.close()

    writes = sorted(map(json.loads, (tmp_path / "history").read_text().splitlines()), key=lambda w: w["id"])
    assert len(writes) > 20
    assert [(w["id"], w["outcome"], w["partition"], w["offset"]) for w in writes] == [
        (n + 1, "acknowledged", n % 2, n // 2) for n in range(len(writes))
    ]


@pytest.fixture
def start(tmp_path, monkeypatch):
    """A producer beside a node that is starting, with batches so far apart that none is ever due."""
    monkeypatch.setattr("kafkalab.workload.producer._BATCH_EVERY", 3600)
    recorder, starting, asked, made = Recorder(tmp_path / "history"), [True], threading.Semaphore(0), []
    tracker = Tracker(recorder, "orders")

    def node_starts():
        asked.release()
        return bool(starting)

    def start(plan):
        made.append(SteadyProducer(plan, SLOW_BROKER, tracker, 1, pytest.fail, node_starts))
        assert all(asked.acquire(timeout=30) for _ in range(5))
        return tracker, starting.clear

    yield start
    made[0].close(30)
    recorder.close()


def test_records_wait_for_their_batch_only_while_a_node_starts(start):
    tracker, node_serves = start(ProducerPlan())
    assert tracker.issue(0, 0)[0] == 1
    node_serves()
    wait_until("a record", lambda: None if tracker.last_from_workload else "none is acknowledged", 30)


def test_a_producer_with_settings_of_its_own_is_never_made_to_batch(start):
    tracker, _ = start(ProducerPlan(config={"queue.buffering.max.messages": "5"}))
    wait_until("a record", lambda: None if tracker.last_from_workload else "none is acknowledged", 30)
