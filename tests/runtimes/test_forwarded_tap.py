"""The real forwarder process with its tap, before a stub that acknowledges every Produce."""

import json
import socket
import socketserver
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from kafkalab import processes
from kafkalab.lab import lifecycle
from kafkalab.lab.state import LabState, NetworkFault, Store
from kafkalab.proxy.tap.control import Controller, NoTap
from kafkalab.proxy.tap.frames import Framer, read_header
from kafkalab.proxy.tap.rules import LAB_CLIENT, Rule
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.targets import CLIENTS
from tests.proxy.building import batch, produce, produced, until
from tests.runtimes.test_forwarder import ONE, TWO, Network, receive, silent

WRITE, ANSWER = produce(batch(b"a")), produced(0)


class Broker(socketserver.BaseRequestHandler):
    def handle(self):
        framer = Framer()
        with suppress(OSError):
            while data := self.request.recv(1 << 20):
                for frame in framer.feed(data):
                    self.server.heard += frame
                    if b"hang up" in frame:
                        return
                    self.request.sendall(produced(0, read_header(frame).correlation))


class Listener:
    def __init__(self, folder):
        self.events, self.hits = [], []
        self.controller = Controller(folder, self.hits.append)
        self.controller.listen(self.events.append, time.time())

    def writes(self):
        self.controller.flush()
        return [(event.broker, event.outcome) for event in self.events if event.kind == "produced"]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with ExitStack() as cleanup:
        yield Network(tmp_path_factory.mktemp("lab"), cleanup, Broker)


@pytest.fixture
def network(running):
    running.hold()
    running.echo.heard.clear()
    return running


@pytest.fixture
def tap(network):
    listener = Listener(network.folder)
    with listener.controller:
        yield listener


def answered(link, request=WRITE):
    link.sendall(request)
    return receive(link, len(ANSWER)) == ANSWER


def test_a_clients_write_is_seen_with_its_broker_and_a_nodes_is_not(network, tap):
    assert answered(network.dial(CLIENTS, TWO))
    assert answered(network.dial(TWO, ONE))
    assert tap.writes() == [(2, "acknowledged")]
    assert network.echo.heard == WRITE * 2


def test_attaching_closes_only_the_links_that_would_miss_the_tap(network):
    own_write = produce(batch(b"a"), client_id=LAB_CLIENT)
    users, own, unused = (network.dial(CLIENTS, ONE) for _ in range(3))
    nodes, cut = network.dial(TWO, ONE), network.dial(CLIENTS, TWO)
    assert all([answered(users), answered(own, own_write), answered(nodes), answered(cut)])
    network.hold(NetworkFault("cut", TWO, (CLIENTS,)))
    tap = Listener(network.folder)
    with tap.controller:
        assert receive(users, 1) == b""
        assert silent(cut)
        assert all([answered(own, own_write), answered(nodes), answered(unused)])
        assert tap.writes() == [(1, "acknowledged")]
    assert answered(unused)
    with Controller(network.folder):
        assert answered(unused)


def test_a_muted_answer_is_no_acknowledgement(network, tap):
    network.hold(NetworkFault("mute", ONE))
    link = network.dial(CLIENTS, ONE)
    link.sendall(WRITE)
    until(tap.writes)
    assert silent(link)
    assert (tap.writes(), network.echo.heard) == ([(1, "unanswered")], WRITE)


def test_what_a_cut_held_back_is_noted_and_never_arrives(network, tap):
    link = network.dial(CLIENTS, ONE)
    assert answered(link)
    network.hold(NetworkFault("cut", ONE, (CLIENTS,)))
    tap.controller.add(Rule("rule", "refuse", "Produce", error="REQUEST_TIMED_OUT"))
    link.sendall(produce(batch(b"b"), 2, acks=0) + produce(batch(b"c"), 3))
    assert silent(link)
    network.hold()
    assert receive(link, 1) == b""
    until(lambda: len(tap.writes()) == 3)
    assert [outcome for _, outcome in tap.writes()] == ["acknowledged", "sent", "unanswered"]
    assert (network.echo.heard, tap.hits) == (WRITE, [])


