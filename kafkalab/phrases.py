"""Counts and lists, as a sentence says them."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(names: Iterable[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b, c and 5 more`. A name is said once."""
    said = list(dict.fromkeys(names))
    if len(said) > most:
        said = [*said[: most - 1], f"{len(said) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(said[:-1]), *said[-1:]]))
