"""What is worked out once per Kafka version and kept: the class-data archive and the formatted metadata."""

import hashlib
import shutil
import subprocess
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from kafkalab.paths import cache_dir, write_whole
from kafkalab.runtimes.local import jars, jvm
from kafkalab.runtimes.local.training import Training
from kafkalab.runtimes.protocol import Progress

_ARCHIVE = "app.jsa"
# From Java 24 the classes are stored linked as well. An older Java, named by KAFKALAB_JAVA, ignores the request.
_LINKED = ("-XX:+IgnoreUnrecognizedVMOptions", "-XX:+AOTClassLinking")
# Raise it when the training changes, so that archives are made anew.
_EDITION = 3


class Archive:
    """Parsed classes that every JVM maps instead of loading them, which halves a lab's start."""

    def __init__(self, version: str, env: Mapping[str, str]) -> None:
        self._version, self._env = version, env
        # The JVM rejects an archive once it or a jar has changed, so those facts name the folder.
        files = [jvm.java().resolve(), *jars.class_path(version)]
        facts = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        key = hashlib.sha256(ascii((facts, jvm.LEAN_FLAGS, _EDITION)).encode()).hexdigest()[:12]
        self._folder = cache_dir() / "archives" / f"{version}-{key}"
        self._sound = False

    @property
    def formatted(self) -> Path:
        """A log folder as Kafka's storage tool leaves it. Only its meta.properties is particular to a node."""
        return self._folder / "formatted"

    def flags(self) -> list[str]:
        """No flags for an archive that is missing or corrupt: the JVM starts without one, and crashes on a bad one."""
        file = self._folder / _ARCHIVE
        if not (self._intact() and file.exists()):
            return []
        return [
            f"-XX:SharedArchiveFile={file}",
            # Since Java 20 each JVM would move the archive to a random address, and so make a copy of its own.
            "-XX:+UnlockDiagnosticVMOptions",
            "-XX:ArchiveRelocationMode=0",
            "-Xlog:cds=off",
        ]

    def ensure(self, progress: Progress) -> None:
        """Build it when it is missing, stale or corrupt."""
        if self._intact():
            return
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder.parent / f"{self._version}.lock"):
            if self._intact():
                return
            progress(f"preparing Kafka {self._version} to start quickly (once)")
            shutil.rmtree(self._folder, ignore_errors=True)
            work = self._folder / "training"
            work.mkdir(parents=True)
            self._build(work)
            shutil.rmtree(work)
            write_whole(self._folder / "checksums", self._checksums())
            if not self.flags():
                progress(f"that did not work, so labs will start slowly; to try again, delete {self._folder}")

    def _intact(self) -> bool:
        with suppress(FileNotFoundError):
            self._sound = (
                self._sound or (self._folder / "checksums").read_bytes() == self._checksums().encode()
            )
        return self._sound

    def _checksums(self) -> str:
        lines = []
        for file in sorted([*self._folder.glob("*.jsa"), *self.formatted.rglob("*.*")]):
            checksum = 0
            with file.open("rb") as data:
                while block := data.read(1 << 20):
                    checksum = zlib.crc32(block, checksum)
            lines.append(f"{checksum:08x} {file.name}\n")
        return "".join(lines)

    def _build(self, work: Path) -> None:
        training, classes, archive = (
            Training(self._version, work, self._env),
            work / "classes",
            self._folder / _ARCHIVE,
        )
        shutil.copytree(training.format(), self.formatted)
        dump = [
            "-Xshare:dump",
            f"-XX:SharedClassListFile={classes}",
            f"-XX:SharedArchiveFile={archive}",
            *_LINKED,
        ]
        command = jvm.command(self._version, dump, jvm.KAFKA)
        # A JVM that cannot archive still runs Kafka, only slower.
        if training.run(classes) and subprocess.run(command, env=self._env, capture_output=True).returncode:
            archive.unlink(missing_ok=True)
