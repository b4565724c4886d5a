"""The real forwarder process, with echo servers where the nodes would listen."""

import errno
import json
import os
import secrets
import select
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import pytest

from kafkalab import processes
from kafkalab.errors import LabError
from kafkalab.lab.state import NetworkFault, rules_of
from kafkalab.proxy.links import diallers, door, latency, lateness
from kafkalab.runtimes.forwarded import ForwardedLinks
from kafkalab.runtimes.local.configuration import forwarded, port_purposes
from kafkalab.runtimes.local.runtime import LocalRuntime
from kafkalab.runtimes.protocol import LOOPBACK, Blueprint
from kafkalab.runtimes.tracked import Tracked
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.ports import PortPicker, is_free
from kafkalab.spec.targets import CLIENTS
from kafkalab.waiting import wait_until

SPEC = ClusterOptions(controllers=1).spec()
ONE, TWO, THREE, VOTER = (node.name for node in SPEC.nodes)
PATIENCE = 10
# At the rate of SLOW this takes more than an hour.
BULK, SLOW = bytes(range(256)) * 400, 20


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError):
            while data := self.request.recv(1 << 20):
                self.server.heard += data
                self.request.sendall(data)


class Network:
    def __init__(self, folder, cleanup, node=Echo, spec=SPEC, to=None):
        self.folder, self._cleanup, self._token = folder, cleanup, secrets.token_hex(8)
        self.echo = socketserver.ThreadingTCPServer((LOOPBACK, 0), node)
        self.echo.daemon_threads, self.echo.heard = True, bytearray()
        threading.Thread(target=self.echo.serve_forever, args=(0.01,), daemon=True).start()
        cleanup.callback(self.echo.server_close)
        cleanup.callback(self.echo.shutdown)
        self._sockets = {node.name: self._owned_by(node.name) for node in SPEC.nodes}
        self.ports = {node.name: {} for node in SPEC.nodes}
        with ExitStack() as held:
            for node in SPEC.nodes:
                for purpose in forwarded(node):
                    free = held.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1]
                    self.ports[node.name] |= {
                        purpose: free,
                        f"{purpose}.private": to or self.echo.server_address[1],
                    }
        cleanup.callback(processes.kill_marked, self._token)
        self.blueprint = blueprint = Blueprint("lab", "local", self._token, "", spec, self.ports)
        self.links, self.runtime = ForwardedLinks(blueprint, folder), LocalRuntime(blueprint, folder)
        self.forwarder = Tracked(folder / "forwarder", self._token)

    def _owned_by(self, node):
        """Sockets that a process of the node's name also holds, which is how the forwarder knows a dialler."""
        sockets = [self._cleanup.enter_context(socket.socket()) for _ in range(24)]
        waits = [sys.executable, "-S", "-c", "import sys; sys.stdin.read()"]
        owner = subprocess.Popen(waits, stdin=subprocess.PIPE, pass_fds=[each.fileno() for each in sockets])
        self._cleanup.enter_context(owner)
        file = self.folder / "nodes" / node / "process.json"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(asdict(processes.ProcessId.of(owner.pid))))
        return sockets

    def hold(self, *faults):
        self.links.hold(rules_of(faults))

    def dial(self, dialler, node, purpose=None):
        purpose = purpose or (
            "client" if dialler == CLIENTS else "controller" if node == VOTER else "internal"
        )
        link = (
            self._cleanup.enter_context(socket.socket())
            if dialler == CLIENTS
            else self._sockets[dialler].pop()
        )
        link.settimeout(PATIENCE)
        link.connect((LOOPBACK, self.ports[node][purpose]))
        return link


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with ExitStack() as cleanup:
        yield Network(tmp_path_factory.mktemp("lab"), cleanup)


@pytest.fixture
def network(running):
    running.hold()
    running.echo.heard.clear()
    return running


def receive(link, size):
    """That many bytes, or fewer if the link is closed first."""
    data = b""
    with suppress(ConnectionResetError):
        while len(data) < size and (more := link.recv(size - len(data))):
            data += more
    return data


