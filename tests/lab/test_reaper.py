import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from kafkalab import processes
from kafkalab.lab import borrowing, lifecycle, reaper_main
from kafkalab.lab.process_group import ProcessGroup
from kafkalab.lab.reaper import Reaper
from kafkalab.lab.state import Borrowed, lab_names
from kafkalab.waiting import wait_until
from tests.fake_lab import fake_lab

# It borrows the lab and runs the shell script that it is given.
OWNER = """
import pathlib, signal, sys, time
from kafkalab.lab import borrowing
from kafkalab.lab.live import LiveLab
from kafkalab.lab.state import Store
from kafkalab.system.program import Program

lab = LiveLab(Store("fake"), Store("fake").load(), print)
with borrowing.borrow(lab, keep=False, discard=True) as loan:
    record = lambda pid: borrowing.record_program(lab, pid)
    program = Program(["sh", "-c", sys.argv[1]], {}, pathlib.Path("log"), loan.token, record)
    while program.last_words() != "ready" or (program.exit_code() is None and "wait" not in sys.argv[1]):
        time.sleep(0.05)
    print(program.log.read_text().split()[0], flush=True)
    signal.pause()
"""

# It arms a reaper, and ends with its input.
ARMING = """
import sys
from kafkalab.lab.reaper import Reaper

Reaper("fake", sys.argv[1], "remove")
sys.stdin.read()
"""


def test_relative_paths_reach_the_reaper_as_they_were_meant(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("java").symlink_to(sys.executable)
    for name, value in {"STATE_DIR": "state", "CACHE_DIR": "cache", "JAVA": "./java"}.items():
        monkeypatch.setenv(f"KAFKALAB_{name}", value)
    before = set(psutil.Process().children())
    reaper = Reaper("none", "no-lab-has-this", "remove")
    try:
        (process,) = set(psutil.Process().children()) - before
        wait_until("its exec", lambda: None if process.environ() else "no environment yet", 30)
        environment = process.environ()
    finally:
        reaper.disarm()
    given = [environment[f"KAFKALAB_{name}"] for name in ("STATE_DIR", "CACHE_DIR", "JAVA")]
    assert given == [str(tmp_path / name) for name in ("state", "cache", "java")]
    assert not process.is_running()


@pytest.mark.parametrize(
    "script",
    [
        pytest.param("env -i /bin/sleep 600 & echo $!; echo ready; wait", id="the wrapper runs"),
        pytest.param("sleep 3.5; env -i /bin/sleep 600 & echo $!; echo ready", id="the wrapper has gone"),
    ],
)
def test_sigkill_to_the_owner_ends_a_child_that_has_no_token(tmp_path, monkeypatch, script):
    fake_lab(monkeypatch, tmp_path).update(temporary=True)
    with subprocess.Popen(
        [sys.executable, "-c", OWNER, script], cwd=tmp_path, stdout=subprocess.PIPE
    ) as owner:
        try:
            child = psutil.Process(int(owner.stdout.readline()))
            helpers = psutil.Process(owner.pid).children()
        finally:
            owner.kill()
    try:
        assert processes.ended(child, 60)
        assert all(processes.ended(helper, 60) for helper in helpers)
    finally:
        processes.kill(child)


@pytest.fixture(params=["wait", "exit"], ids=["with its leader", "with no leader"])
def group(request):
    """The id of a process group, and a member that has no token."""
    command = ["sh", "-c", f"sleep 600 & echo $!; {request.param}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as leader:
        member = psutil.Process(int(leader.stdout.readline()))
        if request.param == "exit":
            leader.wait()
        yield leader.pid, member
        processes.kill(member)


@pytest.mark.parametrize("ours", [True, False], ids=["ours", "reused"])
@pytest.mark.parametrize("ending", ["hand back", "down"])
def test_a_later_command_ends_the_stored_group_unless_its_id_was_reused(
    tmp_path, monkeypatch, group, ours, ending
):
    lab, (number, member) = fake_lab(monkeypatch, tmp_path), group
    lab.update(borrowed=Borrowed("no-process-has-this", "kafkalab-1234"))
    borrowing.record_program(lab, number)
    if not ours:
        lab.update(borrowed=replace(lab.state.borrowed, programs=(ProcessGroup(number, time.time() - 60),)))
    lab.refresh()
    if ending == "down":
        lifecycle.down(lab.store, print)
    else:
        borrowing.hand_back(lab, keep=True)
    assert processes.ended(member, 0) is ours


def test_a_step_of_the_clock_neither_wakes_a_reaper_nor_keeps_it_from_being_disarmed(monkeypatch):
    before, booted = set(psutil.Process().children()), psutil.boot_time()
    reaper = Reaper("none", "no-lab-has-this", "remove")
    (process,) = set(psutil.Process().children()) - before
    parent = processes.ProcessId(os.getppid(), psutil.Process().parent().create_time() - booted)
    monkeypatch.setattr(psutil, "boot_time", lambda: booted + 2)
    reaper.disarm()
    assert not process.is_running()
    assert reaper_main._owner(parent) == psutil.Process().parent()


def test_a_reaper_that_has_waited_through_an_upgrade_removes_its_lab(tmp_path, monkeypatch):
    lab = fake_lab(monkeypatch, tmp_path)
    package, waiting = tmp_path / "installed" / "kafkalab", tmp_path / "waiting"
    shutil.copytree(Path(processes.__file__).parent, package)
    monkeypatch.setenv("PYTHONPATH", str(package.parent))

    def append(module, line):
        with (package / module).open("a") as file:
            print(line, file=file)

    append("lab/reaper_main.py", f"open({str(waiting)!r}, 'a').close()")
    command = [sys.executable, "-P", "-c", ARMING, lab.blueprint.token]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as owner:
        wait_until("the reaper", lambda: None if waiting.exists() else "it is loading", 60)
        (reaper,) = psutil.Process(owner.pid).children()
        append("paths.py", "ADDED = True")
        append("lab/lifecycle.py", "from kafkalab.paths import ADDED")
    assert processes.ended(reaper, 60)
    assert lab_names() == []
