"""Which nodes form one cluster: follow the addresses that each has for its quorum."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kafkalab.audit.nodes import BOOTSTRAP, VOTERS, ZOOKEEPER_CONNECT, Setting
from kafkalab.audit.sources.compose.addresses import is_loopback, reached
from kafkalab.audit.sources.compose.node import ComposeNode
from kafkalab.audit.sources.compose.variables import from_text
from kafkalab.audit.sources.compose.zookeeper_service import SERVERS, ensemble

_MAX_LIST = 2000  # characters; no quorum needs more
_ENTRY = re.compile(r"(?:([0-9]{1,10})@)?(?:\w+://)?(\[[^\]]*\]|[\w.-]+)(?::([0-9]{1,5}))?(?::[\w-]+)?")


@dataclass(frozen=True)
class Contact:
    """One entry of a node's list of quorum members, and the names of the nodes that it leads to."""

    host: str
    port: int
    id: int | None
    nodes: tuple[str, ...]
    observer: bool = False

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def quorum_setting(node: ComposeNode) -> tuple[str, Setting] | None:
    """The setting in which this node names its quorum."""
    if node.is_zookeeper:
        names: tuple[str, ...] = (SERVERS,)
    elif node.value("process.roles"):
        # Bitnami's image formats a dynamic quorum with these voters.
        initial = node.container.environment.get("KAFKA_INITIAL_CONTROLLERS")
        if initial and initial.value and VOTERS not in node.settings:
            return VOTERS, from_text(initial, "KAFKA_INITIAL_CONTROLLERS")
        names = (VOTERS, BOOTSTRAP)
    else:
        names = (ZOOKEEPER_CONNECT,)
    return next(
        ((name, node.settings[name]) for name in names if name in node.settings and node.value(name) != ""),
        None,
    )


def contacts(node: ComposeNode, nodes: Sequence[ComposeNode], project: str) -> tuple[Contact, ...]:
    """Empty when the node names no quorum, or does so in a way that cannot be read."""
    listed = quorum_setting(node)
    if not listed or not listed[1].value or len(listed[1].value) > _MAX_LIST:
        return ()
    name, value = listed[0], listed[1].value
    zookeeper = name in (SERVERS, ZOOKEEPER_CONNECT)
    peers = [each for each in nodes if each.is_zookeeper == zookeeper]
    found = []
    if node.is_zookeeper:
        for position, (host, port, observer) in enumerate(ensemble(node), 1):
            targets = reached(host, port, node, peers, project)
            if is_loopback(host) and node.container.shares_network:
                # On one network stack only the position in the list tells the servers apart.
                targets = [each for each in peers if each.id == position]
            found.append(Contact(host, port, None, tuple(each.name for each in targets), observer))
        return tuple(found)
    addresses = value.partition("/")[0] if zookeeper and "://" not in value else value
    for part in filter(None, map(str.strip, addresses.split(","))):
        entry = _ENTRY.fullmatch(part)
        if not entry:
            return ()
        host, port = entry[2].strip("[]"), int(entry[3] or 2181)
        targets = reached(host, port, node, peers, project)
        found.append(
            Contact(host, port, int(entry[1]) if entry[1] else None, tuple(each.name for each in targets))
        )
    return tuple(found)


def clusters(nodes: Sequence[ComposeNode], known: dict[str, tuple[Contact, ...]]) -> list[list[ComposeNode]]:
    """The groups of nodes that hold a broker or a controller, each with its own quorum.

    Nodes whose quorum cannot be found are kept with the others, where the doubt stops a pass.
    """
    groups = {node.name: {node.name} for node in nodes}
    for name, entries in known.items():
        for other in (target for contact in entries for target in contact.nodes):
            if groups[name] is not groups[other]:
                joined = groups[name] | groups[other]
                groups |= dict.fromkeys(joined, joined)
    kafka = [node for node in nodes if not node.is_zookeeper]
    adrift = {
        node.name
        for node in kafka
        if len(groups[node.name]) == 1 and not any(contact.nodes for contact in known[node.name])
    }
    found: dict[tuple[frozenset[str], str], set[str]] = {}
    for node in kafka:
        if node.name not in adrift:
            # Clusters can share an ensemble under different paths.
            chroot = (
                "" if node.value("process.roles") else (node.value(ZOOKEEPER_CONNECT) or "").partition("/")[2]
            )
            servers = {each.name for each in nodes if each.is_zookeeper} & groups[node.name]
            found.setdefault((frozenset(groups[node.name]), chroot.strip("/")), servers).add(node.name)
    names = list(found.values()) or [{node.name for node in nodes}]
    return [[node for node in nodes if node.name in group | adrift] for group in names]
