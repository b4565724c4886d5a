"""A lab made of a user's running Compose project.

The files say what each service is, Compose's labels find the containers, and the brokers confirm the rest.
"""

import re
import socket
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kafkalab.audit.findings import lines_to_add
from kafkalab.audit.nodes import Listener
from kafkalab.audit.sources.compose.node import ComposeNode
from kafkalab.audit.sources.compose.reading import ComposeReading
from kafkalab.cluster import viewing
from kafkalab.cluster.admin import Admin
from kafkalab.cluster.wire import Connection, attempt
from kafkalab.errors import LabError, UsageError, WaitTimeout
from kafkalab.lab import blueprints, host_ports
from kafkalab.lab.access import Access
from kafkalab.lab.injector import Injector
from kafkalab.lab.live import LiveLab
from kafkalab.lab.state import LabState, Store
from kafkalab.runtimes.docker import engine
from kafkalab.runtimes.protocol import LOOPBACK, Blueprint, Container, Progress
from kafkalab.spec import versions
from kafkalab.spec.cluster import REPLICATION_DEFAULTS, ClusterSpec, NodeSpec
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.ports import Address, PortPicker
from kafkalab.spec.security import Endpoint, Security
from kafkalab.spec.timers import KRAFT_SESSION, REPLICA_LAG, ZOOKEEPER_SESSION
from kafkalab.waiting import wait_until

Details = Mapping[str, Any]
# `docker compose up` returns before the brokers listen.
_STARTING = 60


def attach(reading: ComposeReading, progress: Progress, security: Security | None = None) -> LiveLab:
    """The faults and the `security` of earlier commands are remembered for as long as the containers are the same."""
    store = Store(f"attached-{re.sub(r'[^a-z0-9_-]', '-', reading.project)}"[:63])
    containers = _containers(reading)
    ids = {name: details["Id"] for name, details in containers.items()}

    def current() -> LabState | None:
        state = store.load()
        return (
            state
            if state and {name: each.id for name, each in state.blueprint.containers.items()} == ids
            else None
        )

    if (state := current()) is None:
        with store.locked(progress):
            if (state := current()) is None:
                if old := store.load():
                    Injector(LiveLab(store, old, progress)).undo()
                blueprint = _blueprint(store.name, reading, containers, security or Security())
                store.folder.parent.mkdir(parents=True, exist_ok=True)
                with host_ports.picker(temporary=True) as picker:
                    store.save(state := LabState(_tapped(blueprint, picker), ClusterOptions(), "running"))
    if security:
        _remember(security, state, store)
    lab = LiveLab(store, state, progress)
    processes = lab.runtime.processes.states()
    if not state.borrowed and any(processes[name].state == "running" for name in state.down):
        with lab.locked():  # the user has started them again
            processes = lab.runtime.processes.states()
            lab.update(
                down={
                    name: down for name, down in lab.state.down.items() if processes[name].state != "running"
                }
            )
    return lab


def _tapped(blueprint: Blueprint, picker: PortPicker) -> Blueprint:
    """With a forwarder before each broker. Behind it a client would find no TLS, so a listener with TLS gets none."""
    if blueprint.host != LOOPBACK or blueprint.spec.uses_tls or blueprints.why_no_forwarder(LOOPBACK):
        return blueprint
    own = picker.for_nodes(blueprint.spec.brokers, lambda _: ("client", "client.private"))
    return replace(
        blueprint, ports={name: {**ports, **own.get(name, {})} for name, ports in blueprint.ports.items()}
    )


def _remember(security: Security, state: LabState, store: Store) -> None:
    """The reaper and `down` need it too. One that the brokers refuse does not replace one that worked."""
    blueprint, spec = state.blueprint, state.blueprint.spec
    if (security.protocol, security.mechanism) != (spec.security_protocol, spec.sasl_mechanism):
        raise UsageError(
            f"the project is attached with {spec.security_protocol} {spec.sasl_mechanism or ''}".rstrip()
            + ", and --command-config has another protocol or mechanism",
            f"let go of it first, with `kafkalab down --name {store.name}`",
        )
    if not spec.secured:
        return
    for node in spec.brokers:
        with Connection(blueprint.address(node.name, "observer"), security=security) as connection:
            if node.name not in state.down and attempt(connection.open) is None:
                break
    Access(store.folder, security).save(blueprint.servers("observer"))


