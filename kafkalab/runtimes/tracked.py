"""A process with a folder of its own, by which a later command finds it again."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import psutil

from kafkalab import processes
from kafkalab.paths import write_whole
from kafkalab.processes import ProcessId


class Tracked:
    def __init__(self, folder: Path, token: str) -> None:
        self.folder, self._token = folder, token

    def spawn(self, command: Sequence[str], variables: Mapping[str, str]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        env = processes.marked(self._token, variables)
        started = processes.spawn(command, self.folder / "output.log", env)
        write_whole(self.folder / "process.json", json.dumps(asdict(started)))

    def identity(self) -> ProcessId | None:
        try:
            return ProcessId(**json.loads((self.folder / "process.json").read_text(encoding="utf-8")))
        except (FileNotFoundError, ValueError):
            return None

    def find(self) -> psutil.Process | None:
        identity = self.identity()
        return identity.find(self._token) if identity else None

    def log(self) -> str:
        try:
            return (self.folder / "output.log").read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:
            return ""
