"""Keeping passwords and keys out of what kafkalab writes down. A run's folder gets shared."""

import json
import re
import secrets
from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import BinaryIO
from urllib.parse import quote

from kafkalab.spec.security import Security

# A lab's own password is known by its form, so it is masked even in a report that is drawn long after the lab.
_LAB_PASSWORD = rb"labpw[0-9a-f]{32}"
# A shorter password, such as "kafka", may be part of other words.
_UNMISTAKABLE = 12
_STARS = b"********"


def new_password() -> str:
    """Letters and digits, which need no quoting anywhere."""
    return f"labpw{secrets.token_hex(16)}"


class Mask:
    """It knows a password as it is, in JSON, in a URL, in hex, and anywhere inside base64."""

    def __init__(self, security: Security | None = None) -> None:
        words: set[bytes] = set()
        if security and (password := security.password):
            spellings = (password, quote(password, safe=""), password.encode().hex())
            words |= {each.encode() for each in spellings}
            words |= {json.dumps(password, ensure_ascii=each)[1:-1].encode() for each in (True, False)}
            words |= {form for form in _in_base64(password.encode()) if len(form) >= 6}
        if security and security.client_key:
            words |= {
                line.encode() for line in security.client_key.splitlines() if not line.startswith("-----")
            }
        self._words = sorted(filter(None, words), key=len, reverse=True)
        self._long = [word for word in self._words if len(word) >= _UNMISTAKABLE]

    def __bool__(self) -> bool:
        return bool(self._words)

    def text(self, text: str) -> str:
        return self.data(text.encode(errors="surrogateescape")).decode(errors="surrogateescape")

    def data(self, data: bytes) -> bytes:
        return _masked(data, self._words)

    def json(self, line: bytes) -> bytes:
        """A short password may also be a key or a number, which must stay as it is."""
        return _masked(line, self._long)

    def copy(self, chunks: Iterable[bytes], sink: BinaryIO) -> None:
        """The end of an unfinished line waits for the next chunk, since it may be half a secret."""
        held, longest = b"", max(map(len, self._words), default=0)
        for chunk in chunks:
            data = self.data(held + chunk)
            cut = max(data.rfind(b"\n") + 1, len(data) - longest)
            sink.write(data[:cut])
            held = data[cut:]
        sink.write(held)


def _masked(data: bytes, words: Iterable[bytes]) -> bytes:
    for word in (word for word in words if word in data):
        alone = rb"(?<![A-Za-z0-9])%b(?![A-Za-z0-9])" % re.escape(word)
        data = data.replace(word, _STARS) if len(word) >= _UNMISTAKABLE else re.sub(alone, _STARS, data)
    return re.sub(_LAB_PASSWORD, _STARS, data)


def _in_base64(secret: bytes) -> Iterator[bytes]:
    """For each place in a group of three bytes at which it may begin, the letters that depend on it alone."""
    for shift in range(3):
        yield b64encode(bytes(shift) + secret)[(shift * 4 + 2) // 3 : (shift + len(secret)) * 4 // 3]
