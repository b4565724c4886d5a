import pytest

from kafkalab.proxy.tap import compression
from kafkalab.proxy.tap.batches import Unreadable, batches
from tests.proxy.building import CODECS, batch, digests, repacked

VALUES = [b"", None, b"a", b"b" * 100, b"c" * 20_000, *(b"%d" % n for n in range(200))]


def read(data):
    return [tuple(map(list, each.records())) for each in batches(data)]


@pytest.mark.parametrize("codec", CODECS)
def test_digests_do_not_depend_on_codec_offset_or_time(codec):
    expected = digests(*VALUES)
    assert len(set(expected)) == len(VALUES)
    assert read(batch(*VALUES, codec=codec, base=5, at=99_999)) == [(list(range(5, 210)), expected)]


def test_compaction_keeps_digests_and_offsets():
    assert read(batch(b"a", b"c", base=10, deltas=[1, 300])) == [([11, 310], digests(b"a", b"c"))]


def test_a_digest_covers_key_and_headers():
    variants = [batch(b"a"), batch(b"a", key=b""), batch(b"a", key=b"k"), batch(b"a", headers=[("h", b"1")])]
    found = [read(each)[0][1][0] for each in variants]
    assert len(set(found)) == 4


def test_a_cut_off_last_batch_is_left_out():
    first, second = batch(b"a"), batch(b"b", base=1)
    for size in range(len(second)):
        assert read(first + second[:size]) == read(first)


@pytest.mark.parametrize(("kind", "marker"), [(0, "abort"), (1, "commit"), (2, None)])
def test_markers(kind, marker):
    [found] = batches(batch(bytes(6), key=kind.to_bytes(4), flags=0x30, producer=9))
    assert (found.control, found.transactional, found.producer_id, found.marker) == (True, True, 9, marker)


@pytest.mark.parametrize("codec", [name for name in CODECS if name != "none"])
def test_unpacking_is_bounded(codec, monkeypatch):
    monkeypatch.setattr(compression, "LARGEST", 4096)
    assert read(batch(bytes(4000), codec=codec))
    with pytest.raises(Unreadable, match="too large"):
        read(batch(bytes(5000), codec=codec))


def test_what_cannot_be_read_says_why():
    plain = batch(b"a")
    for data, why in [
        (repacked(plain, 7, plain[61:]), "unknown codec"),
        (plain[:16] + b"\1" + plain[17:], "old message format"),
        (repacked(plain, 0, plain[61:-1]), "damaged"),
    ]:
        with pytest.raises(Unreadable, match=why):
            read(data)


def test_records_on_both_sides_of_each_width_of_length():
    values = [bytes(size) for size in (*range(140), *range(8170, 8200))]
    assert read(batch(*values)) == [(list(range(len(values))), digests(*values))]
