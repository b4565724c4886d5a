"""The user's program: started with no shell, and ended as a service manager would end it."""

import os
import re
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from kafkalab import processes
from kafkalab.errors import LabError, WaitTimeout
from kafkalab.waiting import wait_until

GRACE = 10


class Program:
    def __init__(
        self, command: Sequence[str], words: Mapping[str, str], env: Mapping[str, str], log: Path, token: str
    ) -> None:
        self.log, self._token = log, token
        # Only the known names are replaced, so that JSON and format strings pass through.
        pattern = re.compile("|".join(re.escape(f"{{{name}}}") for name in words))
        arguments = [pattern.sub(lambda found: words[found[0][1:-1]], word) for word in command]
        try:
            self._process = processes.spawn(arguments, log, processes.marked(token, env), Path.cwd())
        except OSError as error:
            raise LabError(
                f'cannot run "{command[0]}": {error.strerror}', "a script needs a #! line"
            ) from None

    def exit_code(self) -> int | None:
        return self._process.exit_code()

    def last_words(self) -> str:
        with self.log.open("rb") as output:
            output.seek(max(0, self.log.stat().st_size - 2000))
            lines = output.read().decode(errors="replace").strip().splitlines()
        return lines[-1].strip()[:200] if lines else ""

    def end(self) -> bool:
        """SIGTERM to its process group, then SIGKILL. Returns whether the first was enough."""
        try:
            self._signal(signal.SIGTERM)
            wait_until("the program to end", self._lingering, GRACE)
        except WaitTimeout:
            self._signal(getattr(signal, "SIGKILL", signal.SIGTERM))
            return False
        finally:
            processes.kill_marked(self._token)
        return True

    def _lingering(self) -> str | None:
        """A wrapper may end before its child has written out its last ids."""
        return "running" if self.exit_code() is None or processes.find_marked(self._token) else None

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, number)
            elif process := self._process.find():
                process.terminate()
