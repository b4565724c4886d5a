"""Real labs on a disk that fills, with no network and with no privileges, each in Linux namespaces of its own."""

import os
import shlex
import shutil
import subprocess

import pytest

from tests.driving import COMMAND, SMALL, leftovers, succeed

pytestmark = [pytest.mark.kafka, pytest.mark.slow]

UNSHARE = ["unshare", "--map-root-user", "--mount", "--net"]


@pytest.fixture(scope="module", autouse=True)
def warm_cache():
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("it needs unshare, ip and the right to make namespaces")
    succeed("up", *SMALL)
    succeed("down")


@pytest.fixture(autouse=True)
def disk(scratch, monkeypatch):
    (scratch / "disk").mkdir()
    monkeypatch.setenv("KAFKALAB_STATE_DIR", str(scratch / "disk/state"))


def offline(size, script):
    """Run a script that has only loopback, and a file system of this size at `disk`."""
    setup = f"""
        ip link set lo up && mount -t tmpfs -o size={size} tmpfs disk || exit 99
        kafkalab() {{ {shlex.join(COMMAND)} "$@"; }}
        fill() {{ cat /dev/zero >disk/filler 2>/dev/null; }}
    """
    done = subprocess.run([*UNSHARE, "bash", "-c", setup + script], capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    assert leftovers() == []
    return done


@pytest.mark.extra
def test_a_warm_cache_needs_no_network():
    done = offline("200m", "kafkalab chaos leader-kill --mode kraft-combined")
    assert (done.returncode, "PASS" in done.stdout) == (0, True), done.stderr


@pytest.mark.extra
@pytest.mark.parametrize("size", ["4k", "48k", "96k"])
def test_a_disk_that_fills_as_a_lab_starts_is_named(size):
    done = offline(size, f"kafkalab up {shlex.join(SMALL)}; code=$?; ls disk/state/labs; exit $code")
    assert (done.returncode, done.stdout) == (3, ""), done.stderr
    assert "No space left on device" in done.stderr


@pytest.mark.extra
def test_a_lab_on_a_full_disk_can_be_removed():
    done = offline("200m", f"kafkalab up {shlex.join(SMALL)} >/dev/null; fill; kafkalab down")
    assert (done.returncode, done.stdout) == (0, 'the lab "default" is removed\n'), done.stderr


@pytest.mark.extra
def test_a_run_whose_history_does_not_fit_has_no_verdict():
    script = 'KAFKALAB_STATE_DIR="$PWD/state" kafkalab chaos leader-kill --mode kraft-combined --out disk'
    done = offline("32k", script)
    assert (done.returncode, "PASS" in done.stdout) == (3, False), done.stderr
    assert "No space left on device" in done.stdout + done.stderr


def test_a_run_whose_state_folder_fills_still_leaves_its_reports(scratch):
    steps = "[{expect: {isr: all}}, {pause: follower, as: f}, {wait: 3s}, {resume: f}, {expect: {isr: all}}]"
    (scratch / "s.yaml").write_text(f"producer: {{rate: 20}}\nsteps: {steps}\n")
    run = "kafkalab chaos s.yaml --controllers 1 --junit junit.xml"
    filling = 'while read -r line; do echo "$line"; case $line in *"pause follower"*) fill;; esac; done'
    done = offline("200m", f"{run} | {filling}; exit ${{PIPESTATUS[0]}}")
    assert done.returncode == 3, done.stdout + done.stderr
    (folder,) = (scratch / "kafkalab-runs").iterdir()
    assert "No space left on device" in (folder / "report.html").read_text()
    assert "No space left on device" in (scratch / "junit.xml").read_text()
    assert (folder / "logs/broker-1.log").stat().st_size


def unprivileged(*arguments, **env):
    """As a user whom file permissions bind, also when the tests run as root."""
    command = ["unshare", "--map-user=1000", "--map-group=1000", *COMMAND, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | env)


@pytest.mark.extra
def test_a_user_with_no_privileges_gets_a_verdict():
    done = unprivileged("chaos", "leader-kill", "--mode", "kraft-combined")
    assert (done.returncode, "PASS" in done.stdout, leftovers()) == (0, True, []), done.stderr


@pytest.mark.extra
@pytest.mark.parametrize("variable", ["KAFKALAB_STATE_DIR", "KAFKALAB_CACHE_DIR"])
def test_a_folder_that_may_not_be_written_is_named(scratch, variable):
    (scratch / "locked").mkdir(mode=0o555)
    done = unprivileged("up", *SMALL, **{variable: str(scratch / "locked")})
    assert (done.returncode, leftovers()) == (3, []), done.stderr
    assert all(words in done.stderr for words in ("locked", "Permission denied", variable)), done.stderr
    assert "Traceback" not in done.stderr
