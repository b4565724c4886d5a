"""The runtime of `--kubernetes`: faults on the pods of a cluster that Strimzi made."""

import re
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from kafkalab.faults.effects import DiskChange
from kafkalab.runtimes.kubernetes.custody import StrimziCustody
from kafkalab.runtimes.kubernetes.deployments import Deployment, pipe_to_service
from kafkalab.runtimes.kubernetes.links import PodLinks
from kafkalab.runtimes.kubernetes.pods import Pods
from kafkalab.runtimes.kubernetes.strimzi import Strimzi
from kafkalab.runtimes.protocol import (
    LOOPBACK,
    Blueprint,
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


class KubernetesRuntime(TheirRuntime):
    def __init__(self, blueprint: Blueprint, folder: Path) -> None:
        assert blueprint.kubernetes
        self._blueprint, self._cluster, self._earlier = (
            blueprint,
            Strimzi(blueprint.kubernetes),
            folder / "logs",
        )
        self._pods, self._relayed = (
            Pods(self._cluster, blueprint.spec, self._earlier),
            RelayedLinks(blueprint, folder),
        )
        self._custody = StrimziCustody(self._cluster, blueprint.token, self._pods, self._relayed)
        self._pipe = cache(lambda name, port: pipe_to_service(self._cluster.api, name, port))
        self.processes: Processes = self._pods
        self.links: Links = PodLinks(self._cluster, blueprint.spec, self._relayed, folder)
        self.disks: Disks = self
        self.forwarder: Forwarder | None = self._relayed
        self.custody: Custody | None = self._custody

    def change(self, node: NodeSpec, change: DiskChange) -> None:
        """Every kind is refused."""
        self._blueprint.traits.require([change])

    def remove(self, *, keep_data: bool) -> None:
        self._custody.release()
        self._relayed.end()
        shutil.rmtree(self._earlier, ignore_errors=True)

    def logs(self, node: NodeSpec, since: float | None = None) -> str:
        return self._pods.logs(node, since)

    def container_network(self) -> None:
        return None

    def resident(self, name: str) -> Resident:
        (deployment := Deployment(self._cluster.api, name, self._cluster.place.name)).require()
        return deployment

    def revive(self, ids: Sequence[str]) -> None:
        for name in ids:
            Deployment(self._cluster.api, name, self._cluster.place.name).revive()

    def way_to(self, address: Address) -> Address:
        namespace = re.escape(self._cluster.place.namespace)
        found = re.fullmatch(rf"([a-z0-9-]+)(?:\.{namespace})?\.svc(?:\.cluster\.local)?", address[0].lower())
        return (LOOPBACK, self._pipe(found[1], address[1]).port) if found else address
