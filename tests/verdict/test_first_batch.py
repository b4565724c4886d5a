"""A loss that only ids show, because the client took a refused batch for delivered."""

from dataclasses import replace

import pytest

from tests.verdict.stories import JAVA, judged, listed, stored, wrote

RDKAFKA = replace(JAVA, software="confluent-kafka-python")
REFUSED = wrote([1, 2], outcome="failed", turn=0, error="NOT_LEADER_OR_FOLLOWER")


@pytest.mark.parametrize(
    ("client", "refused", "log", "told"),
    [
        pytest.param(RDKAFKA, REFUSED, [3, 4], True, id="overtaken"),
        pytest.param(JAVA, REFUSED, [3, 4], False, id="another library"),
        pytest.param(RDKAFKA, replace(REFUSED, turns=[9, 2]), [3, 4], False, id="no first batch"),
        pytest.param(RDKAFKA, REFUSED, [3, 4, 1, 2], False, id="stored after all"),
    ],
)
def test_the_cause_is_named_only_where_the_tap_shows_it(client, refused, log, told):
    acked = listed("acked", [1, 2, 3, 4, 5])
    result = judged(client, refused, wrote([3, 4], 0, turn=2), *stored(log, ids=True), *acked)
    assert result.verdict == "fail" and "lost" in result.reason
    assert ("takes both for delivered. Set max.in.flight=1." in result.reason) == told
