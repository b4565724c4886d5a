"""A Compose service or a Deployment in the place of a `Program`."""

import time
from pathlib import Path

from kafkalab.runtimes.protocol import Resident
from kafkalab.spec.masking import Mask

# Seconds between two questions to the engine.
_LOOK_EVERY = 1.0


class Container:
    """Making it starts the service, if that is not running. What the service printed is saved when it goes."""

    def __init__(self, service: Resident, log: Path, mask: Mask) -> None:
        self._service, self.log, self._mask = service, log, mask
        self._since, self._looked = time.time(), 0.0
        self._code: int | None = None
        service.revive()

    def exit_code(self) -> int | None:
        if time.monotonic() > self._looked + _LOOK_EVERY:
            self._code, self._looked = self._service.exit_code(), time.monotonic()
        return self._code

    def last_lines(self, count: int) -> list[str]:
        lines = self._mask.text(self._service.log(self._since)).splitlines()
        return [line.strip()[:300] for line in lines if line.strip()][-count:]

    def last_words(self) -> str:
        return "".join(self.last_lines(1))[:200]

    def ports(self) -> list[int]:
        """None of its connections passes a tap."""
        return []

    def pause(self) -> None:
        self._service.pause()

    def resume(self) -> None:
        self._service.revive()

    def end(self) -> bool:
        in_time = self._service.stop()
        self.save_log()
        return in_time

    def kill(self) -> None:
        self._service.kill()
        self.save_log()

    def save_log(self) -> None:
        with self.log.open("a", encoding="utf-8") as file:
            file.write(self._mask.text(self._service.log(self._since)))
        self._since = time.time()
