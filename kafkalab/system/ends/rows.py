"""Counting the copies of each input in what a sink printed. A row that holds an id is one copy of it."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from kafkalab.workload.feed import Ids


def count_rows(output: bytes, ids: Ids) -> tuple[Counter[int], bool]:
    """A row is an item of a JSON document, or else a line. Also whether some row held several ids.

    Such a row counts once for each, so it could hide a second copy.
    """
    rows = _items(output, ids)
    if rows is None:
        rows = []
        for line in output.splitlines():
            found = ids.numbers_in(line)
            rows += (len(found) > 1 and _items(line, ids)) or [found]
    return Counter(number for row in rows for number in row), any(len(row) > 1 for row in rows)


def _items(text: bytes, ids: Ids) -> list[set[int]] | None:
    def split(items: list[Any]) -> Iterator[set[int]]:
        for item in items:
            found = ids.numbers_in(json.dumps(item).encode())
            yield from split(item) if len(found) > 1 and isinstance(item, list) else [found]

    try:
        # An object is read as a list of its entries, so that a key that comes twice is kept.
        document = json.loads(text, object_pairs_hook=lambda pairs: list(map(list, pairs)), parse_int=str)
        return list(split(document)) if isinstance(document, list) else None
    except (ValueError, RecursionError):
        return None
