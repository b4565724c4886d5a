"""Writing a history as it happens."""

import threading
import time
from pathlib import Path

from pydantic_core import to_json

from kafkalab.errors import LabError
from kafkalab.history.events import Event


class Recorder:
    """Appends events from any thread, unbuffered, so that a crash loses at most the line being written."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("wb", buffering=0)
        self._lock = threading.Lock()
        self._began = time.monotonic()
        self._failure: OSError | None = None

    def now(self) -> float:
        return self.at(time.monotonic())

    def at(self, monotonic: float) -> float:
        return round(monotonic - self._began, 4)

    def add(self, event: Event) -> None:
        line = to_json(event) + b"\n"
        with self._lock:
            # After one failed write nothing more is added: a history with a hole must never get its end.
            if self._failure or self._file.closed:
                return
            try:
                while line:
                    line = line[self._file.write(line) :]
            except OSError as error:
                self._failure = error

    def close(self) -> None:
        with self._lock:
            self._file.close()
        if self._failure:
            raise LabError(
                f"cannot write {self._path}: {self._failure.strerror}",
                "free some space, or choose another --out",
            )
