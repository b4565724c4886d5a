"""The disks of containers, reached through a helper that has their volumes."""

from kafkalab.faults.effects import DiskChange, Shorten
from kafkalab.runtimes import disks
from kafkalab.runtimes.docker import engine
from kafkalab.runtimes.docker.compose_file import KAFKA_DATA, ZOOKEEPER_DATA
from kafkalab.runtimes.docker.containers import Containers
from kafkalab.runtimes.protocol import Blueprint
from kafkalab.spec.cluster import NodeSpec


class Volumes:
    def __init__(self, blueprint: Blueprint, containers: Containers) -> None:
        self._traits, self._nodes = blueprint.traits, containers

    def change(self, node: NodeSpec, change: DiskChange) -> None:
        self._traits.require([change])  # a user's data must be safe whoever calls
        if isinstance(change, Shorten):
            listing = self._run(node, "find \"$1\" -name '*.log' -exec stat -c '%s %n' {} +", KAFKA_DATA)
            sizes = {path: int(size) for size, path in (line.split(" ", 1) for line in listing.splitlines())}
            pairs = [
                text for path, size in disks.new_sizes(sizes, change).items() for text in (str(size), path)
            ]
            self._run(node, 'while [ $# -gt 0 ]; do truncate -s "$1" "$2"; shift 2; done', *pairs)
        else:
            folders = ZOOKEEPER_DATA.values() if "zookeeper" in node.roles else [KAFKA_DATA]
            spared = " ".join(f"! -name {name}" for name in disks.SURVIVES_WIPE)
            self._run(node, f'find "$@" -mindepth 1 -maxdepth 1 {spared} -exec rm -rf {{}} +', *folders)

    def _run(self, node: NodeSpec, script: str, *arguments: str) -> str:
        with engine.doing(f"reach the disk of {node.name}"):
            volumes = [self._nodes.id(node)]
            return self._nodes.helper.run(script, *arguments, volumes_from=volumes, network_mode="none")
