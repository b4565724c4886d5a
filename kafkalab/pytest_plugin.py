"""The `kafka_lab` fixture. pytest loads this in every project, so it imports nothing of kafkalab until used."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from kafkalab.api.lab import Lab
    from kafkalab.api.pool import Lease, Pool

_LEASE: "pytest.StashKey[Lease]" = pytest.StashKey()
_OPTIONS = {
    "runtime": "auto, docker or local",
    "mode": "kraft, kraft-combined or zookeeper",
    "kafka": "the Kafka version",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kafkalab", "the kafka_lab fixture, where a test's marker leaves it open")
    for name, text in _OPTIONS.items():
        group.addoption(f"--kafkalab-{name}", help=text)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "kafka_lab(**spec): the cluster of the kafka_lab fixture, as for Lab.start"
    )


@pytest.fixture(scope="session")
def _kafkalab_pool() -> Iterator["Pool"]:
    from kafkalab.api.pool import Pool

    with Pool() as pool:
        yield pool


@pytest.fixture
def kafka_lab(request: pytest.FixtureRequest, _kafkalab_pool: "Pool") -> Iterator["Lab"]:
    """A healthy Kafka cluster with no topics. Tests that ask for the same spec share its nodes."""
    from kafkalab.errors import KafkalabError

    spec: dict[str, Any] = {name: request.config.getoption(f"kafkalab_{name}") for name in _OPTIONS}
    for marker in reversed(list(request.node.iter_markers("kafka_lab"))):
        if marker.args:
            pytest.fail("the kafka_lab marker takes only keywords, such as brokers=3", pytrace=False)
        spec |= marker.kwargs
    try:
        lease = _kafkalab_pool.lease(spec)
    except KafkalabError as error:
        raise pytest.fail.Exception(f"kafka_lab: {error}", pytrace=False) from None
    request.node.stash[_LEASE] = lease
    yield lease.lab
    del request.node.stash[_LEASE]
    lease.end()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and _LEASE in item.stash:
        folder = item.config.invocation_params.dir / "kafkalab-runs"
        report.sections.append(("kafkalab: leaders and ISRs", item.stash[_LEASE].account(folder, item.name)))
    return report
