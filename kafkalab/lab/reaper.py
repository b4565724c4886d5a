"""A detached process that cleans up when a lab's owner dies, even by SIGKILL."""

import os
import shutil
from typing import Literal

from kafkalab import processes
from kafkalab.paths import cache_dir, state_dir
from kafkalab.processes import ProcessId

Duty = Literal["remove", "keep-data", "hand-back"]


class Reaper:
    """Armed from the moment it is made. `token` is the lab's, or for `hand-back` the run's."""

    def __init__(self, name: str, token: str, duty: Duty) -> None:
        owner = ProcessId.of(os.getpid())
        command = processes.own_module(
            "kafkalab.lab.reaper_main", name, token, duty, str(owner.pid), str(owner.started)
        )
        state_dir().mkdir(parents=True, exist_ok=True)
        # It works in another folder, where a relative path would lead elsewhere.
        env = {**os.environ, "KAFKALAB_STATE_DIR": str(state_dir()), "KAFKALAB_CACHE_DIR": str(cache_dir())}
        if java := shutil.which(env.get("KAFKALAB_JAVA", "")):
            env["KAFKALAB_JAVA"] = os.path.abspath(java)
        env.pop(processes.MARK, None)
        self._process = processes.spawn(command, state_dir() / "reaper.log", env)

    def disarm(self) -> None:
        if process := self._process.find():
            processes.kill(process)
