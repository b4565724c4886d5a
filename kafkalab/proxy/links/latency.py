"""Reading a socket as if its bytes had come a longer way."""

import selectors
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator

_CHUNK = 256 * 1024
# Bytes that may be on their way at once, as with a TCP window. Beyond it the sender waits.
_WINDOW = 16 * 1024 * 1024
# Seconds until a change of the delay is noticed.
_LOOK_EVERY = 0.05


def arrivals(source: socket.socket, delay: Callable[[], float]) -> Iterator[bytes]:
    """The socket's bytes, and then its end, each `delay()` seconds after it came."""
    while True:
        data = _receive(source)
        for piece in _delayed(source, data, delay) if delay() else (data,):
            if not piece:
                return
            yield piece


def _delayed(source: socket.socket, first: bytes, delay: Callable[[], float]) -> Iterator[bytes]:
    """It reads on while it waits, so that the delays of a stream's pieces do not add up."""
    waiting, size = deque([(time.monotonic(), first)]), len(first)
    with selectors.DefaultSelector() as readable:
        readable.register(source, selectors.EVENT_READ)
        while waiting:
            left = min(waiting[0][0] + delay() - time.monotonic(), _LOOK_EVERY)
            if left <= 0:
                size -= len(waiting[0][1])
                yield waiting.popleft()[1]
            elif size >= _WINDOW or not waiting[-1][1]:
                time.sleep(left)
            elif readable.select(left):
                data = _receive(source)
                waiting.append((time.monotonic(), data))
                size += len(data)


def _receive(source: socket.socket) -> bytes:
    try:
        return source.recv(_CHUNK)
    except OSError:
        return b""
