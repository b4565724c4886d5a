"""Images that have no ZooKeeper mode, can no longer be pulled, or may change under the file."""

import re
from collections.abc import Iterator

from kafkalab.audit.findings import Finding, blocker, note, warning
from kafkalab.audit.nodes import ZOOKEEPER_CONNECT
from kafkalab.audit.sources.compose.images import APACHE, BITNAMI, CONFLUENT, DEBEZIUM, UNKNOWN, WURSTMEISTER
from kafkalab.audit.sources.compose.node import ComposeNode
from kafkalab.audit.sources.compose.reading import ComposeReading
from kafkalab.compose_reader.documents import Located
from kafkalab.spec import versions

_DOCKER_HUB_BITNAMI = re.compile(r"((index\.|registry-1\.)?docker\.io/)?bitnami/.*")
_LAST_CONFLUENT_WITH_ZOOKEEPER = "7.9.6"


def check(reading: ComposeReading) -> Iterator[Finding]:
    """Nodes share images, so each kind is told once."""
    for rule in (_needs_kraft, _withdrawn, _unpinned, _unknown):
        for node in (*reading.kafka_nodes, *reading.quorum):
            if finding := rule(node):
                yield finding
                break


def _place(node: ComposeNode) -> Located:
    return node.container.image or node


def _needs_kraft(node: ComposeNode) -> Finding | None:
    image = node.image
    if node.is_zookeeper or node.value("process.roles") or ZOOKEEPER_CONNECT not in node.settings:
        return None
    newest = image.floats and image.family in (CONFLUENT, BITNAMI, APACHE)
    newest |= image.family is DEBEZIUM and node.image_is_from(3, 2) is True
    stock_apache = image.family is APACHE and node.dialect.through != "command"
    if not (newest or stock_apache or versions.numbers(image.kafka or "") >= (4,)):
        return None
    last = {
        CONFLUENT: f"{image.path}:{_LAST_CONFLUENT_WITH_ZOOKEEPER}",
        APACHE: f"confluentinc/cp-kafka:{_LAST_CONFLUENT_WITH_ZOOKEEPER}",
        BITNAMI: "bitnamilegacy/kafka:3.9.0",
        DEBEZIUM: f"{image.path}:3.1",
    }.get(image.family)
    fate = "starts as a cluster of its own" if image.family is DEBEZIUM else "exits at once"
    message = f"{image} has no ZooKeeper mode, so {node.name} {fate}."
    advice = f"use image: {last}, or move to KRaft" if last else "use an image of Kafka 3.9, or move to KRaft"
    return blocker("latest-needs-kraft", _place(node), message, advice)


def _withdrawn(node: ComposeNode) -> Finding | None:
    if not _DOCKER_HUB_BITNAMI.fullmatch(node.image.path):
        return None
    message = f"The bitnami/ tags were withdrawn in August 2025: {node.image} starts only where it is cached."
    advice = f"use image: bitnamilegacy/{node.image.name}:{node.image.tag or 'latest'}, which gets no updates"
    return warning("bitnami-withdrawn", _place(node), message, advice)


def _unpinned(node: ComposeNode) -> Finding | None:
    # `image: ${IMAGE}` leaves the choice to the caller, and wurstmeister's latest will never move again.
    if node.is_zookeeper or node.container.image_is_variable or node.image.family in (UNKNOWN, WURSTMEISTER):
        return None
    if not node.image.floats:
        return None
    message = (
        f"{node.image} follows the newest release, so a pull can change Kafka's version and its defaults."
    )
    return warning("unpinned-kafka-image", _place(node), message, "pin the tag to a version")


def _unknown(node: ComposeNode) -> Finding | None:
    if node.is_zookeeper or node.image.family is not UNKNOWN or node.dialect.through == "command":
        return None
    if node.container.image and node.container.image.unset:
        message = f"The image of {node.name} needs ${node.container.image.unset[0]}, which is not set."
        return note("unknown-image", _place(node), message, "export it, or put it in .env")
    message = (
        f"The image of {node.name} is not one whose start script is known. "
        f"Its {node.dialect.prefix} variables are taken as settings, and nothing else is assumed."
    )
    return note("unknown-image", _place(node), message, "check that the image reads them so")
