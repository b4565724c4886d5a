"""Faults at one request, on real brokers."""

import sys
from pathlib import Path

import pytest
import ruamel.yaml
from confluent_kafka import Producer

from tests.driving import chaos

pytestmark = [pytest.mark.kafka, pytest.mark.slow, pytest.mark.usefixtures("lab")]
SERVICE = Path(__file__).parents[2] / "examples" / "service"
HEALTHY = {"expect": {"isr": "all", "writes": "accepted"}}


def scenario(*steps, **blocks):
    ruamel.yaml.YAML().dump({**blocks, "steps": [*steps, HEALTHY]}, Path("mine.yaml"))
    return "mine.yaml"


def test_each_step_on_the_labs_idempotent_producer_loses_and_doubles_nothing():
    (run,) = chaos(
        scenario(
            {"drop_answer": "Produce", "times": 2},
            {"refuse": "Produce", "with": "NOT_ENOUGH_REPLICAS", "for": "1s"},
            {"hold": "Produce", "as": "late"},
            {"await": "Produce"},
            {"release": "late"},
            {"pause": "leader", "as": "old", "at": "Produce"},
            {"resume": "old"},
        )
    )
    assert [step["ok"] for step in run["steps"]] == [True] * 8
    assert "no answer" not in run["steps"][4]["step"]
    assert (run["records"]["lost"], run["records"]["duplicated"], run["not_checked"]) == (0, 0, [])
    assert run["write_stall"] >= 1


def test_a_lost_answer_duplicates_without_idempotence_and_a_missing_request_leaves_no_verdict():
    steps = {"drop_answer": "Produce"}, HEALTHY, {"await": "EndTxn", "within": "200ms"}
    (run,) = chaos(scenario(*steps, producer={"idempotence": False}), code=3)
    assert "no EndTxn request was answered" in run["reason"]
    assert run["records"]["duplicated"] > 0 == run["records"]["lost"]


def test_a_producer_meets_the_errors_of_produce_and_the_rest_is_a_note():
    (run,) = chaos("client-errors", "--id-from", "json:id", "--", sys.executable, SERVICE / "producer.py")
    refusals = [step["ok"] for step in run["steps"] if step["verb"] == "refuse"]
    assert refusals == [True] * 3 + [None] * 13
    assert (sum(check["note"] for check in run["checks"]), run["not_checked"]) == (13, [])


@pytest.mark.extra
def test_a_consumer_meets_the_errors_of_its_group():
    (run,) = chaos("client-errors", "--", sys.executable, SERVICE / "consumer.py")
    refusals = [step["ok"] for step in run["steps"] if step["verb"] == "refuse"]
    assert refusals == [None] * 3 + [True] * 9 + [None] * 4  # it neither writes nor uses transactions


def test_the_python_api_duplicates_a_record(lab):
    topic = lab.create_topic("answers")
    with lab.drop_answer("Produce"):
        producer = Producer({"bootstrap.servers": lab.bootstrap, "enable.idempotence": False})
        producer.produce(topic.name, b"once")
        assert producer.flush(30) == 0
    lab.heal()
    assert topic.values() == [b"once", b"once"]
