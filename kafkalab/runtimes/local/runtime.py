"""The local runtime."""

import os
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

import psutil

from kafkalab import processes
from kafkalab.errors import UsageError
from kafkalab.phrases import counted
from kafkalab.runtimes import disks
from kafkalab.runtimes.local import configuration, delays, jars, jvm
from kafkalab.runtimes.local.archive import Archive
from kafkalab.runtimes.local.links import Links
from kafkalab.runtimes.local.tracked import Tracked
from kafkalab.runtimes.protocol import Blueprint, NetworkFault, Process, Progress
from kafkalab.spec.cluster import NodeSpec


def require_unix() -> None:
    if sys.platform == "win32":
        raise UsageError(
            "the local runtime needs Unix signals, which native Windows lacks",
            "use --runtime docker with Docker Desktop, or run kafkalab inside WSL",
        )


class LocalRuntime:
    def __init__(self, blueprint: Blueprint, folder: Path) -> None:
        self._blueprint, self._folder = blueprint, folder
        self._version = blueprint.spec.kafka
        self._links = Links(blueprint, folder)
        self._env = processes.marked(blueprint.token, jvm.environment())
        self._archive: Archive | None = None

    def launch(self, nodes: Sequence[NodeSpec], progress: Progress) -> None:
        jvm.java()
        request = self._links.request(self._links.held())
        self._fetched(progress).ensure(progress)
        self._links.confirm(request)
        progress(f"starting {counted(len(nodes), 'JVM')}")
        for node in sorted(nodes, key=lambda node: not node.votes):
            self.start(node)

    def remove(self, *, keep_data: bool) -> None:
        processes.kill_marked(self._blueprint.token)
        # One that was already exiting shows no token, and still holds its ports. It needs only waiting for.
        for node in self._blueprint.spec.nodes:
            if process := self._tracked(node).find():
                processes.ended(process, 30)
        (self._folder / "links.json").unlink(missing_ok=True)
        (self._folder / delays.FILE_NAME).unlink(missing_ok=True)
        if not keep_data:
            shutil.rmtree(self._folder / "nodes", ignore_errors=True)

    def processes(self) -> dict[str, Process]:
        return {node.name: self._process(node) for node in self._blueprint.spec.nodes}

    def start(self, node: NodeSpec) -> None:
        # A stale archive is left to the next launch. Training beside a running lab would starve its brokers.
        archive = self._fetched(lambda _: None)
        self._links.ensure()
        tracked, data = self._tracked(node), self._data(node)
        self._format(node, archive)
        config = tracked.folder / "server.properties"
        config.write_text(configuration.node_file(self._blueprint, node, data), encoding="ascii")
        main = jvm.ZOOKEEPER if "zookeeper" in node.roles else jvm.KAFKA
        tracked.spawn(jvm.command(self._version, archive.flags(), main, str(config)))

    def stop(self, node: NodeSpec, grace: float) -> bool:
        process = self._tracked(node).find()
        if process is None:
            return True
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        clean = processes.ended(process, grace)
        if not clean:
            processes.kill(process)
        return clean

    def kill(self, node: NodeSpec) -> None:
        if process := self._tracked(node).find():
            processes.kill(process)

    def pause(self, node: NodeSpec) -> None:
        if process := self._tracked(node).find():
            processes.freeze(process)

    def resume(self, node: NodeSpec) -> None:
        if process := self._tracked(node).find():
            process.resume()

    def set_network(self, faults: Sequence[NetworkFault], before: Sequence[NetworkFault]) -> None:
        self._links.confirm(self._links.request(faults))

    def delays(self, since: float) -> Sequence[tuple[float, float]]:
        """Each time that the forwarder kept healthy links waiting: the Unix time at its end, and the seconds."""
        return delays.read_delays(self._folder, since)

    def wipe(self, node: NodeSpec) -> None:
        for entry in self._data(node).iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
            elif entry.name not in disks.SURVIVES_WIPE:
                entry.unlink()

    def lose_tail(self, node: NodeSpec, topic: str, keep: float) -> int:
        sizes = {file.as_posix(): file.stat().st_size for file in self._data(node).glob("*/*.log")}
        shorter = disks.shortened(sizes, topic, keep)
        for path, size in shorter.items():
            os.truncate(path, size)
        return sum(sizes[path] - size for path, size in shorter.items())

    def logs(self, node: NodeSpec, since: float | None = None) -> str:
        log = self._tracked(node).log()
        # Stamps sort as text, and "[2" cannot start a line of a stack trace.
        stamp = time.strftime("[%Y-%m-%dT%H:%M:%S", time.gmtime(since or 0))
        lines = dropwhile(
            lambda line: not line.startswith("[2") or line < stamp, log.splitlines(keepends=True)
        )
        return "".join(lines) if since else log

    def container_network(self) -> None:
        return None

    def _fetched(self, progress: Progress) -> Archive:
        if self._archive is None:
            jars.fetch(self._version, progress, self._env)
            self._archive = Archive(self._version, self._env)
        return self._archive

    def _format(self, node: NodeSpec, archive: Archive) -> None:
        """Copying what the storage tool once wrote saves a JVM start for every node."""
        data = self._data(node)
        if (data / "meta.properties").exists():
            return
        data.mkdir(parents=True, exist_ok=True)
        if "zookeeper" in node.roles:
            (data / "myid").write_text(f"{node.id}\n", encoding="ascii")
        elif not self._blueprint.spec.uses_zookeeper:
            # Only a controller reads the bootstrap records, and without them ELR stays off.
            if node.votes:
                archive.ensure(lambda _: None)  # a launch has done it, unless the data was deleted by hand
                shutil.copytree(archive.formatted, data, dirs_exist_ok=True)
            configuration.write_identity(data, self._blueprint.cluster_id, node.id)

    def _process(self, node: NodeSpec) -> Process:
        tracked = self._tracked(node)
        with suppress(psutil.NoSuchProcess):
            if process := tracked.find():
                return Process(
                    "paused" if process.status() == psutil.STATUS_STOPPED else "running", process.pid
                )
        identity = tracked.identity()
        return Process("down", exit_code=identity.exit_code() if identity else None)

    def _tracked(self, node: NodeSpec) -> Tracked:
        return Tracked(self._folder / "nodes" / node.name, self._blueprint.token)

    def _data(self, node: NodeSpec) -> Path:
        return self._tracked(node).folder / "data"
