"""Where a user's record keeps its id, the numbers that stand for ids, and the files in which a program lists them."""

import codecs
import json
import re
import secrets
import threading
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from hashlib import blake2b
from pathlib import Path

import numpy as np
from xxhash import xxh3_128_digest

from kafkalab.errors import LabError, UsageError
from kafkalab.verdict.flow import Column
from kafkalab.workload.records import Record

_CHUNK = 1 << 20


def id_reader(source: str) -> Callable[[Record], str | None]:
    kind, _, name = source.partition(":")
    if source in ("value", "key"):
        return lambda record: _text(getattr(record, source))
    if kind == "header" and name:
        return lambda record: _text(dict(record.headers).get(name))
    if kind == "json" and name:
        return lambda record: _field(record.value, name)
    raise UsageError(f'--id-from cannot be "{source}"', "choose from: value, key, header:NAME, json:FIELD")


class Numbers:
    """A plain hash would give away a short value to whoever guesses it, so these have a key that is never kept."""

    def __init__(self) -> None:
        self._keyed = blake2b(key=secrets.token_bytes(16), digest_size=8)

    def of_text(self, text: str | None) -> int:
        return 0 if text is None else self._of(xxh3_128_digest(text.encode(errors="surrogatepass")))

    def of_digest(self, digest: int) -> int:
        return self._of(digest.to_bytes(8))

    def _of(self, data: bytes) -> int:
        summed = self._keyed.copy()
        summed.update(data)
        return int.from_bytes(summed.digest()) >> 2 | 1


class IdFile:
    """One id a line, read as the file grows.

    `rest` is a last line with no end, which may be half an id. The first `skipped` lines are from before the run.
    It had the ids that are `erased` before its writer began it again.
    """

    def __init__(self, path: Path, numbers: Numbers, now: Callable[[], float], *, named: bool) -> None:
        self.path, self._numbers, self._now, self._named = path.absolute(), numbers, now, named
        self.rest, self._looking = "", threading.Lock()
        self.erased: Column = np.empty(0, np.int64)
        self._begin()

    @property
    def exists(self) -> bool:
        return self._named or self.path.exists()

    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def look(self) -> bool:
        """Whether it has gained a line."""
        with self._looking:
            if self.size() < self._position:
                self.erased = np.append(self.erased, self.ids())
                self._begin()
            before = len(self._ids)
            self._ids.extend(map(self._numbers.of_text, self._new_lines()))
            if grown := len(self._ids) > before:
                self.growth.append((self._now(), before))
            return grown

    def ids(self, since: float = 0) -> Column:
        growth = self.growth[bisect_left(self.growth, (since,)) :]
        return np.array(self._ids[max(growth[0][1], self.skipped) :] if growth else (), np.int64)

    def skip_so_far(self) -> None:
        self.skipped = len(self._ids)

    def read_again(self) -> Iterator[str]:
        """Every line that counts, from the start. A program may write its whole file anew."""
        fresh = IdFile(self.path, self._numbers, self._now, named=True)
        yield from (line for number, line in enumerate(fresh._new_lines()) if number >= self.skipped)
        self.rest = fresh.rest.strip()

    def _begin(self) -> None:
        self._ids, self._position, self.rest, self.skipped = array("q"), 0, "", 0
        self._decoder: codecs.IncrementalDecoder | None = None
        # When it grew, and how many lines it had before.
        self.growth: list[tuple[float, int]] = []

    def _new_lines(self) -> Iterator[str]:
        if (size := self.size()) <= self._position or (
            size < 4 and not self.path.read_bytes().endswith(b"\n")
        ):
            return
        try:
            with self.path.open("rb") as file:
                file.seek(self._position)
                for chunk in iter(partial(file.read, _CHUNK), b""):
                    if not self._decoder:
                        encoding = json.detect_encoding(chunk)
                        errors = "surrogateescape" if "utf-8" in encoding else "replace"
                        self._decoder = codecs.getincrementaldecoder(encoding)(errors)
                    self._position += len(chunk)
                    *lines, self.rest = re.split(r"[\r\n]", self.rest + self._decoder.decode(chunk))
                    yield from filter(None, map(str.strip, lines))
        except OSError as error:
            raise LabError(f"cannot read {self.path}: {error.strerror}", "make it readable") from None


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode("utf-8", "surrogateescape").strip() or None


def _field(value: bytes | None, name: str) -> str | None:
    try:
        found = json.loads(value or b"", parse_int=str, parse_float=str)
        for part in [name] if name in found else name.split("."):
            found = found[part]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return found.strip() if isinstance(found, str) else None
