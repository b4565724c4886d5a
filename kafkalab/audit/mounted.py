"""The files that a service mounts, read from the host by the path that the container knows."""

import os
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import javaproperties

from kafkalab import yaml_input
from kafkalab.audit.compose.service import Mount, Service
from kafkalab.audit.compose.text import is_file, shown
from kafkalab.audit.nodes import Origin, Setting
from kafkalab.errors import InputError, Problem, UsageError

# Kafka reads its file as Latin-1, so a byte-order mark spoils the first name, and UTF-16 spoils them all.
_MISREAD_BY_JAVA = re.compile(rb"\xef\xbb\xbf[^#!\r\n]|\xff\xfe|\xfe\xff")


@dataclass(frozen=True)
class MountedFile:
    """`text` is None when something is mounted there that cannot be read. It starts at `line` of `file`."""

    text: str | None = field(repr=False)
    file: str
    line: int = 1

    def properties(self) -> dict[str, Setting]:
        """The text as a Java properties file. The last of two equal keys wins."""
        found, line = {}, self.line
        try:
            for entry in javaproperties.parse(self.text or ""):
                if isinstance(entry, javaproperties.KeyValue):
                    found[entry.key] = Setting(entry.value.strip(), Origin.USER, self.file, line)
                line += entry.source.count("\n")
        except javaproperties.InvalidUEscapeError:
            message = "Java cannot read this entry: \\u is not followed by four hexadecimal digits"
            fix = "write a backslash as \\\\"
            raise InputError([Problem(message, self.file, line, fix=fix)]) from None
        return found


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
        if path.endswith(".properties") and _MISREAD_BY_JAVA.match(source.read_bytes()):
            message = "Kafka would misread this file, which starts with a byte-order mark"
            raise InputError([Problem(message, shown(source), 1, fix="save it as UTF-8 without a BOM")])
        return MountedFile(text, shown(source))
    # A data volume far above the path, or a folder that is there and lacks the file, brings no such file.
    lacks_it = inside.parts and mount.source and os.path.isdir(mount.source)
    return None if len(inside.parts) > 1 or lacks_it or mount.kind in ("anonymous", "tmpfs") else unreadable
