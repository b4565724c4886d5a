"""A node's listeners: what each binds, what it advertises, and what it is for."""

import ipaddress
import re
from collections.abc import Mapping
from typing import NamedTuple

from kafkalab.audit.nodes import (
    ADVERTISED,
    BETWEEN,
    BETWEEN_PROTOCOL,
    CONTROLLER_NAMES,
    PROTOCOL_MAP,
    Listener,
    Setting,
)

PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_ADDRESS = re.compile(r"(.*)://\[?([\w%.:-]*)\]?:(-?[0-9]{1,9})", re.ASCII)


class Address(NamedTuple):
    name: str
    host: str
    port: int


def read_listeners(settings: Mapping[str, Setting]) -> tuple[Listener, ...]:
    def value(name: str, default: str = "") -> str | None:
        if name not in settings:
            return default
        return None if settings[name].value is None else settings[name].value or default

    advertised = _by_name(value(ADVERTISED))
    bound = _by_name(value("listeners", f"PLAINTEXT://:{value('port', '9092')}"))
    if value(ADVERTISED) == "":
        # Before Kafka 3.0 a host and a port could be advertised apart.
        host, port = value("advertised.host.name"), value("advertised.port")
        advertised = {
            name: (host or bound_host, int(port) if port and re.fullmatch("[0-9]{1,5}", port) else bound_port)
            for name, (bound_host, bound_port) in bound.items()
            if host is not None and port is not None
        }
    protocols = {name: name for name in PROTOCOLS}
    for entry in split(value(PROTOCOL_MAP)):
        name, _, protocol = entry.upper().partition(":")
        if protocol.strip() in PROTOCOLS:
            protocols[name.strip()] = protocol.strip()
    controllers = [name.upper() for name in split(value(CONTROLLER_NAMES))]
    if value(PROTOCOL_MAP) == "":
        protocols = dict.fromkeys(controllers, "PLAINTEXT") | protocols
    between = value(BETWEEN) or value(BETWEEN_PROTOCOL, "PLAINTEXT") or ""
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


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def split(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").split(",") if part.strip()]


def addresses(text: str | None) -> list[Address]:
    """The entries that can be parsed."""
    entries = filter(None, map(_ADDRESS.fullmatch, split(text)))
    return [Address(entry[1].upper(), entry[2], int(entry[3])) for entry in entries]


def _by_name(text: str | None) -> dict[str, tuple[str, int]]:
    return {name: (host, port) for name, host, port in addresses(text)}
