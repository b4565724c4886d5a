"""A client's connection to a TLS listener."""

import socket
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

from kafkalab.proxy.links.link import ClientLink
from kafkalab.proxy.links.tls import TlsEnd
from kafkalab.proxy.tap.tap import Tap

_HELLO = b"\x16"


class TlsClientLink(ClientLink):
    """If the tap is active when the client greets, the link ends TLS on both sides. Otherwise it passes unread.

    All else works on the plain bytes between the two ends, as it does with no TLS.
    """

    def __init__(self, route: dict[str, Any], near: socket.socket, from_port: int, tap: Tap) -> None:
        super().__init__(route, near, from_port, tap)
        self._ends: dict[socket.socket, TlsEnd] = {}
        self._broker_gone = False

    def _decide(self, first: bytes) -> None:
        if self._ends:
            super()._decide(first)

    def _requests(self) -> Iterator[bytes]:
        arriving = super()._requests()
        if not (first := next(arriving, b"")):
            return
        arriving = chain([first], arriving)
        with self._deciding:
            # What is not TLS is left for the broker to refuse.
            if first.startswith(_HELLO) and not self._broker_gone:
                self._missed_tap = not self._tap.active
                if not self._missed_tap:
                    self._ends = {
                        self.near: TlsEnd(self._send_to_client, self.route["tls"]),
                        self.far: TlsEnd(partial(super()._send, self.far)),
                    }
        if self._ends:
            # The broker goes first, so that a client gets no handshake from one that is frozen or cut off.
            self._ends[self.far].connect()
            arriving = self._ends[self.near].decrypted(arriving)
        yield from arriving

    def _answers(self) -> Iterator[bytes]:
        arriving = super()._answers()
        if first := next(arriving, b""):
            arriving = chain([first], arriving)
            yield from self._ends[self.far].decrypted(arriving) if self._ends else arriving

    def _carry_answers(self) -> None:
        super()._carry_answers()
        with self._deciding:
            self._broker_gone = True
        if self._ends:
            self._ends[self.far].give_up()

    def _send(self, sink: socket.socket, data: bytes) -> None:
        if self._ends:
            self._ends[sink].send(data)
        else:
            super()._send(sink, data)

    def _send_to_client(self, records: bytes) -> None:
        """A muted broker is silent in the handshake too. Later its answers are dropped before they get here."""
        if self._conversation or not self.muted:
            super()._send(self.near, records)
