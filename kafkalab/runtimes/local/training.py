"""The short life of the node whose classes go into the archive.

The JVM archives only what it has used. So the node does what a lab's nodes do first: it wins an election, leads one
partition, follows another, and takes records and a group's commit. A second node is there only as its peer.
"""

import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from kafkalab import processes
from kafkalab.cluster import probe, quorum, viewing
from kafkalab.cluster.admin import Admin
from kafkalab.cluster.groups import Coordinators, name_on
from kafkalab.cluster.wire import attempt
from kafkalab.errors import KafkalabError, LabError
from kafkalab.processes import ProcessId
from kafkalab.runtimes.local import configuration, jvm
from kafkalab.runtimes.protocol import LOOPBACK
from kafkalab.spec.ports import SPARE, PortPicker, is_free
from kafkalab.spec.settings import LEAN
from kafkalab.waiting import wait_until

_ANY_CLUSTER = "a2Fma2FsYWItdHJhaW5pbg"
_TRAINEE, _PEER = 1, 2
_TOPIC = "training"
_PATIENCE = 120


class Training:
    """`work` is an empty folder, which the caller removes."""

    def __init__(self, version: str, work: Path, env: Mapping[str, str]) -> None:
        self._version, self._work, self._env = version, work, env
        ports = PortPicker(is_free, familiar=False, among=SPARE)
        self._brokers = {node: (LOOPBACK, ports.pick("client")) for node in (_TRAINEE, _PEER)}
        self._voters = {node: (LOOPBACK, ports.pick("controller")) for node in (_TRAINEE, _PEER)}
        self._started: list[ProcessId] = []

    def format(self) -> Path:
        """A log folder as Kafka's storage tool leaves it."""
        arguments = ["format", f"--cluster-id={_ANY_CLUSTER}", "--config", str(self._config(_TRAINEE))]
        command = jvm.command(self._version, [], jvm.STORAGE_TOOL, *arguments)
        done = subprocess.run(command, env=self._env, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise LabError(
                f"{jvm.java()} could not run Kafka {self._version}'s storage tool",
                *(done.stdout + done.stderr).strip().splitlines()[:5],
                "Kafka needs Java 17 or later, and room in the cache folder",
            )
        return self._data(_TRAINEE)

    def run(self, classes: Path) -> bool:
        """After `format`. Whether the trainee ended well, having listed in `classes` all that it loaded."""
        shutil.copytree(self._data(_TRAINEE), self._data(_PEER))
        configuration.write_identity(self._data(_PEER), _ANY_CLUSTER, _PEER)
        try:
            trainee = self._start(_TRAINEE, [f"-XX:DumpLoadedClassList={classes}"])
            peer = self._start(_PEER, [])
            with suppress(KafkalabError):  # half a training still makes a sound archive
                self._exercise()
            # Without its peer the trainee has no quorum, and would wait for one as it stops.
            if peer.find() and (process := trainee.find()):
                process.terminate()
                processes.ended(process, _PATIENCE)
            return trainee.exit_code() in (0, 143)
        finally:
            for process in filter(None, (node.find() for node in self._started)):
                processes.kill(process)

    def _exercise(self) -> None:
        admin = Admin(lambda: self._brokers, zookeeper=False)
        groups = Coordinators(admin)
        self._wait(self._unlisted)
        admin.create_topic(_TOPIC, assignment=[(_TRAINEE, _PEER), (_PEER, _TRAINEE)])
        for partition, leader in enumerate((_TRAINEE, _PEER)):
            self._use(groups, leader, partition)
        probe.readable(self._brokers[_TRAINEE], (_TOPIC, 0), 0, 5)
        viewing.views(self._brokers, None)
        quorum.ask_raft(self._voters[_TRAINEE])
        admin.topic_settings(_TOPIC)
        groups.warm_up(_TRAINEE)

    def _unlisted(self) -> str | None:
        view = viewing.views(self._brokers, []).get(_TRAINEE)
        return None if view and len(view.brokers) == len(self._brokers) else "a broker is not listed"

    def _use(self, groups: Coordinators, leader: int, partition: int) -> None:
        """One group for each partition of the offsets topic, so that the trainee coordinates one."""
        key, group = (_TOPIC, partition), name_on(partition, len(self._brokers), "group")
        self._wait(lambda: probe.produce(self._brokers[leader], key, b"record", "all", 5).error)
        self._wait(lambda: attempt(lambda: groups.commit(group, key)))
        groups.delete(group)

    def _wait(self, obstacle: Callable[[], str | None]) -> None:
        def blocked() -> str | None:
            if not all(node.find() for node in self._started):
                raise LabError("a node of the training has exited")
            return obstacle()

        wait_until("the training's nodes", blocked, _PATIENCE)

    def _start(self, node: int, flags: Sequence[str]) -> ProcessId:
        command = jvm.command(self._version, flags, jvm.KAFKA, str(self._config(node)))
        self._started.append(processes.spawn(command, self._work / f"{node}.log", self._env))
        return self._started[-1]

    def _config(self, node: int) -> Path:
        voters = {voter: "{}:{}".format(*address) for voter, address in self._voters.items()}
        settings = {
            **LEAN,
            "node.id": node,
            "process.roles": "broker,controller",
            "listeners": "PLAINTEXT://{}:{},CONTROLLER://{}".format(*self._brokers[node], voters[node]),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": ",".join(f"{voter}@{address}" for voter, address in voters.items()),
            "controller.quorum.election.timeout.ms": 300 if node == _TRAINEE else 5000,
            "broker.heartbeat.interval.ms": 250,
            "replica.fetch.backoff.ms": 100,
            "replica.fetch.wait.max.ms": 100,
            "offsets.topic.num.partitions": len(self._brokers),
            "offsets.topic.replication.factor": len(self._brokers),
            "log.dirs": self._data(node),
        }
        file = self._work / f"{node}.properties"
        file.write_text(configuration.properties(settings), encoding="ascii")
        return file

    def _data(self, node: int) -> Path:
        return self._work / f"data-{node}"
