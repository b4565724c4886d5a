"""What the runtimes share whose nodes kafkalab did not make."""

from collections.abc import Sequence

from kafkalab.errors import UsageError
from kafkalab.runtimes.protocol import Progress
from kafkalab.runtimes.traits import ON_A_COPY
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.ports import Address


class TheirRuntime:
    def launch(self, nodes: Sequence[NodeSpec], progress: Progress) -> None:
        raise UsageError("kafkalab will not add a node to an attached project", ON_A_COPY)

    def fetch(self, version: str, progress: Progress) -> None:
        raise UsageError("kafkalab will not upgrade an attached project", ON_A_COPY)

    def prune(self) -> None:
        """It has lost no node."""

    def voter_endpoint(self, node: NodeSpec) -> Address:
        raise UsageError("kafkalab will not change the quorum of an attached project", ON_A_COPY)
