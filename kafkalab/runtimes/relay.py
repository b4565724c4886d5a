"""The process that brings the brokers of someone's own cluster to ports on loopback.

It ends TLS toward the brokers, and rewrites their addresses. A SASL login passes through. Since it may hold a client's
key, it lives only while some kafkalab command uses the lab, and takes the forwarder with it.
"""

import json
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kafkalab import processes
from kafkalab.cluster import handshakes
from kafkalab.errors import KafkalabError
from kafkalab.proxy.links.addresses import Addresses, Readdressing
from kafkalab.proxy.links.pipes import Change, Pipe
from kafkalab.runtimes import relayed
from kafkalab.runtimes.protocol import Place
from kafkalab.runtimes.tracked import Tracked
from kafkalab.spec.security import Security

if TYPE_CHECKING:
    from kafkalab.runtimes.kubernetes.strimzi import Strimzi

# Seconds. Clients dial a dead broker ten times a second, and each try is a request to Kubernetes.
_AFTER_A_FAILURE = 0.5
_HANDSHAKE = 10


class _Broker:
    def __init__(self, dial: Callable[[], socket.socket], name: str, tls: Security | None, log: Path) -> None:
        self._dial, self._name, self._tls, self._log = dial, name, tls, log
        self._unanswered = 0.0

    def open(self) -> socket.socket:
        """A try that has had no answer keeps the next one waiting."""
        time.sleep(max(0, self._unanswered + _AFTER_A_FAILURE - time.monotonic()) / 2)
        self._unanswered = time.monotonic()
        try:
            far = self._dial()
            if not self._tls:
                return far
            far.settimeout(_HANDSHAKE)
            return _in_plain(handshakes.start_tls(far, (self._name, 0), self._tls))
        except (ssl.SSLError, KafkalabError) as error:
            self._log.write_text(f"{self._name}: {error}", encoding="utf-8")
            raise

    def changes(self, addresses: Addresses) -> tuple[Change, Change]:
        connection = Readdressing(addresses)

        def outward(data: bytes) -> bytes:
            connection.sent(data)
            return data

        def back(data: bytes) -> bytes:
            self._unanswered = 0
            return connection.answered(data)

        return outward, back


def _in_plain(secured: ssl.SSLSocket) -> socket.socket:
    """OpenSSL takes one thread at a time. So one thread carries both ways, and the others get a plain socket."""
    ours, theirs = socket.socketpair()

    def carry() -> None:
        with suppress(OSError), ours, secured, selectors.DefaultSelector() as readable:
            readable.register(ours, selectors.EVENT_READ)
            readable.register(secured, selectors.EVENT_READ)
            while True:
                ready = [secured] if secured.pending() else [key.fileobj for key, _ in readable.select()]
                source, sink = (secured, ours) if secured in ready else (ours, secured)
                secured.setblocking(source is ours)
                with suppress(ssl.SSLWantReadError):  # half a record, or a session ticket
                    if not (data := source.recv(1 << 16)):
                        return
                    sink.sendall(data)

    threading.Thread(target=carry, daemon=True).start()
    return theirs


def main(lab_folder: str, token: str) -> None:
    folder = Path(lab_folder)
    wanted: dict[str, Any] = json.loads((folder / relayed.ORDERS).read_text(encoding="utf-8"))
    tls = (
        Security(**json.loads((folder / relayed.TLS).read_bytes()))
        if (folder / relayed.TLS).exists()
        else None
    )
    cluster = None
    if wanted["kubernetes"]:
        from kafkalab.runtimes.kubernetes.strimzi import Strimzi

        cluster = Strimzi(Place(**wanted["kubernetes"]))
    tables = {
        kind: Addresses({each["id"]: each["told"][kind] for each in wanted["brokers"]})
        for kind in wanted["kinds"]
    }
    for each in wanted["brokers"]:
        dial = (
            partial(_forward, cluster, each["node"], folder)
            if cluster
            else partial(_dial, tuple(each["address"]))
        )
        broker = _Broker(
            dial, cluster.host_of(each["node"]) if cluster else "", tls, folder / relayed.REFUSAL
        )
        for kind, addresses in tables.items():
            Pipe(broker.open, each["listen"][kind], partial(broker.changes, addresses))
    relayed.note_loss(folder, "its relay had ended")
    with (folder / relayed.USERS).open("a") as users:
        while not _alone(users.fileno()):
            (folder / relayed.PULSE).touch()
            try:
                if cluster:
                    cluster.api.get(cluster.path, timeout=relayed.SILENCE / 2)
            except KafkalabError as error:
                relayed.note_loss(folder, error.message)
            time.sleep(1)
        if forwarder := Tracked(folder / "forwarder", token).find():
            processes.kill(forwarder)
        (folder / relayed.PULSE).unlink(missing_ok=True)


def _forward(cluster: "Strimzi", pod: str, folder: Path) -> socket.socket:
    """If the pod is up and a second try fails too, the fault lies with Kubernetes."""
    try:
        return cluster.dial(pod)
    except KafkalabError:
        if not cluster.is_up(pod):
            raise
    try:
        return cluster.dial(pod)
    except KafkalabError as error:
        if cluster.is_up(pod):
            relayed.note_loss(folder, error.message)
        raise


def _dial(address: tuple[str, int]) -> socket.socket:
    far = socket.create_connection(address)
    far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return far


def _alone(users: int) -> bool:
    """Each command that uses the lab has a shared lock, which even SIGKILL takes away."""
    import fcntl

    with suppress(BlockingIOError):
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
