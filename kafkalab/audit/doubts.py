"""What a verdict needs and the files do not tell. Any one doubt makes the verdict unknown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from kafkalab.audit.addresses import is_loopback
from kafkalab.audit.effective import Effective
from kafkalab.audit.membership import Contact, quorum_setting
from kafkalab.audit.nodes import BOOTSTRAP, Node


@dataclass(frozen=True)
class Doubt:
    """`settings` are the replication settings that it leaves unknown."""

    message: str
    file: str
    line: int
    advice: str
    settings: tuple[str, ...] = ()


def doubts(
    nodes: Sequence[Node], contacts: Mapping[str, tuple[Contact, ...]], effective: Mapping[str, Effective]
) -> Iterator[Doubt]:
    yield from _settings(effective)
    # Every node tends to repeat the first one's trouble with the quorum.
    for node in nodes:
        if doubt := _quorum(node, nodes, contacts[node.name]):
            yield doubt
            return
    if not any(node.is_broker for node in nodes):
        yield Doubt(
            "the files hold controllers and no broker", *nodes[0].place(), "name the brokers' file too"
        )


def _settings(effective: Mapping[str, Effective]) -> Iterator[Doubt]:
    by_cause: dict[str, list[str]] = {}
    for setting, each in effective.items():
        if each.value is None:
            by_cause.setdefault(each.why, []).append(setting)
    for why, settings in by_cause.items():
        first = effective[settings[0]]
        what = f"{settings[0]} is" if len(settings) == 1 else f"{len(settings)} replication settings are"
        advice = "export the variable, put it in .env, or pass --env-file" if first.unset else ""
        yield Doubt(f"{what} unknown on {first.node}: {why}", first.file, first.line, advice, tuple(settings))


def _quorum(node: Node, nodes: Sequence[Node], contacts: tuple[Contact, ...]) -> Doubt | None:
    write_it = "write the value in the compose file"
    roles = node.settings.get("process.roles")
    if roles and roles.value is None:
        return Doubt(f"the roles of {node.name} are unknown: {roles.why}", roles.file, roles.line, write_it)
    listed = quorum_setting(node)
    if listed is None:
        if node.is_zookeeper:
            return None
        wanted = (
            "controller.quorum.voters"
            if node.value("process.roles")
            else "process.roles or zookeeper.connect"
        )
        return Doubt(f"the quorum of {node.name} is unknown: no {wanted} was found", *node.place(), write_it)
    name, setting = listed
    if not contacts:
        why = setting.why or f"{setting.variable or name} is not a list of addresses"
        return Doubt(f"the quorum of {node.name} is unknown: {why}", setting.file, setting.line, write_it)
    for contact in contacts:
        if not contact.nodes:
            kind = "ZooKeeper server" if node.is_zookeeper or "zookeeper" in name else "controller"
            advice = "correct the address, or name the file or the --profile that holds it"
            if is_loopback(contact.host) and not node.container.shares_network:
                advice = "inside a container, localhost is that container: use the service's name"
            message = f"{node.name} looks for a {kind} at {contact}, and no such service is in these files"
            return Doubt(message, setting.file, setting.line, advice)
    if name == BOOTSTRAP and sum(each.votes for each in nodes) > 1 and node.votes:
        message = "the quorum is dynamic, so which controllers vote depends on how they were formatted"
        return Doubt(message, setting.file, setting.line, "list them in controller.quorum.voters")
    if not any(each.votes for each in nodes):
        message = "no node has the controller role"
        return Doubt(message, setting.file, setting.line, "add controller to the voters' process.roles")
    return None