def echoes(link, data=b"ping"):
    link.sendall(data)
    return receive(link, len(data)) == data


def silent(*links):
    """Neither an answer nor a closing. On a slow machine this can only err towards True."""
    return select.select(links, [], [], 0.2)[0] == []


def test_with_no_fault_every_byte_gets_through(network):
    assert echoes(network.dial(CLIENTS, ONE), BULK)
    assert echoes(network.dial(TWO, ONE))
    assert echoes(network.dial(ONE, VOTER))


def test_a_cut_holds_old_and_new_links_both_ways_and_healing_closes_them(network):
    old = [network.dial(ONE, TWO), network.dial(TWO, ONE), network.dial(ONE, VOTER)]
    spared = [network.dial(ONE, THREE), network.dial(TWO, VOTER), network.dial(CLIENTS, ONE)]
    assert all(map(echoes, [*old, *spared]))
    network.hold(NetworkFault("cut", ONE, (TWO, VOTER)))
    held = [*old, network.dial(ONE, TWO), network.dial(TWO, ONE)]
    for link in held:
        link.sendall(b"lost")
    assert all(map(echoes, [*spared, network.dial(THREE, ONE), network.dial(THREE, TWO)]))
    assert silent(*held)
    network.hold()
    assert [receive(link, 1) for link in held] == [b""] * len(held)
    assert all(map(echoes, [*spared, network.dial(TWO, ONE)]))
    assert b"lost" not in network.echo.heard


def test_a_half_open_link_stays_silent_through_a_healing_and_new_ones_work(network):
    old, spared = network.dial(CLIENTS, ONE), [network.dial(CLIENTS, TWO), network.dial(TWO, ONE)]
    assert all(map(echoes, [old, *spared]))
    assert network.links.hang_up("silence", [ONE], 0) >= 1
    old.sendall(b"lost")
    network.hold()
    network.links.hang_up("close", [ONE], 0)
    assert all(map(echoes, [*spared, network.dial(CLIENTS, ONE)]))
    assert silent(old) and b"lost" not in network.echo.heard


def test_only_a_link_that_has_been_idle_for_long_enough_is_closed(network):
    link = network.dial(CLIENTS, ONE)
    assert echoes(link)
    assert network.links.hang_up("close_idle", [ONE], 3600) == 0 and echoes(link)
    assert network.links.hang_up("close_idle", [ONE], 0) >= 1 and receive(link, 1) == b""


def test_a_node_that_moves_is_reached_at_its_new_port_alone(tmp_path):
    with ExitStack() as cleanup:
        network = Network(tmp_path, cleanup)
        network.hold()
        old = network.ports[ONE]["client"]
        with socket.create_server((LOOPBACK, 0)) as free:
            network.ports[ONE]["client"] = free.getsockname()[1]
        network.links.reroute()
        assert echoes(network.dial(CLIENTS, ONE))
        wait_until("the old port to close", lambda: "open" if door._answers(old) else None, PATIENCE)


def test_a_one_way_cut_holds_only_the_links_that_its_node_opens(network):
    old, spared = network.dial(ONE, TWO), network.dial(TWO, ONE)
    assert all(map(echoes, [old, spared]))
    network.hold(NetworkFault("cut", ONE, (TWO,), settings={"one_way": True}))
    held = [old, network.dial(ONE, TWO)]
    for link in held:
        link.sendall(b"lost")
    assert all(map(echoes, [spared, network.dial(TWO, ONE)]))
    assert silent(*held)
    network.hold()
    assert echoes(spared)
    assert b"lost" not in network.echo.heard


def delay(seconds, *peers):
    return NetworkFault("delay", ONE, peers, settings={"by": seconds})


