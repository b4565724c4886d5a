"""The reaper's own process. It imports little until its owner is gone, so that one that merely waits stays small."""

import json
import os
import subprocess
import time
from contextlib import suppress

import psutil

from kafkalab import processes
from kafkalab.lab.process_group import ProcessGroup
from kafkalab.lab.reaper import Duty
from kafkalab.paths import state_dir
from kafkalab.processes import ProcessId


def main(name: str, token: str, duty: Duty, *owner: str) -> None:
    if owner:
        _outwait(name, token, duty, *owner)
        # kafkalab may have been upgraded meanwhile, so the modules in memory must not meet those on disk.
        subprocess.run(processes.own_module(__name__, name, token, duty))
    else:
        from kafkalab.lab import lifecycle

        lifecycle.reap(name, token, duty)


def _outwait(name: str, token: str, duty: Duty, pid: str, started: str) -> None:
    owner, programs = _owner(ProcessId(int(pid), float(started))), dict[int, ProcessGroup]()
    while owner and not processes.ended(owner, 0):
        time.sleep(0.2)
        programs = _programs(name, token) | programs if duty == "hand-back" else {}
        for program in programs.values():
            program.members()  # only one who keeps looking can tell its later children from strangers
    for program in (_programs(name, token) | programs).values():
        program.kill()


def _owner(identity: ProcessId) -> psutil.Process | None:
    """A parent needs no start time to be known, and on macOS a step of the clock may have spoilt that."""
    with suppress(psutil.Error):
        return psutil.Process(identity.pid) if os.getppid() == identity.pid else identity.find()
    return None


def _programs(name: str, token: str) -> dict[int, ProcessGroup]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        loan = json.loads((state_dir() / "labs" / name / "lab.json").read_bytes())["borrowed"]
        if loan["token"] == token:
            return {each["id"]: ProcessGroup(each["id"], each["seen"]) for each in loan["programs"]}
    return {}
