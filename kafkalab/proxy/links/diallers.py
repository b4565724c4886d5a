"""Which node made a connection: the one whose process owns the other end. That holds for every protocol."""

import json
import os
import re
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

# The port that a connection comes from, and the port that it goes to.
Ends = tuple[int, int]

# A row of /proc/net/tcp has two addresses, six other columns, and the inode, which is 0 if nobody owns it.
_ROW = r":({}) \w{{8}}:(\w{{4}})(?: +\S+){{6}} +([1-9]\d*)"


class Diallers:
    """All who ask during one scan are answered by the next, so a node that keeps dialling builds no queue."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._asked: set[Ends] = set()
        self._next: Future[dict[Ends, str]] | None = None
        self._scanner, self._lock = ThreadPoolExecutor(1), threading.Lock()

    def of(self, connections: set[Ends]) -> dict[Ends, str]:
        """A connection whose dialler is gone, or is no node, is left out."""
        found = self._ask(connections)
        # The kernel's table is read in pieces, and a row is missed if it moves meanwhile.
        missed = connections - found.keys()
        return found | self._ask(missed) if missed else found

    def _ask(self, connections: set[Ends]) -> dict[Ends, str]:
        with self._lock:
            self._asked |= connections
            self._next = answer = self._next or self._scanner.submit(self._answer)
        return answer.result()

    def _answer(self) -> dict[Ends, str]:
        with self._lock:
            asked, self._asked, self._next = self._asked, set(), None
        return scan(self._folder, asked)


def scan(folder: Path, connections: set[Ends]) -> dict[Ends, str]:
    pids = {}
    for file in folder.glob("nodes/*/process.json"):
        with suppress(OSError):
            pids[file.parent.name] = json.loads(file.read_text(encoding="utf-8"))["pid"]
    with suppress(OSError):  # out of file descriptors
        return _from_proc(pids, connections) if sys.platform == "linux" else _from_psutil(pids)
    return {}


def _from_psutil(pids: Mapping[str, int]) -> dict[Ends, str]:
    owners = {}
    for node, pid in pids.items():
        with suppress(psutil.Error, OSError):
            for connection in psutil.Process(pid).net_connections("tcp4"):
                if connection.raddr:
                    owners[connection.laddr.port, connection.raddr.port] = node
    return owners


def _from_proc(pids: Mapping[str, int], connections: set[Ends]) -> dict[Ends, str]:
    """On Linux psutil would parse the whole machine's table of sockets once for each node."""
    row = _ROW.format("|".join(f"{source:04X}" for source, _ in connections))
    sought = {
        f"socket:[{inode}]": ends
        for source, destination, inode in re.findall(row, Path("/proc/net/tcp").read_text(encoding="ascii"))
        if (ends := (int(source, 16), int(destination, 16))) in connections
    }
    descriptors = []
    for node, pid in pids.items():
        with suppress(OSError):
            numbers = reversed(os.listdir(f"/proc/{pid}/fd"))
            descriptors += [(age, node, f"/proc/{pid}/fd/{number}") for age, number in enumerate(numbers)]
    owners = {}
    # A process's lasting files fill its low descriptors, so a new socket is usually among the last.
    for _, node, path in sorted(descriptors):
        if not sought:
            break
        with suppress(OSError, KeyError):
            owners[sought.pop(os.readlink(path))] = node
    return owners
