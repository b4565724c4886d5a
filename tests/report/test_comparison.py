import pytest

from kafkalab.report.comparison import compare, overall, worst
from tests.report.runs import result, skipped


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        (["pass", "error", "fail"], "fail"),
        (["pass", "error", "skipped"], "error"),
        (["skipped", "pass"], "pass"),
        (["skipped"], "skipped"),
        ([], "skipped"),
    ],
)
def test_the_worst_verdict_stands(verdicts, expected):
    assert overall([result(verdict) for verdict in verdicts]) == expected


def test_repeats_are_folded_even_when_variants_alternate():
    zookeeper, kraft = compare(
        [
            result(variant="mode=zookeeper", failovers=[18.0], write_stall=19.0),
            result(variant="mode=kraft", failovers=[9.0], write_stall=9.5),
            result("fail", variant="mode=zookeeper", failovers=[30.0], write_stall=31.0, lost=4),
            result(variant="mode=zookeeper", failovers=[19.0], write_stall=None, lost=1),
        ]
    )
    assert (zookeeper.variant, zookeeper.runs, zookeeper.passed) == ("mode=zookeeper", 3, 2)
    assert zookeeper.verdict == "fail"
    assert (zookeeper.failover_median, zookeeper.failover_worst) == (19.0, 30.0)
    assert (zookeeper.write_stall_median, zookeeper.write_stall_worst) == (25.0, 31.0)
    assert (zookeeper.acknowledged, zookeeper.refused, zookeeper.lost) == (300, 6, 5)
    assert (kraft.runs, kraft.failover_median, kraft.lost) == (1, 9.0, 0)


def test_every_failover_of_a_run_counts():
    (row,) = compare([result(failovers=[1.0, 2.0, 6.0])])
    assert (row.failover_median, row.failover_worst) == (2.0, 6.0)


@pytest.mark.parametrize(
    ("counts", "total"), [([0, None], None), ([3, None], 3), ([None], None), ([0, 0], 0)]
)
def test_a_run_that_could_not_count_neither_hides_a_loss_nor_reads_as_none(counts, total):
    (row,) = compare([result(lost=count) for count in counts])
    assert row.lost == total


def test_a_skipped_variant_has_a_row_with_nothing_measured():
    (row,) = compare([skipped()])
    assert (row.verdict, row.runs, row.lost, row.failover_worst) == ("skipped", 0, None, None)


def test_the_worst_repeat_is_chosen_by_verdict_then_loss_then_stall():
    slow, lossy, failed = result(write_stall=9.0), result(lost=1, write_stall=1.0), result("fail")
    assert worst([result(write_stall=2.0), slow]) is slow
    assert worst([slow, lossy]) is lossy
    assert worst([lossy, result("error"), failed]) is failed
