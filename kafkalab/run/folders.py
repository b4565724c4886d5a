"""The numbered folders that runs leave."""

import re
from itertools import count
from pathlib import Path

from kafkalab.errors import UsageError


def writable_folder(out: Path, title: str) -> Path:
    try:
        out.mkdir(parents=True, exist_ok=True)
        return new_folder(out, title)
    except OSError as error:
        raise UsageError(f"cannot write to {out}: {error.strerror}", "choose another --out") from None


def new_folder(out: Path, title: str) -> Path:
    """The next free number, also when several runs start at once."""
    name = re.sub(r"[^\w.]+", "-", title).strip("-")[:100]
    taken = [int(found[0]) for entry in out.iterdir() if (found := re.match(r"[0-9]+(?=-)", entry.name))]
    for number in count(max(taken, default=0) + 1):
        folder = out / f"{number:04}-{name}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder
    raise AssertionError
