"""The runtime of `--attach`: faults on containers that exist. The Docker runtime adds making them."""

from collections.abc import Mapping, Sequence

from kafkalab.errors import UsageError
from kafkalab.runtimes.docker import engine
from kafkalab.runtimes.docker.compose_file import PORTS
from kafkalab.runtimes.docker.containers import Containers
from kafkalab.runtimes.docker.links import FilteredLinks
from kafkalab.runtimes.docker.volumes import Volumes
from kafkalab.runtimes.protocol import Blueprint, Container, Disks, Forwarder, Links, Processes, Progress
from kafkalab.runtimes.traits import ON_A_COPY
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.ports import Address


class ContainerRuntime:
    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint = blueprint
        self._nodes = Containers(blueprint, self._containers)
        self.processes: Processes = self._nodes
        self.links: Links = FilteredLinks(blueprint, self._nodes)
        self.forwarder: Forwarder | None = None
        self.disks: Disks = Volumes(blueprint, self._nodes)

    def launch(self, nodes: Sequence[NodeSpec], progress: Progress) -> None:
        raise UsageError("kafkalab will not add a node to an attached project", ON_A_COPY)

    def fetch(self, version: str, progress: Progress) -> None:
        raise UsageError("kafkalab will not upgrade an attached project", ON_A_COPY)

    def prune(self) -> None:
        """It has lost no node."""

    def voter_endpoint(self, node: NodeSpec) -> Address:
        return node.name, PORTS["controller"]

    def remove(self, *, keep_data: bool) -> None:
        with engine.doing("remove kafkalab's helper"):
            self._nodes.helper.remove_leftovers()

    def logs(self, node: NodeSpec, since: float | None = None) -> str:
        with engine.doing(f"read the log of {node.name}"):
            output: bytes = self._nodes.client.api.logs(self._nodes.id(node), since=since)
        return output.decode(errors="replace")

    def container_network(self) -> tuple[str, str] | None:
        return self._blueprint.container_network

    def _containers(self) -> Mapping[str, Container]:
        return self._blueprint.containers
