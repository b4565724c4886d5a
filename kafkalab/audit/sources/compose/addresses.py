"""Which container an address leads to, when another container dials it."""

import re
from collections.abc import Sequence

from kafkalab.audit.listeners import is_address
from kafkalab.audit.sources.compose.node import ComposeNode

_HOST_ALIASES = re.compile(r"(host|gateway|kubernetes)\.(docker|containers)\.internal|docker\.for\..*|moby")


def is_loopback(host: str) -> bool:
    return bool(re.fullmatch(r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0", host.lower()))


def means_the_host(host: str, nodes: Sequence[ComposeNode]) -> bool:
    """Whether a client that is given this name arrives through the machine's published ports."""
    if any(host in node.container.addresses for node in nodes):
        return False
    return is_loopback(host) or is_address(host) or bool(_HOST_ALIASES.fullmatch(host.lower()))


def named(host: str, asker: ComposeNode, nodes: Sequence[ComposeNode], project: str) -> list[ComposeNode]:
    """The containers that Docker's DNS gives for this name."""
    host = host.lower()
    found = []
    for node in nodes:
        service = node.container
        if is_address(host):
            matches = host in service.addresses
        else:
            number = node.name.removeprefix(service.name).lstrip("-") or "1"
            names = service.host_names | {dash.join((project, service.name.lower(), number)) for dash in "-_"}
            qualified = any(host.startswith(f"{name}.{project}_") for name in names)
            matches = host in names or qualified or asker.container.links.get(host) == service.name
        if matches and (node is asker or service.networks & asker.container.networks):
            found.append(node)
    return found


def reached(
    host: str, port: int, asker: ComposeNode, nodes: Sequence[ComposeNode], project: str
) -> list[ComposeNode]:
    """The nodes that `asker` may reach at host:port: by name, on localhost, or through a published port."""
    if is_loopback(host):
        if not asker.container.shares_network:
            return [node for node in nodes if node is asker]
        neighbours = [node for node in nodes if _stack(node) == _stack(asker) and port in _bound(node)]
        if neighbours or asker.container.network_mode != "host":
            return neighbours
    elif found := named(host, asker, nodes, project):
        return found
    if not means_the_host(host, nodes):
        return []
    return [node for node in nodes if port in host_ports(node)]


def host_ports(node: ComposeNode) -> set[int | None]:
    return {*node.published.values(), *(port.host for port in node.container.ports)}


def _stack(node: ComposeNode) -> str:
    return node.container.network_mode if node.container.shares_network else f"service:{node.service}"


def _bound(node: ComposeNode) -> set[int | None]:
    return {node.client_port, *(listener.port for listener in node.listeners)}
