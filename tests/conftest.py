import os
from functools import cache

import pytest

from kafkalab.errors import LabError
from kafkalab.runtimes.docker import engine
from tests.driving import STANDIN, kafkalab

# By KAFKALAB_TESTS. CI has 45 minutes, and one cluster at a time.
LEFT_OUT = {"quick": ("slow", "extra"), "ci": ("extra",), "all": ()}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    left_out = LEFT_OUT[os.environ.get("KAFKALAB_TESTS", "quick")]
    if "KAFKALAB_KUBERNETES" not in os.environ:  # tests/strimzi/run sets it
        left_out += ("kubernetes",)
    wanted = [item for item in items if not any(map(item.get_closest_marker, left_out))]
    config.hook.pytest_deselected(items=[item for item in items if item not in wanted])
    items[:] = wanted
    for item in items:
        # Under `-n 2` there is still only one cluster at a time, and one file's tests do not meet on a port.
        shared = item.get_closest_marker("kafka") or item.get_closest_marker("docker")
        item.add_marker(pytest.mark.xdist_group("clusters" if shared else item.module.__name__))
    # Quick tests first, so that a plain mistake shows early and the brokers have the cores to themselves.
    items.sort(key=lambda item: [bool(item.get_closest_marker(name)) for name in ("docker", "kafka")])


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("docker") and (reason := _no_docker()):
        (pytest.fail if os.environ.get("KAFKALAB_REQUIRE_DOCKER") == "1" else pytest.skip)(reason)


@cache
def _no_docker():
    try:
        engine.require()
    except LabError as error:
        return error.message
    if not engine.connect().images.list(STANDIN["zookeeper-server"]):
        return "the stand-in images are missing: run tests/standin/build.py"
    return None


@pytest.fixture(scope="session", autouse=True)
def _own_state(tmp_path_factory):
    """No test sees a user's labs. The cache of jars is shared with theirs, since it is checked on each use."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KAFKALAB_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        patch.setenv("KAFKALAB_RUNTIME", "local")
        patch.setenv("KAFKALAB_JOBS", "1")
        patch.setenv("KAFKALAB_HELPER_IMAGE", STANDIN["base"])
        for name in ("GITHUB_STEP_SUMMARY", "KAFKALAB_IMAGE", "KAFKALAB_ZOOKEEPER_IMAGE"):
            patch.delenv(name, raising=False)
        yield
        kafkalab("down", "--all")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty working folder, and no lab left after the test."""
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    kafkalab("down", "--all")
