import json

import pytest

from kafkalab.system.ends.rows import count_rows
from kafkalab.workload.feed import Ids

IDS = Ids(prefix="12345678")
A, B = IDS.id(1), IDS.id(2)
ROWS = [{"id": id, "link": f"/orders/{id}"} for id in (A, B, A)]


@pytest.mark.parametrize(
    "output",
    [
        f"{A}\n{B}\n{A}",
        f"\ufeff id | link\r\n----\r\n{A} | /{A}\r\n\r\n{B} | /{B}\r\n{A} | /{A}\r\n(3 rows)\r\n",
        f"999999990000001\n{A}\n{B}\n{A}\n",
        json.dumps([A, B, A]),
        json.dumps([int(A), int(B), int(A)]),
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        json.dumps({"count": 3, "page": {"rows": ROWS}}),
        json.dumps({"items": ROWS, "last_id": B}),
        "".join(json.dumps(row, indent=2) for row in ROWS),
        "".join(map(json.dumps, ROWS)),
        "\n".join(map(json.dumps, ROWS)),
        f"HTTP/1.1 200 OK\n\n{json.dumps(ROWS)}",
        f'{{"{A}": 1, "{B}": 1, "{A}": 1}}',
    ],
)
def test_a_row_is_one_copy_however_it_is_laid_out(output):
    assert count_rows(output.encode(), IDS) == ({1: 2, 2: 1}, False)


def test_several_ids_in_a_plain_line_could_hide_a_copy():
    assert count_rows(f"{A},{B},{A}".encode(), IDS) == ({1: 1, 2: 1}, True)


def test_bytes_that_are_no_text_and_json_too_deep_to_parse_are_lines():
    assert count_rows(b"\xff\0" + A.encode() + b"\n" + b"[" * 100_000, IDS) == ({1: 1}, False)
    assert count_rows(b"[" * 100_000 + A.encode(), IDS) == ({1: 1}, False)
