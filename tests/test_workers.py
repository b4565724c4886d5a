import pytest

from kafkalab.errors import LabError
from kafkalab.workers import Worker
from tests.proxy.building import until


def test_a_failure_reaches_whoever_asks():
    calls = []
    worker = Worker("count", lambda: calls.append(1) or 1 / (3 - len(calls)))
    until(lambda: len(calls) == 3)
    assert worker.close(30)
    with pytest.raises(LabError, match="the lab could not count"):
        worker.require_alive()
