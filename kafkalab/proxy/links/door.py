"""One advertised port. While its node is down it refuses connections, as the node's own port would.

Clients tell a refusal from a connection that opens and closes, and some report only the first as an error.
"""

import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

_LOOK_EVERY = 0.01


class Door:
    """`enter` is given each accepted socket and its dialler's port, in a thread of its own."""

    def __init__(
        self, address: tuple[str, int], node_port: int, enter: Callable[[socket.socket, int], None]
    ) -> None:
        self.address, self._node_port, self._enter = address, node_port, enter
        self._node_down = self._closed = False
        self._socket = socket.create_server(address, backlog=256)
        threading.Thread(target=self._run, daemon=True).start()

    def shut(self) -> None:
        """The node has refused a connection."""
        self._node_down = True
        _answers(self.address[1])  # wakes the accepting thread

    def close(self) -> None:
        """The node has moved to another port."""
        self._closed = True
        self.shut()

    def _run(self) -> None:
        while not self._closed:
            try:
                if self._node_down:
                    self._wait_for_node()
                    continue
                near, (_, from_port) = self._socket.accept()
                threading.Thread(target=self._enter, args=(near, from_port), daemon=True).start()
            except OSError:
                time.sleep(0.1)  # out of file descriptors: some link will close
        self._socket.close()

    def _wait_for_node(self) -> None:
        """On Linux a port that is bound and not listening stays ours, and refuses. On macOS it would be silent."""
        self._socket.close()
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if keeps_port := sys.platform == "linux":
            self._socket.bind(self.address)
        while not (self._closed or _answers(self._node_port)):
            time.sleep(_LOOK_EVERY)
        if not keeps_port:
            self._socket.bind(self.address)
        self._socket.listen(256)
        self._node_down = False


def _answers(port: int) -> bool:
    with suppress(OSError), socket.socket() as trial:
        trial.settimeout(1)
        return not trial.connect_ex(("127.0.0.1", port))
    return False
