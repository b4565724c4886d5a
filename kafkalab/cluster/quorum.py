"""Who leads the metadata quorum. In KRaft, Metadata names a random broker as controller, so ask the quorum."""

import socket
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from kafka.protocol.admin import DescribeQuorumRequest

from kafkalab.cluster.wire import Connection, NoAnswer
from kafkalab.spec.ports import Address

# A follower asks its leader at least twice a second.
_SILENT_MS = 1500
_TIMEOUT = 1.0


@dataclass(frozen=True)
class Raft:
    """The active controller's account. `following` holds the voters that it hears from, itself included."""

    leader: int
    epoch: int
    following: frozenset[int]


def describe(connection: Connection, wait: float | None = None) -> Any:
    request = DescribeQuorumRequest
    log = request.TopicData(topic_name="__cluster_metadata", partitions=[request.TopicData.PartitionData(0)])
    return connection.call(request, wait=wait, topics=[log])


def ask_raft(address: Address) -> tuple[bool, Raft | None]:
    """Whether a controller answers, and its account if it leads. A broker passes the question on."""
    with Connection(address, _TIMEOUT) as connection:
        try:
            answer = describe(connection)
        except NoAnswer:
            return False, None
    if answer.error_code or (state := answer.topics[0].partitions[0]).error_code:
        return True, None
    now = max(voter.last_fetch_timestamp for voter in state.current_voters)
    heard = (v.replica_id for v in state.current_voters if now - v.last_fetch_timestamp < _SILENT_MS)
    return True, Raft(state.leader_id, state.leader_epoch, frozenset({state.leader_id, *heard}))


def ask_zookeeper(address: Address) -> str | None:
    """`leader`, `follower` or `standalone`; None when the server is not serving."""
    said = b""
    try:
        with socket.create_connection(address, _TIMEOUT) as connection:
            connection.sendall(b"srvr")
            while data := connection.recv(4096):
                said += data
    except OSError:
        return None
    modes = (
        line.removeprefix("Mode: ") for line in said.decode(errors="replace").splitlines() if "Mode: " in line
    )
    return next(modes, None)


def raft_state(addresses: Mapping[str, Address]) -> tuple[set[str], Raft | None]:
    """The nodes that answer, and the account of the latest leader among them."""
    with ThreadPoolExecutor(len(addresses) or 1) as pool:
        answers = dict(zip(addresses, pool.map(ask_raft, addresses.values()), strict=True))
    leaders = [raft for _, raft in answers.values() if raft]
    answering = {name for name, (answered, _) in answers.items() if answered}
    return answering, max(leaders, key=lambda raft: raft.epoch, default=None)


def zookeeper_modes(addresses: Mapping[str, Address]) -> dict[str, str]:
    with ThreadPoolExecutor(len(addresses) or 1) as pool:
        modes = zip(addresses, pool.map(ask_zookeeper, addresses.values()), strict=True)
        return {name: mode for name, mode in modes if mode}
