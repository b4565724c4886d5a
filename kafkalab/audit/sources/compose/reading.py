"""A Compose project's cluster, with the addresses by which its nodes find each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kafkalab.audit.reading import Reading
from kafkalab.audit.sources.compose.addresses import is_loopback, named
from kafkalab.audit.sources.compose.membership import Contact
from kafkalab.audit.sources.compose.node import ComposeNode
from kafkalab.compose_reader.service import Service


@dataclass(frozen=True, kw_only=True)
class ComposeReading(Reading[ComposeNode]):
    """`contacts` holds each node's list of quorum members; `others` the services that are no nodes."""

    contacts: Mapping[str, tuple[Contact, ...]] = field(repr=False)
    others: tuple[Service, ...] = field(default=(), repr=False)

    @property
    def detour(self) -> str | None:
        """A host that one node dials to reach another and that is no node's name, such as the machine's own."""
        dialled = [
            (node, contact.host) for node in self.nodes for contact in self.contacts.get(node.name, ())
        ]
        dialled += [
            (node, listener.advertised_host)
            for node in self.brokers
            for listener in node.listeners
            if listener.inter_broker and listener.advertised_host and len(self.brokers) > 1
        ]
        for node, host in dialled:
            if not is_loopback(host) and not named(host, node, self.nodes, self.project):
                return host
        return None

    @property
    def lifelines(self) -> dict[tuple[str, ...], str]:
        found: dict[tuple[str, ...], str] = {}
        for node in self.brokers if self.mode == "zookeeper" else ():
            known = tuple(sorted(self.known_to(node)))
            # A list that holds half of the servers outlives the majority.
            if 0 < 2 * len(known) < len(self.quorum):
                found.setdefault(known, node.name)
        return found

    def known_to(self, node: ComposeNode) -> set[str]:
        return {
            name for contact in self.contacts[node.name] if not contact.observer for name in contact.nodes
        }
