"""Writing a history as it happens."""

import threading
import time
from pathlib import Path

from pydantic_core import to_json

from kafkalab.errors import LabError
from kafkalab.history.events import End, Event
from kafkalab.spec.masking import Mask


class Recorder:
    """Appends events from any thread, unbuffered, so that a crash loses at most the line being written."""

    def __init__(self, path: Path, mask: Mask | None = None) -> None:
        self._path, self._mask, self._count = path, mask, 0
        self._file = path.open("wb", buffering=0)
        self._lock = threading.RLock()
        self._began = time.monotonic()
        self._failure: OSError | None = None

    def now(self) -> float:
        return self.at(time.monotonic())

    def at(self, monotonic: float) -> float:
        return round(monotonic - self._began, 4)

    def add(self, event: Event) -> None:
        line = to_json(event) + b"\n"
        line = self._mask.json(line) if self._mask else line
        with self._lock:
            self._count += 1
            # After one failed write nothing more is added: a history with a hole must never get its end.
            if self._failure or self._file.closed:
                return
            try:
                while line:
                    line = line[self._file.write(line) :]
            except OSError as error:
                self._failure = error

    def end(self) -> None:
        with self._lock:
            self.add(End(self.now(), after=self._count))
            self.close()

    def close(self) -> None:
        with self._lock:
            self._file.close()
        if self._failure:
            raise LabError(
                f"cannot write {self._path}: {self._failure.strerror}",
                "free some space, or choose another --out",
            )
