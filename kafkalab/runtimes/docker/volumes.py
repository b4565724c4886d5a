"""The disks of containers, reached through a helper that has their volumes."""

from kafkalab.faults.effects import Break, DiskChange, Repair, Shorten
from kafkalab.runtimes import disks
from kafkalab.runtimes.docker import engine
from kafkalab.runtimes.docker.compose_file import KAFKA_DATA, ZOOKEEPER_DATA
from kafkalab.runtimes.docker.containers import Containers
from kafkalab.runtimes.protocol import Blueprint
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.settings import log_folders


class Volumes:
    def __init__(self, blueprint: Blueprint, containers: Containers) -> None:
        self._traits, self._spec, self._nodes = blueprint.traits, blueprint.spec, containers

    def change(self, node: NodeSpec, change: DiskChange) -> None:
        self._traits.require([change])  # a user's data must be safe whoever calls
        folders = log_folders(self._spec, node, KAFKA_DATA)
        if isinstance(change, Break):
            held = self._run(node, 'find "$@" -mindepth 1 -maxdepth 1 -type d', *folders).splitlines()
            blocker = f"{disks.directory_to_break(held, change)}/{disks.BLOCKER}"
            # The broker may be writing the file of that name just now.
            self._run(node, 'mkdir -p "$1" || { sleep 1; mkdir -p "$1"; }', blocker)
        elif isinstance(change, Repair):
            self._run(node, 'rm -rf "$@"', *(f"{folder}/{disks.BLOCKER}" for folder in folders))
        elif isinstance(change, Shorten):
            listing = self._run(node, "find \"$1\" -name '*.log' -exec stat -c '%s %n' {} +", KAFKA_DATA)
            sizes = {path: int(size) for size, path in (line.split(" ", 1) for line in listing.splitlines())}
            pairs = [
                text for path, size in disks.new_sizes(sizes, change).items() for text in (str(size), path)
            ]
            self._run(node, 'while [ $# -gt 0 ]; do truncate -s "$1" "$2"; shift 2; done', *pairs)
        else:
            folders = list(ZOOKEEPER_DATA.values()) if "zookeeper" in node.roles else folders
            spared = " ".join(f"! -name {name}" for name in disks.SURVIVES_WIPE)
            self._run(node, f'find "$@" -mindepth 1 -maxdepth 1 {spared} -exec rm -rf {{}} +', *folders)

    def _run(self, node: NodeSpec, script: str, *arguments: str) -> str:
        with engine.doing(f"reach the disk of {node.name}"):
            volumes = [self._nodes.id(node)]
            return self._nodes.helper.run(script, *arguments, volumes_from=volumes, network_mode="none")