def _containers(reading: ComposeReading) -> dict[str, Details]:
    client = engine.connect()
    labels = [f"com.docker.compose.project={reading.project}", "com.docker.compose.oneoff=False"]
    with engine.doing("list the project's containers"):
        listed = [
            client.api.inspect_container(c["Id"])
            for c in client.api.containers(all=True, filters={"label": labels})
        ]
    found = {}
    for details in listed:
        said = details["Config"]["Labels"]
        service, number = said["com.docker.compose.service"], said.get("com.docker.compose.container-number")
        found[service, service] = found[service, f"{service}-{number}"] = details
    containers = {node.name: found.get((node.service, node.name)) for node in reading.nodes}
    present = {name: details for name, details in containers.items() if details}
    if len(present) < len(containers) or not any(details["State"]["Running"] for details in present.values()):
        files = " ".join(f"-f {file}" for file in reading.files)
        missing = [name for name in containers if name not in present] or list(containers)
        raise LabError(
            f'the Compose project "{reading.project}" is not up: no container runs {", ".join(missing)}',
            f"start it with: docker compose {files} up -d",
            "if it runs under another name, give --project-name",
        )
    return present


def _blueprint(
    name: str, reading: ComposeReading, containers: Mapping[str, Details], security: Security
) -> Blueprint:
    reachable = {
        node.name: _reachable(reading, node, containers[node.name], security) for node in reading.brokers
    }
    host = next(iter(reachable.values()))[0]
    ports = {name: {"client": port, "observer": port} for name, (_, port) in reachable.items()}
    for node in reading.quorum:
        inside = node.client_port or next(
            (each.port for each in node.listeners if each.controller and each.protocol == "PLAINTEXT"), None
        )
        for port in _published(containers[node.name], inside)[:1]:
            ports.setdefault(node.name, {})["zookeeper" if node.is_zookeeper else "controller"] = port
    confirmed = {
        name: _confirm(name, address, containers[name], len(reachable)) for name, address in reachable.items()
    }
    if len({cluster for cluster, *_ in confirmed.values()}) > 1:
        raise LabError(
            "the project's brokers belong to different clusters",
            "give them all the same quorum and cluster id",
        )
    cluster_id, _, settings = next(iter(confirmed.values()))
    nodes = tuple(
        NodeSpec(
            node.name, confirmed[node.name][1] if node.is_broker else node.id or 0, node.roles, node.rack
        )
        for node in reading.nodes
    )
    assumed = versions.LAST_WITH_ZOOKEEPER if reading.mode == "zookeeper" else versions.DEFAULT
    own = {key: settings[key] for key in REPLICATION_DEFAULTS if key in settings}
    spec = ClusterSpec(
        reading.kafka or assumed, nodes, own | _timers(reading, [s for *_, s in confirmed.values()]), "own"
    )
    spec = replace(spec, security_protocol=security.protocol, sasl_mechanism=security.mechanism)
    listening = {
        node.name: Container(
            containers[node.name]["Id"],
            tuple(each.port for each in node.listeners if each.port and not each.controller),
        )
        for node in reading.nodes
    }
    token, _ = blueprints.new_identity()
    blueprint = Blueprint(name, "attached", token, cluster_id, spec, ports, host, containers=listening)
    return replace(blueprint, container_network=_network(reading, containers), detour=reading.detour)


def _published(details: Details, port: int | None) -> list[int]:
    if port and details["HostConfig"]["NetworkMode"] == "host":
        return [port]
    bindings = (details["HostConfig"]["PortBindings"] or {}).get(f"{port}/tcp") or []
    return [int(binding["HostPort"]) for binding in bindings if binding["HostPort"].isdecimal()]


def _reachable(reading: ComposeReading, node: ComposeNode, details: Details, security: Security) -> Address:
    """A listener with this security, whose advertised address leads from this machine to this container."""
    services, others = {other.service for other in reading.nodes}, []
    for listener in node.listeners:
        host, port = listener.advertised_host, listener.advertised_port
        if listener.controller or not host or host in services:
            continue
        if port in _published(details, listener.port) and port and _resolves(host):
            if listener.protocol == security.protocol:
                # A certificate may list only the name.
                return Endpoint(
                    (LOOPBACK if host == "localhost" and not security.uses_tls else host, port), security
                )
            others.append(listener.protocol)
    advice = [
        f"to use its {other} listener, give --command-config a client's file for it" for other in others
    ]
    if security.protocol != "PLAINTEXT":
        raise LabError(
            f"{node.name} has no {security.protocol} listener that this machine can reach",
            *(advice or ["publish one, and advertise it at an address of this machine"]),
        )
    raise LabError(
        f"{node.name} has no plaintext listener that this machine can reach",
        *advice,
        f"give each broker one; for {node.name}, at {node.container.place.file}:{node.container.place.line}:",
        *(f"  {line}" for line in _listener_lines(reading, node)),
    )