def test_with_acks_0_the_write_that_a_closed_connection_swallows_is_seen(network, tap):
    link = network.dial(CLIENTS, ONE)
    link.sendall(last := produce(batch(b"hang up"), acks=0))
    assert receive(link, 1) == b""
    link.sendall(produce(batch(b"a", b"b" * 500_000), 2, acks=0))
    until(lambda: link.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
    with pytest.raises(BrokenPipeError):
        link.sendall(WRITE)
    assert set(tap.writes()) == {(1, "sent")}
    assert sum(len(event.digests) for event in tap.events if event.kind == "produced") == 3
    assert network.echo.heard == last


def test_a_dropped_answer_closes_the_link(network, tap):
    tap.controller.add(Rule("rule", "drop_answer", "Produce"))
    assert not answered(network.dial(CLIENTS, ONE))
    assert answered(network.dial(CLIENTS, ONE))
    assert sorted(tap.writes()) == [(1, "acknowledged"), (1, "unanswered")]


def test_a_held_request_reaches_the_broker_after_its_client_has_gone(network, tap):
    tap.controller.add(Rule("late", "hold", "Produce"))
    link = network.dial(CLIENTS, ONE)
    assert not answered(link)
    link.close()
    assert not network.echo.heard
    tap.controller.release("late")
    until(lambda: len(tap.hits) == 2)
    assert (tap.hits[1].stage, network.echo.heard) == ("answered", WRITE)


@pytest.mark.parametrize("told", [{}, {"version": 2}, {"version": "99.0"}], ids=str)
def test_the_next_command_replaces_a_forwarder_of_another_version(tmp_path, monkeypatch, told):
    monkeypatch.setenv("KAFKALAB_STATE_DIR", str(tmp_path))
    monkeypatch.setattr(lifecycle, "_has_nodes", lambda _: True)
    store, cut = Store("lab"), NetworkFault("cut", ONE, (CLIENTS,))
    with ExitStack() as cleanup:
        network = Network(store.folder, cleanup, Broker)
        (store.folder / "lab.json").touch()
        store.save(LabState(network.blueprint, ClusterOptions(), "running", network=(cut,)))
        network.hold()
        old = network.forwarder.find()
        (store.folder / "links.applied").write_text(json.dumps({"generation": "1", **told}))
        (store.folder / "links.json").write_text("in another version's words")

        lab = lifecycle.find("lab", pytest.fail)

        new = network.forwarder.find()
        assert new and processes.ended(old, 0)
        lab.tap().close()
        tap = Listener(store.folder)
        with tap.controller:
            held = network.dial(CLIENTS, ONE)
            held.sendall(WRITE)
            assert answered(network.dial(CLIENTS, TWO))
            assert silent(held)
            assert tap.writes() == [(2, "acknowledged")]
        lifecycle.find("lab", pytest.fail)
        assert network.forwarder.find() == new


def test_a_forwarder_that_died_comes_back_with_a_tap_and_loads_its_decoder_on_demand(network):
    def decodes():
        return any("cramjam" in part.path for part in network.forwarder.find().memory_maps())

    processes.kill(network.forwarder.find())
    network.hold()
    assert answered(network.dial(CLIENTS, ONE))
    assert not (psutil.LINUX and decodes())
    with Controller(network.folder):
        assert not psutil.LINUX or decodes()


def test_a_forwarder_that_can_make_no_socket_still_carries_links(tmp_path):
    (tmp_path / "tap").touch()
    with ExitStack() as cleanup:
        network = Network(tmp_path, cleanup, Broker)
        network.hold()
        assert answered(network.dial(CLIENTS, ONE))
        with pytest.raises(NoTap, match="KAFKALAB_STATE_DIR"):
            network.links.require_tap()


def test_a_delayed_answer_is_an_acknowledgement_only_once_it_has_arrived(network, tap):
    network.hold(NetworkFault("delay", ONE, (CLIENTS,), settings={"by": 60}))
    link = network.dial(CLIENTS, ONE)
    link.sendall(WRITE)
    until(lambda: network.echo.heard)
    assert silent(link)
    assert tap.writes() == []
    network.hold()
    assert receive(link, len(ANSWER)) == ANSWER
    assert tap.writes() == [(1, "acknowledged")]


def test_an_answer_that_a_cut_holds_back_is_no_acknowledgement(network, tap):
    network.hold(NetworkFault("delay", ONE, (CLIENTS,), settings={"by": 60}))
    link = network.dial(CLIENTS, ONE)
    link.sendall(WRITE)
    until(lambda: network.echo.heard)
    network.hold(NetworkFault("cut", ONE, (CLIENTS,)))
    assert silent(link)
    network.hold()
    assert receive(link, 1) == b""
    until(tap.writes)
    assert tap.writes() == [(1, "unanswered")]
