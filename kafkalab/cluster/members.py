"""Who belongs to a KRaft cluster, and the requests that change it. No Python client has those."""

import re
import socket
import struct
from typing import NamedTuple

from kafkalab.cluster import quorum
from kafkalab.cluster.wire import Connection, NoAnswer, check
from kafkalab.errors import KafkaRefusal
from kafkalab.spec.error_names import error_name
from kafkalab.spec.ports import Address

_UNREGISTER_BROKER, _ADD_VOTER, _REMOVE_VOTER, _UNREGISTER_CONTROLLER = 64, 80, 81, 94
_TIMEOUT = 10
_NO_TAGS = b"\0"
# The size, the correlation id, no tags, the throttle time and the error code. The error's message follows.
_ANSWER = struct.Struct(">iixih")

# A node id, and the id of that node's log directory.
Replica = tuple[int, bytes]


class Replicas(NamedTuple):
    """Those that copy the metadata log."""

    voters: set[Replica]
    observers: set[Replica]


def replicas(leader: Address) -> Replicas:
    with Connection(leader) as connection:
        answer = quorum.describe(connection)
    check(answer)
    check(state := answer.topics[0].partitions[0])
    voters, observers = (
        {(each.replica_id, each.replica_directory_id.bytes) for each in group if each.replica_directory_id}
        for group in (state.current_voters, state.observers)
    )
    return Replicas(voters, observers)


def add_voter(leader: Address, cluster_id: str, voter: Replica, endpoint: Address) -> None:
    """Kafka refuses until the new voter has caught up as an observer."""
    listener = _text("CONTROLLER") + _text(endpoint[0]) + struct.pack(">H", endpoint[1]) + _NO_TAGS
    fields = struct.pack(">ii16s", _TIMEOUT * 500, *voter)
    _send(leader, _ADD_VOTER, _text(cluster_id) + fields + b"\2" + listener)


def remove_voter(leader: Address, cluster_id: str, voter: Replica) -> None:
    _send(leader, _REMOVE_VOTER, _text(cluster_id) + struct.pack(">i16s", *voter))


def unregister_broker(controller: Address, broker: int) -> None:
    """Kafka does it even if the broker still holds replicas."""
    _send(controller, _UNREGISTER_BROKER, struct.pack(">i", broker), "BROKER_ID_NOT_REGISTERED")


def unregister_controller(controller: Address, node: int) -> None:
    """From Kafka 4.4."""
    _send(controller, _UNREGISTER_CONTROLLER, struct.pack(">i", node), "CONTROLLER_ID_NOT_REGISTERED")


def _text(text: str) -> bytes:
    """A compact string of under 127 bytes."""
    return bytes([len(text) + 1]) + text.encode("ascii")


def _send(address: Address, key: int, body: bytes, *harmless: str) -> None:
    """Version 0 of a request. All have the same answer."""
    request = struct.pack(">hhih8s", key, 0, 1, 8, b"kafkalab") + _NO_TAGS + body + _NO_TAGS
    try:
        with socket.create_connection(address, _TIMEOUT) as connection, connection.makefile("rb") as stream:
            connection.sendall(struct.pack(">i", len(request)) + request)
            size, _, _, code = _ANSWER.unpack(stream.read(_ANSWER.size))
            rest = stream.read(size + 4 - _ANSWER.size)
    except (OSError, struct.error) as error:
        raise NoAnswer("no answer from {}:{}".format(*address), str(error)) from None
    if code and error_name(code) not in harmless:
        message = re.sub(rb"\A[\x80-\xff]*[\0-\x7f]", b"", rest[:-1])  # its length comes first
        raise KafkaRefusal(error_name(code), code, message.decode(errors="replace"))
