"""`.env` and `env_file`, in Compose's dialect of the format."""

import re
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path

from kafkalab import yaml_input
from kafkalab.compose_reader.documents import refuse, shown
from kafkalab.compose_reader.text import Text, expand

_SKIPPED = re.compile(r"(?:\s+|#[^\n]*)*+")
_KEY = re.compile(r"(?:export[ \t]+)?([\w.\[\]-]+)[ \t]*(?:([=:])[ \t]*|(?=\n|\Z))")
_QUOTED = {quote: re.compile(rf"{quote}((?:[^{quote}\\]|\\.)*+){quote}", re.DOTALL) for quote in "'\""}
_ESCAPES = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True)) | {"$": "$$"}
_MAX_EXPANDED = 4 * 1024 * 1024


def read_env_file(
    path: Path, outer: Mapping[str, str], earlier: Mapping[str, str], *, raw: bool = False
) -> dict[str, Text]:
    """In a value, a variable is looked up in `outer`, then in the lines above, then in `earlier`."""
    file = shown(path)
    source = yaml_input.read_text(Path(file))
    found: dict[str, Text] = {}
    above: dict[str, str] = {}
    variables = ChainMap(dict(outer), above, dict(earlier))
    position, line, counted_to, size = 0, 1, 0, 0
    while (position := _after_comments(source, position)) < len(source):
        line, counted_to = line + source.count("\n", counted_to, position), position
        here = Text("", file, line)
        key = _KEY.match(source, position)
        if not key:
            refuse(here, "this line sets no variable", "write NAME=value, or start a comment with #")
        position = key.end()
        if not key[2]:
            if key[1] in variables:
                found[key[1]] = Text(variables[key[1]], file, line)
            continue
        value, literal, position = _value(source, position, here, raw)
        text = Text(value, file, line) if literal else expand(value, file, line, variables)
        if not (key[1] in found and found[key[1]].refusal):
            found[key[1]], above[key[1]] = text, text.value
        size += len(text.value)
        if size > _MAX_EXPANDED:
            refuse(
                here, f"the file expands past the limit of {_MAX_EXPANDED // 2**20} MiB", "shorten its values"
            )
    return found


def _after_comments(source: str, position: int) -> int:
    skipped = _SKIPPED.match(source, position)
    return skipped.end() if skipped else position


def _value(source: str, position: int, here: Text, raw: bool) -> tuple[str, bool, int]:
    """The value, whether it is safe from interpolation, and where it ends."""
    quote = source[position : position + 1]
    if raw or quote not in _QUOTED:
        end = source.find("\n", position)
        end = len(source) if end < 0 else end
        value = source[position:end]
        return value if raw else value.partition(" #")[0].rstrip(), raw, end
    quoted = _QUOTED[quote].match(source, position)
    if not quoted:
        refuse(here, "a quote is never closed", f"end the value with {quote}")
    if quote == "'":
        return quoted[1].replace("\\'", "'"), True, quoted.end()
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), quoted[1]), False, quoted.end()
