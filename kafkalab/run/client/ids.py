"""Where a user's record keeps its id, and the files in which their program lists ids."""

import codecs
import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from kafkalab.errors import LabError, UsageError
from kafkalab.workload.records import Record


def id_reader(source: str) -> Callable[[Record], str | None]:
    kind, _, name = source.partition(":")
    if source in ("value", "key"):
        return lambda record: _text(getattr(record, source))
    if kind == "header" and name:
        return lambda record: _text(dict(record.headers).get(name))
    if kind == "json" and name:
        return lambda record: _field(record.value, name)
    raise UsageError(f'--id-from cannot be "{source}"', "choose from: value, key, header:NAME, json:FIELD")


class Lines(NamedTuple):
    """`rest` is a last line with no end, which may be half an id."""

    ids: list[str]
    rest: str


class IdFile:
    """One id a line. A file that was there before the run is read from where `skip_so_far` found its end."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._skipped = 0

    def size(self) -> int:
        try:
            return self.path.stat().st_size
        except OSError:
            return 0

    def skip_so_far(self) -> None:
        self._skipped = len(self.read().ids)

    def read(self) -> Lines:
        try:
            data = self.path.read_bytes()
        except FileNotFoundError:
            return Lines([], "")
        except OSError as error:
            raise LabError(f"cannot read {self.path}: {error.strerror}", "make it readable") from None
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if wide else "utf-8-sig", "backslashreplace")
        *lines, last = text.replace("\r", "\n").split("\n")
        ids = [line.strip() for line in lines if line.strip()]
        # A shorter file was begun again by its writer.
        return Lines(ids[self._skipped :] if len(ids) >= self._skipped else ids, last.strip())


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode("utf-8", "backslashreplace").strip() or None


def _field(value: bytes | None, name: str) -> str | None:
    try:
        found = json.loads(value or b"", parse_int=str, parse_float=str)
        for part in [name] if name in found else name.split("."):
            found = found[part]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return found.strip() if isinstance(found, str) else None
