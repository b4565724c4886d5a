"""The replication settings in force. Where the nodes that decide one disagree, the worst value counts."""

from collections.abc import Sequence
from dataclasses import dataclass

from kafkalab.audit.nodes import Node, Origin
from kafkalab.spec import versions
from kafkalab.spec.cluster import DEFAULT_RF, MIN_ISR, TXN_MIN_ISR


@dataclass(frozen=True)
class Effective:
    """`node` is where this value is in force; `disputed` is whether another Kafka node sets another."""

    value: int | None
    origin: Origin
    file: str
    line: int
    node: str
    why: str = ""
    disputed: bool = False
    unset: bool = False


def readers(nodes: Sequence[Node], setting: str) -> list[Node]:
    """The Kafka nodes that should be given a replication setting."""
    return [node for node in nodes if node.is_broker or setting in (DEFAULT_RF, MIN_ISR)] or list(nodes)


def _deciders(nodes: Sequence[Node], setting: str, kafka: str | None) -> list[Node]:
    # A broker's default factor serves auto-created topics, and the controller's serves CreateTopics.
    # From 4.3 a broker that sets none leaves both to the controller.
    if setting == DEFAULT_RF and versions.numbers(kafka or "") >= (4, 3):
        own = [node for node in nodes if node.votes or node.settings[setting].origin is not Origin.KAFKA]
        return own or list(nodes)
    if setting != MIN_ISR or kafka is None:
        return readers(nodes, setting)
    # From 4.1 ELR is on, and the controller's min ISR becomes a cluster default that outranks the brokers'.
    by_controller = versions.numbers(kafka) >= (4, 1)
    return [node for node in nodes if (node.votes if by_controller else node.is_broker)] or list(nodes)


def in_force(nodes: Sequence[Node], setting: str, kafka: str | None) -> Effective:
    brokers = sum(node.is_broker for node in nodes)

    def badness(node: Node) -> tuple[bool, bool, int, bool]:
        number = node.settings[setting].number
        if number is None:
            return True, True, 0, node.is_broker
        if setting in (MIN_ISR, TXN_MIN_ISR):
            return False, False, number, node.is_broker
        return False, number > brokers, -number, node.is_broker

    node = max(_deciders(nodes, setting, kafka), key=badness)
    found = node.settings[setting]
    disputed = any(other.settings[setting].number != found.number for other in readers(nodes, setting))
    return Effective(
        found.number, found.origin, found.file, found.line, node.name, found.why, disputed, found.unset
    )
