"""A thread that repeats one job, and whose failure is not lost."""

import threading
from collections.abc import Callable

from kafkalab.errors import LabError


class Worker:
    """It calls `job` every `interval` seconds until it is closed. `doing` is such as "read along on your topics"."""

    def __init__(self, doing: str, job: Callable[[], object], interval: float = 0) -> None:
        self._doing, self._job, self._interval = doing, job, interval
        self._failure: Exception | None = None
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._run, name=doing, daemon=True)
        self._thread.start()

    def require_alive(self) -> None:
        """Raises the job's failure in the caller's thread, so that nobody else is blamed for what it missed."""
        if self._failure:
            raise LabError(f"the lab could not {self._doing}", str(self._failure) or repr(self._failure))

    def close(self, wait: float = 0) -> bool:
        """Whether it has ended in that time."""
        self._over.set()
        self._thread.join(wait)
        return not self._thread.is_alive()

    def _run(self) -> None:
        try:
            while not self._over.wait(self._interval):
                self._job()
        except Exception as error:
            self._failure = error
