"""What goes wrong as a node starts: Kafka refuses its settings, or the image's script exits or splits the quorum."""

from collections.abc import Iterator

from kafkalab.audit.checks.unread import refusals
from kafkalab.audit.findings import Finding, blocker, error
from kafkalab.audit.nodes import ROLES, VOTERS
from kafkalab.audit.sources.compose.images import APACHE, BITNAMI, CONFLUENT, DEBEZIUM
from kafkalab.audit.sources.compose.launch import is_stock, read_launch
from kafkalab.audit.sources.compose.node import ComposeNode
from kafkalab.audit.sources.compose.reading import ComposeReading

_CONFLUENT_REFUSES = ("KAFKA_PORT", "KAFKA_HOST", "KAFKA_ADVERTISED_PORT", "KAFKA_ADVERTISED_HOST")
_ENDED_AT_4_0 = ("bitnami/kafka", "bitnamilegacy/kafka")


def check(reading: ComposeReading) -> Iterator[Finding]:
    yield from refusals(reading)
    nodes = reading.kafka_nodes
    # Nodes share images, so each of these is told once.
    for findings in (map(_exits, nodes), (_formats_alone(reading, node) for node in nodes)):
        if finding := next(filter(None, findings), None):
            yield finding


def _exits(node: ComposeNode) -> Finding | None:
    """Variables on which an image's start script gives up."""
    if not is_stock(node.container):
        return None
    service, family, advertised = node.container, node.image.family, ["KAFKA_ADVERTISED_LISTENERS"]
    refused = list(_CONFLUENT_REFUSES) if family is CONFLUENT else []
    if family in (APACHE, CONFLUENT) and not node.is_broker:
        refused += advertised
    for variable in filter(service.variable, refused):
        text = service.environment[variable]
        message = f"The start script of {node.image} exits when {variable} is set, as it is on {node.name}."
        return blocker("will-not-start", text, message, f"remove {variable} from {service.name}")
    replaced = any(mount.target.startswith("/etc/confluent/docker") for mount in service.mounts)
    if family is not CONFLUENT or service.missing_env_files or replaced:
        return None
    for variable in (advertised if node.is_broker else []) + (["CLUSTER_ID"] if node.value(ROLES) else []):
        given = service.environment.get(variable)
        if not given or not (given.value or given.unset):
            message = f"The start script of {node.image} exits without {variable}, which {node.name} lacks."
            advice = f"set {variable} on {service.name}"
            if variable == "CLUSTER_ID":
                advice = "give every node the same CLUSTER_ID, from `kafka-storage random-uuid`"
            return blocker("will-not-start", node.place(), message, advice)
    return None


def _formats_alone(reading: ComposeReading, node: ComposeNode) -> Finding | None:
    """`kafka-storage format --standalone` makes a quorum of one, whatever voters the node is given."""
    variable, family = node.container.variable, node.image.family
    if not node.value(ROLES) or len(reading.kafka_nodes) == 1:
        return None
    several = node.votes and len(reading.quorum) > 1
    alone: bool | None = False
    if several and node.value(VOTERS) and "--standalone" in read_launch(node.container).script:
        alone, advice = True, "remove --standalone from its command"
    elif node.dialect.through == "command":
        return None
    elif family is DEBEZIUM:
        alone, advice = node.image_is_from(3, 2), f"use image: {node.image.path}:3.1, or apache/kafka"
    elif family is BITNAMI and several and not any(map(node.image.ends_with, _ENDED_AT_4_0)):
        told = variable("KAFKA_INITIAL_CONTROLLERS") or variable("KAFKA_KRAFT_VERSION") == "0"
        alone = False if told else node.image_is_from(4, 1)
        advice = "list the controllers in KAFKA_INITIAL_CONTROLLERS, or set KAFKA_KRAFT_VERSION to 0"
    if alone is False:
        return None
    fate = f"formats {node.name} as a quorum of its own, whatever {VOTERS} says"
    if alone is None:
        message = f"The tag of {node.image} does not tell its version, and a newer start script {fate}."
        return error("unknown", node.place(VOTERS), message, "pin the tag to a version")
    return blocker("quorum-mismatch", node.place(VOTERS), f"The start script of {node.image} {fate}.", advice)
