"""The files that a service mounts, read from the host by the path that the container knows."""

import os
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from kafkalab import yaml_input
from kafkalab.audit.nodes import Setting
from kafkalab.audit.sources.settings import misread_by_java, parse_properties
from kafkalab.compose_reader.documents import shown
from kafkalab.compose_reader.service import Mount, Service
from kafkalab.compose_reader.text import is_file
from kafkalab.errors import InputError, Problem, UsageError


@dataclass(frozen=True)
class MountedFile:
    """`text` is None when something is mounted there that cannot be read. It starts at `line` of `file`."""

    text: str | None = field(repr=False)
    file: str
    line: int = 1

    def properties(self) -> dict[str, Setting]:
        return parse_properties(self.text or "", self.file, self.line)


def covering(service: Service, path: str) -> Mount | None:
    """The innermost mount that holds this path."""
    mounts = [mount for mount in service.mounts if PurePosixPath(path).is_relative_to(mount.target)]
    return max(mounts, key=lambda mount: len(mount.target), default=None)


def mounted_file(service: Service, path: str) -> MountedFile | None:
    """None when the container sees the image's own file there, or none."""
    mount = covering(service, path)
    if mount is None or mount.starts_empty:
        return None
    if mount.content and not mount.content.unset and not mount.content.refusal:
        return MountedFile(mount.content.value, mount.content.file, mount.content.line + 1)
    unreadable = MountedFile(None, mount.place.file, mount.place.line)
    inside = PurePosixPath(path).relative_to(mount.target)
    if mount.source and is_file(source := mount.source / inside):
        try:
            text = yaml_input.read_text(source)
        except UsageError:
            return unreadable
        if path.endswith(".properties") and misread_by_java(source):
            message = "Kafka would misread this file, which starts with a byte-order mark"
            raise InputError([Problem(message, shown(source), 1, fix="save it as UTF-8 without a BOM")])
        return MountedFile(text, shown(source))
    # A data volume far above the path, or a folder that is there and lacks the file, brings no such file.
    lacks_it = inside.parts and mount.source and os.path.isdir(mount.source)
    return None if len(inside.parts) > 1 or lacks_it or mount.kind in ("anonymous", "tmpfs") else unreadable
