"""The Kafka cluster in a Compose project: its nodes, its settings, and where each came from."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from kafkalab.audit import membership
from kafkalab.audit.addresses import is_loopback, named
from kafkalab.audit.compose.project import Project, load_project
from kafkalab.audit.compose.service import Service
from kafkalab.audit.compose.text import shown
from kafkalab.audit.doubts import Doubt, doubts
from kafkalab.audit.effective import Effective, effective_settings
from kafkalab.audit.images import Image
from kafkalab.audit.kafka_service import kafka_node, runs_kafka
from kafkalab.audit.lab_shape import lab_options
from kafkalab.audit.launch import read_launch
from kafkalab.audit.membership import Contact
from kafkalab.audit.nodes import UNCLEAN, ZOOKEEPER_CONNECT, Node
from kafkalab.audit.zookeeper_service import runs_zookeeper, zookeeper_node
from kafkalab.errors import InputError, UsageError, suggest
from kafkalab.spec import versions
from kafkalab.spec.cluster import ClusterSpec, NodeSpec
from kafkalab.spec.options import ClusterOptions

MAX_NODES = 200
# Where Kafka starts when it numbers brokers itself.
_FIRST_GENERATED_ID = 1001


@dataclass(frozen=True)
class Reading:
    """`contacts` holds each node's list of quorum members; `others` the services that are no nodes."""

    project: str
    files: tuple[Path, ...]
    nodes: tuple[Node, ...]
    contacts: Mapping[str, tuple[Contact, ...]] = field(repr=False)
    others: tuple[Service, ...] = field(default=(), repr=False)

    @property
    def brokers(self) -> tuple[Node, ...]:
        return tuple(node for node in self.nodes if node.is_broker)

    @property
    def quorum(self) -> tuple[Node, ...]:
        return tuple(node for node in self.nodes if node.votes)

    @property
    def kafka_nodes(self) -> tuple[Node, ...]:
        return tuple(node for node in self.nodes if not node.is_zookeeper)

    @property
    def mode(self) -> str:
        """A `ClusterSpec` mode, or `unknown`."""
        if any(node.value("process.roles") for node in self.nodes):
            return ClusterSpec(
                "", tuple(NodeSpec(node.name, 0, node.roles) for node in self.kafka_nodes)
            ).mode
        zookeeper = any(node.is_zookeeper or ZOOKEEPER_CONNECT in node.settings for node in self.nodes)
        return "zookeeper" if zookeeper else "unknown"

    @cached_property
    def kafka(self) -> str | None:
        """The oldest version among the nodes; None when any tag does not tell."""
        found = [node.image.kafka for node in self.kafka_nodes]
        return min(filter(None, found), key=versions.numbers) if all(found) else None

    @cached_property
    def effective(self) -> dict[str, Effective]:
        return effective_settings(self.kafka_nodes, self.kafka)

    @cached_property
    def doubts(self) -> tuple[Doubt, ...]:
        """What a verdict would need, and the files do not tell."""
        return tuple(doubts(self.nodes, self.contacts, self.effective))

    @property
    def detour(self) -> str | None:
        """A host that one node dials to reach another and that is no node's name, such as the machine's own."""
        dialled = [
            (node, contact.host) for node in self.nodes for contact in self.contacts.get(node.name, ())
        ]
        dialled += [
            (node, listener.advertised_host)
            for node in self.brokers
            for listener in node.listeners
            if listener.inter_broker and listener.advertised_host and len(self.brokers) > 1
        ]
        for node, host in dialled:
            if not is_loopback(host) and not named(host, node, self.nodes, self.project):
                return host
        return None

    def node(self, name: str) -> Node:
        for node in self.nodes:
            if node.name == name:
                return node
        raise UsageError(f'there is no node "{name}"', suggest(name, (node.name for node in self.nodes)))

    def spec(self) -> ClusterSpec:
        """The cluster under its own names. An id that the files leave to Kafka is a placeholder from 1001."""
        if self.doubts:
            lines = (f"{doubt.message} ({doubt.file}:{doubt.line})" for doubt in self.doubts)
            raise UsageError("the files leave part of this cluster unknown", *lines, "see: kafkalab audit")
        first = max(_FIRST_GENERATED_ID, *((node.id or 0) + 1 for node in self.nodes))
        unused = iter(range(first, first + len(self.nodes)))
        nodes = tuple(
            NodeSpec(node.name, next(unused) if node.id is None else node.id, node.roles, node.rack)
            for node in self.nodes
        )
        settings = {key: str(each.value) for key, each in self.effective.items()}
        unclean = any((node.value(UNCLEAN) or "").lower() == "true" for node in self.nodes)
        assumed = versions.LAST_WITH_ZOOKEEPER if self.mode == "zookeeper" else versions.DEFAULT
        return ClusterSpec(self.kafka or assumed, nodes, settings | {UNCLEAN: str(unclean).lower()}, "own")

    def lab_options(self) -> tuple[ClusterOptions, dict[str, str]]:
        """A lab of the same shape, and the file's name for each of the lab's nodes."""
        return lab_options(self.spec())


