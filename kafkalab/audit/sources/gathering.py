"""The texts behind what the user named: files, folders at any depth, kustomizations and pipes."""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kafkalab import yaml_input
from kafkalab.audit.sources import kustomize, templates
from kafkalab.compose_reader.documents import shown
from kafkalab.compose_reader.project import NAMES as COMPOSE_NAMES
from kafkalab.errors import UsageError

YAML = (".yaml", ".yml", ".json")
STDIN = Path("<stdin>")

_SUFFIXES = (*YAML, ".properties", ".tf")
_MAX_BYTES = 64 << 20
_MAX_FILES = 100_000


@dataclass
class Inputs:
    """A text that is no file has a name in angle brackets, such as `<stdin>`."""

    texts: dict[Path, str] = field(default_factory=dict)
    nested: set[Path] = field(default_factory=set)  # the texts from folders inside a named folder
    piped: dict[Path, bytes] = field(default_factory=dict)  # by the path that was named
    rendered: list[Path] = field(default_factory=list)  # the folders of kustomizations
    projects: list[Path] = field(default_factory=list)  # the named folders that stand for their compose file
    barren: list[Path] = field(default_factory=list)  # the named folders that gave no text
    unread: list[Path] = field(default_factory=list)  # what the named folders hold besides
    missing: list[Path] = field(default_factory=list)


def gather(named: Sequence[Path]) -> Inputs:
    gatherer = _Gatherer()
    for path in dict.fromkeys(named):
        gatherer.take(path)
    inputs = gatherer.inputs
    for folder in inputs.rendered:
        if inside := next((path for path in inputs.texts if path.is_relative_to(folder)), None):
            raise UsageError(
                f"{shown(inside)} is named beside the kustomization that may change it",
                f"name only its folder: kafkalab audit {shlex.quote(shown(folder))}",
            )
    return inputs


def other_clusters(project: Path, read: Sequence[Path]) -> Iterator[Path]:
    """The compose files and Strimzi manifests below a Compose project's folder that its files do not name."""
    text = "".join(yaml_input.read_text(path) for path in read if os.path.isfile(path))
    for folder, inside, names in os.walk(project):
        inside[:] = sorted(name for name in inside if not name.startswith("."))
        for path in (Path(folder, name) for name in sorted(names)):
            describes = path.name in COMPOSE_NAMES or _is_strimzi(path)
            if describes and path not in read and str(path.relative_to(project)) not in text:
                yield path


def _is_strimzi(path: Path) -> bool:
    if not {suffix.lower() for suffix in path.suffixes} & {".yaml", ".yml"} or not os.path.isfile(path):
        return False
    try:
        return b"kafka.strimzi.io/" in yaml_input.read_bytes(path, _MAX_BYTES)
    except UsageError:
        return False


class _Gatherer:
    def __init__(self) -> None:
        self.inputs = Inputs()
        self._seen: set[str] = set()

    def take(self, named: Path) -> None:
        inputs, path = self.inputs, Path(os.path.abspath(named))
        if str(named) == "-":
            inputs.piped[named] = data = _standard_input()
            self._keep(STDIN, data)
        elif not os.path.exists(path):
            inputs.missing.append(path)
        elif os.path.isdir(path):
            if any(os.path.isfile(path / name) for name in COMPOSE_NAMES):
                inputs.projects.append(path)
            elif not self._folder(path, nested=False):
                inputs.barren.append(named)
        elif path.name in kustomize.NAMES:
            self._render(path.parent)
        elif os.path.isfile(path):
            self._file(path, nested=False)
        else:
            inputs.piped[Path(shown(path))] = data = yaml_input.read_bytes(path, _MAX_BYTES)
            self._keep(path, data)

    def _folder(self, folder: Path, nested: bool) -> bool:
        """Whether it holds anything to read."""
        if any(os.path.isfile(folder / name) for name in kustomize.NAMES):
            self._render(folder)
            return True
        if not self._is_new(folder):
            return True
        try:
            paths = sorted(folder.iterdir(), key=lambda path: (os.path.isdir(path), path))
        except OSError as error:
            raise UsageError(
                f"cannot read {shown(folder)}: {error.strerror}", "check its permissions"
            ) from None
        found = False
        for path in paths:
            wanted = path.suffix.lower() in _SUFFIXES or templates.is_named_so(path)
            if os.path.isdir(path) and not path.name.startswith("."):
                found |= self._folder(path, nested=True)
            elif wanted and (os.path.isfile(path) or not os.path.exists(path)):  # a broken link is an error
                self._file(path, nested)
                found = True
            else:
                self.inputs.unread.append(path)
        return found

    def _file(self, path: Path, nested: bool) -> None:
        # Each link to a properties file is a node, but a manifest that is reached twice is applied once.
        if path.suffix.lower() not in YAML or self._is_new(path):
            self._keep(path, yaml_input.read_bytes(Path(shown(path)), _MAX_BYTES))
            if nested:
                self.inputs.nested.add(path)

    def _render(self, folder: Path) -> None:
        if self._is_new(folder):
            self.inputs.rendered.append(folder)
            self._keep(Path(f"<{kustomize.command(folder)}>"), kustomize.render(folder))

    def _keep(self, path: Path, data: bytes) -> None:
        if len(self.inputs.texts) >= _MAX_FILES:
            raise UsageError(
                f"there are more than the limit of {_MAX_FILES:,} files", "name a smaller folder"
            )
        self.inputs.texts[path] = yaml_input.as_text(data, shown(path))

    def _is_new(self, path: Path) -> bool:
        new = (real := os.path.realpath(path)) not in self._seen
        self._seen.add(real)
        return new


def _standard_input() -> bytes:
    advice = "pipe the files in, as in: helm template CHART | kafkalab audit -"
    if sys.stdin is None or sys.stdin.isatty():
        raise UsageError("- stands for standard input, and nothing is piped into it", advice)
    data = sys.stdin.buffer.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise UsageError(
            f"standard input is larger than the limit of {_MAX_BYTES >> 20} MiB", "name files instead"
        )
    if not data.strip():
        raise UsageError("standard input is empty", "check the command that writes to it")
    return data
