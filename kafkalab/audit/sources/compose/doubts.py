"""What a Compose project leaves unknown about its cluster's members."""

from collections.abc import Iterator, Mapping, Sequence

from kafkalab.audit.nodes import BOOTSTRAP
from kafkalab.audit.reading import Doubt
from kafkalab.audit.sources.compose.addresses import is_loopback
from kafkalab.audit.sources.compose.membership import Contact, quorum_setting
from kafkalab.audit.sources.compose.node import ComposeNode


def doubts(nodes: Sequence[ComposeNode], contacts: Mapping[str, tuple[Contact, ...]]) -> Iterator[Doubt]:
    # Every node tends to repeat the first one's trouble with the quorum.
    for node in nodes:
        if doubt := _quorum(node, nodes, contacts[node.name]):
            yield doubt
            return
    if not any(node.is_broker for node in nodes):
        yield Doubt(
            "the files hold controllers and no broker", nodes[0].place(), "name the brokers' file too"
        )


def _quorum(node: ComposeNode, nodes: Sequence[ComposeNode], contacts: tuple[Contact, ...]) -> Doubt | None:
    write_it = "write the value in the compose file"
    roles = node.settings.get("process.roles")
    if roles and roles.value is None:
        return Doubt(f"the roles of {node.name} are unknown: {roles.why}", roles, write_it)
    listed = quorum_setting(node)
    if listed is None:
        if node.is_zookeeper:
            return None
        wanted = (
            "controller.quorum.voters"
            if node.value("process.roles")
            else "process.roles or zookeeper.connect"
        )
        return Doubt(f"the quorum of {node.name} is unknown: no {wanted} was found", node.place(), write_it)
    name, setting = listed
    if not contacts:
        why = setting.why or f"{setting.variable or name} is not a list of addresses"
        return Doubt(f"the quorum of {node.name} is unknown: {why}", setting, write_it)
    for contact in contacts:
        if not contact.nodes:
            kind = "ZooKeeper server" if node.is_zookeeper or "zookeeper" in name else "controller"
            advice = "correct the address, or name the file or the --profile that holds it"
            if is_loopback(contact.host) and not node.container.shares_network:
                advice = "inside a container, localhost is that container: use the service's name"
            message = f"{node.name} looks for a {kind} at {contact}, and no such service is in these files"
            return Doubt(message, setting, advice)
    if name == BOOTSTRAP and sum(each.votes for each in nodes) > 1 and node.votes:
        message = "the quorum is dynamic, so which controllers vote depends on how they were formatted"
        return Doubt(message, setting, "list them in controller.quorum.voters")
    if not any(each.votes for each in nodes):
        message = "no node has the controller role"
        return Doubt(message, setting, "add controller to the voters' process.roles")
    return None
