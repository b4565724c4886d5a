"""Record batches, as Produce requests and Fetch answers carry them."""

import struct
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from xxhash import xxh3_64_intdigest

from kafkalab.proxy.tap.compression import Unreadable, unpack

# Base offset, length, leader epoch, attributes, last offset delta, newest timestamp, producer id, its epoch,
# sequence and count.
_HEADER = struct.Struct(">qii5xhi8xqqhii")
# Every format has its length and its magic byte in these places.
_LENGTH_END, _MAGIC = 12, 16
_CODEC, _TRANSACTIONAL, _CONTROL = 0x07, 0x10, 0x20
_MARKERS: dict[bytes, Literal["abort", "commit"]] = {b"\0\0": "abort", b"\0\1": "commit"}
_DAMAGED = "a damaged batch"
# By the first byte of a record's length, when that has one byte or two: the bytes that the length takes up,
# and its lowest six bits. Python looks a number up quicker than it shifts and masks one.
_SPANS = [(1 if byte < 128 else 2) + (byte & 127) // 2 for byte in range(256)]


@dataclass(slots=True)
class Batch:
    """Compaction keeps `base_offset` and `last_offset`, and lowers `count`."""

    base_offset: int
    last_offset: int
    leader_epoch: int
    stamped: int
    producer_id: int
    producer_epoch: int
    sequence: int
    count: int
    _attributes: int
    _body: memoryview = field(repr=False)

    @property
    def idempotent(self) -> bool:
        return self.producer_id != -1

    @property
    def transactional(self) -> bool:
        return bool(self._attributes & _TRANSACTIONAL)

    @property
    def control(self) -> bool:
        return bool(self._attributes & _CONTROL)

    @property
    def marker(self) -> Literal["abort", "commit"] | None:
        """How a control batch ends its producer's transaction. Compaction can leave one empty."""
        if not (self.control and self.count):
            return None
        data = self._unpacked()
        at = _varint(data, 0)[1] + 1
        for _ in ("timestamp", "offset", "key length"):
            at = _varint(data, at)[1]
        # The key is a version and a type.
        return _MARKERS.get(data[at + 2 : at + 4])

    def records(self) -> tuple[Sequence[int], Sequence[int]]:
        """Each record's offset, and each one's digest.

        A record is its length, attributes, timestamp and offset, which a broker may rewrite, and then its
        key, value and headers. The loop runs for every record of a run, so its common cases are inline.
        """
        data, digest, spans = self._unpacked(), xxh3_64_intdigest, _SPANS
        gaps = self.count != self.last_offset - self.base_offset + 1
        offsets, digests, end = [], [], 0
        try:
            for _ in range(self.count):
                # `at` goes past the length and the attributes, then the timestamp, then the offset.
                if (low := data[end]) < 128:
                    at, end = end + 2, end + spans[low]
                elif (high := data[end + 1]) < 128:
                    at, end = end + 3, end + (spans[low] + high * 64)
                else:
                    size, at = _varint(data, end)
                    at, end = at + 1, at + size
                while data[at] > 127:
                    at += 1
                at += 1
                if gaps:
                    offsets.append(self.base_offset + _varint(data, at)[0])
                while data[at] > 127:
                    at += 1
                if at >= end:
                    raise Unreadable(_DAMAGED)
                digests.append(digest(data[at + 1 : end]))
        except IndexError:
            raise Unreadable(_DAMAGED) from None
        if end != len(data):
            raise Unreadable(_DAMAGED)
        return offsets if gaps else range(self.base_offset, self.last_offset + 1), array("Q", digests)

    def contents(self) -> Iterator[tuple[bytes | None, bytes | None, list[tuple[str, bytes | None]]]]:
        """Each record's key, value and headers."""
        data, at = self._unpacked(), 0

        def part() -> bytes | None:
            nonlocal at
            size, start = _varint(data, at)
            at = start + max(size, 0)
            return None if size < 0 else data[start:at]

        for _ in range(self.count):
            at = _varint(data, _varint(data, _varint(data, at)[1] + 1)[1])[1]
            key, value = part(), part()
            count, at = _varint(data, at)
            yield key, value, [((part() or b"").decode(errors="replace"), part()) for _ in range(count)]

    def _unpacked(self) -> bytes:
        codec, body = self._attributes & _CODEC, bytes(self._body)
        return unpack(codec, body) if codec and self.count else body


def batches(data: bytes) -> Iterator[Batch]:
    """The whole batches: a broker may cut off the last.

    This and a batch's methods raise `Unreadable`.
    """
    view, at = memoryview(data), 0
    while at + _MAGIC < len(data):
        if data[at + _MAGIC] != 2:
            raise Unreadable("an old message format" if data[at + _MAGIC] < 2 else _DAMAGED)
        if at + _HEADER.size > len(data):
            return
        base, length, led, attributes, delta, stamp, producer, epoch, first, count = _HEADER.unpack_from(
            data, at
        )
        start, at = at + _HEADER.size, at + _LENGTH_END + length
        if at < start or delta < 0 or count < 0:
            raise Unreadable(_DAMAGED)
        if at <= len(data):
            yield Batch(
                base, base + delta, led, stamp, producer, epoch, first, count, attributes, view[start:at]
            )


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """A zigzag number, and where it ends."""
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return (value >> 1) ^ -(value & 1), at + index + 1
    raise Unreadable(_DAMAGED)
