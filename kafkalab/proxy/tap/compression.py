"""Unpacking a batch's records, within a bound."""

import mmap
from collections.abc import Iterator

import cramjam

LARGEST = 256 * 1024 * 1024
_XERIAL = b"\x82SNAPPY\x00"
_SNAPPY = 2
_CODECS = {
    1: cramjam.gzip.decompress_into,
    _SNAPPY: cramjam.snappy.decompress_raw_into,
    3: cramjam.lz4.decompress_into,
    4: cramjam.zstd.decompress_into,
}


class Unreadable(ValueError):
    """Bytes that cannot be decoded. The message is a noun phrase for users, and quotes none of them."""


def unpack(codec: int, data: bytes) -> bytes:
    if codec not in _CODECS:
        raise Unreadable("a batch with an unknown codec")
    blocks = _xerial_blocks(data) if codec == _SNAPPY and data.startswith(_XERIAL) else [data]
    # Only the pages that are written to take up memory.
    with mmap.mmap(-1, LARGEST, access=mmap.ACCESS_COPY) as room:
        size = 0
        for block in blocks:
            try:
                with memoryview(room)[size:] as rest:
                    size += _CODECS[codec](block, rest)
            except (cramjam.DecompressionError, OSError):
                raise Unreadable("a compressed batch that is damaged or too large") from None
        return room[:size]


def _xerial_blocks(data: bytes) -> Iterator[bytes]:
    """Java writes a 16-byte header, and then blocks of raw snappy that each follow their length."""
    at = 16
    while at < len(data):
        start, at = at + 4, at + 4 + int.from_bytes(data[at : at + 4])
        yield data[start:at]
