"""Processes that outlive the command that started them, and how to know them again."""

import ctypes
import gc
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

# Every process that a lab starts carries the lab's token here, so that none is lost and no stranger is hit.
MARK = "KAFKALAB_LAB_TOKEN"
# Which instance of a user's process it is, counted within that process, and among all of the run.
INSTANCE, NUMBER = "KAFKALAB_INSTANCE", "KAFKALAB_LAB_INSTANCE"
# Which of the labs that play side by side it runs on, from 1.
JOB = "KAFKALAB_JOB"

_children: dict[int, subprocess.Popen[bytes]] = {}
# psutil knows a process that it has once met by a start time that no step of the clock moves.
_met: dict["ProcessId", psutil.Process] = {}


@dataclass(frozen=True)
class ProcessId:
    """A pid alone may have been reused. `started` counts from boot; on macOS, setting the clock shifts it."""

    pid: int
    started: float

    @classmethod
    def of(cls, pid: int) -> "ProcessId":
        process = psutil.Process(pid)
        identity = cls(pid, _started(process))
        _met[identity] = process
        return identity

    def find(self, token: str | None = None) -> psutil.Process | None:
        """The process, if it still runs and, when `token` is given, carries it."""
        self.exit_code()
        try:
            process = _met.get(self) or psutil.Process(self.pid)
            if not _runs(process):
                return None
            if token and (environment := _environment(process)):
                return process if environment.get(MARK) == token else None
            return process if self in _met or abs(_started(process) - self.started) <= 1 else None
        except psutil.Error:
            return None

    def exit_code(self) -> int | None:
        """Known only to the process that started it."""
        child = _children.get(self.pid)
        return child.poll() if child else None


def marked(token: str, extra: Mapping[str, str] | None = None) -> dict[str, str]:
    return {**os.environ, **(extra or {}), MARK: token}


def spawn(
    command: Sequence[str],
    log: Path,
    env: Mapping[str, str],
    cwd: Path | None = None,
    pipe: int | None = None,
) -> ProcessId:
    """Start a process in a session of its own, where a terminal's Ctrl-C does not reach it.

    Its output goes to the log, or else into the `pipe`.
    """
    with log.open("ab") as output:
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output if pipe is None else pipe,
            stderr=subprocess.STDOUT,
            cwd=cwd or log.parent,
            env=env,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
    _children[child.pid] = child
    return ProcessId.of(child.pid)


def return_memory() -> None:
    """glibc keeps what was freed, in pieces too small for the next large array. Other libraries have no such call."""
    gc.collect()
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)


def own_module(name: str, *arguments: str) -> list[str]:
    """The command that runs one of kafkalab's modules, from this same copy of the package."""
    home = str(Path(__file__).resolve().parent.parent)
    program = f"import sys; sys.path.append({home!a}); from {name} import main; main(*sys.argv[1:])"
    return [sys.executable, "-P", "-c", program, *arguments]


def running_module(name: str) -> list[list[str]]:
    """The arguments of each process that was started by `own_module`, from any copy of the package."""
    commands = (process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"]))
    return [
        words[4:]
        for words in commands
        if words[1:3] == ["-P", "-c"] and f"from {name} import" in "".join(words[3:4])
    ]


def kill(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.kill()
    ended(process, 30)


def freeze(process: psutil.Process) -> None:
    """A signal takes hold only when the process next gets a core, so wait for that."""
    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        process.suspend()
        while _runs(process) and process.status() != psutil.STATUS_STOPPED and time.monotonic() < deadline:
            time.sleep(0.001)


def ended(process: psutil.Process, timeout: float) -> bool:
    """Wait for the end. psutil's own wait never returns for a zombie that nobody reaps."""
    deadline = time.monotonic() + timeout
    while _runs(process):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    if process.pid in _children:
        _children[process.pid].poll()
    return True


def find_marked(token: str, also: Mapping[str, str] | None = None) -> list[psutil.Process]:
    """`also` has other variables that they must carry."""
    marks = {**(also or {}), MARK: token}
    return [process for process in psutil.process_iter() if _carries(process, marks)]


def ports_of(process: psutil.Process) -> list[int]:
    """Those that its connections come from."""
    with suppress(psutil.Error, OSError):
        return [each.laddr.port for each in process.net_connections("tcp") if each.raddr]
    return []


def instance_at(token: str, port: int) -> int | None:
    """The instance of a user's program whose connection comes from this port."""
    for process in find_marked(token) * 2:  # the kernel's table is read in pieces, and a row can be missed
        with suppress(psutil.Error, OSError, KeyError, ValueError):
            if (number := int(_environ(process)[NUMBER])) and port in ports_of(process):
                return number
    return None


def kill_marked(token: str, also: Mapping[str, str] | None = None) -> None:
    """Kill every process that carries a lab's token, also one whose pid was never written down."""
    while found := find_marked(token, also):
        for process in found:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if not all(ended(process, 30) for process in found):
            return


def _started(process: psutil.Process) -> float:
    return process.create_time() - psutil.boot_time()


def _environ(process: psutil.Process) -> dict[str, str]:
    try:
        return process.environ()
    except SystemError:  # how psutil 7.2 on macOS reports some refusals
        raise psutil.AccessDenied(process.pid) from None


def _environment(process: psutil.Process) -> dict[str, str]:
    """Empty for an instant during an exec, and while a process that has given up its memory finishes exiting."""
    try:
        return _environ(process)
    except psutil.Error:
        if process.memory_info().vms:
            raise
        return {}


def _carries(process: psutil.Process, marks: Mapping[str, str]) -> bool:
    try:
        return process.pid != os.getpid() and marks.items() <= _environ(process).items()
    except (psutil.Error, OSError):
        return False


def _runs(process: psutil.Process) -> bool:
    try:
        # A JVM's first thread turns zombie while the others still hold its ports.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.Error:
        return False
