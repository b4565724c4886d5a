"""A port on loopback whose connections are carried on to somewhere else."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from kafkalab.errors import KafkalabError

_CHUNK = 256 * 1024
Change = Callable[[bytes], bytes]


class Pipe:
    """For each connection, `dial` opens the far end, and `changes` says what becomes of the bytes each way."""

    def __init__(
        self,
        dial: Callable[[], socket.socket],
        port: int = 0,
        changes: Callable[[], tuple[Change, Change]] = lambda: (bytes, bytes),
    ) -> None:
        self._dial, self._changes = dial, changes
        self._listener = socket.create_server(("127.0.0.1", port), backlog=256)
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        shut(self._listener)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, near: socket.socket) -> None:
        with near, suppress(OSError, KafkalabError), self._dial() as far:
            near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            outward, back = self._changes()
            answers = threading.Thread(target=_carry, args=(far, near, back), daemon=True)
            answers.start()
            _carry(near, far, outward)
            answers.join()


def _carry(source: socket.socket, sink: socket.socket, change: Change) -> None:
    try:
        with suppress(OSError):
            while data := source.recv(_CHUNK):
                sink.sendall(change(data))
    finally:
        shut(source)
        shut(sink)


def shut(end: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    with suppress(OSError):
        end.shutdown(how)
