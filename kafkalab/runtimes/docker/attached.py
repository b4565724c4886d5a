"""The runtime of `--attach`: faults on containers that exist. The Docker runtime adds making them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from kafkalab.runtimes.docker import engine
from kafkalab.runtimes.docker.compose_file import PORTS
from kafkalab.runtimes.docker.containers import Containers
from kafkalab.runtimes.docker.links import FilteredLinks
from kafkalab.runtimes.docker.services import ComposeService
from kafkalab.runtimes.docker.volumes import Volumes
from kafkalab.runtimes.protocol import (
    Blueprint,
    Container,
    Custody,
    Disks,
    Forwarder,
    Links,
    Processes,
    Resident,
)
from kafkalab.runtimes.relayed import RelayedLinks
from kafkalab.runtimes.theirs import TheirRuntime
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.ports import Address


class ContainerRuntime(TheirRuntime):
    def __init__(self, blueprint: Blueprint, folder: Path) -> None:
        self._blueprint = blueprint
        self._nodes = Containers(blueprint, self._containers)
        self.processes: Processes = self._nodes
        self.links: Links = FilteredLinks(blueprint, self._nodes)
        self._relayed = RelayedLinks(blueprint, folder)
        self.forwarder: Forwarder | None = self._relayed if blueprint.forwarded else None
        self.custody: Custody | None = None
        self.disks: Disks = Volumes(blueprint, self._nodes)

    def voter_endpoint(self, node: NodeSpec) -> Address:
        return node.name, PORTS["controller"]

    def remove(self, *, keep_data: bool) -> None:
        self._relayed.end()
        with engine.doing("remove kafkalab's helper"):
            self._nodes.helper.remove_leftovers()

    def logs(self, node: NodeSpec, since: float | None = None) -> str:
        with engine.doing(f"read the log of {node.name}"):
            output: bytes = self._nodes.client.api.logs(self._nodes.id(node), since=since)
        return output.decode(errors="replace")

    def container_network(self) -> tuple[str, str] | None:
        return self._blueprint.container_network

    def resident(self, name: str) -> Resident:
        return ComposeService.beside(self._blueprint, name)

    def revive(self, ids: Sequence[str]) -> None:
        ComposeService(ids).revive()

    def way_to(self, address: Address) -> Address:
        return address

    def _containers(self) -> Mapping[str, Container]:
        return self._blueprint.containers
