"""Listeners: whether brokers can reach each other, and whether clients on the host can reach them."""

from collections.abc import Iterator

from kafkalab.audit.findings import Edit, Finding, blocker, edits_for, note, warning
from kafkalab.audit.nodes import ADVERTISED, BETWEEN, BETWEEN_PROTOCOL, Listener
from kafkalab.audit.sources.compose.addresses import host_ports, is_loopback, means_the_host, named, reached
from kafkalab.audit.sources.compose.node import ComposeNode
from kafkalab.audit.sources.compose.reading import ComposeReading
from kafkalab.phrases import listed

_PLACES = (ADVERTISED, "advertised.host.name", "listeners")


def check(reading: ComposeReading) -> Iterator[Finding]:
    if len(reading.brokers) > 1:
        yield from _peers(reading)
    yield from _host_clients(reading)


def _between(node: ComposeNode) -> Listener | None:
    return next((each for each in node.listeners if each.inter_broker and each.advertised_host), None)


def _peers(reading: ComposeReading) -> Iterator[Finding]:
    """What a broker advertises on the inter-broker listener is where the others dial it."""
    lost = []
    for node in reading.brokers:
        listener = _between(node)
        peer = next(each for each in reading.brokers if each is not node)
        if listener and is_loopback(listener.advertised_host or "") and not peer.container.shares_network:
            lost.append(node)
    if lost:
        message = (
            f"{listed([node.name for node in lost])} {'advertises' if len(lost) == 1 else 'advertise'} "
            "localhost to the other brokers. "
            "In a container that is the container itself, so the brokers cannot reach each other."
        )
        edits = _own_listener(reading)
        advice = "" if edits else "advertise each broker's service name on the listener between brokers"
        yield blocker("peers-advertise-localhost", lost[0].place(*_PLACES), message, advice, edits)
        return
    for node in reading.brokers:
        if trouble := _peer_trouble(reading, node):
            advice = f"advertise {node.service} and the port that this listener binds"
            yield blocker("peers-misaddressed", node.place(*_PLACES), f"Other brokers {trouble}.", advice)
            return


def _peer_trouble(reading: ComposeReading, node: ComposeNode) -> str | None:
    listener = _between(node)
    if not listener or not listener.advertised_host or not listener.advertised_port:
        return None
    host, port = listener.advertised_host, listener.advertised_port
    peer = next(each for each in reading.brokers if each is not node)
    dial = f"dial {node.name} at {host}:{port}"
    by_name = named(host, peer, reading.kafka_nodes, reading.project)
    if by_name == [node] and port != listener.port and listener.port:
        return f"{dial}, and its {listener.name} listener binds port {listener.port}"
    if by_name == [node] and _binds_loopback(listener):
        return f"{dial}, and its {listener.name} listener binds only {listener.bound_host}"
    targets = by_name or reached(host, port, peer, reading.kafka_nodes, reading.project)
    if others := [each.name for each in targets if each.name != node.name]:
        return f"{dial}, which leads to {others[0]}"
    if node.container.shares_network:
        return None
    if not by_name and port in host_ports(node) and (trouble := _chain_trouble(node, listener)):
        return f"{dial}, but {trouble}"
    if targets or port in host_ports(node):
        return None
    if host.endswith(".internal") and means_the_host(host, reading.nodes):
        return f"{dial}, and it does not publish that port"
    if "." not in host and not any(host.lower() in service.host_names for service in reading.others):
        return f"{dial}, and no container on their network has that name"
    return None


def _own_listener(reading: ComposeReading) -> tuple[Edit, ...]:
    """A listener for the brokers alone, beside the ones that clients use."""
    # Kafka refuses a listener's name beside a protocol, and lines to add cannot take the protocol away.
    if any(BETWEEN_PROTOCOL in node.settings or not _is_read(node) for node in reading.brokers):
        return ()
    listeners = [each for node in reading.brokers for each in node.listeners]
    taken = {each.name for each in listeners}
    name = next(
        each
        for each in ("INTERNAL", "BROKERS", "REPLICATION", "PEERS")
        if each not in taken or each == "PEERS"
    )
    port = next(n for n in range(19092, 65536) if all(n != each.port for each in listeners))
    changes = []
    for node in reading.brokers:
        bound = [f"{each.name}://{_host(each.bound_host)}:{each.port}" for each in node.listeners]
        advertised = [
            f"{each.name}://{_host(each.advertised_host or '')}:{each.advertised_port}"
            for each in node.listeners
            if each.advertised_port and not each.controller
        ]
        protocols = [f"{each.name}:{each.protocol or 'PLAINTEXT'}" for each in node.listeners]
        controllers = (node.value("controller.listener.names") or "").split(",")
        protocols += [
            f"{each}:PLAINTEXT"
            for each in controllers
            if each and each.upper() not in {one.name for one in node.listeners}
        ]
        settings = {
            "listeners": ",".join([*bound, f"{name}://:{port}"]),
            ADVERTISED: ",".join([*advertised, f"{name}://{node.service}:{port}"]),
            "listener.security.protocol.map": ",".join([*protocols, f"{name}:PLAINTEXT"]),
            BETWEEN: name,
        }
        changes.append((node, settings))
    return edits_for(changes)


