import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kafkalab.runtimes.disks import shortened


def segment(first_offset, partition="orders-0"):
    return f"/data/{partition}/{first_offset:020}.log"


@pytest.mark.parametrize(
    ("keep", "expected"),
    [
        (0, {0: 0, 9: 0, 10: 0}),
        (0.25, {0: 50, 9: 0, 10: 0}),
        (0.5, {9: 0, 10: 0}),
        (0.75, {9: 50, 10: 0}),
        (0.9, {10: 20}),
    ],
)
def test_the_newest_bytes_go_first(keep, expected):
    sizes = {segment(10): 40, segment(0): 100, segment(9): 60}
    assert shortened(sizes, "orders", keep) == {segment(first): size for first, size in expected.items()}


def test_each_partition_keeps_its_own_share():
    sizes = {segment(0): 1000, segment(0, "orders-11"): 10, segment(0, "orders-2"): 0}
    assert shortened(sizes, "orders", 0.2) == {segment(0): 200, segment(0, "orders-11"): 2}


@pytest.mark.parametrize(
    "folder", ["a.b-1-0", "axb-0", "old-a.b-0", "a.b-0.f00d-delete", "__cluster_metadata-0"]
)
def test_a_topic_with_a_like_name_is_left_alone(folder):
    assert shortened({segment(0, folder): 100, segment(0, "a.b-0"): 100}, "a.b", 0) == {
        segment(0, "a.b-0"): 0
    }


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=6), st.integers(0, 99))
def test_what_is_left_is_a_prefix_of_the_asked_size(lengths, percent):
    sizes = {segment(n): length for n, length in enumerate(lengths)}
    left = list((sizes | shortened(sizes, "orders", percent / 100)).values())
    assert sum(left) == pytest.approx(sum(lengths) * percent / 100, abs=1)
    first_cut = next(n for n, length in enumerate(lengths) if left[n] < length)
    assert not any(left[first_cut + 1 :])
