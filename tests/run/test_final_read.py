"""Comparing replicas, and the lab's own records under retention, on real brokers."""

from pathlib import Path

import pytest

from kafkalab import Lab
from kafkalab.cluster import logs
from tests.driving import chaos

pytestmark = [pytest.mark.kafka, pytest.mark.slow, pytest.mark.usefixtures("scratch")]


@pytest.mark.extra
def test_digests_agree_between_replicas_and_differ_between_logs_of_one_length():
    with Lab.start(mode="kraft-combined") as lab:
        digests = {}
        for name in ("one", "two"):
            topic = lab.create_topic(name)
            for number in range(4):
                topic.produce(f"{name}-{number}")
            for broker in (1, 2, 3):
                with lab._live.admin.connect(broker) as connection:
                    digests[name, broker] = logs.digest(connection, (name, 0), 0, 3)
        assert len({digests["one", broker] for broker in (1, 2, 3)}) == 1
        assert digests["one", 2] != digests["two", 2]


@pytest.mark.extra
def test_retention_on_the_labs_topic_is_no_loss():
    topic = "topic: {config: {retention.ms: 1000, segment.ms: 500}}"
    Path("brief.yaml").write_text(
        f"{topic}\nsteps: [{{wait: 5s}}, {{drop_answer: Produce}}, {{expect: {{isr: all}}}}]\n"
    )
    checking = ["--set", "log.retention.check.interval.ms=300", "--set", "log.initial.task.delay.ms=100"]
    (run,) = chaos("brief.yaml", "--mode", "kraft-combined", *checking)
    assert [check["name"] for check in run["checks"] if check["note"]] == ["aged_out"]
