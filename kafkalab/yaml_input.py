"""Users' YAML as a tree that remembers where each value stands.

Scalars keep their raw text (`3.10` stays "3.10"), and the reader of each format decides what they mean.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import Any, TypeAlias

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.representer import SafeRepresenter

from kafkalab.errors import InputError, Problem, UsageError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 50_000  # counted with every alias expanded
MAX_CHARACTERS = 1_000_000  # likewise

_BYTES_PER_STEP = 64 * 1024  # too few to hold that many values, unless aliases multiply them
_LARGE_DEPTH = 100  # the schema of a Kubernetes resource is nested deeper than MAX_DEPTH
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_PIPED: ContextVar[Mapping[Path, bytes]] = ContextVar("piped")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    column: int
    source: str = field(default="", repr=False)

    def problem(self, message: str, fix: str = "") -> Problem:
        return Problem(message, self.file, self.line, self.column, self.source, fix)


@dataclass(frozen=True)
class Scalar:
    place: Place
    text: str
    quoted: bool = False
    tag: str | None = None

    @property
    def is_null(self) -> bool:
        return not self.quoted and self.text in ("", "~", "null", "Null", "NULL")


@dataclass(frozen=True)
class Items:
    place: Place
    items: list["Value"]
    tag: str | None = None


@dataclass(frozen=True)
class Table:
    """A mapping, with merge keys applied. `keys` holds each key's own place."""

    place: Place
    entries: dict[str, "Value"]
    keys: dict[str, Place]
    tag: str | None = None


Value: TypeAlias = Scalar | Items | Table


def read_text(path: Path) -> str:
    """A file's text, whether it was saved as UTF-8, UTF-16, UTF-32 or Windows-1252, with any line ends."""
    return as_text(read_bytes(path), str(path))


def read_bytes(path: Path, most: int = MAX_BYTES) -> bytes:
    if (data := _PIPED.get({}).get(path)) is None:
        try:
            with path.open("rb") as file:
                data = file.read(most + 1)
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}", "check the path") from None
    if len(data) > most:
        limit = f"{most >> 20} MiB" if most >> 20 else f"{most >> 10} KiB"
        raise UsageError(f"{path} is larger than the limit of {limit}", "check the path")
    return data


@contextmanager
def piped(contents: Mapping[Path, bytes]) -> Iterator[None]:
    """A pipe gives its bytes only once. Inside the block, these paths give again what was read from them."""
    token = _PIPED.set(contents)
    try:
        yield
    finally:
        _PIPED.reset(token)


def as_text(data: bytes, file: str) -> str:
    return decode(data, file).replace("\r\n", "\n").replace("\r", "\n")


def decode(data: bytes, file: str) -> str:
    """The one place where a user's bytes become text."""
    import chardet  # a tenth of a second, which commands that read no file need not spend

    if encoding := chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]:
        with suppress(UnicodeDecodeError):
            return data.decode(encoding)
    raise UsageError(f"{file} is not text", "save it as UTF-8")


def load(path: Path) -> Value:
    return parse(read_text(path), str(path))


def parse(text: str, file: str) -> Value:
    """The one document in `text`; a null scalar when it is empty."""
    documents = parse_all(text, file)
    if len(documents) > 1:
        raise InputError(
            [documents[1].place.problem("a second YAML document starts here", "keep one a file")]
        )
    return documents[0] if documents else Scalar(Place(file, 1, 1), "")


def parse_all(text: str, file: str, *, large: bool = False) -> list[Value]:
    """The documents in `text` that are not empty. With `large`, the limits suit Kubernetes' manifests."""
    builder = _Builder(text, file, large)
    if control := _CONTROL.search(text):
        line, column = (
            text.count("\n", 0, control.start()),
            control.start() - text.rfind("\n", 0, control.start()),
        )
        message = f"this line holds the control character U+{ord(control[0]):04X}"
        raise InputError(
            [Problem(message, file, line + 1, column, fix="remove it, and save the file as UTF-8")]
        )
    try:
        return builder.documents()
    except MarkedYAMLError as error:
        raise InputError([builder.syntax_problem(error)]) from None
    except (YAMLError, AssertionError, ValueError, OverflowError):
        raise InputError([Problem("this is not YAML text", file, fix="save it as UTF-8")]) from None


def plain(value: Value) -> Any:
    """The tree as dicts, lists, strings and None."""
    if isinstance(value, Table):
        return {key: plain(entry) for key, entry in value.entries.items()}
    if isinstance(value, Items):
        return [plain(item) for item in value.items]
    return None if value.is_null else value.text


def to_yaml(data: Mapping[str, Any], *, block: bool = False) -> str:
    """Plain data as YAML, in its own order. `parse` reads every text in it back unchanged.

    With `block`, not even the innermost mappings and lists go on one line.
    """
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.Representer, yaml.width = _Representer, MAX_CHARACTERS
    yaml.default_flow_style = False if block else None
    yaml.representer.sort_base_mapping_type_on_output = False
    try:
        yaml.dump(data, text)
    except (YAMLError, RecursionError) as error:
        raise UsageError(
            f"this is not plain data: {error}", "use mappings, lists, text and numbers"
        ) from None
    return text.getvalue()


def quote(text: str) -> str:
    """A user's text for a message: short, on one line, with nothing that a terminal would obey."""
    short = text if len(text) <= 60 else f"{text[:57]}..."
    return json.dumps(short, ensure_ascii=not short.isprintable())


