"""One file's part of a service, flattened so that merging two is updating a dictionary.

A key is a path such as ("environment", NAME) or ("volumes", TARGET): what Compose merges that field by.
"""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from kafkalab.compose_reader.documents import entries, is_null, items, refuse
from kafkalab.compose_reader.service import EnvFile, Mount, Port
from kafkalab.compose_reader.text import Scope, Text
from kafkalab.yaml_input import Items, Place, Scalar, Table, Value

Key: TypeAlias = tuple[str, ...]
Entry: TypeAlias = Text | Port | Mount | EnvFile | tuple[Text, ...] | bool | None
Found: TypeAlias = Iterator[tuple[Key, Entry]]

_PORT = re.compile(r"(?:(?:(.*):)?(\d{0,5})(?:-(\d{1,5}))?:)?(\d{1,5})(?:-(\d{1,5}))?(?:/(\w+))?")
_MAX_PORT_RANGE = 1024
_MAX_ITEMS = 10_000


@dataclass(frozen=True)
class Layer:
    """`cleared` lists what `!reset` and `!override` remove from the layers below."""

    entries: dict[Key, Entry] = field(default_factory=dict)
    cleared: frozenset[Key] = frozenset()

    def over(self, base: "Layer") -> "Layer":
        kept = {
            key: entry
            for key, entry in base.entries.items()
            if not any(key[:length] in self.cleared for length in range(len(key) + 1))
        }
        return Layer(kept | self.entries, self.cleared)


def read_layer(service: Value, place: Place, scope: Scope) -> Layer:
    cleared = set(_cleared(service, ()))
    found: dict[Key, Entry] = {}
    if service.tag == "!reset":
        return Layer(found, frozenset(cleared))
    found["place",] = Text("", place.file, place.line)
    for name, value in entries(service, "a service").items():
        if name in _READERS and value.tag != "!reset":
            for count, (key, entry) in enumerate(_READERS[name](value, scope)):
                if count == _MAX_ITEMS:
                    refuse(
                        value.place, f"{name} expands past the limit of {_MAX_ITEMS:,} items", "shorten it"
                    )
                found[name, *key] = entry
    if isinstance(service, Table) and "environment" in service.keys:
        written = service.keys["environment"]
        found["environment-place",] = Text("", written.file, written.line)
        found["environment-is-list",] = isinstance(service.entries["environment"], Items)
    return Layer(found, frozenset(cleared))


def _cleared(value: Value, key: Key) -> Iterator[Key]:
    if value.tag in ("!reset", "!override"):
        yield key
    elif isinstance(value, Table):
        for name, entry in value.entries.items():
            yield from _cleared(entry, (*key, name))


def _single(value: Value, scope: Scope) -> Found:
    yield (), scope.text(value, "this field")


def _image(value: Value, scope: Scope) -> Found:
    yield (), scope.text(value, "image")
    yield ("is-variable",), isinstance(value, Scalar) and bool(re.fullmatch(r"\$\{?\w+\}?", value.text))


def _build(value: Value, scope: Scope) -> Found:
    yield (), not is_null(value)


def _names(value: Value, scope: Scope) -> Found:
    for item in items(value):
        text = scope.text(item, "each item of this list")
        yield (text.value,), text


def _deploy(value: Value, scope: Scope) -> Found:
    replicas = entries(value, "deploy").get("replicas")
    if replicas and replicas.tag != "!reset":
        yield ("replicas",), scope.text(replicas, "replicas")


def _words(value: Value, scope: Scope) -> Found:
    if isinstance(value, Items):
        yield (), tuple(scope.text(item, "each word of a command") for item in value.items)
        return
    text = scope.text(value, "a command")
    try:
        words = shlex.split(text.value)
    except ValueError:
        words = text.value.split()
    yield (), (text,) if text.refusal else tuple(replace(text, value=word) for word in words)


def _environment(value: Value, scope: Scope) -> Found:
    if isinstance(value, Items):
        for item in value.items:
            if isinstance(item, Table):
                refuse(item.place, "an item of environment is a mapping", "in a list, write NAME=value")
            text = scope.text(item, "each item of environment")
            name, equals, rest = text.value.partition("=")
            given = equals or text.refusal
            yield (name,), replace(text, value=rest) if given else _passed(name, item.place, scope)
        return
    for name, entry in entries(value, "environment").items():
        assert isinstance(value, Table)
        place = value.keys[name]
        if entry.tag == "!reset":
            continue
        if is_null(entry):
            yield (name,), _passed(name, place, scope)
        else:
            text = scope.text(entry, f"the value of {name}")
            yield (name,), replace(text, value=_typed(entry) or text.value, line=place.line)


def _passed(name: str, place: Place, scope: Scope) -> Text | None:
    """A variable with no value takes the caller's, and is otherwise left unset."""
    return Text(scope.variables[name], place.file, place.line) if name in scope.variables else None


