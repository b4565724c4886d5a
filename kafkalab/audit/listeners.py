"""A node's listeners: what each binds, what it advertises, and what it is for."""

import re
from collections.abc import Mapping

from kafkalab.audit.nodes import Listener, Setting

_ADDRESS = re.compile(r"(\w+)://(\[[0-9a-fA-F:.%]*\]|[\w.-]*):([0-9]{1,5})")
_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")


def read_listeners(settings: Mapping[str, Setting], *, binds_advertised: bool) -> tuple[Listener, ...]:
    """`binds_advertised`: with no `listeners`, the image binds every advertised port."""

    def value(name: str, default: str = "") -> str | None:
        if name not in settings:
            return default
        return None if settings[name].value is None else settings[name].value or default

    advertised = _addresses(value("advertised.listeners"))
    bound = _addresses(value("listeners"))
    if value("listeners") == "":
        if binds_advertised and value("advertised.listeners") != "":
            bound = {name: ("", port) for name, (_, port) in advertised.items()}
        else:
            bound = _addresses(f"PLAINTEXT://:{value('port', '9092')}")
    if value("advertised.listeners") == "":
        # Before Kafka 3.0 a host and a port could be advertised apart.
        host, port = value("advertised.host.name"), value("advertised.port")
        advertised = {
            name: (host or bound_host, int(port) if port and re.fullmatch("[0-9]{1,5}", port) else bound_port)
            for name, (bound_host, bound_port) in bound.items()
            if host is not None and port is not None
        }
    protocols = {name: name for name in _PROTOCOLS}
    for entry in _split(value("listener.security.protocol.map")):
        name, _, protocol = entry.upper().partition(":")
        if protocol.strip() in _PROTOCOLS:
            protocols[name.strip()] = protocol.strip()
    controllers = [name.upper() for name in _split(value("controller.listener.names"))]
    if value("listener.security.protocol.map") == "":
        protocols = dict.fromkeys(controllers, "PLAINTEXT") | protocols
    between = (
        value("inter.broker.listener.name") or value("security.inter.broker.protocol", "PLAINTEXT") or ""
    )
    return tuple(
        Listener(
            name=name,
            protocol=protocols.get(name),
            port=bound[name][1] if name in bound else None,
            advertised_host=advertised[name][0] or None if name in advertised else None,
            advertised_port=advertised[name][1] if name in advertised else None,
            controller=name in controllers,
            inter_broker=name == between.upper(),
            bound_host=bound[name][0] if name in bound else "",
        )
        for name in bound | advertised
    )


def is_malformed(listeners: str) -> bool:
    return not all(map(_ADDRESS.fullmatch, _split(listeners)))


def _split(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").split(",") if part.strip()]


def _addresses(text: str | None) -> dict[str, tuple[str, int]]:
    entries = filter(None, map(_ADDRESS.fullmatch, _split(text)))
    return {entry[1].upper(): (entry[2].strip("[]"), int(entry[3])) for entry in entries}
