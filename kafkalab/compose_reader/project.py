"""Find a project's files, and give its name and its active services."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from kafkalab.compose_reader.documents import shown
from kafkalab.compose_reader.env_file import read_env_file
from kafkalab.compose_reader.layer import Key, Layer
from kafkalab.compose_reader.merger import Merged, Merger, with_dotenv
from kafkalab.compose_reader.service import EnvFile, Mount, Port, Service
from kafkalab.compose_reader.text import Scope, Text, is_file, not_compose
from kafkalab.errors import Problem, UsageError

# In Compose's order of preference.
NAMES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
OVERRIDES = (
    "compose.override.yml",
    "compose.override.yaml",
    "docker-compose.override.yml",
    "docker-compose.override.yaml",
)

_MAX_ENV_BYTES = 2 * 2**20

T = TypeVar("T")


@dataclass(frozen=True)
class Project:
    """`inactive` holds the services of the profiles that were not asked for."""

    name: str
    files: tuple[Path, ...]
    services: tuple[Service, ...]
    inactive: tuple[Service, ...]


def load_project(
    files: Sequence[Path],
    env: Mapping[str, str],
    profiles: Sequence[str] = (),
    name: str | None = None,
    env_files: Sequence[Path] = (),
) -> Project:
    env_files = [_absolute(path) for path in env_files]
    paths = _find([_absolute(path) for path in files], env, env_files)
    folder, merger = paths[0].parent, Merger()
    # A shell sets PWD, and compose files use it for bind mounts.
    variables = with_dotenv({"PWD": str(folder), **env}, folder, env_files)
    documents = [document for path in paths for document in merger.documents(path)]
    for path in paths:
        keys = {key for document in merger.documents(path) for key in document.entries}
        known = {"services", "include", "name", "version", "networks", "volumes", "configs", "secrets"}
        if keys and not keys & known and not all(key.startswith("x-") for key in keys):
            raise not_compose(path)
    written = [
        Scope(variables, folder).text(d.entries["name"], "name").value
        for d in documents
        if "name" in d.entries
    ]
    name = name or variables.get("COMPOSE_PROJECT_NAME") or next(filter(None, reversed(written)), folder.name)
    name = re.sub(r"[^a-z0-9_-]", "", name.lower()).lstrip("_-")
    merged = merger.merge(paths, Scope(variables | {"COMPOSE_PROJECT_NAME": name}, folder))
    if not merged.layers:
        raise not_compose(paths[0])
    _check_env_file_sizes(merged)
    active = set(profiles or re.findall(r"[^,\s]+", variables.get("COMPOSE_PROFILES", "")))
    empty = _empty_volumes(merged)
    services: dict[bool, list[Service]] = {True: [], False: []}
    for key, layer in merged.layers.items():
        if layer.entries:
            service = _service(key, layer, merged, empty)
            wanted = not service.profiles or "*" in active or bool(active & set(service.profiles))
            services[wanted].append(service)
    return Project(name, tuple(paths), tuple(services[True]), tuple(services[False]))


def _check_env_file_sizes(merged: Merged) -> None:
    paths = [file.path for layer in merged.layers.values() for file in _all(layer, EnvFile, "env_file")]
    if sum(path.stat().st_size for path in paths if is_file(path)) > _MAX_ENV_BYTES:
        limit = f"{_MAX_ENV_BYTES // 2**20} MiB"
        raise UsageError(f"the services' env files add up to more than the limit of {limit}", "shorten them")


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _find(files: list[Path], env: Mapping[str, str], env_files: Sequence[Path]) -> list[Path]:
    if files:
        return [found for path in files for found in (_search([path]) if os.path.isdir(path) else [path])]
    here = Path.cwd()
    variables = with_dotenv(env, here, env_files)
    if listed := variables.get("COMPOSE_FILE"):
        separator = variables.get("COMPOSE_PATH_SEPARATOR") or os.pathsep
        return [_absolute(Path(name)) for name in listed.split(separator)]
    return _search([here, *here.parents])


def _search(folders: list[Path]) -> list[Path]:
    for folder in folders:
        main, override = (
            [folder / name for name in names if is_file(folder / name)] for names in (NAMES, OVERRIDES)
        )
        if main:
            return main[:1] + override[:1]
    where = "here or in a folder above" if len(folders) > 1 else f"in {shown(folders[0])}"
    raise UsageError(
        f"there is no compose file {where}", f"name the file, or call it one of {', '.join(NAMES)}"
    )


def _keyed(layer: Layer, kind: type[T], field: str) -> dict[Key, T]:
    return {key: entry for key, entry in layer.entries.items() if key[0] == field and isinstance(entry, kind)}


def _all(layer: Layer, kind: type[T], field: str) -> list[T]:
    return list(_keyed(layer, kind, field).values())


def _words(layer: Layer, field: str) -> tuple[Text, ...]:
    return next(iter(_all(layer, tuple, field)), ())


def _text(layer: Layer, *key: str) -> Text | None:
    entry = layer.entries.get(key)
    return entry if isinstance(entry, Text) else None


def _value(layer: Layer, field: str) -> str:
    return "".join(text.value for text in _all(layer, Text, field))


def _empty_volumes(merged: Merged) -> set[str]:
    """A job that shares a volume may write a broker's configuration there. The broker's twins will not."""
    users: dict[str, set[tuple[str, ...]]] = {}
    for layer in merged.layers.values():
        words = [word.value for word in (*_words(layer, "entrypoint"), *_words(layer, "command"))]
        for mount in _all(layer, Mount, "volumes"):
            users.setdefault(mount.volume, set()).add((_value(layer, "image"), mount.target, *words))
    return {name for name, kinds in users.items() if merged.volumes.get(name) and len(kinds) == 1}


def _service(name: str, layer: Layer, merged: Merged, empty: set[str]) -> Service:
    own = {
        key[1]: entry if isinstance(entry, Text) else None
        for key, entry in layer.entries.items()
        if key[0] == "environment"
    }
    env_files = _all(layer, EnvFile, "env_file")
    inherited = _from_env_files(env_files, own, merged.variables[name])
    environment = {key: text for key, text in {**inherited, **own}.items() if text}
    entrypoint, command = _words(layer, "entrypoint"), _words(layer, "command")
    network = {key: text.value for key, text in _keyed(layer, Text, "networks").items()}
    host, domain = _value(layer, "hostname"), _value(layer, "domainname")
    names = {name, host, _value(layer, "container_name"), f"{host}.{domain}" if domain else ""}
    names |= {value for key, value in network.items() if key[2:3] == ("aliases",)}
    volumes = [replace(each, starts_empty=each.volume in empty) for each in _all(layer, Mount, "volumes")]
    replicas, bad_count = _replicas(layer)
    texts = [entry for entry in layer.entries.values() if isinstance(entry, Text)]
    texts += [*inherited.values(), *entrypoint, *command, *(mount.place for mount in volumes)]
    place = _text(layer, "environment-place") or _text(layer, "place")
    assert place
    return Service(
        name=name,
        place=place,
        image=_text(layer, "image"),
        image_is_variable=bool(layer.entries.get(("image", "is-variable"))),
        built=bool(layer.entries.get(("build",))),
        environment=environment,
        lists_environment=bool(layer.entries.get(("environment-is-list",))),
        from_env_files=frozenset(inherited.keys() - own.keys()),
        missing_env_files=tuple(file for file in env_files if file.required and not is_file(file.path)),
        entrypoint=entrypoint,
        command=command,
        ports=tuple(_all(layer, Port, "ports")),
        mounts=(*volumes, *_config_mounts(layer, merged)),
        replicas=replicas,
        profiles=tuple(text.value for text in _all(layer, Text, "profiles")),
        network_mode=_value(layer, "network_mode"),
        networks=frozenset(key[1] for key in network) or frozenset({"default"}),
        host_names=frozenset(each.lower() for each in names if each),
        addresses=frozenset(value for key, value in network.items() if len(key) > 2 and key[2] != "aliases"),
        links={
            text.value.split(":")[-1].lower(): text.value.split(":")[0] for text in _all(layer, Text, "links")
        },
        refusals=tuple(filter(None, [*(text.refusal for text in texts), bad_count])),
    )


def _from_env_files(
    files: list[EnvFile], own: Mapping[str, Text | None], variables: Mapping[str, str]
) -> dict[str, Text]:
    found: dict[str, Text] = {}
    outer = {key: text.value for key, text in own.items() if text} | dict(variables)
    for file in files:
        if is_file(file.path):
            found |= read_env_file(
                file.path, outer, {key: text.value for key, text in found.items()}, raw=file.raw
            )
    return found


def _replicas(layer: Layer) -> tuple[int, Problem | None]:
    text = _text(layer, "scale") or _text(layer, "deploy", "replicas")
    if text is None:
        return 1, None
    if re.fullmatch(r"[0-9]{1,9}", text.value):
        return int(text.value), None
    fix = f"set {text.unset[0]}" if text.unset else "give a whole number"
    return 1, Problem("the number of replicas is not a whole number", text.file, text.line, fix=fix)


def _config_mounts(layer: Layer, merged: Merged) -> list[Mount]:
    mounts = []
    for key, name in _keyed(layer, Text, "configs").items():
        source = merged.configs.get(name.value)
        path, content = (source, None) if isinstance(source, Path) else (None, source)
        mounts.append(Mount(key[1], "config", name, path, content, read_only=True))
    return mounts
