"""How long a broker may take to greet. The broker here is a stand-in that needs five seconds."""

from types import SimpleNamespace

import pytest

from kafkalab.cluster import admin, wire
from kafkalab.cluster.groups import Coordinators


class SlowToGreet(wire.Connection):
    def open(self):
        if self.timeout < 5:
            raise wire.NoAnswer("too slow")

    def call(self, request, **_):
        setting = SimpleNamespace(name="node.id", value="1")
        return SimpleNamespace(results=[SimpleNamespace(error_code=0, configs=[setting])])


def test_a_broker_that_has_just_started_is_waited_for_and_any_other_is_passed_over(monkeypatch):
    monkeypatch.setattr(admin, "Connection", SlowToGreet)
    asking = admin.Admin(lambda: {1: ("127.0.0.1", 1)}, zookeeper=False)
    assert asking.broker_settings(1) == {"node.id": "1"}
    Coordinators(asking).warm_up(1)
    with pytest.raises(wire.NoAnswer, match="too slow"):
        asking.topic_settings("orders")
