"""Which host ports a lab takes."""

import errno
import random
import socket
from collections.abc import Callable, Iterable, Iterator, Mapping

from kafkalab.errors import UsageError
from kafkalab.spec.cluster import NodeSpec

Address = tuple[str, int]
Ports = Mapping[str, Mapping[str, int]]  # node name -> purpose -> port

FIRST_CLIENT_PORT = 9092
# Below the ports that kernels hand to outgoing connections, so a dead node's port stays free for it.
_PRIVATE = range(20000, 32000)
# For nodes that belong to no lab, and so reserve nothing.
SPARE = range(10000, 20000)
# The ports that a user sees get familiar numbers in a named lab.
_FAMILIAR = {
    "client": FIRST_CLIENT_PORT,
    "observer": 29092,
    "controller": 29193,
    "zookeeper": 2181,
    "ui": 8080,
}


def is_free(port: int) -> bool:
    """macOS lets the loopback and the wildcard share a port, and the one would take the other's traffic."""
    return can_bind(port, "127.0.0.1") and can_bind(port, "0.0.0.0")


def can_bind(port: int, host: str) -> bool:
    with socket.socket() as probe:
        if not hasattr(socket, "SO_EXCLUSIVEADDRUSE"):
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((host, port))
        except OSError as error:
            if error.errno in (errno.EADDRINUSE, errno.EACCES):
                return False
            raise
    return True


class PortPicker:
    """Hands out each port once. A port that the user named is never swapped for another.

    Client ports are otherwise the first free ones from `near`, if that is given.
    """

    def __init__(
        self,
        free: Callable[[int], bool],
        *,
        named: int | None = None,
        near: int | None = None,
        familiar: bool = True,
        among: range = _PRIVATE,
    ) -> None:
        self._free, self._named, self._familiar, self._among = free, named, familiar, among
        self._near = near
        self._taken: set[int] = set()

    def for_nodes(
        self, nodes: Iterable[NodeSpec], purposes: Callable[[NodeSpec], Iterable[str]]
    ) -> dict[str, dict[str, int]]:
        wanted = [(node.name, purpose) for node in nodes for purpose in purposes(node)]
        ports: dict[str, dict[str, int]] = {name: {} for name, _ in wanted}
        for name, purpose in sorted(wanted, key=lambda pair: pair[1] != "client"):
            ports[name][purpose] = self.pick(purpose)
        return ports

    def pick(self, purpose: str) -> int:
        if purpose == "client" and self._named is not None:
            port, self._named = self._named, self._named + 1
            if not 1 <= port <= 65535:
                raise UsageError(f"{port} is not a port", "choose a --port from 1024 to 65000")
            if not self._free(port):
                raise UsageError(
                    f"port {port} is in use or not allowed",
                    "brokers take one port each from --port upward: choose another, or leave --port out",
                )
        else:
            port = next(n for n in self._candidates(purpose) if n not in self._taken and self._free(n))
        self._taken.add(port)
        return port

    def _candidates(self, purpose: str) -> Iterator[int]:
        if purpose == "client" and self._near:
            yield from range(self._near, 65536)
        if self._familiar and purpose in _FAMILIAR:
            yield from range(_FAMILIAR[purpose], 65536)
        chance = random.SystemRandom()  # a test's seed must not make two labs choose alike
        while True:
            yield chance.choice(self._among)
