"""The Kafka cluster in a Compose project: its nodes, its settings, and where each came from."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kafkalab.audit.checks import replication
from kafkalab.audit.findings import Finding
from kafkalab.audit.nodes import MAX_NODES
from kafkalab.audit.sources.compose import membership
from kafkalab.audit.sources.compose.checks import images, network, quorum, startup, storage, topics, unread
from kafkalab.audit.sources.compose.doubts import doubts
from kafkalab.audit.sources.compose.images import Image
from kafkalab.audit.sources.compose.kafka_service import kafka_node, runs_kafka
from kafkalab.audit.sources.compose.launch import read_launch
from kafkalab.audit.sources.compose.node import ComposeNode
from kafkalab.audit.sources.compose.reading import ComposeReading
from kafkalab.audit.sources.compose.zookeeper_service import runs_zookeeper, zookeeper_node
from kafkalab.compose_reader.documents import shown
from kafkalab.compose_reader.project import Project, load_project
from kafkalab.compose_reader.service import Service
from kafkalab.errors import InputError, UsageError, suggest
from kafkalab.spec import versions


def read_cluster(
    files: Sequence[Path],
    *,
    env: Mapping[str, str] | None = None,
    profiles: Sequence[str] = (),
    project_name: str | None = None,
    env_files: Sequence[Path] = (),
    cluster: str | None = None,
) -> ComposeReading:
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
    found = [node.image.kafka for node in kept if not node.is_zookeeper]
    return ComposeReading(
        project=project.name,
        files=project.files,
        nodes=kept,
        kafka=min(filter(None, found), key=versions.numbers) if all(found) else None,
        check=_check,
        member_doubts=tuple(doubts(kept, contacts)),
        contacts=contacts,
        others=others,
    )


def _check(reading: ComposeReading, survive: int) -> Iterator[Finding]:
    yield from unread.check(reading, survive)
    yield from startup.check(reading)
    yield from replication.check(reading, survive)
    yield from topics.check(reading)
    yield from quorum.check(reading, survive)
    yield from network.check(reading)
    yield from storage.check(reading)
    yield from images.check(reading)


def _nodes(services: Sequence[Service]) -> list[ComposeNode]:
    nodes: list[ComposeNode] = []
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


def _node(service: Service) -> ComposeNode | None:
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


def _choose(groups: list[list[ComposeNode]], wanted: str | None) -> list[ComposeNode]:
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
