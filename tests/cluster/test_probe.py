from types import SimpleNamespace

import pytest

from kafkalab.cluster import probe
from kafkalab.errors import KafkaRefusal


@pytest.mark.parametrize(
    ("code", "offset", "outcome", "fate"),
    [
        pytest.param(6, -1, "refused", "it was not written", id="a follower"),
        pytest.param(6, 0, "unknown", "may or may not be in the log", id="deposed after the append"),
        pytest.param(3, -1, "refused", "it was not written", id="no such partition"),
        pytest.param(3, 7, "unknown", "may or may not be in the log", id="moved after the append"),
        pytest.param(19, -1, "refused", "it was not written", id="too few replicas"),
        pytest.param(56, -1, "unknown", "may or may not be in the log", id="a disk error"),
    ],
)
def test_a_refusal_is_sure_only_when_nothing_was_appended(code, offset, outcome, fate):
    result = SimpleNamespace(error_code=code, base_offset=offset)
    answer = SimpleNamespace(responses=[SimpleNamespace(partition_responses=[result])])
    broker = SimpleNamespace(open=lambda: None, call=lambda *_, **__: answer)
    attempt = probe.produce_on(broker, ("orders", 0), b"one", "all", 1, None)
    assert attempt.outcome == outcome
    with pytest.raises(KafkaRefusal, match=fate):
        attempt.require()
