import subprocess
import sys
import threading
import time

import pytest

from kafkalab.errors import LabError
from kafkalab.proxy.tap import journal
from kafkalab.proxy.tap.channel import socket_path
from kafkalab.proxy.tap.control import Controller, ControlServer
from kafkalab.proxy.tap.rules import Rule
from kafkalab.proxy.tap.tap import Tap
from tests.proxy.building import ORDERS, Line, batch, digests, produce, produced, until


@pytest.fixture
def served(tmp_path):
    folder = tmp_path / ("long" * 40)
    folder.mkdir()
    tap = Tap(lambda: tap.began.append(tap.active))
    tap.began, tap.server = [], ControlServer(tap, folder)
    yield tap, folder
    tap.server.close()


def test_it_is_active_while_any_controller_is_connected(served):
    tap, folder = served
    assert socket_path(folder).parent.stat().st_mode & 0o777 == 0o700
    assert not tap.active
    with Controller(folder):
        Controller(folder).close()
        assert (tap.active, tap.began) == (True, [True])
    assert not tap.active


def test_a_flush_delivers_events_to_the_one_listener(served):
    tap, folder = served
    events = []
    with Controller(folder) as other:
        with Controller(folder) as run:
            run.listen(events.append, time.time() - 1000, {ORDERS: "orders"})
            with pytest.raises(LabError, match="another run"):
                other.listen(print, 0)
            line = Line(tap)
            line.exchange(produce(batch(b"a"), version=13) + produce(batch(b"b"), 2), produced(4, version=13))
            run.flush(final=True)
            seen, acknowledged, unanswered = events
        assert seen.client_id == "app" and seen.t >= 999
        assert (acknowledged.topic, acknowledged.digests, acknowledged.offsets) == (
            "orders",
            digests(b"a"),
            [4],
        )
        assert unanswered.outcome == "unanswered"
        other.listen(events.append, 0)
        line.talk.from_client(produce(batch(b"c"), acks=0))
        until(lambda: len(events) == 5)
        assert [event.kind for event in events[3:]] == ["client_seen", "produced"]


def test_rules_end_with_their_controller(served):
    tap, folder = served
    hits, line, request = [], Line(tap), produce(batch(b"a"))
    with Controller(folder, hits.append) as run:
        run.add(Rule("unused", "await", "Fetch"))
        assert run.end("unused") == 0
        with pytest.raises(LabError, match="no rule"):
            run.release("unused")
        run.add(Rule("kill", "at", "Produce"))
        threading.Thread(target=line.talk.from_client, args=(request,), daemon=True).start()
        until(lambda: hits)
        assert (hits[0].rule, hits[0].broker, line.broker) == ("kill", 2, [])
    until(lambda: line.broker == [request])
    assert not tap.rules


def test_a_slow_listener_slows_the_tap_and_loses_nothing(served, monkeypatch):
    monkeypatch.setattr(journal, "BACKLOG", 20_000)
    tap, folder = served
    reading, events, line = threading.Event(), [], Line(tap)
    request = produce(batch(*[b"a"] * 10_000), acks=0)
    with Controller(folder) as run:
        run.listen(lambda event: reading.wait() and events.append(event), 0)
        writer = threading.Thread(target=line.talk.from_client, args=(request * 16,), daemon=True)
        writer.start()
        writer.join(1)
        stalled = writer.is_alive()
        reading.set()
        writer.join()
        run.flush()
    assert stalled
    assert sum(len(event.digests) for event in events[1:]) == 160_000


def test_the_taps_death_is_told(served):
    tap, folder = served
    died = threading.Event()
    with Controller(folder, on_death=died.set) as run:
        tap.server.close()
        assert died.wait(30)
        with pytest.raises(LabError, match="stopped answering"):
            run.flush()
    with pytest.raises(LabError, match="cannot reach"):
        Controller(folder)


def test_an_idle_tap_imports_nothing_heavy():
    program = (
        "import sys, kafkalab.proxy.tap.control; print({'kafka', 'pydantic', 'cramjam'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