def _typed(value: Value) -> str | None:
    """What the container sees of a plain YAML number or boolean: 03, 0x3 and 3.0 all arrive as 3."""
    if not isinstance(value, Scalar) or value.quoted or value.tag or len(value.text) > 18:
        return None
    if value.text in ("True", "TRUE", "False", "FALSE"):
        return value.text.lower()
    digits = value.text.replace("_", "") if re.match(r"[-+.\d]", value.text) else ""
    if re.fullmatch(r"[-+]?0[0-7]+", digits):
        return str(int(digits, 8))
    if re.fullmatch(r"[-+]?(0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+|[1-9][0-9]*)", digits):
        return str(int(digits, 0))
    if re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", digits):
        return repr(float(digits)).removesuffix(".0")
    return None


def _fields(value: Table, scope: Scope, *names: str) -> list[str]:
    return [scope.text(value.entries[name], name).value if name in value.entries else "" for name in names]


def _env_files(value: Value, scope: Scope) -> Found:
    for item in items(value):
        required = form = ""
        if isinstance(item, Table):
            required, form = _fields(item, scope, "required", "format")
            if "path" not in item.entries:
                refuse(item.place, "this env_file has no path", "add path: FILE")
            item = item.entries["path"]
        text = scope.text(item, "an env_file")
        path = scope.path(text.value)
        yield (str(path),), EnvFile(path, text, required.lower() != "false", form == "raw")


def _ports(value: Value, scope: Scope) -> Found:
    for item in items(value):
        if isinstance(item, Table):
            address, host, target, protocol = _fields(
                item, scope, "host_ip", "published", "target", "protocol"
            )
            text = f"{address}:{host}:{target}/{protocol or 'tcp'}"
        else:
            text = scope.text(item, "a port").value
        found = _PORT.fullmatch(text.strip())
        if not found:
            continue  # it publishes nothing that a listener could be matched with
        address, host, last_host, first, last, protocol = found.groups("")
        for step in range(min(int(last or first) - int(first) + 1, _MAX_PORT_RANGE)):
            # From a range of host ports for one container port, the engine picks any.
            fixed = host and int(host) and (last or not last_host)
            port = Port(
                int(first) + step, int(host) + step if fixed else None, address.strip("[]"), protocol or "tcp"
            )
            yield (repr(port),), port


def _volumes(value: Value, scope: Scope) -> Found:
    for item in items(value):
        if isinstance(item, Table):
            kind, source, target, read_only = _fields(item, scope, "type", "source", "target", "read_only")
            place, options = Text("", item.place.file, item.place.line), "ro" if read_only == "true" else ""
            unset = "source" in item.entries and scope.text(item.entries["source"], "source").unset
        else:
            place = scope.text(item, "a volume")
            drive = place.value[:2] if re.match(r"[A-Za-z]:[\\/].*:/", place.value) else ""
            parts = place.value[len(drive) :].split(":")
            source, target, options = ("", parts[0], "") if len(parts) == 1 else (*parts, "")[:3]
            source, unset = drive + source, place.unset
            kind = "bind" if drive or source.startswith((".", "/", "~")) else "volume"
        kind = "anonymous" if kind == "volume" and not source and not unset else kind
        path = scope.path(source) if kind == "bind" and not unset else None
        target = posixpath.normpath(target)
        volume = source if kind == "volume" else ""
        yield (target,), Mount(target, kind, place, path, read_only="ro" in options.split(","), volume=volume)


def _configs(value: Value, scope: Scope) -> Found:
    for item in items(value):
        if isinstance(item, Table):
            name, target = _fields(item, scope, "source", "target")
        else:
            name, target = scope.text(item, "a config").value, ""
        yield (posixpath.join("/", target or name),), Text(name, item.place.file, item.place.line)


def _networks(value: Value, scope: Scope) -> Found:
    if isinstance(value, Items):
        yield from _names(value, scope)
        return
    for network, details in entries(value, "networks").items():
        if details.tag == "!reset":
            continue
        yield (network,), Text(network, details.place.file, details.place.line)
        for name, entry in entries(details, "a network").items():
            if name in ("aliases", "ipv4_address", "ipv6_address"):
                yield from (((network, name, *key), text) for key, text in _names(entry, scope))


_READERS: dict[str, Callable[[Value, Scope], Found]] = {
    "image": _image,
    "build": _build,
    "hostname": _single,
    "domainname": _single,
    "container_name": _single,
    "network_mode": _single,
    "scale": _single,
    "deploy": _deploy,
    "profiles": _names,
    "links": _names,
    "command": _words,
    "entrypoint": _words,
    "environment": _environment,
    "env_file": _env_files,
    "ports": _ports,
    "volumes": _volumes,
    "configs": _configs,
    "networks": _networks,
}
