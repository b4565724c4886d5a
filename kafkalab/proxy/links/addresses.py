"""Putting kafkalab's own addresses in place of the brokers' in Kafka's answers, so that a client stays with it.

Every answer spells an address as the broker's id, its host and its port. So those bytes are replaced as they are, in
whichever version of a message they come.
"""

import re
import struct
from collections import deque
from collections.abc import Mapping

from kafkalab.proxy.tap.frames import Framer, Header, read_header

_HOST = b"127.0.0.1"
_LISTING = ("Metadata", "FindCoordinator", "DescribeCluster")
# These carry records, and end with the addresses of new leaders (KIP-951): in a tagged field, or in a plain one.
_TAGGED, _PLAIN = ("Produce", "Fetch"), ("ShareFetch", "ShareAcknowledge")
_TAIL = 16 * 1024


class Addresses:
    """`ports` has kafkalab's for each broker's id. What the brokers advertise is learnt from their Metadata."""

    def __init__(self, ports: Mapping[int, int]) -> None:
        self._ports = ports
        self._swaps: Mapping[bytes, bytes] = {}

    def rewritten(self, request: Header, frame: bytes) -> bytes:
        if request.name == "Metadata":
            self._learn(request.version, frame)
        if not self._swaps:
            return frame
        known = b"|".join(map(re.escape, self._swaps))
        if request.name in _LISTING:
            return _framed(self._swapped(known, frame[4:]))
        if request.name not in (*_TAGGED, *_PLAIN):
            return frame
        # Each address is followed by its rack, and by no tags. So is the whole list, unless it is a tag itself.
        ending = rb"((?:(?:%b)(?:\0|[^\0]+)\0)+)%b\Z" % (known, rb"\0" * (request.name in _PLAIN))
        if not (found := re.compile(ending).search(frame, max(0, len(frame) - _TAIL))):
            return frame
        head, new = frame[4 : found.start()], self._swapped(known, found[1])
        if request.name in _TAGGED:
            size, count = _varint(len(found[1]) + 1), head[-1:]
            if not head.endswith(size + count):
                return frame
            head = head[: -len(size) - 1] + _varint(len(new) + 1) + count
        return _framed(head + new + frame[found.end(1) :])

    def _swapped(self, known: bytes, data: bytes) -> bytes:
        return re.sub(known, lambda found: self._swaps[found[0]], data)

    def _learn(self, version: int, frame: bytes) -> None:
        from kafkalab.proxy.tap.messages import layout

        # Decoding every topic would be slow, so it is left out while the brokers are those that are known.
        listed = sum(frame.count(spelt, 0, _TAIL) for spelt in self._swaps)
        count_at = 8 + (version >= 9) + 4 * (version >= 3)
        count = frame[count_at] - 1 if version >= 9 else int.from_bytes(frame[count_at : count_at + 4])
        if listed == count or not (answer := layout("MetadataResponse", version)):
            return
        self._swaps = dict(self._swaps) | {
            _spelt(broker.node_id, broker.host.encode(), broker.port, compact): _spelt(
                broker.node_id, _HOST, self._ports[broker.node_id], compact
            )
            for broker in answer.decode(frame, 8).brokers
            for compact in (True, False)
            if broker.node_id in self._ports
        }


class Readdressing:
    """One connection. It is shown what the client sends, to know what each answer is."""

    def __init__(self, addresses: Addresses) -> None:
        self._addresses, self._requests, self._answers = addresses, Framer(), Framer()
        self._asked: deque[Header] = deque()

    def sent(self, data: bytes) -> None:
        for frame in self._requests.feed(data):
            if not self._requests.blind and (header := read_header(frame)):
                self._asked.append(header)

    def answered(self, data: bytes) -> bytes:
        return b"".join(map(self._answer, self._answers.feed(data)))

    def _answer(self, frame: bytes) -> bytes:
        """A write with acks=0 gets no answer, and a bare SASL token answers no request."""
        correlation = int.from_bytes(frame[4:8], signed=True)
        while self._asked and not self._answers.blind:
            if (request := self._asked.popleft()).correlation == correlation:
                return self._addresses.rewritten(request, frame)
        return frame


def _spelt(broker: int, host: bytes, port: int, compact: bool) -> bytes:
    length = _varint(len(host) + 1) if compact else len(host).to_bytes(2)
    return struct.pack(">i", broker) + length + host + struct.pack(">i", port)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _framed(body: bytes) -> bytes:
    return len(body).to_bytes(4) + body