def _resolves(host: str) -> bool:
    try:
        socket.gethostbyname(host)
    except (OSError, UnicodeError):
        return False
    return True


def _listener_lines(reading: ComposeReading, node: ComposeNode) -> list[str]:
    used = {
        port
        for other in reading.nodes
        for each in other.listeners
        for port in (each.port, each.advertised_port)
    }
    port = [port for port in range(39092, 40000) if port not in used][reading.brokers.index(node)]
    listeners = [*node.listeners, Listener("KAFKALAB", "PLAINTEXT", port, LOOPBACK, port)]
    advertised = (each for each in listeners if each.advertised_port)
    protocols = node.value("listener.security.protocol.map") or ",".join(
        f"{e.name}:{e.protocol}" for e in node.listeners
    )
    settings = {
        "listeners": ",".join(f"{each.name}://{each.bound_host}:{each.port}" for each in listeners),
        "advertised.listeners": ",".join(
            f"{e.name}://{e.advertised_host or ''}:{e.advertised_port}" for e in advertised
        ),
        "listener.security.protocol.map": f"{protocols},KAFKALAB:PLAINTEXT",
    }
    where = "environment:" if node.dialect.through == "environment" else f"in its {node.dialect.through}:"
    return [
        "ports:",
        f'  - "{LOOPBACK}:{port}:{port}"',
        where,
        *(f"  {line}" for line in lines_to_add(node, settings)),
    ]


def _confirm(name: str, address: Address, details: Details, brokers: int) -> tuple[str, int, dict[str, str]]:
    """The cluster id, the broker's id and its settings, from the broker itself."""
    if not details["State"]["Running"] or details["State"]["Paused"]:
        raise LabError(
            f"the cluster is not healthy before the first fault: {name} is not running",
            f"see: docker logs {details['Name'][1:]}",
        )
    found: list[tuple[str, int]] = []

    def identify() -> None:
        with Connection(address) as connection:
            answer = viewing.metadata(connection, [])
        if len(answer.brokers) > brokers:
            raise LabError(
                f"the cluster has {len(answer.brokers)} brokers and the files describe {brokers}",
                "faults would miss the others: give --attach every file, and set COMPOSE_PROFILES as for Compose",
            )
        found.extend(
            (answer.cluster_id or "", broker.node_id)
            for broker in answer.brokers
            if broker.port == address[1]
        )

    try:
        wait_until(
            name,
            lambda: attempt(identify) or (None if found else "it does not list itself"),
            _STARTING,
            0.3,
        )
    except WaitTimeout as error:
        raise LabError(
            f"the cluster is not healthy before the first fault: {name} does not serve at {address[0]}:{address[1]}",
            *error.advice,
            f"see: docker logs {details['Name'][1:]}",
        ) from None
    cluster_id, broker = found[0]
    return cluster_id, broker, Admin(lambda: {broker: address}, zookeeper=False).broker_settings(broker)


def _timers(reading: ComposeReading, brokers: list[dict[str, str]]) -> dict[str, str]:
    """The slowest of each. In KRaft the controllers enforce the session, and only the files speak for those."""
    said = {key: [settings.get(key) for settings in brokers] for key in (ZOOKEEPER_SESSION, REPLICA_LAG)}
    if reading.mode != "zookeeper":
        said[KRAFT_SESSION] = [node.value(KRAFT_SESSION) or "9000" for node in reading.quorum]
    numbers = {
        key: [int(value) for value in values if value and value.isdecimal()] for key, values in said.items()
    }
    return {key: str(max(values)) for key, values in numbers.items() if values}


def _network(reading: ComposeReading, containers: Mapping[str, Details]) -> tuple[str, str] | None:
    shared = set.intersection(
        *(set(containers[node.name]["NetworkSettings"]["Networks"]) for node in reading.brokers)
    )
    inside = [
        f"{each.advertised_host or node.service}:{each.advertised_port or each.port}"
        for node in reading.brokers
        for each in node.listeners
        if each.inter_broker
    ]
    return (min(shared), ",".join(inside)) if shared and inside else None
