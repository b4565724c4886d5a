"""Which views count. The broker here is a function, and the clock stands still."""

import threading
from types import SimpleNamespace

import pytest

from kafkalab.cluster import observer
from kafkalab.spec.views import PartitionView, View

NOW = 100.0


def counts(monkeypatch, *, brokers, partitions, age, since=0):
    held = {("orders", number): PartitionView(1, 0, (1,), (1,)) for number in range(partitions)}
    view, seen = View(1, NOW - age, tuple(range(brokers)), 1, held), threading.Event()
    monkeypatch.setattr(observer.viewing, "view", lambda *_: view)
    monkeypatch.setattr(observer, "time", SimpleNamespace(monotonic=lambda: NOW, thread_time=lambda: 0))
    watching = observer.Observer(None, lambda *_: seen.set())
    watching.watch(1, ("127.0.0.1", 1))
    assert seen.wait(30)
    watching.close()
    watching._threads[0].join()
    return watching.views(since) == {1: view}


@pytest.mark.parametrize(("brokers", "partitions", "limit"), [(3, 1, 2.5), (3, 200, 2.7), (12, 1000, 6.5)])
def test_a_view_counts_longer_the_larger_it_is(monkeypatch, brokers, partitions, limit):
    size = {"brokers": brokers, "partitions": partitions}
    assert counts(monkeypatch, **size, age=limit - 0.05)
    assert not counts(monkeypatch, **size, age=limit + 0.05)


def test_a_view_from_before_the_step_never_counts(monkeypatch):
    assert not counts(monkeypatch, brokers=12, partitions=1000, age=1, since=NOW - 0.9)
