"""Compose's `$VAR`, `${VAR}`, `${VAR:-default}`, `${VAR:+other}`, `${VAR:?error}` and `$$`."""

import re
from collections.abc import Mapping

from kafkalab.errors import UsageError

MAX_LENGTH = 256 * 1024
MAX_NESTING = 16

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_START = re.compile(rf"\$(?:(\$)|({_NAME})|(\{{))")
_BRACED = re.compile(rf"({_NAME})(?:(:?)([-+?])(.*))?", re.DOTALL)
_BRACE = re.compile(r"[{}]")


class InterpolationError(UsageError):
    """Compose would refuse this text. It quotes no part of it, since it may be a secret."""


def interpolate(text: str, variables: Mapping[str, str]) -> tuple[str, tuple[str, ...]]:
    """The value, and the variables that had no value and no default, and so became blank."""
    unset: list[str] = []
    return _expand(text, variables, unset, 0), tuple(dict.fromkeys(unset))


def _expand(text: str, variables: Mapping[str, str], unset: list[str], depth: int) -> str:
    if depth > MAX_NESTING:
        raise InterpolationError(f"variables nest deeper than the limit of {MAX_NESTING}", "flatten them")
    parts, position, length = [], 0, 0
    while found := _START.search(text, position):
        parts.append(text[position : found.start()])
        if found[1]:
            value, position = "$", found.end()
        elif found[2]:
            value, position = _braced(found[2], variables, unset, depth), found.end()
        else:
            end = _closing_brace(text, found.end())
            value, position = _braced(text[found.end() : end], variables, unset, depth), end + 1
        parts.append(value)
        length += len(value)
        if length > MAX_LENGTH:
            raise InterpolationError(
                f"a value expands past the limit of {MAX_LENGTH // 1024} KiB", "shorten it"
            )
    return "".join(parts) + text[position:]


def _closing_brace(text: str, start: int) -> int:
    depth, last = 1, None
    for brace in _BRACE.finditer(text, start):
        if brace[0] == "{":
            depth += 1
            continue
        depth, last = depth - 1, brace.start()
        if depth == 0:
            break
    if last is None:
        raise InterpolationError("a ${ is never closed", "close it with }, or write $$ for a dollar sign")
    return last


def _braced(inside: str, variables: Mapping[str, str], unset: list[str], depth: int) -> str:
    found = _BRACED.fullmatch(inside)
    if not found:
        raise InterpolationError("this ${…} is not valid", "write ${NAME:-default}, or $$ for a dollar sign")
    name, colon, operator, rest = found.groups()
    present = bool(variables.get(name)) if colon else name in variables
    if operator == "+":
        return _expand(rest, variables, unset, depth + 1) if present else ""
    if present:
        return variables[name]
    if operator == "-":
        return _expand(rest, variables, unset, depth + 1)
    if operator == "?":
        raise InterpolationError(f"the required variable {name} has no value", "export it, or put it in .env")
    unset.append(name)
    return ""
