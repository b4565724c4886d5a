"""Counts and lists as a sentence says them, and a user's text as any screen or file can show it."""

import re
from collections.abc import Iterable

# Control characters, those that turn the direction of writing, lone surrogates and non-characters.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """The text, with what would move a cursor or break a file spelt out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """For a sentence with a user's names in it, which must not begin a line of their own."""
    return printable(text).replace("\n", "\\n")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(names: Iterable[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b, c and 5 more`. A name is said once."""
    said = list(dict.fromkeys(names))
    if len(said) > most:
        said = [*said[: most - 1], f"{len(said) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(said[:-1]), *said[-1:]]))
