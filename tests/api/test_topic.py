"""The moments after a failover, which real brokers pass through too quickly to test. The lab here is scripted."""

from types import SimpleNamespace

import pytest

from kafkalab import LabError, Topic
from kafkalab.api import topic
from kafkalab.errors import WaitTimeout
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.views import PartitionView, Situation, View

SPEC = ClusterOptions().spec()
KEY, ALL = ("orders", 0), (1, 2, 3)


def orders(*answers, failover=60):
    """Each question gets the next answer, and the last one stays."""
    left = list(answers)

    def views(_):
        return {1: View(1, 0, ALL, 0, {KEY: left.pop(0) if len(left) > 1 else left[0]})}

    lab = SimpleNamespace(
        spec=SPEC,
        within=60,
        deadlines=SimpleNamespace(failover=failover),
        blueprint=SimpleNamespace(bootstrap="127.0.0.1:1"),
        access=SimpleNamespace(security=None),
        refresh=lambda: None,
        addresses=lambda: {1: ("127.0.0.1", 1)},
        views=views,
        situation=lambda topics: Situation(SPEC, views(topics), [1]),
    )
    return Topic(lab, "orders")


def led_by(leader, high_watermark=None):
    return PartitionView(leader, 0, ALL, ALL, high_watermark=high_watermark)


def test_values_waits_for_a_new_leaders_high_watermark(monkeypatch):
    monkeypatch.setattr(topic, "read_to", lambda ends, *_: [SimpleNamespace(value=b"x")] * ends[KEY])
    assert orders(led_by(1), led_by(1), led_by(1, 2)).values() == [b"x", b"x"]


@pytest.mark.parametrize("unreadable", [orders(led_by(None), led_by(1, 2)), orders(led_by(1), failover=0)])
def test_values_gives_up_without_a_leader_or_after_a_failovers_time(unreadable):
    with pytest.raises(LabError, match="cannot be read now"):
        unreadable.values()


def test_a_leader_is_awaited_until_it_acts_as_one(monkeypatch):
    monkeypatch.setattr(topic.viewing, "leads", lambda *_: False)
    with pytest.raises(WaitTimeout, match="broker-1 has not begun to lead"):
        orders(led_by(1)).leader(timeout=0.01)
    monkeypatch.setattr(topic.viewing, "leads", lambda *_: True)
    assert orders(led_by(1)).leader().name == "broker-1"
