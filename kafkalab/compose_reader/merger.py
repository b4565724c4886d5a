"""Several files, `extends` and `include`, merged into one layer for each service."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kafkalab.compose_reader.documents import entries, items, refuse, shown
from kafkalab.compose_reader.env_file import read_env_file
from kafkalab.compose_reader.layer import Layer, read_layer
from kafkalab.compose_reader.text import Scope, Text, documents, is_file
from kafkalab.errors import UsageError, suggest
from kafkalab.yaml_input import Scalar, Table, Value

MAX_FILES = 100
MAX_CHAIN = 32
MAX_ENTRIES = 200_000


@dataclass
class Merged:
    """`variables` are those that each service's env files see; `configs` are files or inline texts.

    `volumes` tells of each named volume whether it is a plain one, which Compose makes empty.
    """

    layers: dict[str, Layer] = field(default_factory=dict)
    variables: dict[str, Mapping[str, str]] = field(default_factory=dict)
    configs: dict[str, Path | Text] = field(default_factory=dict)
    volumes: dict[str, bool] = field(default_factory=dict)


def with_dotenv(outer: Mapping[str, str], folder: Path, env_files: Sequence[Path]) -> dict[str, str]:
    """The caller's variables over those of the env files, or of the folder's `.env` when none is named."""
    found: dict[str, str] = {}
    for path in env_files or filter(is_file, [folder / ".env"]):
        found |= {name: text.checked() for name, text in read_env_file(path, outer, found).items()}
    return found | dict(outer)


class Merger:
    def __init__(self) -> None:
        self._documents: dict[Path, list[Table]] = {}
        self._files = 0
        self._entries = 0

    def documents(self, path: Path) -> list[Table]:
        if path not in self._documents:
            self._count_file()
            self._documents[path] = documents(path)
        return self._documents[path]

    def merge(self, files: Sequence[Path], scope: Scope, including: tuple[Path, ...] = ()) -> Merged:
        merged = Merged()
        for path in files:
            for document in self.documents(path):
                for item in items(document.entries.get("include")):
                    included = self._include(item, scope, (*including, path))
                    for name, layer in included.layers.items():
                        merged.layers[name] = layer.over(merged.layers.get(name, Layer()))
                    merged.variables |= included.variables
                    merged.configs |= included.configs
                    merged.volumes |= included.volumes
                for name in entries(document.entries.get("services"), "services"):
                    layer = self._extended(document, name, path, scope, ())
                    merged.layers[name] = layer.over(merged.layers.get(name, Layer()))
                    merged.variables.setdefault(name, scope.variables)
                merged.configs |= _configs(document, scope)
                for name, volume in entries(document.entries.get("volumes"), "volumes").items():
                    merged.volumes[name] = merged.volumes.get(name, True) and _is_plain(volume, scope)
        return merged

    def _include(self, item: Value, scope: Scope, including: tuple[Path, ...]) -> Merged:
        self._count_file()
        fields = item.entries if isinstance(item, Table) else {"path": item}
        files = [_existing(value, scope, "include") for value in items(fields.get("path"))]
        if not files:
            refuse(item.place, "this include has no path", "add path: FILE")
        if set(files) & set(including):
            refuse(item.place, "these files include each other", "remove one of the includes")
        folder = files[0].parent
        if "project_directory" in fields:
            folder = scope.path(scope.text(fields["project_directory"], "project_directory").checked())
        env_files = [_existing(value, scope, "env_file") for value in items(fields.get("env_file"))]
        return self.merge(files, Scope(with_dotenv(scope.variables, folder, env_files), folder), including)

    def _extended(
        self, document: Table, name: str, path: Path, scope: Scope, chain: tuple[tuple[Path, str], ...]
    ) -> Layer:
        services = document.entries["services"]
        assert isinstance(services, Table)
        service = services.entries[name]
        layer = read_layer(service, services.keys[name], scope)
        self._entries += len(layer.entries)
        if self._entries > MAX_ENTRIES:
            refuse(service.place, f"the project expands past the limit of {MAX_ENTRIES:,} values", "split it")
        extends = service.entries.get("extends") if isinstance(service, Table) else None
        if extends is None:
            return layer
        if (path, name) in chain or len(chain) >= MAX_CHAIN:
            refuse(extends.place, f"extends goes in a circle, or more than {MAX_CHAIN} deep", "remove one")
        chain = (*chain, (path, name))
        fields = extends.entries if isinstance(extends, Table) else {"service": extends}
        if "service" not in fields:
            refuse(extends.place, "extends names no service", "add service: NAME")
        base, candidates = scope.text(fields["service"], "service").checked(), [document]
        if "file" in fields:
            path = _existing(fields["file"], scope, "extends")
            scope, candidates = Scope(scope.variables, path.parent), self.documents(path)
        known = {
            name: each for each in candidates for name in entries(each.entries.get("services"), "services")
        }
        if base not in known:
            refuse(extends.place, f'{shown(path)} has no service "{base}" to extend', suggest(base, known))
        return layer.over(self._extended(known[base], base, path, scope, chain))

    def _count_file(self) -> None:
        self._files += 1
        if self._files > MAX_FILES:
            raise UsageError(
                f"the project reads more than the limit of {MAX_FILES} files", "audit a part of it"
            )


def _existing(value: Value, scope: Scope, what: str) -> Path:
    name = scope.text(value, f"the path of {what}").checked()
    if "://" in name or name.startswith("git@"):
        refuse(value.place, f"{what} names a remote file, and audit fetches nothing", "name a local copy")
    path = scope.path(name)
    if not is_file(path):
        missing = "is not a file" if os.path.exists(path) else "does not exist"
        refuse(value.place, f"{what} names {shown(path)}, which {missing}", "check the path")
    return path


def _is_plain(volume: Value, scope: Scope) -> bool:
    usual = {"driver": "local", "external": "false"}
    fields = entries(volume, "a volume")
    return "driver_opts" not in fields and all(
        isinstance(fields[key], Scalar) and scope.text(fields[key], key).value.lower() == usual[key]
        for key in usual.keys() & fields.keys()
    )


def _configs(document: Table, scope: Scope) -> dict[str, Path | Text]:
    found: dict[str, Path | Text] = {}
    for name, config in entries(document.entries.get("configs"), "configs").items():
        fields = entries(config, "a config")
        if "file" in fields:
            found[name] = scope.path(scope.text(fields["file"], "file").value)
        elif "content" in fields:
            found[name] = scope.text(fields["content"], "content")
    return found
