"""All that a user's program has started, with or without the token: `env -i` drops it, and macOS may hide it."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from kafkalab import processes

# Start times are coarse, and no machine runs through all its pids in this many seconds.
_SLACK = 2


@dataclass
class ProcessGroup:
    """The group that the program with the pid `id` leads, and the rest of its session. Part of the stored lab state.

    The kernel reuses an id only once the last member is gone. So the group is still ours if it has a member that
    ran at `seen`, the last Unix time at which it was known to be.
    """

    id: int
    seen: float

    def members(self) -> list[psutil.Process]:
        """Those that run, and none if the id has passed to strangers. Each look that finds some renews `seen`."""
        now, found, ours = time.time(), [], False
        for pid in psutil.pids() if hasattr(os, "getsid") else ():
            with suppress(psutil.Error, OSError):
                if pid and os.getsid(pid) == self.id:
                    process = psutil.Process(pid)
                    ours |= process.create_time() <= self.seen + _SLACK
                    found.append(process)
        if not ours:
            return []
        self.seen = now
        return [process for process in found if not processes.ended(process, 0)]

    def family(self) -> set[psutil.Process]:
        """The members and their descendants. PostgreSQL's each take a session of their own, and wipe the token."""
        found = set(self.members())
        for member in list(found):
            with suppress(psutil.Error):
                found.update(each for each in member.children(recursive=True) if not processes.ended(each, 0))
        return found

    def kill(self) -> None:
        """A member may fork as it is killed, so go on until none is left. One that `sudo` made root is out of reach."""
        while killed := [process for process in self.family() if _killed(process)]:
            if not all(processes.ended(process, 30) for process in killed):
                return


def _killed(process: psutil.Process) -> bool:
    with suppress(psutil.AccessDenied):
        with suppress(psutil.NoSuchProcess):
            process.kill()
        return True
    return False