class _Representer(SafeRepresenter):
    def represent_text(self, text: str) -> Any:
        # Only in double quotes can every character be escaped.
        simple = re.fullmatch(r"\w[\w ./%-]*", text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if simple else '"')

    def represent_other(self, data: object) -> Any:
        return (
            self.represent_dict(dict(data)) if isinstance(data, Mapping) else self.represent_undefined(data)
        )


_Representer.add_representer(str, _Representer.represent_text)
_Representer.add_representer(None, _Representer.represent_other)


class _Builder:
    """Builds the tree from parser events, so that a limit is met before anything is expanded."""

    def __init__(self, text: str, file: str, large: bool) -> None:
        self._file = file
        self._scale = 1 + len(text) // _BYTES_PER_STEP if large else 1
        self._max_depth = _LARGE_DEPTH if large else MAX_DEPTH
        self._lines = text.split("\n")
        self._events = YAML(typ="safe", pure=True).parse(text)
        self._anchors: dict[str, tuple[Value, int, int, int]] = {}
        self._values = 0
        self._characters = 0
        self._deepest = 0

    def place(self, mark: Any) -> Place:
        source = self._lines[mark.line] if mark.line < len(self._lines) else ""
        return Place(self._file, mark.line + 1, mark.column + 1, source if len(source) <= 200 else "")

    def syntax_problem(self, error: MarkedYAMLError) -> Problem:
        place = self.place(error.problem_mark or error.context_mark)
        # The parser often stumbles a line or two after the cause.
        for number, line in enumerate(self._lines[: place.line], 1):
            if space := re.search("(?:^[ -]*|:)(\u00a0)", line):
                place = Place(self._file, number, space.start(1) + 1, line if len(line) <= 200 else "")
                return place.problem(
                    "this is a no-break space, which YAML takes for text", "use a plain space"
                )
        fix = "check the indentation and quotes"
        if "\t" in place.source:
            fix = "indent with spaces, not tabs"
        elif place.source.startswith("```"):
            fix = "remove the Markdown fence"
        elif error.context_mark and re.search("flow (mapping|sequence)|quoted", error.context or ""):
            fix = f"close the bracket or quote that opens on line {error.context_mark.line + 1}"
        elif place.source.count(": ") > 1 and "mapping values" in str(error.problem):
            fix = 'put quotes around text that holds ": ", and braces around keys that share a line'
        return place.problem(f"this is not valid YAML: {error.problem}", fix)

    def documents(self) -> list[Value]:
        documents = []
        for event in self._events:
            if isinstance(event, events.DocumentStartEvent):
                value = self._value(next(self._events), 0)
                if not (isinstance(value, Scalar) and value.is_null):
                    documents.append(value)
        return documents

    def _value(self, event: Any, depth: int) -> Value:
        place = self.place(event.start_mark)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                fix = f"define &{event.anchor} above, outside this value"
                raise InputError([place.problem(f"unknown alias {quote(event.anchor)}", fix)])
            value, size, characters, height = self._anchors[event.anchor]
            self._count(place, size, characters, depth + height)
            return value
        values_before, characters_before = self._values, self._characters
        deepest_before, self._deepest = self._deepest, 0
        self._count(place, 1, len(getattr(event, "value", "")), depth)
        tag = str(event.tag) if event.tag else None
        if isinstance(event, events.ScalarEvent):
            value = Scalar(place, event.value, bool(event.style), tag)
        else:
            children = []
            while not isinstance(child := next(self._events), events.CollectionEndEvent):
                children.append(self._value(child, depth + 1))
            is_list = isinstance(event, events.SequenceStartEvent)
            value = Items(place, children, tag) if is_list else _table(place, children, tag)
        if event.anchor:
            self._anchors[event.anchor] = (
                value,
                self._values - values_before,
                self._characters - characters_before,
                self._deepest - depth,
            )
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _count(self, place: Place, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > self._max_depth:
            raise InputError(
                [place.problem(f"nested deeper than the limit of {self._max_depth} levels", "flatten it")]
            )
        for what, count, most in (
            ("values", self._values, MAX_VALUES * self._scale),
            ("characters", self._characters, MAX_CHARACTERS * self._scale),
        ):
            if count > most:
                message = f"the file expands to more than the limit of {most:,} {what}"
                raise InputError([place.problem(message, "use fewer aliases")])


def _table(place: Place, children: list[Value], tag: str | None) -> Table:
    table = Table(place, {}, {}, tag)
    own: dict[str, Place] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key, Scalar):
            raise InputError([key.place.problem("a key must be plain text", "put quotes around it")])
        if key.text == "<<" and not key.quoted:
            for merged in value.items if isinstance(value, Items) else [value]:
                if not isinstance(merged, Table):
                    raise InputError(
                        [key.place.problem("<< merges only mappings", "name a mapping's anchor")]
                    )
                for name in merged.entries:
                    table.entries.setdefault(name, merged.entries[name])
                    table.keys.setdefault(name, merged.keys[name])
        elif key.text in own:
            fix = f"it is also on line {own[key.text].line}: keep one"
            raise InputError([key.place.problem(f"{quote(key.text)} is given twice", fix)])
        else:
            table.entries[key.text] = value
            table.keys[key.text] = own[key.text] = key.place
    return table
