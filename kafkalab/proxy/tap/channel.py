"""JSON lines over a Unix socket in a lab's folder."""

import json
import os
import socket
import threading
from array import array
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

_LONGEST_ADDRESS = 100


def socket_path(folder: Path) -> Path:
    return folder.absolute() / "tap" / "socket"


@contextmanager
def short_address(path: Path) -> Iterator[str]:
    """A name to bind or connect by. One that is too long for a socket goes through a passing link."""
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        yield str(path)
        return
    import tempfile

    # TMPDIR may be too long as well.
    with tempfile.TemporaryDirectory(prefix="kafkalab-", dir="/tmp") as short:
        Path(short, "to").symlink_to(path.parent)
        yield str(Path(short, "to", path.name))


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._socket, self._sending = connection, threading.Lock()

    def send(self, **message: Any) -> None:
        """It blocks while the other end does not read. A broken connection shows in `messages` ending."""
        line = json.dumps(message, separators=(",", ":"), default=_as_json).encode() + b"\n"
        with self._sending, suppress(OSError):
            self._socket.sendall(line)

    def messages(self) -> Iterator[dict[str, Any]]:
        with suppress(OSError, ValueError), self._socket.makefile("rb") as lines:
            yield from map(json.loads, lines)

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        with self._sending:
            self._socket.close()


def numbers(text: str) -> list[int]:
    """Those of an array that was sent."""
    return array("Q", b64decode(text)).tolist()


def _as_json(value: Any) -> str | dict[str, Any]:
    """Spelling out a number for each record would cost as much as reading the records."""
    if isinstance(value, array):
        return b64encode(value).decode()
    return {field.name: getattr(value, field.name) for field in fields(value)}
