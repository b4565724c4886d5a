import codecs

import pytest

from kafkalab.errors import LabError, UsageError
from kafkalab.system.ids import IdFile, Numbers, id_reader
from kafkalab.workload.records import Record

NUMBERS = Numbers()


@pytest.fixture
def file(tmp_path):
    return IdFile(tmp_path / "sent.txt", NUMBERS, float, named=True)


def read(file):
    """What it holds at the end, which must be what it gave as it grew."""
    file.look()
    ids = list(file.read_again())
    assert file.ids().tolist() == list(map(NUMBERS.of_text, ids))
    return ids, file.rest


def id_of(source, value=None, key=None, headers=()):
    return id_reader(source)(Record("orders", 0, 0, key, value, headers))


@pytest.mark.parametrize(
    "data",
    [
        pytest.param("a-1\n주문 2\n".encode(), id="plain"),
        pytest.param("a-1\r\n주문 2\r\n".encode(), id="CRLF"),
        pytest.param("a-1\r주문 2\r".encode(), id="CR"),
        pytest.param("\n  a-1 \t\n\n주문 2\n\n".encode(), id="padded"),
        pytest.param("a-1\r\n주문 2\r\n".encode("utf-8-sig"), id="BOM"),
        pytest.param(codecs.BOM_UTF16_LE + "a-1\r\n주문 2\r\n".encode("utf-16-le"), id="PowerShell"),
        pytest.param(codecs.BOM_UTF16_BE + "a-1\n주문 2\n".encode("utf-16-be"), id="Java's UTF-16"),
    ],
)
def test_files_as_programs_write_them_give_the_same_ids(file, data):
    file.path.write_bytes(data)
    assert read(file) == (["a-1", "주문 2"], "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_that_grows_by_single_bytes_gives_the_same_ids(file, encoding):
    data = "é-1\r\n주문 2\r\n".encode(encoding)
    for size in range(len(data) + 1):
        file.path.write_bytes(data[:size])
        file.look()
    assert read(file) == (["é-1", "주문 2"], "")


def test_a_repeated_line_is_kept(file):
    file.path.write_bytes(b"7\n7\n")
    assert read(file)[0] == ["7", "7"]


def test_a_line_with_no_end_is_kept_apart(file):
    file.path.write_bytes(b"100\n10")
    assert read(file) == (["100"], "10")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_caught_in_the_middle_of_a_letter_gives_its_whole_lines(file, encoding):
    file.path.write_bytes("a\n주문".encode(encoding)[:-1])
    assert read(file)[0] == ["a"]


def test_bytes_that_are_no_text_stay_apart_and_match_their_records(file):
    file.path.write_bytes(b"caf\xe9\ncaf\xe8\n")
    first, second = read(file)[0]
    assert first == id_of("value", b"caf\xe9") != second


def test_a_file_that_is_not_there_yet_is_empty(file):
    assert (file.size(), read(file)[0]) == (0, [])


def test_a_file_that_cannot_be_read_is_never_taken_for_empty(file):
    file.path.mkdir()
    with pytest.raises(LabError, match=r"cannot read .*sent\.txt"):
        read(file)


def test_older_ids_are_skipped_unless_the_file_was_begun_again(file):
    file.path.write_bytes(b"old-1\nold-2\nne")
    file.look()
    file.skip_so_far()
    file.path.write_bytes(b"old-1\nold-2\nnew-1\n")
    assert read(file)[0] == ["new-1"]
    file.path.write_bytes(b"new-2\n")
    assert read(file)[0] == ["new-2"]
    assert file.erased.tolist() == [NUMBERS.of_text("new-1")]


@pytest.mark.parametrize(
    ("source", "expected"),
    [("value", "v"), ("key", "k"), ("header:id", "h"), ("header:ce:id", "c"), ("header:Id", None)],
)
def test_id_from_chooses_the_place(source, expected):
    assert id_of(source, b" v\n", b"k", [("id", b"h"), ("ce:id", b"c")]) == expected


@pytest.mark.parametrize("source", ["value", "key", "header:id", "json:id"])
def test_a_tombstone_has_no_id(source):
    assert id_of(source, headers=[("id", None)]) is None


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [
        ("id", b'{"id": "a-1"}', "a-1"),
        ("id", b'{"id": "\\uc8fc"}', "주"),
        ("id", b'{"id": 12345678901234567890123}', "12345678901234567890123"),
        ("id", b'{"id": 1.50}', "1.50"),
        ("order.id", b'{"order": {"id": 7}}', "7"),
        ("order.id", b'{"order.id": 8}', "8"),
        ("id", b'{"other": 1}', None),
        ("id", b'{"id": null}', None),
        ("id", b'{"id": {"a": 1}}', None),
        ("id", b'["id"]', None),
        ("id", b'"id"', None),
        ("id", b"null", None),
        ("id", b"\x00\x00\x00\x00\x01avro\xff", None),
        pytest.param("id", b"[" * 100_000, None, id="too deep"),
    ],
)
def test_a_json_field_is_taken_as_it_was_written(field, value, expected):
    assert id_of(f"json:{field}", value) == expected


@pytest.mark.parametrize("source", ["", "body", "header", "header:", "json:", "value:x"])
def test_an_unknown_place_lists_the_choices(source):
    with pytest.raises(UsageError, match="choose from: value, key, header:NAME, json:FIELD"):
        id_reader(source)
