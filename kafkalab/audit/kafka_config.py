"""One node's settings as one version of Kafka sees them, with its defaults and its parsing."""

from collections.abc import Mapping
from contextlib import suppress

from kafkalab.audit.definitions import definitions
from kafkalab.audit.listeners import PROTOCOLS, Address, addresses, split
from kafkalab.audit.nodes import (
    ADVERTISED,
    BETWEEN,
    BETWEEN_PROTOCOL,
    CONTROLLER_NAMES,
    PROTOCOL_MAP,
    ROLES,
    Setting,
)
from kafkalab.spec import versions

# From Kafka 4.2 these are lists that may hold no empty entry, and whose repeated entries are dropped.
LISTS = ("listeners", ADVERTISED, CONTROLLER_NAMES, ROLES, "log.dirs")


class Unknown(Exception):
    """A rule needs a value that the files do not tell."""


class Config:
    """When it is `partial`, a setting that is absent is unknown."""

    def __init__(self, settings: Mapping[str, Setting], version: str, partial: bool) -> None:
        self._settings, self._partial = settings, partial
        self.version = versions.numbers(version)[:2]
        self.definitions = definitions(versions.nearest(version, zookeeper=False))
        self.known = {name: each.value for name, each in settings.items() if each.value is not None}
        if "config.providers" in settings:
            self.known = {name: value for name, value in self.known.items() if "${" not in value}
        for name in self.known.keys() & LISTS if self.version >= (4, 2) else ():
            self.known[name] = ",".join(dict.fromkeys(map(str.strip, self.known[name].split(","))))

    def text(self, name: str) -> str | None:
        """None when it is not set."""
        if name not in self.known and (self._partial or name in self._settings):
            raise Unknown
        return self.known.get(name)

    def items(self, name: str) -> list[str]:
        return split(self.text(name))

    def number(self, name: str) -> int | None:
        """None when it has no value in this version, or one that is not known."""
        with suppress(Unknown):
            if name in self.definitions and (text := self.text(name) or self.definitions[name].default):
                return int(text)
        return None

    def is_on(self, name: str) -> bool:
        return name in self.definitions and self.known.get(name, "").lower() == "true"

    @property
    def bound(self) -> list[Address]:
        listeners = self.text("listeners")
        return addresses("PLAINTEXT://:9092" if listeners is None else listeners)

    @property
    def advertised(self) -> list[Address]:
        return self.bound if self.text(ADVERTISED) is None else addresses(self.text(ADVERTISED))

    @property
    def protocols(self) -> dict[str, str]:
        if self.text(PROTOCOL_MAP) is not None:
            entries = (entry.upper().rpartition(":") for entry in self.items(PROTOCOL_MAP))
            return {name.strip(): protocol.strip() for name, _, protocol in entries}
        controllers = self.items(CONTROLLER_NAMES) if self.items(ROLES) else []
        # Controller listeners are taken for plaintext only while nothing else is named after SSL or SASL.
        secure = {*controllers, *(each.name for each in self.bound)} & set(PROTOCOLS[1:])
        return dict.fromkeys([] if secure else controllers, "PLAINTEXT") | {name: name for name in PROTOCOLS}

    @property
    def between(self) -> str:
        name = self.text(BETWEEN)
        return (self.text(BETWEEN_PROTOCOL) or "PLAINTEXT" if name is None else name).upper()
