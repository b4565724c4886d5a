"""Kafka's settings as any source holds them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import javaproperties

from kafkalab.audit.nodes import UNCLEAN, Origin, Setting
from kafkalab.errors import InputError, Problem
from kafkalab.spec.cluster import REPLICATION_DEFAULTS

_SECRET = re.compile(r"passw|secret|jaas|token|credential|\bkey\b|user\.info|certificate", re.IGNORECASE)
# Kafka reads its file as Latin-1, so a byte-order mark spoils the first name, and UTF-16 spoils them all.
_MISREAD_BY_JAVA = re.compile(rb"\xef\xbb\xbf[^#!\r\n]|\xff\xfe|\xfe\xff")
_PLACEHOLDER = re.compile(r"\{\{|\$[{(]|<%")


def parse_properties(text: str, file: str, line: int = 1) -> dict[str, Setting]:
    """A Java properties file whose text starts at `line`. The last of two equal keys wins."""
    found = {}
    try:
        for entry in javaproperties.parse(text):
            if isinstance(entry, javaproperties.KeyValue):
                found[entry.key] = Setting(entry.value.strip(), Origin.USER, file, line)
            line += entry.source.count("\n")
    except javaproperties.InvalidUEscapeError:
        message = "Java cannot read this entry: \\u is not followed by four hexadecimal digits"
        raise InputError([Problem(message, file, line, fix="write a backslash as \\\\")]) from None
    return found


def misread_by_java(path: Path) -> bool:
    return path.is_file() and bool(_MISREAD_BY_JAVA.match(path.read_bytes()))


def over_defaults(written: Mapping[str, Setting], file: str, line: int) -> dict[str, Setting]:
    """With Kafka's defaults for what is left out. A value that a template has yet to fill is unknown."""
    defaults = {**REPLICATION_DEFAULTS, UNCLEAN: "false"}
    found = {key: Setting(str(value), Origin.KAFKA, file, line) for key, value in defaults.items()}
    for key, each in written.items():
        unfilled = replace(each, value=None, origin=Origin.UNKNOWN, why=f"{key} is a template's placeholder")
        found[key] = unfilled if _PLACEHOLDER.search(each.value or "") else each
    return found


def usable(settings: Mapping[str, Setting]) -> dict[str, Setting]:
    """Without passwords and keys, and with a replication setting that is no count as unknown."""
    return {key: _usable(key, setting) for key, setting in settings.items() if not _SECRET.search(key)}


def secrets(settings: Mapping[str, Setting]) -> tuple[str, ...]:
    return tuple(filter(_SECRET.search, settings))


def _usable(key: str, setting: Setting) -> Setting:
    if key not in REPLICATION_DEFAULTS or setting.value is None or 1 <= (setting.number or 0) < 2**15:
        return setting
    why = f"{setting.variable or key} is not a whole number from 1"
    return replace(setting, value=None, origin=Origin.UNKNOWN, why=why)
