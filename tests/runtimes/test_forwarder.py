"""The real forwarder process, with echo servers where the nodes would listen."""

import errno
import json
import secrets
import select
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from dataclasses import asdict

import pytest

from kafkalab import processes
from kafkalab.errors import LabError
from kafkalab.runtimes.local.configuration import forwarded, port_purposes
from kafkalab.runtimes.local.links import Links
from kafkalab.runtimes.protocol import LOOPBACK, Blueprint, NetworkFault
from kafkalab.scenario.targets import CLIENTS
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.ports import PortPicker, is_free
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
    def __init__(self, folder, cleanup):
        self._folder, self._cleanup, self._token = folder, cleanup, secrets.token_hex(8)
        self.echo = socketserver.ThreadingTCPServer((LOOPBACK, 0), Echo)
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
                        f"{purpose}.private": self.echo.server_address[1],
                    }
        cleanup.callback(processes.kill_marked, self._token)
        self.links = Links(Blueprint("lab", "local", self._token, "", SPEC, self.ports), folder)

    def _owned_by(self, node):
        """Sockets that a process of the node's name also holds, which is how the forwarder knows a dialler."""
        sockets = [self._cleanup.enter_context(socket.socket()) for _ in range(12)]
        waits = [sys.executable, "-S", "-c", "import sys; sys.stdin.read()"]
        owner = subprocess.Popen(waits, stdin=subprocess.PIPE, pass_fds=[each.fileno() for each in sockets])
        self._cleanup.enter_context(owner)
        file = self._folder / "nodes" / node / "process.json"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(asdict(processes.ProcessId.of(owner.pid))))
        return sockets

    def hold(self, *faults):
        self.links.confirm(self.links.request(faults))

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
    assert receive(network.dial(CLIENTS, ONE, "internal"), 1) == b""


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
    links = Links(Blueprint("lab", "local", token, "", spec, ports), tmp_path)
    links.confirm(links.request([]))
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
