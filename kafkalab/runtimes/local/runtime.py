"""The local runtime."""

import os
import shutil
import sys
import time
from collections.abc import Sequence
from functools import partial
from itertools import dropwhile
from pathlib import Path

from kafkalab import processes
from kafkalab.errors import UsageError
from kafkalab.faults.effects import Break, DiskChange, Erase, Repair, Shorten
from kafkalab.phrases import counted
from kafkalab.runtimes import disks
from kafkalab.runtimes.forwarded import ForwardedLinks
from kafkalab.runtimes.local import jvm
from kafkalab.runtimes.local.jvms import Jvms
from kafkalab.runtimes.protocol import (
    Blueprint,
    Custody,
    Disks,
    Forwarder,
    Links,
    Processes,
    Progress,
    Resident,
)
from kafkalab.spec.cluster import ClusterSpec, NodeSpec
from kafkalab.spec.ports import Address
from kafkalab.spec.settings import log_folders
from kafkalab.waiting import wait_until


def require_unix() -> None:
    if sys.platform == "win32":
        raise UsageError(
            "the local runtime needs Unix signals, which native Windows lacks",
            "use --runtime docker with Docker Desktop, or run kafkalab inside WSL",
        )


class LocalRuntime:
    def __init__(self, blueprint: Blueprint, folder: Path) -> None:
        self._blueprint, self._folder = blueprint, folder
        self._links = ForwardedLinks(blueprint, folder)
        self._jvms = Jvms(blueprint, folder)
        self.processes: Processes = self._jvms
        self.links: Links = self._links
        self.forwarder: Forwarder | None = self._links
        self.custody: Custody | None = None
        self.disks: Disks = Folders(blueprint.spec, self._jvms)

    def launch(self, nodes: Sequence[NodeSpec], progress: Progress) -> None:
        jvm.java()
        request = self._links.request(self._links.held())
        for version in self._blueprint.spec.versions:
            self.fetch(version, progress)
        self._links.confirm(request)
        progress(f"starting {counted(len(nodes), 'JVM')}")
        for node in sorted(nodes, key=lambda node: not node.votes):
            self._jvms.start(node)

    def fetch(self, version: str, progress: Progress) -> None:
        self._jvms.fetched(version, progress).ensure(progress)

    def prune(self) -> None:
        self._jvms.prune()

    def voter_endpoint(self, node: NodeSpec) -> Address:
        return self._blueprint.address(node.name, "controller")

    def remove(self, *, keep_data: bool) -> None:
        processes.kill_marked(self._blueprint.token)
        # One that was already exiting shows no token, and still holds its ports. It needs only waiting for.
        for node in self._blueprint.spec.nodes:
            if process := self._jvms.tracked(node).find():
                processes.ended(process, 30)
        self._links.forget()
        if not keep_data:
            shutil.rmtree(self._folder / "nodes", ignore_errors=True)

    def logs(self, node: NodeSpec, since: float | None = None) -> str:
        log = self._jvms.tracked(node).log()
        # Stamps sort as text, and "[2" cannot start a line of a stack trace.
        stamp = time.strftime("[%Y-%m-%dT%H:%M:%S", time.gmtime(since or 0))
        lines = dropwhile(
            lambda line: not line.startswith("[2") or line < stamp, log.splitlines(keepends=True)
        )
        return "".join(lines) if since else log

    def container_network(self) -> None:
        return None

    def resident(self, name: str) -> Resident:
        raise UsageError(f"a local lab has nothing beside its nodes, so no {name}")

    def revive(self, ids: Sequence[str]) -> None:
        """It has no residents."""

    def way_to(self, address: Address) -> Address:
        return address


class Folders:
    def __init__(self, spec: ClusterSpec, jvms: Jvms) -> None:
        self._spec, self._data = spec, jvms.data

    def change(self, node: NodeSpec, change: DiskChange) -> None:
        folders = list(map(Path, log_folders(self._spec, node, str(self._data(node)))))
        entries = [entry for folder in folders for entry in folder.glob("*")]
        match change:
            case Shorten():
                sizes = {log.as_posix(): log.stat().st_size for each in entries for log in each.glob("*.log")}
                for path, size in disks.new_sizes(sizes, change).items():
                    os.truncate(path, size)
            case Break():
                blocker = Path(disks.directory_to_break(map(str, entries), change), disks.BLOCKER)
                wait_until(f"{node.name} to finish a checkpoint", partial(_block, blocker), 10)
            case Repair():
                for entry in entries:
                    if entry.name == disks.BLOCKER and entry.is_dir():
                        entry.rmdir()
            case Erase():
                for entry in entries:
                    if entry.is_dir():
                        shutil.rmtree(entry)
                    elif entry.name not in disks.SURVIVES_WIPE:
                        entry.unlink()


def _block(path: Path) -> str | None:
    try:
        path.mkdir(exist_ok=True)
    except FileExistsError:
        return f"{path} is a file"
    return None
