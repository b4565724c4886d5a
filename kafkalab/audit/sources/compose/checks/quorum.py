"""Whether the members of the metadata quorum agree on who they are."""

from collections.abc import Iterator

from kafkalab.audit.checks.quorum import duplicate_ids, quorum_size
from kafkalab.audit.findings import Finding, Severity, blocker, edits_for
from kafkalab.audit.nodes import VOTERS, ZOOKEEPER_CONNECT
from kafkalab.audit.sources.compose.images import APACHE, BITNAMI, CONFLUENT, DEBEZIUM
from kafkalab.audit.sources.compose.launch import is_stock
from kafkalab.audit.sources.compose.membership import quorum_setting
from kafkalab.audit.sources.compose.node import ComposeNode
from kafkalab.audit.sources.compose.reading import ComposeReading
from kafkalab.audit.sources.compose.zookeeper_service import SERVERS, servers_variable
from kafkalab.compose_reader.documents import Located
from kafkalab.phrases import listed


def check(reading: ComposeReading, survive: int) -> Iterator[Finding]:
    yield from duplicate_ids(reading, "give each node a service and an id of its own")
    if any(not doubt.settings for doubt in reading.doubts):
        return  # the doubt is about the quorum itself, so its members are not known
    yield from _ensemble(reading) if reading.mode == "zookeeper" else _voters(reading)
    yield from _cluster_ids(reading)
    if reading.quorum:
        how = f"and name them all in {_quorum_lists(reading)}"
        yield from quorum_size(reading, survive, _place(reading.quorum[0]), how, "services")
    yield from _partly_listed(reading, survive)


def _place(node: ComposeNode) -> Located:
    found = quorum_setting(node)
    return found[1] if found else node.place()


def _quorum_lists(reading: ComposeReading) -> str:
    """The variables that list the quorum, as these images spell them."""
    node = reading.kafka_nodes[0]
    setting = ZOOKEEPER_CONNECT if reading.mode == "zookeeper" else VOTERS
    name = (node.settings[setting].variable if setting in node.settings else None) or setting
    if setting == VOTERS:
        return f"every node's {name}"
    return f"their own {servers_variable(reading.quorum[0].image)} and in the brokers' {name}"


def _partly_listed(reading: ComposeReading, survive: int) -> Iterator[Finding]:
    partial = reading.lifelines
    if not partial:
        return
    known = min(partial, key=len)
    node = reading.node(partial[known])
    message = (
        f"{node.name} knows only {listed(known)}, of {len(reading.quorum)} ZooKeeper servers, "
        "and can reach no other when that fails."
    )
    _, slash, chroot = (node.value(ZOOKEEPER_CONNECT) or "").partition("/")
    servers = ",".join(f"{each.service}:{each.client_port}" for each in reading.quorum) + slash + chroot
    edits = edits_for([(each, {ZOOKEEPER_CONNECT: servers}) for each in reading.brokers])
    severity = Severity.ERROR if len(known) <= survive else Severity.WARNING
    yield Finding(severity, "partial-zookeeper-connect", _place(node), message, "", edits, ZOOKEEPER_CONNECT)


def _ensemble(reading: ComposeReading) -> Iterator[Finding]:
    everyone = {node.name for node in reading.quorum}
    for node in reading.quorum if len(everyone) > 1 else ():
        if SERVERS in node.settings and node.value(SERVERS) is None:
            continue
        if missing := sorted(everyone - reading.known_to(node) - {node.name}):
            message = (
                f"{node.name} does not list {listed(missing)} as a peer, so the ZooKeeper servers "
                "are not one ensemble, and brokers that reach different ones form different clusters."
            )
            advice = f"give every server the same full {servers_variable(node.image)}"
            yield blocker("quorum-mismatch", _place(node), message, advice)
            return


def _voters(reading: ComposeReading) -> Iterator[Finding]:
    for node in reading.kafka_nodes:
        found = quorum_setting(node)
        if found and found[0] == VOTERS and (trouble := _voter_trouble(reading, node)):
            advice = f"give every node the same {VOTERS}: ID@SERVICE:PORT for each controller"
            yield blocker("quorum-mismatch", _place(node), f"In {VOTERS} of {node.name}, {trouble}.", advice)
            return


def _voter_trouble(reading: ComposeReading, node: ComposeNode) -> str | None:
    contacts = reading.contacts[node.name]
    for contact in contacts:
        targets = [reading.node(name) for name in contact.nodes]
        target = next((each for each in targets if each.id in (None, contact.id)), targets[0])
        if target.id not in (None, contact.id):
            return (
                f"voter {contact.id} is at {contact}, which leads to {target.name}, whose id is {target.id}"
            )
        if not target.votes and target.value("process.roles"):
            return f"voter {contact.id} is {target.name}, which lacks the controller role"
        ports = {listener.port for listener in target.listeners if listener.controller}
        if ports and contact.port not in ports | {target.published.get(port or 0) for port in ports}:
            return (
                f"voter {contact.id} is at {contact}, which is not the controller listener of {target.name}"
            )
    missing = [each.name for each in reading.quorum if each.name not in reading.known_to(node)]
    return f"the controller {missing[0]} is missing" if contacts and missing else None


def _cluster_ids(reading: ComposeReading) -> Iterator[Finding]:
    """KRaft nodes talk only to nodes that were formatted with the same cluster id."""
    nodes = [node for node in reading.nodes if node.value("process.roles") and _runs_stock(node)]
    ids: dict[str, ComposeNode] = {}
    for node in nodes:
        bitnami, service = node.image.family is BITNAMI, node.container
        names = ("KAFKA_KRAFT_CLUSTER_ID", "KAFKA_CLUSTER_ID") if bitnami else ("CLUSTER_ID",)
        text = next((service.environment[name] for name in names if service.variable(name)), None)
        if text and ids.setdefault(text.value, node) is node and len(ids) > 1:
            first = next(iter(ids.values()))
            message = f"{node.name} and {first.name} have different cluster ids, so they refuse each other."
        elif not text and bitnami and len(nodes) > 1 and not service.missing_env_files:
            message = f"{node.name} has no cluster id, so it makes up its own, and the other nodes refuse it."
        else:
            continue
        yield blocker("cluster-id-mismatch", text or node, message, f"give every node the same {names[0]}")
        return


def _runs_stock(node: ComposeNode) -> bool:
    return is_stock(node.container) and node.image.family in (APACHE, BITNAMI, CONFLUENT, DEBEZIUM)
