import json
import os
import signal
import sys
import threading
from dataclasses import asdict

import psutil
import pytest

from kafkalab import processes
from kafkalab.runtimes.local.runtime import LocalRuntime
from kafkalab.runtimes.protocol import Blueprint
from kafkalab.spec.options import ClusterOptions
from kafkalab.waiting import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows a process in mid-exit")

# A JVM passes through this state as it exits: its first thread is gone, and others still hold its ports.
HALF_GONE = """
import ctypes, os, signal, threading
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
threading.Thread(target=lambda: (signal.sigwait([signal.SIGUSR1]), os._exit(7))).start()
ctypes.CDLL(None).pthread_exit(0)
"""


@pytest.fixture
def exiting(tmp_path):
    token = f"exiting-{os.getpid()}"
    started = processes.spawn([sys.executable, "-c", HALF_GONE], tmp_path / "log", processes.marked(token))
    process = psutil.Process(started.pid)
    try:
        wait_until("its first thread to end", lambda: None if process.status() == "zombie" else "it runs", 30)
        yield started, token
    finally:
        processes.kill(process)


def test_a_process_is_found_until_its_last_thread_ends_and_then_has_an_exit_code(exiting):
    started, token = exiting
    process = started.find(token)
    assert process and started.exit_code() is None
    process.send_signal(signal.SIGUSR1)
    wait_until("its end", lambda: "it runs" if started.find(token) else None, 30, 0)
    assert started.exit_code() == 7


def test_removing_a_lab_waits_for_a_node_that_is_exiting_and_does_not_signal_it(exiting, tmp_path):
    started, token = exiting
    (folder := tmp_path / "nodes" / "broker-1").mkdir(parents=True)
    (folder / "process.json").write_text(json.dumps(asdict(started)))
    runtime = LocalRuntime(Blueprint("lab", "local", token, "", ClusterOptions().spec(), {}), tmp_path)
    ending = threading.Timer(0.5, os.kill, [started.pid, signal.SIGUSR1])
    ending.start()
    runtime.remove(keep_data=True)
    code = started.exit_code()
    ending.join()
    assert code == 7


def test_a_process_is_stopped_by_the_time_it_is_frozen(tmp_path):
    process = processes.spawn(["sleep", "60"], tmp_path / "log", os.environ).find()
    cores = os.sched_getaffinity(0)
    try:
        # On our core, and with no right to interrupt us, it takes a signal only once we wait.
        for pid in (0, process.pid):
            os.sched_setaffinity(pid, [min(cores)])
        os.sched_setscheduler(process.pid, os.SCHED_BATCH, os.sched_param(0))
        for _ in range(200):
            processes.freeze(process)
            assert process.status() == psutil.STATUS_STOPPED
            process.resume()
    finally:
        os.sched_setaffinity(0, cores)
        processes.kill(process)


def test_a_process_that_dies_with_many_threads_is_never_gone_without_an_exit_code(tmp_path):
    crowd = "import os, threading, time\n"
    crowd += "for _ in range(200): threading.Thread(target=time.sleep, args=[60]).start()\nos._exit(1)"
    for _ in range(10):
        started = processes.spawn([sys.executable, "-c", crowd], tmp_path / "log", processes.marked("crowd"))
        while started.find("crowd"):
            pass
        assert started.exit_code() == 1


@pytest.fixture
def sleeping(tmp_path):
    """Carries the token "mine"."""
    started = processes.spawn(["sleep", "60"], tmp_path / "log", processes.marked("mine"))
    process = started.find()
    wait_until("its exec", lambda: None if process.environ() else "no environment yet", 30)
    yield started
    processes.kill(process)


@pytest.mark.parametrize("step", [2, -3600])
def test_a_process_is_found_after_the_boot_time_moved_as_it_does_on_macos(sleeping, monkeypatch, step):
    booted = psutil.boot_time()
    monkeypatch.setattr(psutil, "boot_time", lambda: booted + step)
    assert sleeping.find()
    monkeypatch.setattr(processes, "_met", {})  # as in a later command
    assert sleeping.find("mine")
    assert not sleeping.find("another")


def test_with_no_token_to_go_by_another_start_time_is_another_process(sleeping, monkeypatch):
    earlier = processes.ProcessId(sleeping.pid, sleeping.started - 5)
    assert not earlier.find()
    monkeypatch.setattr(psutil.Process, "environ", lambda _: {})
    assert not earlier.find("mine")


def test_a_system_error_from_an_environment_counts_as_access_denied(sleeping, monkeypatch):
    readable = psutil.Process.environ

    def only_the_sleeper(process):
        if process.pid != sleeping.pid:
            raise SystemError("returned a result with an exception set")
        return readable(process)

    monkeypatch.setattr(psutil.Process, "environ", only_the_sleeper)
    assert [process.pid for process in processes.find_marked("mine")] == [sleeping.pid]
    assert processes.ProcessId.of(os.getpid()).find("mine") is None
