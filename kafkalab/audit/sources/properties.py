"""A set of server.properties files, one for each broker and controller."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from kafkalab.audit.checks import replication
from kafkalab.audit.checks.quorum import duplicate_ids, quorum_size
from kafkalab.audit.checks.unread import misspelt, refusals, unknowns
from kafkalab.audit.effective import readers
from kafkalab.audit.findings import Finding, note, warning
from kafkalab.audit.listeners import split
from kafkalab.audit.nodes import BOOTSTRAP, MAX_NODES, ROLES, VOTERS, ZOOKEEPER_CONNECT, Line, Node, Setting
from kafkalab.audit.reading import Reading
from kafkalab.audit.sources import properties_members as members
from kafkalab.audit.sources.settings import misread_by_java, over_defaults, parse_properties, secrets, usable
from kafkalab.audit.validation import refusal
from kafkalab.compose_reader.documents import shown
from kafkalab.errors import UsageError
from kafkalab.phrases import listed
from kafkalab.spec.cluster import MIN_ISR, REPLICATION_DEFAULTS, Role

_OF_A_NODE = (ROLES, "node.id", "broker.id", "log.dirs")
_ROLES: tuple[Role, ...] = ("broker", "controller")


def describes_a_node(text: str) -> bool:
    def sets(*keys: str) -> bool:
        return bool(re.search(rf"(?m)^\s*({'|'.join(map(re.escape, keys))})\s*[=: ]", text))

    # Alone, the first may be an old consumer's, and the others those of log4j or Kafka Connect.
    return sets(*_OF_A_NODE) or (
        sets(ZOOKEEPER_CONNECT) and sets("listeners", "advertised.listeners", "log.dir")
    )


def read_properties(texts: Mapping[Path, str]) -> Reading[Node]:
    """At least one of the files describes a node."""
    paths = [path for path, text in texts.items() if describes_a_node(text)]
    if len(paths) > MAX_NODES:
        raise UsageError(f"there are more files than the limit of {MAX_NODES} nodes", "audit a part of them")
    notes = [_passed_over([path for path in texts if path not in paths])] if len(paths) < len(texts) else []
    for path in filter(misread_by_java, paths):
        message = "This file starts with a byte-order mark. Unless Kafka's copy has none, Kafka misreads it."
        advice = "save it as UTF-8 without a BOM"
        notes.append(warning("byte-order-mark", Line(shown(path), 1), message, advice))
    nodes = [
        _node(name, shown(path), parse_properties(texts[path], shown(path)))
        for name, path in zip(_names(paths), paths, strict=True)
    ]
    missing = members.missing(nodes)
    doubt = missing or members.doubt(nodes)
    return Reading(
        project=paths[0].parent.name,
        files=tuple(paths),
        nodes=(*nodes, *members.zookeeper_servers(nodes)),
        kafka=None,
        check=partial(_check, notes),
        member_doubts=(doubt,) if doubt else (),
        more_brokers=bool(missing),
    )


def _passed_over(paths: Sequence[Path]) -> Finding:
    message = f"Not read as a broker or a controller: {listed(map(shown, paths))}."
    advice = f"a node's file sets one of {', '.join(_OF_A_NODE)}"
    return note("no-node", Line(shown(paths[0]), 1), message, advice)


def _names(paths: Sequence[Path]) -> list[str]:
    """The shortest part of the paths that tells the nodes apart."""
    choices = [path.stem for path in paths], [path.parent.name for path in paths]
    return next((names for names in choices if len(set(names)) == len(paths)), list(map(shown, paths)))


def _node(name: str, file: str, written: Mapping[str, Setting]) -> Node:
    full = over_defaults(written, file, 1)
    roles = split(full[ROLES].value) if ROLES in full else []
    number = next((full[key].number for key in ("node.id", "broker.id") if key in full), None)
    return Node(
        name=name,
        id=number if number is not None and number >= 0 else None,
        roles=tuple(role for role in _ROLES if role in roles) or ("broker",),
        settings=usable(full),
        secrets=secrets(full),
        file=file,
        line=1,
        refusal=refusal(full, None, partial=False),
    )


def _check(notes: Sequence[Finding], reading: Reading[Node], survive: int) -> Iterator[Finding]:
    yield from unknowns(reading, survive)
    yield from refusals(reading)
    yield from duplicate_ids(reading, "give each node an id of its own, and name only one cluster's files")
    yield from members.mismatch(reading.kafka_nodes)
    yield from misspelt(reading, survive)
    yield from replication.check(reading, survive)
    yield from _drift(reading, survive)
    if reading.quorum and not reading.member_doubts:
        lists = ZOOKEEPER_CONNECT if reading.mode == "zookeeper" else VOTERS
        place = reading.quorum[0].place(VOTERS, BOOTSTRAP)
        yield from quorum_size(reading, survive, place, f"and name them all in every file's {lists}", "nodes")
    yield from notes


def _drift(reading: Reading[Node], survive: int) -> Iterator[Finding]:
    good = replication.good_settings(reading, survive)
    for setting in REPLICATION_DEFAULTS:
        holders: dict[int | None, list[Node]] = {}
        for node in readers(reading.kafka_nodes, setting):
            holders.setdefault(node.settings[setting].number, []).append(node)
        if len(holders) > 1 and None not in holders:
            values = (f"{value} on {listed(node.name for node in nodes)}" for value, nodes in holders.items())
            message = f"{setting} is {', but '.join(values)}. Which counts depends on the node that acts."
            if setting == MIN_ISR and any(not node.is_broker for node in holders.get(1, ())):
                message += " From Kafka 4.1 the active controller's outranks the brokers'."
            place = min(holders.values(), key=len)[0].place(setting)
            edits = replication.replication_edits(reading, [setting], good)
            yield warning("settings-differ", place, message, "", edits, setting)