def test_a_delay_holds_what_its_node_sends_and_healing_loses_none_of_it(network):
    outward = network.dial(ONE, TWO)
    assert echoes(outward)
    network.hold(delay(60, TWO, CLIENTS))
    inward, client = network.dial(TWO, ONE), network.dial(CLIENTS, ONE)
    for link, word in ((outward, b"out"), (inward, b"node"), (client, b"user")):
        link.sendall(word)
    heard = network.echo.heard
    wait_until("the requests", lambda: None if b"node" in heard and b"user" in heard else "none", PATIENCE)
    assert all(map(echoes, [network.dial(THREE, ONE), network.dial(CLIENTS, TWO)]))
    assert silent(outward, inward, client)
    assert b"out" not in heard
    network.hold()
    assert [receive(outward, 3), receive(inward, 4), receive(client, 4)] == [b"out", b"node", b"user"]


def test_the_delays_of_a_streams_pieces_do_not_add_up(monkeypatch):
    """Each piece comes while the first is waiting, and all are due once the clock has moved by one delay."""
    now, near, far = [0], *socket.socketpair()
    pieces = iter([b"b", b"c"])

    def one_second():
        if not select.select([far], [], [], 0)[0]:
            if piece := next(pieces, None):
                near.sendall(piece)
            else:
                now[0] += 1
        return 1

    monkeypatch.setattr(latency, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(latency, "_LOOK_EVERY", 0.001)
    with near, far:
        near.sendall(b"a")
        arriving = latency.arrivals(far, one_second)
        first = next(arriving), now[0]
        far.setblocking(False)
        assert not select.select([far], [], [], 0)[0]
        assert (first, next(arriving), next(arriving)) == ((b"a", 1), b"b", b"c")


def test_a_delayed_link_delivers_its_last_bytes_before_it_closes():
    near, far = socket.socketpair()
    with far:
        with near:
            near.sendall(b"last")
        assert list(latency.arrivals(far, lambda: 0.01)) == [b"last"]


def test_a_cut_from_clients_spares_the_nodes_and_other_brokers_clients(network):
    link = network.dial(CLIENTS, ONE)
    assert echoes(link)
    network.hold(NetworkFault("cut", ONE, (CLIENTS,)))
    link.sendall(b"lost")
    assert echoes(network.dial(TWO, ONE))
    assert echoes(network.dial(CLIENTS, TWO))
    assert silent(link)
    network.hold()
    assert receive(link, 1) == b""
    assert b"lost" not in network.echo.heard


def test_a_second_fault_leaves_the_first_cut_as_it_was(network):
    link, cut = network.dial(THREE, ONE), NetworkFault("cut", ONE, (THREE,))
    assert echoes(link)
    network.hold(cut)
    network.hold(cut, NetworkFault("mute", TWO))
    link.sendall(b"lost")
    assert silent(link)


def test_a_dialler_that_is_not_known_does_not_slip_past_a_cut(network):
    network.hold(NetworkFault("cut", ONE, (TWO,)))
    for _ in range(20):
        link = network.dial(CLIENTS, ONE, "internal")
        with suppress(ConnectionError):
            link.sendall(b"lost")
        assert receive(link, 1) == b""
    assert echoes(network.dial(CLIENTS, ONE))
    assert b"lost" not in network.echo.heard


def test_a_muted_broker_hears_its_clients_and_answers_only_nodes(network):
    network.hold(NetworkFault("mute", ONE))
    link = network.dial(CLIENTS, ONE)
    link.sendall(b"request")
    wait_until("the request", lambda: None if b"request" in network.echo.heard else "nothing", PATIENCE, 0.01)
    assert echoes(network.dial(TWO, ONE))
    assert echoes(network.dial(CLIENTS, TWO))
    assert silent(link)
    network.hold()
    assert receive(link, 1) == b""
    assert echoes(network.dial(CLIENTS, ONE))


def test_a_throttle_slows_only_what_that_broker_copies_and_loses_no_byte(network):
    network.hold(NetworkFault("throttle", TWO, rate=SLOW))
    slow = network.dial(TWO, ONE)
    slow.sendall(BULK)
    for dialler, node in ((THREE, ONE), (ONE, TWO), (TWO, VOTER), (CLIENTS, TWO)):
        assert echoes(network.dial(dialler, node), BULK)
    first = slow.recv(len(BULK))
    assert 0 < len(first) < len(BULK) / 10
    network.hold()
    assert first + receive(slow, len(BULK) - len(first)) == BULK


def test_healing_ends_a_throttle_on_a_link_that_is_older_than_it(network):
    slow = network.dial(THREE, ONE)
    assert echoes(slow)
    network.hold(NetworkFault("throttle", THREE, rate=SLOW))
    slow.sendall(BULK)
    select.select([slow], [], [], 0.2)
    network.hold()
    assert receive(slow, len(BULK)) == BULK


def test_a_port_that_another_program_holds_is_named(tmp_path):
    with ExitStack() as cleanup:
        network = Network(tmp_path, cleanup)
        port = network.ports[TWO]["client"]
        cleanup.enter_context(socket.create_server((LOOPBACK, port)))
        with pytest.raises(LabError, match=rf"(?s)cannot listen on port {port}.*--port"):
            network.hold()


@pytest.fixture
def deserted(tmp_path):
    """The ports of a ZooKeeper-mode lab whose forwarder runs, and none of whose nodes does."""
    spec, token = ClusterOptions(mode="zookeeper", brokers=1, controllers=1).spec(), secrets.token_hex(8)
    ports = PortPicker(is_free, familiar=False).for_nodes(spec.nodes, port_purposes)
    links = ForwardedLinks(Blueprint("lab", "local", token, "", spec, ports), tmp_path)
    links.hold([])
    yield ports
    processes.kill_marked(token)


def test_the_port_of_a_node_that_is_down_refuses_until_the_node_listens(deserted):
    def refused():
        with socket.socket() as link:
            return link.connect_ex((LOOPBACK, deserted[ONE]["client"])) == errno.ECONNREFUSED

    wait_until("a refusal", lambda: None if refused() else "accepted", PATIENCE)
    with socket.create_server((LOOPBACK, deserted[ONE]["client.private"])):
        wait_until("the port to open", lambda: "refused" if refused() else None, PATIENCE)


def test_a_zookeeper_follower_may_dial_its_leader_before_that_listens(deserted):
    ports = deserted["zookeeper-1"]
    with socket.create_connection((LOOPBACK, ports["peer"]), PATIENCE) as early:
        early.sendall(b"follower")
        assert silent(early)
        with socket.create_server((LOOPBACK, ports["peer.private"])) as leader:
            leader.settimeout(PATIENCE)
            with leader.accept()[0] as link:
                assert receive(link, 8) == b"follower"


@pytest.fixture
def fresh(tmp_path):
    with ExitStack() as cleanup:
        yield Network(tmp_path, cleanup)


@contextmanager
def blocked_look_up(network, folder):
    """The look-up for a new link of a node stays blocked, on a pipe where it expects a node's file."""
    pipe = folder / "nodes" / "slow" / "process.json"
    pipe.parent.mkdir()
    os.mkfifo(pipe)
    link = network.dial(THREE, TWO)
    with pipe.open("w") as writing:
        yield link
        pipe.unlink()
        writing.write((folder / "nodes" / VOTER / "process.json").read_text())


def test_healthy_links_carry_bytes_while_a_look_up_is_blocked(fresh, tmp_path):
    fresh.hold(NetworkFault("cut", ONE, (TWO, THREE)))
    lasting = fresh.dial(TWO, THREE)
    assert echoes(lasting)
    with blocked_look_up(fresh, tmp_path) as waiting:
        assert echoes(lasting)
        assert echoes(fresh.dial(CLIENTS, TWO))
    assert echoes(waiting)


def wait_for_delay(network, since):
    def noted():
        return None if any(waited >= 0.6 for _, waited in network.runtime.links.delays(since)) else "none"

    wait_until("a note of the delay", noted, PATIENCE)


def test_a_healthy_link_that_was_kept_waiting_is_noted(fresh, tmp_path):
    fresh.hold(NetworkFault("cut", ONE, (TWO, THREE)))
    with blocked_look_up(fresh, tmp_path):
        time.sleep(0.7)
        released = time.time() - 0.001
    wait_for_delay(fresh, released)


def test_a_forwarder_that_got_no_processor_time_notes_it(fresh):
    fresh.hold()
    process = fresh.forwarder.find()
    processes.freeze(process)
    time.sleep(0.8)
    released = time.time() - 0.001
    process.resume()
    wait_for_delay(fresh, released)


def test_delays_leave_out_earlier_ones_and_broken_lines(fresh, tmp_path):
    assert fresh.runtime.links.delays(0) == []
    (tmp_path / lateness.FILE_NAME).write_text("10.0 0.7\n20.0 1.5\n2\n30.0 0.6\n40.0 1")
    assert fresh.runtime.links.delays(20) == [(20.0, 1.5), (30.0, 0.6)]


def test_all_who_ask_during_one_scan_share_the_next(tmp_path, monkeypatch):
    scans, begun, release = [], threading.Event(), threading.Event()

    def scan(_, connections):
        scans.append(connections)
        begun.set()
        release.wait(PATIENCE)
        return dict.fromkeys(connections, ONE)

    monkeypatch.setattr(diallers, "scan", scan)
    known, later = diallers.Diallers(tmp_path), {(port, 9) for port in range(1, 9)}
    with ThreadPoolExecutor(9) as pool:
        pool.submit(known.of, {(0, 9)})
        assert begun.wait(PATIENCE)
        answers = {ends: pool.submit(known.of, {ends}) for ends in later}
        wait_until("all to ask", lambda: None if known._asked == later else "some", PATIENCE)
        release.set()
    assert scans == [{(0, 9)}, later]
    assert all(answer.result()[ends] == ONE for ends, answer in answers.items())


def test_a_connection_that_one_scan_misses_is_sought_again(tmp_path, monkeypatch):
    answers = iter([{(1, 9): ONE}, {(2, 9): TWO}])
    monkeypatch.setattr(diallers, "scan", lambda *_: next(answers))
    assert diallers.Diallers(tmp_path).of({(1, 9), (2, 9), (3, 9)}) == {(1, 9): ONE, (2, 9): TWO}


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_a_scan_names_the_node_that_owns_each_connection(fresh, tmp_path, monkeypatch, platform):
    monkeypatch.setattr(diallers, "sys", SimpleNamespace(platform=platform))
    fresh.hold()
    links = {name: fresh.dial(name, ONE) for name in (TWO, THREE, CLIENTS)}
    ends = {name: (link.getsockname()[1], link.getpeername()[1]) for name, link in links.items()}
    assert diallers.scan(tmp_path, set(ends.values())) == {ends[TWO]: TWO, ends[THREE]: THREE}


def test_off_linux_the_port_of_a_node_that_is_down_is_closed_until_the_node_listens(monkeypatch):
    monkeypatch.setattr(door, "sys", SimpleNamespace(platform="darwin"))
    bound = []

    class Watched(socket.socket):
        def bind(self, address):
            bound.append(address)
            super().bind(address)

    with socket.create_server((LOOPBACK, 0)) as one, socket.create_server((LOOPBACK, 0)) as other:
        address, private = one.getsockname(), other.getsockname()

    def refused():
        with socket.socket() as link:
            return link.connect_ex(address) == errno.ECONNREFUSED

    entrance = door.Door(address, private[1], lambda near, _: near.close())
    monkeypatch.setattr(socket, "socket", Watched)
    entrance.shut()
    wait_until("a refusal", lambda: None if refused() else "accepted", PATIENCE)
    time.sleep(0.1)
    assert address not in bound
    with socket.create_server(private):
        wait_until("the port to open", lambda: "refused" if refused() else None, PATIENCE)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_forwarder_started_under_nohup_does_not_ignore_its_signal(fresh):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        fresh.hold()
    finally:
        signal.signal(signal.SIGHUP, before)
    status = Path(f"/proc/{fresh.forwarder.find().pid}/status").read_text()
    ignored = int(status.split("SigIgn:")[1].split()[0], 16)
    assert not ignored & 1 << (signal.SIGHUP - 1)
    fresh.hold(NetworkFault("mute", ONE))
