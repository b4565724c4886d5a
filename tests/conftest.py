import os
from functools import cache

import pytest

from kafkalab.errors import LabError
from kafkalab.runtimes.docker import engine
from tests.driving import STANDIN, kafkalab


def pytest_collection_modifyitems(config, items):
    if os.environ.get("KAFKALAB_TEST_ALL") != "1":
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
    # Quick tests first, so that a plain mistake shows before any broker starts.
    slow_files = {item.path for item in items if item.get_closest_marker("kafka")}
    items.sort(key=lambda item: item.path in slow_files)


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
