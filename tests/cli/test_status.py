import json
from types import SimpleNamespace

import pytest

from kafkalab.cli import status_view, watch
from kafkalab.faults.kill import Kill
from kafkalab.faults.start import Start
from kafkalab.lab.injector import Injector
from kafkalab.lab.live import QuorumStatus
from kafkalab.spec.views import PartitionView, View
from tests.fake_lab import fake_lab


@pytest.fixture
def lab(monkeypatch, tmp_path):
    """broker-3 holds no replica of orders, and replicas of two of the three offsets partitions."""
    live = fake_lab(monkeypatch, tmp_path)
    placed = {("orders", 0): (1, 2)}
    placed |= {("__consumer_offsets", n): replicas for n, replicas in enumerate([(1, 2), (1, 3), (3,)])}
    partitions = {key: PartitionView(on[0], 0, on, on, None, 0, 0) for key, on in placed.items()}
    live.views = lambda _: {1: View(1, 0, (1, 2, 3), 101, partitions)}
    live.quorum = lambda _: QuorumStatus("controller-1", "controller-1", frozenset(), frozenset())
    return live


def shown(lab, capsys, **how):
    status_view.show(lab, **{"as_json": False} | how)
    return capsys.readouterr().out


def test_an_internal_topic_is_named_only_when_it_is_unhealthy(lab, capsys):
    assert "__consumer_offsets" not in shown(lab, capsys)
    Injector(lab).apply(Kill(), [lab.spec.node("broker-3")])
    (line,) = [line for line in shown(lab, capsys).splitlines() if "__consumer_offsets" in line]
    assert "1 of 3 offline, 1 of 3 under-replicated" in line


def test_internal_lists_its_partitions_and_json_leaves_it_out(lab, capsys):
    Injector(lab).apply(Kill(), [lab.spec.node("broker-3")])
    assert shown(lab, capsys, internal=True).count("__consumer_offsets") == 3
    assert [topic["name"] for topic in json.loads(shown(lab, capsys, as_json=True))["topics"]] == ["orders"]


def test_watching_names_an_internal_topic_while_it_is_unhealthy(lab, monkeypatch):
    observer = SimpleNamespace(situation=lambda: lab.situation(None), controller_asked=1, follow_brokers=list)
    monkeypatch.setattr(watch, "Watch", lambda *_: observer)
    monkeypatch.setattr(watch.Board, "_repeat", lambda *_: None)
    board, broker = watch.Board(lab, internal=False), lab.spec.node("broker-3")

    def after(*faults):
        for fault in faults:
            Injector(lab).apply(fault, [broker])
        board._poll_nodes()
        return " ".join(board.update()), str(board.lines(40)).partition("latest changes")[0]

    assert "__consumer" not in str(after())
    assert all("__consumer_offsets: 1 of 3 offline, 1 of 3 under-rep" in text for text in after(Kill()))
    told, drawn = after(Start())
    assert "__consumer_offsets is healthy again" in told
    assert "offline" not in drawn
