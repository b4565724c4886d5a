"""The nodes of a local lab, each a JVM with a folder."""

import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from kafkalab import processes
from kafkalab.faults.effects import How
from kafkalab.paths import write_whole
from kafkalab.runtimes import credentials
from kafkalab.runtimes.local import configuration, formatting, jars, jvm
from kafkalab.runtimes.local.archive import Archive
from kafkalab.runtimes.protocol import Blueprint, Process, Progress
from kafkalab.runtimes.tracked import Tracked
from kafkalab.spec.cluster import NodeSpec


class Jvms:
    def __init__(self, blueprint: Blueprint, folder: Path) -> None:
        self._blueprint, self._folder = blueprint, folder
        self._env = processes.marked(blueprint.token, jvm.environment())
        self._archives: dict[str, Archive] = {}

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
        version = self._blueprint.spec.version_of(node)
        archive = self.fetched(version, lambda _: None)
        tracked, data = self.tracked(node), self.data(node)
        self._format(node, archive)
        config = tracked.folder / "server.properties"
        own = credentials.load(self._folder) if self._blueprint.spec.secured else None
        write_whole(config, configuration.node_file(self._blueprint, node, data, own), private=bool(own))
        main = jvm.ZOOKEEPER if "zookeeper" in node.roles else jvm.KAFKA
        tracked.spawn(jvm.command(version, archive.flags(), main, str(config)), jvm.environment())

    def tracked(self, node: NodeSpec) -> Tracked:
        return Tracked(self._folder / "nodes" / node.name, self._blueprint.token)

    def data(self, node: NodeSpec) -> Path:
        return self.tracked(node).folder / "data"

    def fetched(self, version: str, progress: Progress) -> Archive:
        if version not in self._archives:
            jars.fetch(version, progress, self._env)
            self._archives[version] = Archive(version, self._env)
        return self._archives[version]

    def prune(self) -> None:
        for folder in self._folder.glob("nodes/*"):
            if all(node.name != folder.name for node in self._blueprint.spec.nodes):
                if process := Tracked(folder, self._blueprint.token).find():
                    processes.kill(process)
                shutil.rmtree(folder)

    def _format(self, node: NodeSpec, archive: Archive) -> None:
        if node.votes and self._blueprint.spec.dynamic:
            formatting.format_voter(self._blueprint, node, self.data(node), archive, self._env)
        else:
            formatting.format_node(self._blueprint, node, self.data(node), archive)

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
