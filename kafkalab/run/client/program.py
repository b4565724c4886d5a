"""The user's program: started with no shell, and ended as a service manager would end it."""

import os
import re
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from kafkalab import processes
from kafkalab.errors import LabError, WaitTimeout
from kafkalab.lab.process_group import ProcessGroup
from kafkalab.waiting import wait_until

GRACE = 10


class Program:
    def __init__(
        self,
        command: Sequence[str],
        words: Mapping[str, str],
        env: Mapping[str, str],
        log: Path,
        token: str,
        on_start: Callable[[int], None] = lambda _: None,
    ) -> None:
        """`on_start` is given its pid, which is also the id of its process group."""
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
        self._group = ProcessGroup(self._process.pid, time.time())
        self._code: int | None = None
        try:
            on_start(self._process.pid)
        except BaseException:
            self._kill()
            raise

    def exit_code(self) -> int | None:
        if self._code is None:
            self._group.seen = time.time()  # its id stays ours until we have collected this code
            self._code = self._process.exit_code()
        else:
            self._group.members()  # from then on, only while we keep finding members
        return self._code

    def last_words(self) -> str:
        with self.log.open("rb") as output:
            output.seek(max(0, self.log.stat().st_size - 2000))
            lines = output.read().decode(errors="replace").strip().splitlines()
        return lines[-1].strip()[:200] if lines else ""

    def end(self) -> bool:
        """SIGTERM to its process group, then SIGKILL. Returns whether the first was enough."""
        try:
            self._terminate()
            wait_until("the program to end", self._lingering, GRACE)
        except WaitTimeout:
            return False
        finally:
            self._kill()
        return True

    def _lingering(self) -> str | None:
        """A wrapper may end before its child has written out its last ids."""
        running = self.exit_code() is None or self._group.members() or processes.find_marked(self._token)
        return "running" if running else None

    def _terminate(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if not hasattr(os, "killpg"):
                if process := self._process.find():
                    process.terminate()
            elif self.exit_code() is None or self._group.members():
                os.killpg(self._group.id, signal.SIGTERM)

    def _kill(self) -> None:
        self._group.kill()
        processes.kill_marked(self._token)
