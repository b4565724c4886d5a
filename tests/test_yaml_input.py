import codecs
import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kafkalab.errors import InputError, UsageError
from kafkalab.yaml_input import MAX_BYTES, MAX_DEPTH, MAX_VALUES, load, parse, plain, quote, read_text

SEEDED = settings(derandomize=True, deadline=None, database=None)


def problem(text):
    with pytest.raises(InputError) as caught:
        parse(text, "f.yaml")
    [found] = caught.value.problems
    return found


def test_scalars_keep_their_text():
    text = "{a: 3.10, b: no, c: 010, d: ~, e: '~', f: }"
    assert plain(parse(text, "f")) == {"a": "3.10", "b": "no", "c": "010", "d": None, "e": "~", "f": None}


def test_keys_and_values_keep_their_places():
    inner = parse("a:\n  b: [x, y]\n", "f.yaml").entries["a"]
    key, item = inner.keys["b"], inner.entries["b"].items[1].place
    assert (key.line, key.column) == (2, 3)
    assert (item.file, item.line, item.column, item.source) == ("f.yaml", 2, 10, "  b: [x, y]")


def test_own_keys_outrank_merged_ones_and_earlier_merges_outrank_later():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\nd: {<<: *a, x: 4}"
    found = plain(parse(text, "f"))
    assert (found["c"], found["d"]) == ({"x": "3", "y": "1", "z": "2"}, {"x": "4", "y": "1"})


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, line_end):
    path = tmp_path / "f.yaml"
    path.write_bytes(f"a: café{line_end}b: –{line_end}".encode(encoding))
    assert read_text(path) == "a: café\nb: –\n"


@pytest.mark.parametrize(
    ("text", "encodings"),
    [
        ("", ["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
        ("A=aB3$x!Q#z~", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]),
        ("a: → °C\n", ["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
        ("about: 주문을 확인합니다\n", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]),
        ("NAME=café", ["utf-8", "cp1252"]),
        ("# coding: cp1252\na: é\n", ["utf-8", "cp1252"]),
        pytest.param("# filler\n" * 28_000 + "a: é\n", ["utf-8", "cp1252"], id="one accent at the far end"),
    ],
)
def test_text_that_gives_little_to_go_by(tmp_path, text, encodings):
    for encoding in encodings:
        (tmp_path / "f").write_bytes(text.encode(encoding))
        assert read_text(tmp_path / "f") == text, encoding


def test_files_that_cannot_be_read(tmp_path):
    (tmp_path / "half").write_bytes(codecs.BOM_UTF16_LE + b"a")
    for name, message in (("absent", "cannot read"), (".", "cannot read"), ("half", "is not text")):
        with pytest.raises(UsageError, match=message):
            load(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("a: 1\nb: 2\na: 3", 3, '"a" is given twice'),
        ("a: 1\n---\nb: 2", 3, "a second YAML document"),
        ("a: 1\nb: *c", 2, 'unknown alias "c"'),
        ("a: &a [*a]", 1, 'unknown alias "a"'),
        ("[a]: 1", 1, "a key must be plain text"),
        ("<<: 1", 1, "merges only mappings"),
        ("a: 1\nb: \x1b[31m", 2, "control character U+001B"),
        ("a: 1\nb:\u00a02\nc: 3", 2, "no-break space"),
        ('a: "open\n', 2, "not valid YAML"),
    ],
)
def test_mistakes_have_a_line(text, line, message):
    found = problem(text)
    assert found.line == line
    assert message in found.message


def test_limit_on_size(tmp_path):
    path = tmp_path / "f.yaml"
    path.write_text("#" * MAX_BYTES)
    assert len(read_text(path)) == MAX_BYTES
    path.write_text("#" * (MAX_BYTES + 1))
    with pytest.raises(UsageError, match="larger than the limit of 256 KiB"):
        read_text(path)


def test_limit_on_nesting():
    def nested(depth, core="x"):
        return "[" * depth + core + "]" * depth

    assert json.dumps(plain(parse(nested(MAX_DEPTH), "f"))) == nested(MAX_DEPTH, '"x"')
    assert "nested deeper" in problem(nested(MAX_DEPTH + 1)).message
    assert "nested deeper" in problem("- " * 100_000).message
    assert "nested deeper" in problem(f"- &a {nested(20)}\n- {nested(20, '*a')}").message


def test_limit_on_values_counts_what_aliases_expand_to():
    lines = ["a0: &a0 [x, x, x, x, x, x, x, x, x, x]"]
    lines += [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 20)]
    found = problem("\n".join(lines))
    assert (found.line, found.message) == (
        5,
        f"the file expands to more than the limit of {MAX_VALUES:,} values",
    )


def test_limit_on_characters_counts_what_aliases_expand_to():
    assert "1,000,000 characters" in problem(f"- &a {'x' * 10_000}\n" + "- *a\n" * 100).message


def test_quoted_text_is_short_and_inert():
    assert quote("café") == '"café"'
    assert quote("\x1b[2J\n") == '"\\u001b[2J\\n"'
    assert len(quote("x" * 1000)) == 62


@SEEDED
@given(
    st.recursive(
        st.text("ab :#'\"\n-é"),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab :"), inner, max_size=3),
        max_leaves=8,
    )
)
def test_json_is_read_as_json_reads_it(data):
    assert plain(parse(json.dumps(data), "f")) == data


@SEEDED
@given(
    st.lists(st.sampled_from([*"ab-:?,[]{}&*!|>'\"%@`#\\ \t\n", ": ", "- ", "<<", "---", "%YAML 1.", "\\U"]))
)
def test_any_text_is_a_tree_or_an_input_error(pieces):
    with contextlib.suppress(InputError):
        assert parse("".join(pieces), "f").place.file == "f"
