"""The lab's producer against librdkafka's own mock broker, which can be made slow."""

import json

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
