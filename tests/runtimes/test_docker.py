"""What only the Docker runtime has to get right, on real containers."""

import ctypes
import fcntl
import os
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from kafkalab import Lab, LabError
from kafkalab.cluster.wire import Connection
from kafkalab.runtimes.docker import compose_file, engine
from kafkalab.waiting import wait_until
from tests.driving import COMMAND, SMALL, flags, hosted, leftovers

pytestmark = [pytest.mark.kafka, pytest.mark.docker, pytest.mark.slow]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root may change network namespaces")
CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1


def own_network():
    assert ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


@needs_root
def test_an_engine_in_another_network_namespace_is_answered_with_the_flag(scratch):
    if not os.environ.get("DOCKER_HOST", "unix:").startswith("unix:"):
        pytest.skip("only a Unix socket leads out of a network namespace")
    up = [*COMMAND, "up", *SMALL, *flags("docker")]
    done = subprocess.run(up, capture_output=True, text=True, preexec_fn=own_network)
    assert done.returncode == 3, done.stderr
    assert "none of their ports answers" in done.stderr
    assert "--advertise-host" in done.stderr
    assert leftovers("docker") == []


class TestOnALab:
    @pytest.fixture(scope="class", params=["4.3", pytest.param("3.9", marks=pytest.mark.extra)])
    @classmethod
    def lab(cls, request):
        with Lab.start(**hosted("docker"), brokers=2, controllers=1, kafka=request.param) as lab:
            yield lab

    def test_the_log_tells_of_fencing_and_elections(self, lab):
        topic = lab.create_topic("orders", replicas=lab.brokers)
        old, new = topic.replicas()

        def missing():
            wanted = {"Fencing broker": lab.quorum[0].logs(), "starts at leader epoch 1": new.logs()}
            return next((line for line, log in wanted.items() if line not in log), None)

        with old.killed():
            topic.wait_for(leader=new)
            wait_until("the lines", missing, 20, 0.3)
        lab.heal()

    @needs_root
    @pytest.mark.parametrize("fault", [lambda node: node.mute(), lambda node: node.cut("clients")])
    def test_a_fault_that_misses_the_engines_forwarder_is_refused(self, lab, monkeypatch, fault):
        """Rootless Podman's forwarder connects to the container's own address, from inside it."""
        node, live = lab.brokers[0], lab._live
        details = engine.connect().api.inspect_container(live.runtime.processes.states()[node.name].container)
        (network,) = details["NetworkSettings"]["Networks"].values()
        outside, connect = live.blueprint.address(node.name, "client"), socket.create_connection

        def from_inside(timeout):
            with open(f"/proc/{details['State']['Pid']}/ns/net") as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
            return connect((network["IPAddress"], compose_file.PORTS["client"]), timeout)

        def forwarded(address, timeout):
            if address != outside:
                return connect(address, timeout)
            with ThreadPoolExecutor(1) as thread:  # the namespace is left behind with the thread
                return thread.submit(from_inside, timeout).result()

        with monkeypatch.context() as patch, pytest.raises(LabError, match="still answered clients"):
            patch.setattr(socket, "create_connection", forwarded)
            fault(node)
        assert live.state.network == ()
        with Connection(outside, 10) as connection:
            connection.open()
