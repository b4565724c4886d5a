"""Values with their places, and the reading of a YAML file into them. No error quotes the source."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kafkalab import yaml_input
from kafkalab.compose_reader.documents import is_null, quoting_nothing, refuse, shown
from kafkalab.compose_reader.interpolation import InterpolationError, interpolate
from kafkalab.errors import InputError, Problem, UsageError
from kafkalab.yaml_input import Scalar, Table, Value

_DOCUMENT_START = re.compile(r"^(?=---(?:\s|$))", re.MULTILINE)
_MAX_DOCUMENTS = 16


@dataclass(frozen=True)
class Text:
    """A string after interpolation. `refusal` is why Compose would not accept it."""

    value: str = field(repr=False)
    file: str
    line: int
    unset: tuple[str, ...] = ()
    refusal: Problem | None = None

    def checked(self) -> str:
        if self.refusal:
            raise InputError([self.refusal])
        return self.value


def expand(raw: str, file: str, line: int, variables: Mapping[str, str], column: int = 1) -> Text:
    try:
        value, unset = interpolate(raw, variables)
    except InterpolationError as error:
        return Text("", file, line, refusal=Problem(error.message, file, line, column, fix=error.advice[0]))
    return Text(value, file, line, unset)


class Scope:
    """What one file's values are read against: its variables, and the folder of its relative paths."""

    def __init__(self, variables: Mapping[str, str], folder: Path) -> None:
        self.variables, self.folder = variables, folder
        self._seen: dict[Scalar, Text] = {}  # an alias repeats one scalar many times

    def text(self, value: Value, what: str) -> Text:
        if not isinstance(value, Scalar):
            refuse(value.place, f"{what} must be a single value", "check the indentation and the colons")
        if value not in self._seen:
            place = value.place
            raw = "" if value.is_null else value.text
            self._seen[value] = expand(raw, place.file, place.line, self.variables, place.column)
        return self._seen[value]

    def path(self, name: str) -> Path:
        if name == "~" or name.startswith("~/"):
            name = self.variables.get("HOME", "~") + name[1:]
        return Path(os.path.normpath(self.folder / name))


def is_file(path: Path) -> bool:
    """Whether it is a regular file. A pipe or a device that a compose file names would never end."""
    return os.path.isfile(path)


def documents(path: Path) -> list[Table]:
    """The YAML documents of a compose file, which Compose merges like so many files."""
    name, found, lines_before = shown(path), [], 0
    parts = _DOCUMENT_START.split(yaml_input.read_text(Path(name)))
    if len(parts) > _MAX_DOCUMENTS:
        raise UsageError(
            f"{name} holds more than the limit of {_MAX_DOCUMENTS} YAML documents", "check the path"
        )
    for part in parts:
        with quoting_nothing():
            # A directive such as %YAML belongs to the document that follows it.
            document = yaml_input.parse("\n" * lines_before + re.sub(r"(?m)^%YAML .*", "", part), name)
        lines_before += part.count("\n")
        if isinstance(document, Table):
            found.append(document)
        elif not is_null(document):
            raise not_compose(path)
    return found


def not_compose(path: Path) -> UsageError:
    return UsageError(f"{shown(path)} is not a compose file", 'a compose file has a top-level "services:"')
