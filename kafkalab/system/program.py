"""One instance of the user's program: started with no shell, and ended as a service manager would end it."""

import os
import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from kafkalab import processes
from kafkalab.errors import LabError, WaitTimeout
from kafkalab.lab.process_group import ProcessGroup
from kafkalab.processes import NUMBER
from kafkalab.spec.masking import Mask
from kafkalab.waiting import wait_until

GRACE = 10


class Program:
    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        log: Path,
        token: str,
        on_start: Callable[[int], None] = lambda _: None,
        mask: Mask | None = None,
        folder: Path | None = None,
    ) -> None:
        """`on_start` is given its pid, which is also the id of its process group. Its output passes the `mask`."""
        self.log, self._token = log, token
        self._marks = {NUMBER: env[NUMBER]} if NUMBER in env else {}
        pipe, self._copier = None, None
        if mask:
            source, pipe = os.pipe()
            self._copier = threading.Thread(target=_copy, args=(source, log, mask), daemon=True)
            self._copier.start()
        try:
            self._process = processes.spawn(
                command, log, processes.marked(token, env), folder or Path.cwd(), pipe
            )
        except OSError as error:
            raise LabError(
                f'cannot run "{command[0]}": {error.strerror}', "a script needs a #! line"
            ) from None
        finally:
            if pipe is not None:
                os.close(pipe)
        self._group = ProcessGroup(self._process.pid, time.time())
        self._code: int | None = None
        try:
            on_start(self._process.pid)
        except BaseException:
            self.kill()
            raise

    def exit_code(self) -> int | None:
        if self._code is None:
            self._group.seen = time.time()  # its id stays ours until we have collected this code
            self._code = self._process.exit_code()
        else:
            self._group.members()  # from then on, only while we keep finding members
        return self._code

    def last_lines(self, count: int) -> list[str]:
        if self._copier and self.exit_code() is not None:
            self._copier.join(1)
        with self.log.open("rb") as output:
            output.seek(max(0, self.log.stat().st_size - 4000))
            text = output.read().decode(errors="replace")
        lines = [line.strip() for line in text.splitlines()]
        return [line[:300] for line in lines if line][-count:]

    def last_words(self) -> str:
        return "".join(self.last_lines(1))[:200]

    def ports(self) -> list[int]:
        """Those that its connections come from. The kernel's table is read in pieces, and a row can be missed."""
        return sorted({port for process in [*self._members()] * 2 for port in processes.ports_of(process)})

    def pause(self) -> None:
        for process in self._members():
            processes.freeze(process)

    def resume(self) -> None:
        for process in self._members():
            with suppress(psutil.NoSuchProcess):
                process.resume()

    def end(self) -> bool:
        """SIGTERM to its process group, then SIGKILL. Returns whether the first was enough."""
        try:
            self._send(signal.SIGTERM)
            # A wrapper may end before its child has written out its last ids.
            wait_until("the program to end", lambda: "running" if self._members() else None, GRACE)
        except WaitTimeout:
            return False
        finally:
            self.kill()
        return True

    def kill(self) -> None:
        # All at once, so that no wrapper sees its child die and starts it again.
        family = self._group.family()
        self._send(getattr(signal, "SIGKILL", signal.SIGTERM))
        for process in family:
            with suppress(psutil.AccessDenied):
                processes.kill(process)
        self._group.kill()
        processes.kill_marked(self._token, self._marks)
        if self._copier:
            self._copier.join(1)

    def _members(self) -> set[psutil.Process]:
        first = self._process.find() if self.exit_code() is None else None
        return {
            *filter(None, [first]),
            *self._group.family(),
            *processes.find_marked(self._token, self._marks),
        }

    def _send(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if not hasattr(os, "killpg"):
                if process := self._process.find():
                    process.terminate()
            elif self.exit_code() is None or self._group.members():
                os.killpg(self._group.id, number)


def _copy(source: int, log: Path, mask: Mask) -> None:
    with open(source, "rb", buffering=0) as pipe, suppress(OSError), log.open("ab", buffering=0) as sink:
        mask.copy(iter(partial(pipe.read, 65_536), b""), sink)
