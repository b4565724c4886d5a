"""One socket to one broker. librdkafka cannot do this: whichever broker it is connected to answers."""

import math
import select
import socket
import struct
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import kafka.errors
from kafka.protocol.metadata import ApiVersionsRequest
from kafka.protocol.parser import KafkaProtocol

from kafkalab.cluster import handshakes
from kafkalab.errors import KafkaRefusal, LabError
from kafkalab.spec.error_names import error_name
from kafkalab.spec.ports import Address
from kafkalab.spec.security import Endpoint, Security

# The newest version to use of requests whose later versions want topic ids or batches.
_NEWEST = {
    "ProduceRequest": 9,
    "FetchRequest": 12,
    "ListOffsetsRequest": 7,
    "MetadataRequest": 9,
    "OffsetCommitRequest": 8,
    "OffsetFetchRequest": 7,
    "FindCoordinatorRequest": 3,
    "DeleteTopicsRequest": 5,
    "InitProducerIdRequest": 4,
    "AddPartitionsToTxnRequest": 3,
    "EndTxnRequest": 3,
}
# Open connections to distant endpoints, for the next `Connection` there.
_IDLE: defaultdict[Address, list[tuple[socket.socket, Any, dict[int, int], float]]] = defaultdict(list)
_MOST_IDLE = 4


class NoAnswer(LabError):
    """The node could not be reached, or did not answer in time."""


def check(answer: Any, *harmless: str) -> None:
    """Raise the error that a response, or a part of one, carries."""
    if answer.error_code and error_name(answer.error_code) not in harmless:
        detail = getattr(answer, "error_message", None) or ""
        raise KafkaRefusal(error_name(answer.error_code), answer.error_code, detail)


def attempt(action: Callable[[], object]) -> str | None:
    """An obstacle for `wait_until`: what Kafka said against an action, or None when it succeeded."""
    try:
        action()
    except (KafkaRefusal, NoAnswer) as error:
        return str(error)
    return None


class Connection:
    """It connects on first use and after any failure, and never sends a request twice.

    `security` defaults to that of an `Endpoint`. A listener that does not take it raises
    `handshakes.NotAdmitted`, which is no `NoAnswer`.
    """

    def __init__(self, address: Address, timeout: float = 2.0, security: Security | None = None) -> None:
        self._address, self.timeout = address, timeout
        self._security = security or (address.security if isinstance(address, Endpoint) else None)
        self._distant = isinstance(address, Endpoint) and address.distant
        self._answers = 0
        self._session_ends = math.inf
        self._socket: socket.socket | None = None
        self._protocol: Any = None
        self._versions: dict[int, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._socket and not failure and self._distant and len(idle := _IDLE[self._address]) < _MOST_IDLE:
            idle.append((self._socket, self._protocol, self._versions, self._session_ends))
            self._socket = None
        self.close()

    def open(self) -> None:
        if self._socket and time.monotonic() < self._session_ends:
            return
        self.close()
        if self._distant and self._take_idle():
            return
        self._protocol, self._answers = KafkaProtocol(client_id="kafkalab"), 0
        try:
            self._socket = socket.create_connection(self._address, self.timeout)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._security and self._security.uses_tls:
                self._socket = handshakes.start_tls(self._socket, self._address, self._security)
            offered = self._exchange(ApiVersionsRequest(version=0), self.timeout)
            self._versions = {api.api_key: api.max_version for api in offered.api_keys}
            if self._security and self._security.uses_sasl:
                self._session_ends = math.inf
                self._session_ends = handshakes.log_in(self.call, self._address, self._security)
        except (OSError, UnicodeError) as error:
            raise self._failed(error) from None
        except LabError:
            self.close()
            raise

    def speaks(self, request: Any) -> bool:
        self.open()
        return request.API_KEY in self._versions

    def call(self, request: Any, *, wait: float | None = None, newest: bool = False, **fields: Any) -> Any:
        """Send one request, given as its class and fields, and wait for its response.

        `newest` asks for the latest version that both sides know.
        """
        if not self.speaks(request):
            raise LabError(f"this Kafka is too old for {request.name}", "kafkalab needs Kafka 2.4 or later")
        version = min(
            self._versions[request.API_KEY],
            request.max_version if newest else _NEWEST.get(request.name, request.max_version),
        )
        return self._exchange(request(version=version, **fields), wait or self.timeout)

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def _take_idle(self) -> bool:
        """One that has anything to read has been closed by its broker."""
        with suppress(IndexError):
            while True:
                self._socket, self._protocol, self._versions, self._session_ends = _IDLE[self._address].pop()
                if time.monotonic() < self._session_ends and not select.select([self._socket], [], [], 0)[0]:
                    self._answers = 2
                    return True
                self.close()
        return False

    def _exchange(self, request: Any, timeout: float) -> Any:
        assert self._socket
        deadline = time.monotonic() + timeout
        self._protocol.send_request(request)
        try:
            self._socket.settimeout(timeout)
            self._socket.sendall(self._protocol.send_bytes())
            while request.expect_response():
                self._socket.settimeout(max(0.001, deadline - time.monotonic()))
                data = self._socket.recv(1 << 18)
                if not data:
                    raise ConnectionResetError("the connection was closed")
                if not self._answers and data.startswith(handshakes.TLS_ALERT):
                    raise handshakes.wants_tls(self._address)
                for _, response in self._protocol.receive_bytes(data):
                    self._answers += 1
                    return response
        except (OSError, struct.error, kafka.errors.KafkaError) as error:
            raise self._failed(error) from None
        return None

    def _failed(self, error: Exception) -> LabError:
        self.close()
        # Kafka lets anyone ask for its versions, so a client that it does not admit gets at most one answer.
        if self._security and self._answers <= 1:
            greeted = bool(self._answers)
            if cause := handshakes.diagnose(error, self._address, self._security, greeted, self._ask_apart):
                return cause
        return NoAnswer("no answer from {}:{}".format(*self._address), str(error))

    def _ask_apart(self, security: Security, request: Any) -> Any:
        """The response on a connection of its own, or None. With no request, the broker's greeting."""
        with _Undiagnosed(self._address, self.timeout, security) as other:
            try:
                other.open()
                return other._exchange(request, self.timeout) if request else other._versions
            except LabError:
                return None


class _Undiagnosed(Connection):
    def _ask_apart(self, security: Security, request: Any) -> None:
        return None
