import json
import os

import pytest

from kafkalab.errors import UsageError
from kafkalab.history.service_events import Yield
from kafkalab.system.witnesses.traces import Outputs, Trace, tracer
from kafkalab.workload.feed import Feed, read_template
from kafkalab.workload.records import Record

FEED = Feed(read_template(None))
ONE, TWO = FEED.id(1).encode(), FEED.id(2).encode()


def output(key=None, value=None, **headers):
    return Record("invoices", 0, 0, key, value, list(headers.items()))


def tally(**topics):
    """Each topic's string has a digit for each record: the input that it belongs to."""
    return Outputs(
        Trace((topic, 0), at, (int(digit),), at)
        for topic, digits in topics.items()
        for at, digit in enumerate(digits)
    )


def test_ids_are_equally_long_and_exact_as_json_numbers():
    assert json.loads(FEED.value(12)) == {"id": FEED.id(12)}
    assert {len(FEED.id(number)) for number in (0, 9_999_999)} == {15}
    assert str(int(float(FEED.id(9_999_999)))) == FEED.id(9_999_999)


@pytest.mark.parametrize(
    ("record", "numbers"),
    [
        (output(ONE, b'{"order": "%b"}' % ONE), {1}),
        (output(value=b"\x00\x00\x00\x00\x07\x1e%b\x30\xff" % TWO), {2}),
        (output(cause=ONE, empty=None), {1}),
        (output(value=ONE + TWO), {1, 2}),
        (output(ONE[:9], ONE[9:]), set()),
        (output(value=Feed("", prefix="20000000").id(1).encode()), set()),
    ],
)
def test_an_id_is_found_anywhere_in_a_record(record, numbers):
    assert set(tracer(FEED, "orders", None)(record)) == numbers


def test_id_from_narrows_outputs_and_not_inputs():
    trace, record = (
        tracer(FEED, "orders", "json:id"),
        output(value=b'{"id": %b, "before": "%b"}' % (TWO, ONE)),
    )
    assert trace(record) == (2,)
    assert trace(Record("orders", 0, 0, ONE, b"order " + ONE, ())) == (1,)


@pytest.mark.parametrize(
    ("topics", "gives"),
    [
        ({"a": "123"}, [Yield(("a",), 1, 1)]),
        ({"a": "112233", "b": "321"}, [Yield(("a",), 2, 2), Yield(("b",), 1, 1)]),
        ({"a": "13", "b": "2"}, [Yield(("a", "b"), 1, 1)]),
        # A second copy in c must not stand in for the record that a or b lacks.
        ({"a": "13", "b": "2", "c": "123"}, [Yield(("c",), 1, 1), Yield(("a", "b"), 1, 1)]),
        ({"a": "1", "b": "123"}, "of 3 inputs, 2 gave 1 and 1 gave 2"),
        ({"a": "13"}, "of 3 inputs, 1 gave none and 2 gave 1"),
        ({"a": "123", "b": ""}, "no record in b has the id of any of 3 inputs"),
    ],
)
def test_what_an_input_gives(topics, gives):
    assert tally(**topics).gives([1, 2, 3], list(topics)) == gives


def test_the_instances_that_each_answer_one_input_are_counted():
    traces = [Trace(("a", 0), offset, (offset // 2,), offset) for offset in range(4)]
    assert Outputs(traces, lambda _, offset: offset % 2 + 1).gives([0, 1], ["a"]) == [Yield(("a",), 2, 2, 2)]
    assert Outputs(traces, lambda _, offset: offset // 2 + 1).gives([0, 1], ["a"]) == [Yield(("a",), 2, 2, 1)]


def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UsageError, match="not a plain file"):
        read_template(f"@{tmp_path / 'pipe'}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_template_file_reads_the_same_however_it_was_saved(tmp_path, encoding, end):
    template = '{"order": "{id}",\n "café": {"total": "{0} €"}}'
    (file := tmp_path / "order.json").write_bytes(f"{template}\n\n".replace("\n", end).encode(encoding))
    assert read_template(f"@{file}") == template


def test_a_template_file_can_be_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "order.txt").write_text("order {id}")
    assert read_template("@~/order.txt") == "order {id}"


@pytest.mark.parametrize(
    ("given", "fix"),
    [
        ("{ID}", "write {id} in place of {ID}"),
        ("order.json", "write --feed @order.json"),
        ("", "put it where"),
        ("@", "with no space"),
    ],
)
def test_a_template_with_no_id_is_refused(given, fix):
    with pytest.raises(UsageError, match="--feed has no") as caught:
        read_template(given)
    assert fix in str(caught.value)
