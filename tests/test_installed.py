"""kafkalab as another project gets it: from its wheel, or from a git URL."""

import shutil
import subprocess
import sys

import pytest

from tests.driving import ROOT, leftovers

pytestmark = [pytest.mark.kafka, pytest.mark.slow]

FAILING = """
import pytest

@pytest.mark.kafka_lab(brokers=2, controllers=1)
def test_that_fails(kafka_lab):
    orders = kafka_lab.create_topic("orders", replicas=kafka_lab.brokers)
    orders.leader().stop()
    orders.wait_for(isr=2, timeout=1)
"""


def run(*command, cwd, code=0):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


def installed(folder, *requirements):
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=folder)
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        "env/bin/python",
        "install",
        "-q",
        "--no-compile",
        *requirements,
        cwd=folder,
    )
    return folder / "env/bin"


@pytest.fixture(autouse=True)
def away_from_the_checkout(monkeypatch):
    for name in ("PYTHONPATH", "PYTEST_ADDOPTS"):
        monkeypatch.delenv(name, raising=False)


def from_the_wheel(folder, *others):
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", ROOT, cwd=folder)
    return installed(folder, *folder.glob("*.whl"), *others)


def test_from_the_wheel(scratch):
    tools = from_the_wheel(scratch)
    assert "PASS" in run(tools / "kafkalab", "chaos", "leader-kill", "--mode", "kraft-combined", cwd=scratch)


@pytest.mark.extra
def test_the_pytest_plugin_from_the_wheel(scratch):
    tools = from_the_wheel(scratch, "pytest", "pytest-xdist")
    (scratch / "test_unrelated.py").write_text(
        "import sys\ndef test_it():\n"
        "    assert sorted(m for m in sys.modules if 'kafka' in m) == ['kafkalab', 'kafkalab.pytest_plugin']\n"
    )
    assert "1 passed" in run(tools / "pytest", "test_unrelated.py", cwd=scratch)

    shutil.copy(ROOT / "examples/pytest/test_orders.py", scratch)
    (scratch / "test_failing.py").write_text(FAILING)
    said = run(
        tools / "pytest", "-n2", "--dist=loadfile", "test_orders.py", "test_failing.py", cwd=scratch, code=1
    )
    assert "1 failed, 2 passed" in said
    assert "orders-0: leader broker-2, ISR [2]" in said
    assert "broker-1 is stopped" in said
    (log,) = scratch.glob("kafkalab-runs/*test_that_fails/broker-1.log")
    assert f"logs: {log.parent}" in said
    assert leftovers() == []


@pytest.mark.extra
def test_from_a_git_url(scratch):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    tools = installed(scratch, f"git+{ROOT.as_uri()}")
    assert "PASS" in run(tools / "kafkalab", "chaos", "leader-kill", "--mode", "kraft-combined", cwd=scratch)
