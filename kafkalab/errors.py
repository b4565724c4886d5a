"""Errors that say what went wrong and what to do, each with the CLI's exit code."""

import errno
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches


class KafkalabError(Exception):
    """Base of every error that kafkalab raises on purpose. Further arguments are lines of advice."""

    exit_code = 3

    def __init__(self, message: str, *advice: str) -> None:
        self.message = message
        self.advice = tuple(line for text in advice for line in text.splitlines())
        super().__init__("\n  ".join([message, *self.advice]))


class UsageError(KafkalabError):
    """The request cannot work as given."""

    exit_code = 2


class LabError(KafkalabError):
    """The lab could not do what was asked, so there is no verdict."""


class WaitTimeout(LabError):
    """A state was awaited and did not come."""


class KafkaRefusal(KafkalabError):
    """A broker answered with an error. `name` is Kafka's own, such as NOT_ENOUGH_REPLICAS."""

    exit_code = 1

    def __init__(self, name: str, code: int, detail: str = "") -> None:
        self.name = name
        self.code = code
        super().__init__(f"Kafka refused with {name} (error {code})", detail)


def as_lab_error(error: OSError) -> LabError:
    where = os.fsdecode(error.filename) if error.filename else "a file"
    full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    return LabError(
        f"cannot use {where}: {error.strerror or error}",
        f"{'free some space' if full else 'check the path and its permissions'}; "
        "KAFKALAB_STATE_DIR, KAFKALAB_CACHE_DIR and --out choose where kafkalab writes",
    )


@dataclass(frozen=True)
class Problem:
    """One mistake in a file. Line and column count from 1; `source` is that line's text."""

    message: str
    file: str
    line: int = 1
    column: int = 1
    source: str = ""
    fix: str = ""

    def __str__(self) -> str:
        lines = [self.message, f"  {self.file}:{self.line}:{self.column}"]
        if self.source:
            lines += [f"  {self.source}", f"  {' ' * (self.column - 1)}^ {self.fix}".rstrip()]
        elif self.fix:
            lines.append(f"  {self.fix}")
        return "\n".join(lines)


class InputError(UsageError):
    """Every mistake found in a file, reported at once."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n\nerror: ".join(map(str, problems)))


def suggest(word: str, choices: Iterable[str]) -> str:
    """The nearest choice as a question, or all the choices when none is near."""
    names = list(choices)
    near = get_close_matches(word, names, n=1, cutoff=0.7)
    if near:
        return f'did you mean "{near[0]}"?'
    return f"choose from: {', '.join(names)}" if names else "there is none to choose from"
