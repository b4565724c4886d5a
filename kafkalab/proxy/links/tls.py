"""Ending TLS on one side of a link, so that the tap can read what passes."""

import ssl
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache

Send = Callable[[bytes], object]
_RECORD = 16 * 1024


class TlsEnd:
    """One thread reads and any may write. OpenSSL allows one at a time, so it works on memory, under a lock.

    That lock is never kept while a socket blocks. With `pem`, a key and its certificate, this end is the server.
    """

    def __init__(self, send: Send, pem: str | None = None) -> None:
        self._send, self._incoming, self._outgoing = send, ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = _context(pem).wrap_bio(self._incoming, self._outgoing, server_side=bool(pem))
        self._established, self._settled = False, threading.Event()
        # The second keeps records in order on the wire.
        self._working, self._sending = threading.Lock(), threading.Lock()

    def connect(self) -> None:
        """As the client: greet, and wait until the reading thread has finished the handshake."""
        self._shake_hands()
        self._settled.wait()
        if not self._established:
            raise ConnectionAbortedError

    def give_up(self) -> None:
        """Nothing more will be read."""
        self._settled.set()

    def send(self, data: bytes) -> None:
        with self._sending:
            with self._working:
                left = memoryview(data)
                while left:
                    left = left[self._tls.write(left) :]
                records = self._outgoing.read()
            self._send(records)

    def decrypted(self, arriving: Iterable[bytes]) -> Iterator[bytes]:
        """It ends with the stream, or at the peer's goodbye."""
        for records in arriving:
            with self._working:
                self._incoming.write(records)
            if not self._established:
                self._shake_hands()
            plain, over = self._read() if self._established else (b"", False)
            if plain:
                yield plain
            if over:
                return

    def _read(self) -> tuple[bytes, bool]:
        """What whole records have come, and whether the stream is over."""
        pieces = []
        with self._working:
            try:
                while piece := self._tls.read(_RECORD):
                    pieces.append(piece)
            except ssl.SSLError as error:
                return b"".join(pieces), not isinstance(error, ssl.SSLWantReadError)
        return b"".join(pieces), True

    def _shake_hands(self) -> None:
        with self._sending:
            try:
                with self._working, suppress(ssl.SSLWantReadError):
                    self._tls.do_handshake()
                    self._established = True
            finally:  # after a failure this is the alert
                with self._working:
                    records = self._outgoing.read()
                if records:
                    self._send(records)
        if self._established:
            self._settled.set()


@cache
def _context(pem: str | None) -> ssl.SSLContext:
    if pem:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem)
        # A client would later offer its ticket to the broker itself.
        context.num_tickets = 0
        context.options |= ssl.OP_NO_TICKET
    else:
        # The other end is the lab's own broker, on loopback.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
