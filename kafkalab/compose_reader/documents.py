"""Finding one's way in a YAML document. No error quotes the source, which may hold a password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NoReturn, Protocol

from kafkalab.errors import InputError, Problem
from kafkalab.yaml_input import Items, Place, Scalar, Table, Value

# A password that starts with * or ! is parsed as an alias or a tag, and then named in the error.
_QUOTED_INPUT = re.compile(r"""(?<=alias) ".*"| '(?!<)[^']{2,}'""")


class Located(Protocol):
    @property
    def file(self) -> str: ...

    @property
    def line(self) -> int: ...


def refuse(place: Located, message: str, fix: str) -> NoReturn:
    column = place.column if isinstance(place, Place) else 1
    raise InputError([Problem(message, place.file, place.line, column, fix=fix)])


def is_null(value: Value | None) -> bool:
    return value is None or (isinstance(value, Scalar) and value.is_null)


def entries(value: Value | None, what: str) -> dict[str, Value]:
    """A mapping's entries; none when it is absent or empty."""
    if value is None or is_null(value):
        return {}
    if not isinstance(value, Table):
        pasted = isinstance(value, Scalar) and "\xa0" in value.text
        fix = "use a plain space after the colon, not a no-break space" if pasted else "check the indentation"
        refuse(value.place, f"{what} must be a mapping", fix)
    return value.entries


def items(value: Value | None) -> list[Value]:
    """A list's items, where a lone value counts as a list of one."""
    if value is None or is_null(value):
        return []
    return value.items if isinstance(value, Items) else [value]


def shown(path: Path) -> str:
    """The path as the user would type it from here."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


@contextmanager
def quoting_nothing() -> Iterator[None]:
    """Around the YAML parser, whose errors show the line that they are about."""
    try:
        yield
    except InputError as error:
        raise InputError(list(map(_without_source, error.problems))) from None


def _without_source(problem: Problem) -> Problem:
    fix = "define its anchor above, or put the value in quotes" if "&" in problem.fix else problem.fix
    return replace(problem, message=_QUOTED_INPUT.sub("", problem.message), source="", fix=fix)