def _is_read(node: ComposeNode) -> bool:
    known = all(node.value(name) is not None for name in _PLACES if name in node.settings)
    return known and all(listener.port for listener in node.listeners)


def _binds_loopback(listener: Listener) -> bool:
    return is_loopback(listener.bound_host) and listener.bound_host != "0.0.0.0"


def _host(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _host_clients(reading: ComposeReading) -> Iterator[Finding]:
    bridged = [node for node in reading.brokers if not node.container.shares_network]
    bound = {listener.port for node in bridged for listener in node.listeners if not listener.controller}
    for_host = [
        (node, listener)
        for node in bridged
        for listener in node.listeners
        if not listener.controller and means_the_host(listener.advertised_host or "", reading.nodes)
    ]
    if not any(node.container.ports for node in bridged):
        return  # nothing is offered to the host
    for node, listener in for_host:
        if trouble := _chain_trouble(node, listener):
            message = (
                f"{node.name} advertises {listener.advertised_host}:{listener.advertised_port}, "
                f"but {trouble}. "
                "A client on the host bootstraps, then goes to the wrong broker or to none."
            )
            advice = f'publish "{listener.advertised_port}:{listener.port}" in the ports of {node.service}'
            if _binds_loopback(listener):
                advice = f"bind {listener.name}://0.0.0.0:{listener.port}, and {advice}"
            elif host_port := node.published.get(listener.port or 0):
                advice = f"advertise {listener.name}://{listener.advertised_host}:{host_port}"
            yield _broken(node, message, advice)
    for node in bridged:
        if _is_read(node) and all(node is not each for each, _ in for_host):
            yield from _dead_port(node, bound)
    offered = [node for node in bridged if bound & node.published.keys()]
    if offered and not for_host and all(map(_is_read, offered)):
        message = (
            "Ports are published, but no listener advertises the host's address, "
            "so only containers can connect."
        )
        advice = "add a listener that advertises localhost and a fixed, published port"
        yield note("no-host-listener", offered[0].place(*_PLACES), message, advice)


def _dead_port(node: ComposeNode, brokers_ports: set[int | None]) -> Iterator[Finding]:
    """A published port that is meant for clients, as its numbers show, and that no listener binds."""
    own = [each for each in node.listeners if not each.controller]
    if any(each.port in node.published for each in own):
        return
    for port in node.container.ports:
        meant = [each for each in own if port.host in (each.port, each.advertised_port or each.port)]
        unbound = all(port.container != each.port for each in node.listeners)
        if own and unbound and (meant or port.container in {*brokers_ports, 9092}):
            message = (
                f"{node.name} publishes its port {port.container}, which none of its listeners binds. "
                "A client on the host that dials it reaches nothing."
            )
            bound = (meant or own)[0].port
            yield _broken(
                node, message, f'publish "{port.host or bound}:{bound}" in the ports of {node.service}'
            )
            return


def _broken(node: ComposeNode, message: str, advice: str) -> Finding:
    return warning("host-listener-broken", node.place(*_PLACES), message, advice, setting=ADVERTISED)


def _chain_trouble(node: ComposeNode, listener: Listener) -> str | None:
    """The advertised port must be published, onto the port that this listener binds."""
    if listener.port is None:
        return None
    targets = [port.container for port in node.container.ports if port.host == listener.advertised_port]
    if not targets:
        return f"does not publish port {listener.advertised_port}"
    if listener.port not in targets:
        return f"that port leads to {targets[0]} in the container, and {listener.name} binds {listener.port}"
    if _binds_loopback(listener):
        return f"{listener.name} binds only the container's own {listener.bound_host}"
    return None
