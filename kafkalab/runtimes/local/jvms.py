"""The nodes of a local lab, each a JVM with a folder."""

import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from kafkalab import processes
from kafkalab.faults.effects import How
from kafkalab.paths import write_whole
from kafkalab.runtimes import credentials
from kafkalab.runtimes.forwarded import ForwardedLinks
from kafkalab.runtimes.local import configuration, jars, jvm
from kafkalab.runtimes.local.archive import Archive
from kafkalab.runtimes.protocol import Blueprint, Process, Progress
from kafkalab.runtimes.tracked import Tracked
from kafkalab.spec.cluster import NodeSpec


class Jvms:
    def __init__(self, blueprint: Blueprint, folder: Path, links: ForwardedLinks) -> None:
        self._blueprint, self._folder, self._links = blueprint, folder, links
        self._version = blueprint.spec.kafka
        self._env = processes.marked(blueprint.token, jvm.environment())
        self._archive: Archive | None = None

    def states(self) -> dict[str, Process]:
        return {node.name: self._process(node) for node in self._blueprint.spec.nodes}

    def signal(self, node: NodeSpec, how: How, grace: float = 0) -> bool:
        if how == "start":
            self.start(node)
        elif process := self.tracked(node).find():
            if how == "stop":
                return _stop(process, grace)
            {"kill": processes.kill, "pause": processes.freeze, "resume": psutil.Process.resume}[how](process)
        return True

    def start(self, node: NodeSpec) -> None:
        # A stale archive is left to the next launch. Training beside a running lab would starve its brokers.
        archive = self.fetched(lambda _: None)
        self._links.ensure()
        tracked, data = self.tracked(node), self.data(node)
        self._format(node, archive)
        config = tracked.folder / "server.properties"
        own = credentials.load(self._folder) if self._blueprint.spec.secured else None
        write_whole(config, configuration.node_file(self._blueprint, node, data, own), private=bool(own))
        main = jvm.ZOOKEEPER if "zookeeper" in node.roles else jvm.KAFKA
        tracked.spawn(jvm.command(self._version, archive.flags(), main, str(config)), jvm.environment())

    def tracked(self, node: NodeSpec) -> Tracked:
        return Tracked(self._folder / "nodes" / node.name, self._blueprint.token)

    def data(self, node: NodeSpec) -> Path:
        return self.tracked(node).folder / "data"

    def fetched(self, progress: Progress) -> Archive:
        if self._archive is None:
            jars.fetch(self._version, progress, self._env)
            self._archive = Archive(self._version, self._env)
        return self._archive

    def _format(self, node: NodeSpec, archive: Archive) -> None:
        """Copying what the storage tool once wrote saves a JVM start for every node."""
        data = self.data(node)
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
        tracked = self.tracked(node)
        with suppress(psutil.NoSuchProcess):
            if process := tracked.find():
                return Process(
                    "paused" if process.status() == psutil.STATUS_STOPPED else "running", process.pid
                )
        identity = tracked.identity()
        return Process("down", exit_code=identity.exit_code() if identity else None)


def _stop(process: psutil.Process, grace: float) -> bool:
    with suppress(psutil.NoSuchProcess):
        process.terminate()
    clean = processes.ended(process, grace)
    if not clean:
        processes.kill(process)
    return clean
