"""The plugin in another project's pytest, with a pool that starts no cluster."""

import subprocess
import sys

import pytest

CONFTEST = """
import types, pytest

@pytest.fixture(autouse=True)
def no_cluster(monkeypatch, _kafkalab_pool):
    monkeypatch.setattr(_kafkalab_pool, "lease", lambda spec: types.SimpleNamespace(lab=None, end=print))
"""
USERS_TEST = """
import warnings

def test_it(kafka_lab):
    warnings.warn("read_text is deprecated, in my own code", DeprecationWarning)
"""


@pytest.mark.parametrize(
    "first", ["", "from kafkalab import Lab", "from kafkalab import Node, Status, Topic"]
)
def test_a_user_sees_their_own_warning_and_none_of_kafka_pythons(tmp_path, monkeypatch, first):
    for name in ("PYTEST_ADDOPTS", "PYTHONWARNINGS"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "pytest.ini").touch()
    (tmp_path / "conftest.py").write_text(CONFTEST)
    (tmp_path / "test_mine.py").write_text(first + USERS_TEST)
    said = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    assert "1 passed, 1 warning in" in said
    assert "in my own code" in said
