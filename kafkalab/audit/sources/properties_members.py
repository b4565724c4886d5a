"""Whether a set of server.properties files is one whole cluster. Ids tie them together, since hosts cannot."""

import re
from collections.abc import Iterator, Sequence

from kafkalab.audit.findings import Finding, blocker
from kafkalab.audit.listeners import is_address, split
from kafkalab.audit.nodes import BOOTSTRAP, MAX_NODES, ROLES, VOTERS, ZOOKEEPER_CONNECT, Node, Origin
from kafkalab.audit.reading import Doubt
from kafkalab.phrases import counted, listed
from kafkalab.spec.cluster import DEFAULT_RF, OFFSETS_RF, TXN_RF

_NAME_THEM = "name the file of every broker and controller, or audit the cluster with --bootstrap-server"


def zookeeper_servers(nodes: Sequence[Node]) -> list[Node]:
    """Those that the first broker lists. Its file does not tell whether the ensemble has more."""
    if any(node.value(ROLES) for node in nodes):
        return []
    place = nodes[0].place(ZOOKEEPER_CONNECT)
    file, line = place.file, place.line
    return [
        Node(name=f"zookeeper@{address}", id=None, roles=("zookeeper",), settings={}, file=file, line=line)
        for address in _ensemble(nodes[0])[0][:MAX_NODES]
    ]


def missing(nodes: Sequence[Node]) -> Doubt | None:
    """A sign that the cluster has nodes whose files were not named."""
    if any(node.refusal for node in nodes):
        return None  # the ids and roles are not to be trusted, and the refusal fails the audit
    brokers, controllers = [node for node in nodes if node.is_broker], [node for node in nodes if node.votes]
    for node in nodes:
        if absent := sorted(_voters(node) - {each.id for each in nodes}):
            message = f"{node.name} lists the controller {listed(map(str, absent))}, and no file has that id"
            return Doubt(message, node.place(VOTERS), _NAME_THEM)
        count = len(split(node.value(BOOTSTRAP)))
        if not _voters(node) and count > len(controllers):
            message = (
                f"{node.name} lists {counted(count, 'controller')}, and the files hold {len(controllers)}"
            )
            return Doubt(message, node.place(BOOTSTRAP), _NAME_THEM)
    if not brokers:
        return Doubt("the files hold controllers and no broker", nodes[0].place(ROLES), _NAME_THEM)
    for key in (DEFAULT_RF, OFFSETS_RF, TXN_RF) if len(brokers) == 1 else ():
        factor = brokers[0].settings[key]
        if factor.origin is Origin.USER and (factor.number or 0) > 1:
            message = f"{key} is {factor.number}, and the files hold one broker"
            return Doubt(message, factor, _NAME_THEM)
    return None


def doubt(nodes: Sequence[Node]) -> Doubt | None:
    first, live = nodes[0], "audit the cluster with --bootstrap-server"
    for node in nodes:
        for key in (ROLES, VOTERS, BOOTSTRAP, ZOOKEEPER_CONNECT):
            if key in node.settings and node.value(key) is None:
                return Doubt(node.settings[key].why, node.place(key), "name the file as the node gets it")
        if bool(node.value(ROLES)) != bool(first.value(ROLES)):
            message = f"of {first.name} and {node.name}, one uses ZooKeeper and the other KRaft"
            return Doubt(
                message, node.place(ROLES, ZOOKEEPER_CONNECT), f"name one cluster's files, or {live}"
            )
        if not node.value(ROLES) and _ensemble(node) != _ensemble(first):
            message = f"{first.name} and {node.name} differ in {ZOOKEEPER_CONNECT}, and may be two clusters"
            return Doubt(message, node.place(ZOOKEEPER_CONNECT), "give every broker the same list")
        if node.votes and not _voters(node) and sum(each.votes for each in nodes) > 1:
            message = "the quorum is dynamic, so which controllers vote depends on how they were formatted"
            return Doubt(message, node.place(BOOTSTRAP), live, lab_can_copy=True)
    return None if first.value(ROLES) else _one_name(first)


def _one_name(node: Node) -> Doubt | None:
    """A DNS name may stand for a whole ensemble, as a Kubernetes service or a load balancer does."""
    servers = _ensemble(node)[0]
    host = servers[0].rpartition(":")[0].strip("[]") if len(servers) == 1 else None
    if not host or host == "localhost" or is_address(host):
        return None
    message = f"{ZOOKEEPER_CONNECT} holds one name, {host}, which may stand for any number of servers"
    advice = f"list every server of the ensemble in {ZOOKEEPER_CONNECT}"
    return Doubt(message, node.place(ZOOKEEPER_CONNECT), advice, lab_can_copy=True)


def mismatch(nodes: Sequence[Node]) -> Iterator[Finding]:
    controllers = {node.id for node in nodes if node.votes and node.id is not None}
    others = {node.id for node in nodes if not node.votes and node.value(ROLES)}
    for node in nodes:
        voters = _voters(node)
        if voters and (wrong := (controllers - voters) | (voters & others)):
            trouble = "is missing" if min(wrong) in controllers else "lacks the controller role"
            message = f"In {VOTERS} of {node.name}, the node with id {min(wrong)} {trouble}."
            advice = f"give every file the same {VOTERS}: ID@HOST:PORT for each controller"
            yield blocker("quorum-mismatch", node.place(VOTERS), message, advice)
            return


def _voters(node: Node) -> set[int]:
    return set(map(int, re.findall(r"(?:^|,)\s*([0-9]{1,10})@", node.value(VOTERS) or "")))


def _ensemble(node: Node) -> tuple[list[str], str]:
    """The servers, and the path under which the cluster lives."""
    servers, _, path = (node.value(ZOOKEEPER_CONNECT) or "").partition("/")
    return sorted({each.lower() if ":" in each else f"{each.lower()}:2181" for each in split(servers)}), path
