"""Faults at one request, on the real tap library and a lab that is a table of states."""

import threading

import pytest

from kafkalab import Lab, UsageError, WaitTimeout
from tests.fake_lab import fake_lab
from tests.proxy.building import Line, batch, produce, produced, serving, until

REQUEST = produce(batch(b"a"))


@pytest.fixture
def lab(monkeypatch, tmp_path):
    live = fake_lab(monkeypatch, tmp_path)
    with serving(live) as tap, Lab(live) as lab:
        lab.line = Line(tap)
        yield lab


def meanwhile(lab, work):
    """Once a rule is in force."""
    threading.Thread(target=lambda: until(lambda: lab.line.tap.rules) or work(), daemon=True).start()


def test_a_block_ends_its_fault(lab):
    with lab.refuse("Produce", "NOT_ENOUGH_REPLICAS", times=None) as fault:
        lab.line.talk.from_client(REQUEST * 2)
    assert (fault.hits, len(lab.line.client), lab.line.broker) == (2, 2, [])
    with lab.drop_answer("Produce"):
        lab.line.exchange(REQUEST, produced(0))
    assert (lab.line.broker, lab.line.closed) == ([REQUEST], {"client"})
    assert not lab.line.tap.rules


def test_a_block_that_met_no_request_fails_and_hides_no_other_error(lab):
    with pytest.raises(WaitTimeout, match="no Produce request"), lab.drop_answer("Produce", timeout=0.05):
        pass
    with pytest.raises(ZeroDivisionError), lab.drop_answer("Produce"):
        raise ZeroDivisionError
    with pytest.raises(WaitTimeout, match="no Fetch request came"), lab.at("Fetch", timeout=0.05):
        pytest.fail("the block must not begin")
    assert not lab.line.tap.rules


def test_a_release_gives_the_brokers_error(lab):
    def answer():
        until(lambda: lab.line.broker)
        lab.line.talk.from_broker(produced(0, error=45))

    late = lab.hold("Produce")
    meanwhile(lab, lambda: lab.line.talk.from_client(REQUEST))
    meanwhile(lab, answer)
    assert late.release() == "OUT_OF_ORDER_SEQUENCE_NUMBER"
    with pytest.raises(UsageError, match="no request is held"):
        late.release()


def test_a_request_waits_for_the_block(lab):
    meanwhile(lab, lambda: lab.line.exchange(REQUEST, produced(0)))
    with lab.at("Produce"):
        lab.brokers[0].kill()
        assert lab.line.broker == []
    until(lambda: lab.line.client)
    meanwhile(lab, lambda: lab.line.exchange(REQUEST, produced(1)))
    lab.await_request("Produce")
    assert len(lab.line.client) == 2


def test_healing_ends_every_rule(lab):
    fault = lab.hold("EndTxn")
    lab.heal()
    assert not lab.line.tap.rules
    with pytest.raises(WaitTimeout, match="was ended before"):
        fault.wait()


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda lab: lab.hold("produce"), 'did you mean "Produce"'),
        (lambda lab: lab.refuse("Vote", "NOT_CONTROLLER"), "cannot write a refusal of Vote"),
        (lambda lab: lab.refuse("Produce", "not_controller"), 'did you mean "NOT_CONTROLLER"'),
        (lambda lab: lab.refuse("Produce", "DUPLICATE_SEQUENCE_NUMBER"), "for success"),
        (lambda lab: lab.drop_answer("Produce", times=0), "at least 1"),
    ],
)
def test_a_slip(lab, call, said):
    with pytest.raises(UsageError, match=said):
        call(lab)
