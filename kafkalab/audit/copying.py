"""What a lab takes from someone's files, beyond their shape: all that decides a migration or an upgrade."""

import re
from collections.abc import Mapping
from dataclasses import replace

from kafkalab.audit.definitions import definitions
from kafkalab.audit.listeners import split
from kafkalab.audit.nodes import BOOTSTRAP, RACK, ROLES, VOTERS, ZOOKEEPER_CONNECT, Node, Origin
from kafkalab.audit.reading import Reading
from kafkalab.spec import origin
from kafkalab.spec.flags import MAX_BROKERS, MAX_LOG_DIRS
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.settings import (
    AUTHORIZER,
    KRAFT_AUTHORIZER,
    OPEN_BY_DEFAULT,
    PROTOCOL_VERSION,
    ZOOKEEPER_AUTHORIZER,
)
from kafkalab.spec.versions import DEFAULT, LAST_WITH_ZOOKEEPER

# The lab's nodes and clients have none of the user's logins, so only the ACLs that are made in the lab restrict them.
# Unless this is off, ZooKeeper mode keeps the ids above 1000 for itself.
_GENERATE_IDS = "broker.id.generation.enable"
# Settings that take any text, and that a runbook may need.
_KAFKAS_OWN = re.compile(
    r"(advertised\.)?listeners$|(listener|broker|controller|control|inter|security|zookeeper|ssl|sasl)\."
    r"|log\.(dir|message)"
    r"|(process\.roles|super\.users|allow\.everyone\..*|config\.providers|.*\.class(\.name)?)$"
)


def closer_copy(
    reading: Reading[Node], options: ClusterOptions, names: Mapping[str, str]
) -> tuple[ClusterOptions, list[str]]:
    """From the options and the names of `Reading.lab_options`. Also returns the user's settings that are left out."""
    own = {lab: reading.node(name) for lab, name in names.items()}
    kafka_nodes = {lab: node for lab, node in own.items() if not node.is_zookeeper}
    first, zookeeper = reading.brokers[0], reading.mode == "zookeeper"
    settings, kept = dict(options.settings), {ROLES, RACK, "log.dirs", ZOOKEEPER_CONNECT}

    ids = {lab: node.id for lab, node in kafka_nodes.items() if node.id is not None}
    if len(set(ids.values())) < len(kafka_nodes):
        ids = {}
    else:
        options = replace(options, nodes=tuple(replace(n, id=ids.get(n.name, n.id)) for n in options.nodes))
        kept |= {"node.id", "broker.id"}
        if zookeeper and max(ids.values()) + MAX_BROKERS > 1000:
            settings[_GENERATE_IDS] = "false"

    if first.value(AUTHORIZER) == (ZOOKEEPER_AUTHORIZER if zookeeper else KRAFT_AUTHORIZER):
        settings |= {AUTHORIZER: first.value(AUTHORIZER) or "", OPEN_BY_DEFAULT: "true"}
    protocol = first.value(PROTOCOL_VERSION) or ""
    if zookeeper and re.fullmatch(r"[123]\.[0-9](\.[0-9])?(-IV[0-9])?", protocol):
        settings[PROTOCOL_VERSION] = protocol

    disks = min(max(len(split(node.value("log.dirs"))) for node in reading.brokers), MAX_LOG_DIRS)
    path = re.fullmatch(r"[^/]*((?:/[\w-][\w.-]*)+)", first.value(ZOOKEEPER_CONNECT) or "", re.ASCII)
    copied = origin.Origin(
        {lab: origin.OwnNode(_name(node), ids.get(lab), _written(node)) for lab, node in own.items()},
        path[1] if path and zookeeper else "",
    )
    dropped = {
        key
        for node in kafka_nodes.values()
        for key, value in _written(node).items()
        if key not in kept and (value is None or settings.get(key, "").lower() != value.lower())
    }
    dynamic = first.value(BOOTSTRAP) and not first.value(VOTERS) and reading.mode == "kraft"
    closer = replace(
        options,
        settings=settings,
        log_dirs=disks if disks > 1 else None,
        quorum="dynamic" if dynamic else None,
        # An operator writes its nodes' settings, and makes such changes by its own procedures.
        origin=copied if first.value(ROLES) or first.value(ZOOKEEPER_CONNECT) else None,
    )
    return closer, sorted(dropped)


def _name(node: Node) -> str:
    """A ZooKeeper server that only a broker's file names is known by its host."""
    return re.sub(r"^zookeeper@(.*?)(:[0-9]+)?$", r"\1", node.name)


def _written(node: Node) -> dict[str, str | None]:
    if node.is_zookeeper:
        return {}
    known = {
        key: each.value if _harmless(key, each.value or "") else None
        for key, each in node.settings.items()
        if each.origin is not Origin.KAFKA
    }
    return {**known, **dict.fromkeys(node.secrets)}


def _harmless(key: str, value: str) -> bool:
    """A plugin's setting may hold a secret under any name, and so may a URL."""
    typed = any(key in definitions(each) for each in (LAST_WITH_ZOOKEEPER, DEFAULT))
    return bool(typed or _KAFKAS_OWN.match(key)) and not re.search("://[^/]*@", value)