def read_cluster(
    files: Sequence[Path],
    *,
    env: Mapping[str, str] | None = None,
    profiles: Sequence[str] = (),
    project_name: str | None = None,
    env_files: Sequence[Path] = (),
    cluster: str | None = None,
) -> Reading:
    """Read the files, or with none those that Compose would find here.

    `cluster` names any one of its brokers, for a project that holds more than one cluster.
    """
    project = load_project(files, os.environ if env is None else env, profiles, project_name, env_files)
    nodes = _nodes(project.services)
    if all(node.is_zookeeper for node in nodes):
        raise _no_kafka(project)
    contacts = {node.name: membership.contacts(node, nodes, project.name) for node in nodes}
    chosen = _choose(membership.clusters(nodes, contacts), cluster)
    if problems := [problem for node in chosen for problem in node.container.refusals]:
        raise InputError(list(dict.fromkeys(problems)))
    # An observer has no vote, so the quorum does not count it.
    observers = {
        name for each in contacts.values() for contact in each if contact.observer for name in contact.nodes
    }
    services = {node.service for node in nodes}
    others = tuple(service for service in project.services if service.name not in services)
    kept = tuple(node for node in chosen if node.name not in observers)
    return Reading(project.name, project.files, kept, contacts, others)


def _nodes(services: Sequence[Service]) -> list[Node]:
    nodes: list[Node] = []
    for service in services:
        node = _node(service)
        if node is None:
            continue
        if len(nodes) + service.replicas > MAX_NODES:
            raise UsageError(
                f"the project has more than the limit of {MAX_NODES} nodes", "audit a part of it"
            )
        if service.replicas == 1:
            nodes.append(node)
        else:
            nodes += [replace(node, name=f"{service.name}-{n}") for n in range(1, service.replicas + 1)]
    return nodes


def _node(service: Service) -> Node | None:
    # With `build`, the image is only the name that the result is given.
    image = Image.parse(service.image.value) if service.image and not service.built else Image()
    if (
        service.image
        and service.image.refusal
        and any(name.startswith("KAFKA_") for name in service.environment)
    ):
        service.image.checked()
    launch = read_launch(service)
    if runs_kafka(service, image, launch):
        return kafka_node(service, image, launch)
    return zookeeper_node(service, image, launch) if runs_zookeeper(service, image, launch) else None


def _choose(groups: list[list[Node]], wanted: str | None) -> list[Node]:
    names = [[node.name for node in group if not node.is_zookeeper] for group in groups]
    if wanted is not None:
        for group in groups:
            if any(wanted in (node.name, node.service) and not node.is_zookeeper for node in group):
                return group
        raise UsageError(
            f'there is no broker "{wanted}"', suggest(wanted, (name for each in names for name in each))
        )
    if len(groups) > 1:
        raise UsageError(
            f"the project holds {len(groups)} separate clusters, each with a quorum of its own",
            *(f"cluster {number}: {', '.join(each)}" for number, each in enumerate(names, 1)),
            f"pick one by any of its brokers: kafkalab audit --cluster {names[0][0]}",
            "if they should be one, give them all the same controller.quorum.voters or zookeeper.connect",
        )
    return groups[0]


def _no_kafka(project: Project) -> UsageError:
    files = ", ".join(map(shown, project.files))
    for service in project.inactive:
        if (node := _node(service)) and not node.is_zookeeper:
            return UsageError(
                f"the Kafka services of {files} are in profiles that are not active",
                f"add --profile {service.profiles[0]}, or set COMPOSE_PROFILES",
            )
    for service in project.services:
        if service.image and service.image.unset:
            return UsageError(
                f"no Kafka broker was found in {files}, and the image of {service.name} is not known",
                f"set {service.image.unset[0]}, or put it in .env",
            )
    return UsageError(
        f"there is no Kafka broker in {files}",
        "a broker has a Kafka image, or KAFKA_ variables that give its id and its roles or ZooKeeper",
    )
