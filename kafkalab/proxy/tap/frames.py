"""Cutting a stream into Kafka's frames, and reading a request's header."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from kafkalab.spec.request_names import REQUESTS

# Kafka's default for socket.request.max.bytes.
LARGEST = 100 * 1024 * 1024
_HEADER = struct.Struct(">4xHHih")


class Header(NamedTuple):
    """`end` is where the client id ends in the frame."""

    name: str
    version: int
    correlation: int
    client_id: str
    end: int


def read_header(frame: bytes) -> Header | None:
    """None for what is no request, such as a bare SASL token, whose text would pass for a client id."""
    if len(frame) < _HEADER.size:
        return None
    key, version, correlation, length = _HEADER.unpack_from(frame)
    end = _HEADER.size + max(length, 0)
    if key > 255 or version > 255 or length < -1 or end > len(frame):
        return None
    name = REQUESTS[key] if key < len(REQUESTS) else f"request {key}"
    return Header(name, version, correlation, frame[_HEADER.size : end].decode(errors="replace"), end)


class Framer:
    """After a size that Kafka would not accept it is `blind`, and hands on bytes as they come."""

    def __init__(self) -> None:
        self.blind = False
        self._chunks: list[bytes] = []
        self._missing = 0

    @property
    def unfinished(self) -> bool:
        return bool(self._chunks)

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Whole frames with their sizes, for as long as it is not blind."""
        if len(data) < self._missing and not self.blind:
            self._chunks.append(data)
            self._missing -= len(data)
            return
        data, at = self.rest(data), 0
        while at < len(data):
            size = int.from_bytes(data[at : at + 4]) if at + 4 <= len(data) else 0
            self.blind |= size > LARGEST
            end = len(data) if self.blind else at + 4 + size
            if end > len(data):
                self._chunks, self._missing = [data[at:]], end - len(data)
                return
            yield data[at:end]
            at = end

    def rest(self, more: bytes = b"") -> bytes:
        """Give up the start of an unfinished frame."""
        chunks, self._chunks, self._missing = self._chunks, [], 0
        return b"".join([*chunks, more])
