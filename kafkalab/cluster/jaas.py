"""The value of `sasl.jaas.config`, read as Java's StreamTokenizer reads it."""

import re

_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_SPACE = r"(?:\s|/\*.*?\*/|//[^\n]*)*+"
_MODULE = re.compile(rf"{_SPACE}([\w.$]+)\s{_SPACE}(?i:required|requisite|sufficient|optional)\b", re.DOTALL)
_OPTION = re.compile(rf"""{_SPACE}([\w.$-]+){_SPACE}={_SPACE}({_QUOTED}|[^\s;"']+)""", re.DOTALL)
_END = re.compile(rf"{_SPACE};?{_SPACE}", re.DOTALL)
_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def read_login(text: str) -> tuple[str, dict[str, str]] | None:
    """The login module's class and its options. None if this is not one login module."""
    if not (found := _MODULE.match(text)):
        return None
    module, options, at = found[1], {}, found.end()
    while found := _OPTION.match(text, at):
        value, at = found[2], found.end()
        if value[0] in "\"'":
            value = re.sub(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)", _unescaped, value[1:-1])
        options[found[1]] = value
    return (module, options) if _END.fullmatch(text, at) else None


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 8)) if escape[1][0] in "01234567" else _ESCAPES.get(escape[1], escape[1])
