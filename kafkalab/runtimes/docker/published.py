"""What the containers' published ports do when they are tried from this machine."""

import socket
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from kafkalab.cluster.handshakes import NotAdmitted
from kafkalab.cluster.wire import Connection, attempt
from kafkalab.errors import LabError, WaitTimeout
from kafkalab.runtimes.protocol import Blueprint
from kafkalab.spec.security import Security
from kafkalab.waiting import wait_until

# Seconds. A broker greets in milliseconds, and a fault that works makes its caller wait all of this.
_GREETING = 0.5
# Seconds for a node to listen, and then for the engine to forward its port.
_LISTENING, _FORWARDING = 60, 3


def answers_clients(blueprint: Blueprint, broker: str) -> bool:
    """Only an answer from Kafka tells: the engine's proxy accepts a connection whatever is behind it."""
    stranger = Security("SSL", check_certificate=False) if blueprint.spec.uses_tls else None
    with Connection(blueprint.address(broker, blueprint.lasting), _GREETING, stranger) as connection:
        try:
            return attempt(connection.open) is None
        except NotAdmitted:
            return True


def require_reachable(blueprint: Blueprint, states: Callable[[], Iterable[dict[str, Any]]]) -> None:
    """Raise when a node listens inside its container and no port answers here. `states` are the engine's."""

    def silent() -> str | None:
        for ports in blueprint.ports.values():
            # The client port may be the forwarder's, which accepts whatever the engine does.
            port = min(port for purpose, port in ports.items() if not purpose.startswith("client"))
            with suppress(OSError), socket.create_connection((blueprint.host, port), 1):
                return None
        return "no port answers"

    def listening() -> bool:
        return any(s["Running"] and (s.get("Health") or {}).get("Status") == "healthy" for s in states())

    def starting() -> str | None:
        if not silent() or listening() or not all(state["Running"] for state in states()):
            return None
        return "no node listens"

    with suppress(WaitTimeout):  # the wait for the cluster says why a node does not start
        wait_until("a node to listen", starting, _LISTENING, 0.2)
    if not listening():
        return
    try:
        wait_until("a port", silent, _FORWARDING, 0.2)
    except WaitTimeout:
        raise LabError(
            f"the containers run, and none of their ports answers at {blueprint.host}",
            "if the engine is on another machine, or kafkalab is in a container, "
            "give --advertise-host the address by which this machine reaches the engine's",
            "or use --runtime local, which needs no Docker",
        ) from None
