"""Which partition a step's probes go to. Nothing here is Kafka."""

import pytest

from kafkalab.run.context import RunContext


@pytest.mark.parametrize(
    ("focus", "in_step", "probed"),
    [
        (("own", 0), 0, 0),
        (("own", 0), 1, 1),
        (("own", 2), 0, 0),
        (("own", 2), None, 2),  # the user's program writes mostly to partition 2 of the lab's topic
        (("own", 2), 1, 1),
        (("theirs", 2), None, 0),
        (("theirs", 2), 1, 0),
    ],
)
def test_probes_go_to_the_partition_that_leader_speaks_of(focus, in_step, probed):
    assert RunContext(*[None] * 5, "own", focus, "group", {}, None).own_partition(in_step) == probed
