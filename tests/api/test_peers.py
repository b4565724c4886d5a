"""The other side of a fault reaches the runtime as nodes or as clients, and never as another word."""

import pytest

from kafkalab import Lab, UsageError
from kafkalab.faults.cut import Cut
from kafkalab.lab.injector import Injector
from tests.fake_lab import fake_lab


@pytest.fixture
def live(monkeypatch, tmp_path):
    return fake_lab(monkeypatch, tmp_path, controllers=1)


@pytest.mark.parametrize(
    ("word", "peers"),
    [
        ("quorum", ("controller-1",)),
        ("brokers", ("broker-2", "broker-3")),
        ("cluster", ("broker-2", "broker-3", "controller-1")),
        ("clients", ("clients",)),
    ],
)
def test_the_api_resolves_the_side_that_a_fault_declares(live, word, peers):
    Lab(live).node("broker-1")._make(Cut(from_=(word,)))
    assert [sorted(fault.peers) for fault in live.store.load().network] == [list(peers)]


@pytest.mark.parametrize("word", ["quorum", "cluster", "broker-9"])
def test_the_injector_refuses_a_peer_that_is_no_node(live, word):
    with pytest.raises(UsageError, match=f'there is no node "{word}"'):
        Injector(live).apply(Cut(from_=("broker-2", word)), [live.spec.node("broker-1")])
    assert (live.runtime.rules, live.store.load().network) == ([], ())
