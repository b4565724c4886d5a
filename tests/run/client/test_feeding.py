"""A pipeline that is given nothing writes nothing, and is not to blame for that."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from kafkalab.run.client.options import ClientOptions
from kafkalab.run.client.patience import ClientGaveUp, Patience
from kafkalab.run.client.pipeline import Pipeline
from kafkalab.run.client.traffic import Client
from kafkalab.workload.feeder import Fed


@pytest.mark.parametrize(
    ("last_fed", "status", "said"),
    [
        ((199, 198), "failed", "had not recovered 180 s after"),
        ((199, 20), "untested", "the lab could not feed partition 1 of orders"),
    ],
)
def test_a_silent_pipeline_fails_only_if_it_was_fed(last_fed, status, said):
    events = []
    recorder = SimpleNamespace(now=lambda: 200, add=events.append)
    pipeline = Mock(_context=Mock(recorder=recorder), _input="orders", _partitions=2)
    pipeline._feeder.fed = {number: Fed(number, 0, sent) for number, sent in enumerate(last_fed)}
    client = Mock(_options=ClientOptions(), _who="your program", _fault="", _holding=lambda: "")
    client._patience = Patience(recorder, "your program", lambda: None, tuple)
    client._recovery.lacking.return_value = "stopped writing to invoices"
    client._needs.obstacle.return_value = None
    client._pipeline.starved = lambda: Pipeline.starved(pipeline)
    with pytest.raises(ClientGaveUp):
        Client._require_recovery(client)
    assert [event.status for event in events] == [status]
    assert said in events[0].text
