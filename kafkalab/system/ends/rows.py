"""Counting the copies of each input in what a sink printed. A row that holds an id is one copy of it."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from kafkalab.workload.feed import Ids

_NEXT = re.compile(r"\S")


class _Entries(list[Any]):
    """A JSON object. As a list, it keeps a key that comes twice."""


_JSON = json.JSONDecoder(object_pairs_hook=lambda pairs: _Entries(map(list, pairs)), parse_int=str)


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


def _items(output: bytes, ids: Ids) -> list[set[int]] | None:
    """None unless it is one JSON list or object, or several in a row."""

    def held(value: Any) -> set[int]:
        return ids.numbers_in(json.dumps(value).encode())

    def split(value: Any) -> Iterator[set[int]]:
        if len(found := held(value)) <= 1 or not isinstance(value, list):
            yield found
            return
        # Beside the list of rows, an id is a cursor or a link.
        lists = [each for _, each in value if len(held(each)) > 1] if isinstance(value, _Entries) else []
        for item in lists or value:
            yield from split(item)

    try:
        text, position, documents = output.decode("utf-8-sig"), 0, []
        while start := _NEXT.search(text, position):
            document, position = _JSON.raw_decode(text, start.start())
            if not isinstance(document, list):
                return None
            documents.append(document)
        return [row for document in documents for row in split(document)]
    except (ValueError, RecursionError):
        return None
