from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from kafkalab.report.traffic import Errors, traffic
from tests.history.building import history, start, write


def held(writes):
    return history([start(), *writes]).writes


OUTCOMES = ["acknowledged", "refused", "unknown"]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.floats(0, 100_000), st.sampled_from(OUTCOMES))))
def test_every_write_is_in_one_of_a_bounded_number_of_bins(answers):
    writes = [write(t, id, outcome) for id, (t, outcome) in enumerate(sorted(answers))]
    binned = traffic(held(writes), (), max((t for t, _ in answers), default=0), most_bins=50)
    assert Counter({name: sum(bins) for name, bins in binned.counts.items()}) == Counter(
        o for _, o in answers
    )
    assert len(binned.slowest) <= 51


def test_a_bin_keeps_its_slowest_acknowledgement():
    writes = [write(2.1, 1, sent=2.0), write(2.5, 2, sent=0.5), write(2.6, 3, "unknown", sent=0.0)]
    assert traffic(held(writes), (), 3.5, most_bins=4).slowest == [None, None, 2.0, None]


def test_a_probes_success_does_not_end_the_applications_stall():
    writes = [write(1.0, 1), write(2.0, 2, producer=0), write(4.0, 3), write(4.1, 4)]
    assert traffic(held(writes), (), 5, most_bins=50).gaps == [(1.0, 4.0)]


def test_errors_are_told_apart_by_name():
    writes = [write(1.0, 1, "refused", error="A"), write(2.0, 2, "refused", error="B")]
    assert traffic(held([*writes, write(3.0, 3, "refused", error="B")]), (), 5, most_bins=50).errors == [
        Errors("refused", "B", 2, 2.0, 3.0),
        Errors("refused", "A", 1, 1.0, 1.0),
    ]
