import pytest

from kafkalab import Lab
from tests.driving import leftovers

CLEANING = ["log.retention.check.interval.ms", "log.cleaner.backoff.ms", "log.initial.task.delay.ms"]


@pytest.fixture(scope="package")
def shared_lab():
    """The lab that `chaos` finds. Compaction and retention are quick on it."""
    with Lab.start(name="default", controllers=1, settings=dict.fromkeys(CLEANING, "500")) as lab:
        yield lab
    assert leftovers() == []


@pytest.fixture
def lab(shared_lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield shared_lab
    assert {node.state() for node in shared_lab.nodes} == {"running"}
    assert not [topic for topic in shared_lab.topics() if topic.name.startswith("kafkalab")]
