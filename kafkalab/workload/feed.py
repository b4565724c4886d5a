"""The records that a pipeline is fed: their ids, their shape, and finding the ids again in what it writes."""

import os
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from kafkalab.errors import UsageError
from kafkalab.yaml_input import read_text

DEFAULT_TEMPLATE = '{"id": "{id}"}'
_PLACE, _DIGITS = "{id}", 7


def read_template(given: str | None) -> str:
    """From the value of --feed. A file's last line end is its editor's, and no part of the record."""
    if given is None:
        return DEFAULT_TEMPLATE
    text, where = given, "--feed"
    if given == "@":
        raise UsageError("--feed has no file after @", "write it with no space, like --feed @order.json")
    if given.startswith("@"):
        where = os.path.expanduser(given[1:])  # a shell leaves a ~ after @ as it is
        if Path(where).exists() and not Path(where).is_file():  # it is read again for each run
            raise UsageError(f"{where} is not a plain file", "save the record in one, and name that")
        text = read_text(Path(where)).strip("\n")
    if _PLACE in text:
        return text
    if near := re.search(r"\{\s*id\s*\}", text, re.IGNORECASE):
        fix = f"write {_PLACE} in place of {near[0]}"
    elif re.fullmatch(r"[\w./\\-]+\.\w+", given):
        fix = f"to read a file, write --feed @{given}"
    else:
        fix = """put it where each record's id goes, as in '{"order": "{id}"}'"""
    raise UsageError(f"{where} has no {_PLACE}, so no output could be traced to its input", fix)


@dataclass(frozen=True, kw_only=True)
class Ids:
    """An id is 15 digits: a prefix for the run, and a number. All are equally long, so none lies inside another.

    Digits survive a change of case, and are a number in JSON that even JavaScript reads exactly.
    """

    prefix: str = field(default_factory=lambda: str(30_000_000 + secrets.randbelow(60_000_000)))

    def id(self, number: int) -> str:
        return f"{self.prefix}{number:0{_DIGITS}}"

    def numbers_in(self, data: bytes) -> set[int]:
        return {
            int(digits) for digits in re.findall(rb"%b([0-9]{%d})" % (self.prefix.encode(), _DIGITS), data)
        }


@dataclass(frozen=True)
class Feed(Ids):
    template: str

    def value(self, number: int) -> bytes:
        return self.template.replace(_PLACE, self.id(number)).encode(errors="surrogateescape")
