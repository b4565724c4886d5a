"""Kafka's jars in the cache, each checked against the committed lock."""

import hashlib
import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from kafkalab.errors import LabError
from kafkalab.paths import cache_dir
from kafkalab.runtimes.local import maven
from kafkalab.runtimes.protocol import Progress


def locked(version: str) -> dict[str, str]:
    """Coordinates and their SHA-256, in class path order."""
    lines = (Path(__file__).parent / "locks" / f"{version}.lock").read_text(encoding="utf-8").splitlines()
    return {coordinates: digest for digest, coordinates in map(str.split, lines)}


def class_path(version: str) -> list[Path]:
    return [_cached(coordinates) for coordinates in locked(version)]


def fetch(version: str, progress: Progress, env: Mapping[str, str]) -> None:
    """Download whatever is missing or damaged. Each jar enters the cache once it is verified, and stays."""
    lock = locked(version)

    def missing() -> list[str]:
        with ThreadPoolExecutor(4) as pool:
            found = pool.map(_digest, class_path(version))
        return [name for name, digest in zip(lock, found, strict=True) if digest != lock[name]]

    if not missing():
        return
    aside = cache_dir() / "jars" / "downloading"
    aside.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(aside.with_suffix(".lock")):
        if not (wanted := missing()):
            return
        progress(f"downloading Kafka {version} ({len(wanted)} jars, once)")
        shutil.rmtree(aside, ignore_errors=True)
        aside.mkdir()
        try:
            maven.download(wanted, aside, env, lambda name: _admit(name, aside, lock[name]))
        finally:
            shutil.rmtree(aside, ignore_errors=True)


def _admit(coordinates: str, folder: Path, digest: str) -> None:
    file = folder / maven.file_name(coordinates)
    if (found := _digest(file)) != digest:
        raise LabError(
            f"the download of {coordinates} is corrupt, and was thrown away",
            f"its SHA-256 is {found}, and the lock says {digest}",
            f"remove it from your Maven repository (~/.m2) or mirror, or name another in {maven.REPOSITORY}",
        )
    file.replace(_cached(coordinates))


def _cached(coordinates: str) -> Path:
    return cache_dir() / "jars" / maven.file_name(coordinates)


def _digest(file: Path) -> str | None:
    try:
        with file.open("rb") as data:
            return hashlib.file_digest(data, "sha256").hexdigest()
    except FileNotFoundError:
        return None
