"""Downloading artifacts by their coordinates, `group:name:version[:classifier]`."""

import logging
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.sax.saxutils import escape

from kafkalab.errors import LabError

DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1"
REPOSITORY = "KAFKALAB_MAVEN_REPO"
_ADVICE = f"check the network or the proxy, or name a Maven mirror in {REPOSITORY}"


def file_name(coordinates: str) -> str:
    return "-".join(coordinates.split(":")[1:]) + ".jar"


def download(wanted: Sequence[str], folder: Path, env: Mapping[str, str]) -> None:
    """Leave each artifact in `folder` under its `file_name`, unchecked."""
    mvn = shutil.which("mvn")
    # mvn honours the user's mirrors and proxies. A repository named for kafkalab outranks those.
    if mvn and not os.environ.get(REPOSITORY):
        _with_mvn(mvn, wanted, folder, env)
    else:
        _with_jgo(wanted, folder)


def pom(wanted: Sequence[str], *, transitive: bool) -> str:
    alone = "<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>"
    dependencies = []
    for coordinates in wanted:
        parts = zip(("groupId", "artifactId", "version", "classifier"), coordinates.split(":"), strict=False)
        tags = "".join(f"<{tag}>{escape(text)}</{tag}>" for tag, text in parts)
        dependencies.append(f"<dependency>{tags}{'' if transitive else alone}</dependency>")
    return (
        "<project><modelVersion>4.0.0</modelVersion><groupId>kafkalab</groupId><artifactId>jars</artifactId>"
        f"<version>1</version><dependencies>{''.join(dependencies)}</dependencies></project>"
    )


def _with_mvn(mvn: str, wanted: Sequence[str], folder: Path, env: Mapping[str, str]) -> None:
    (folder / "pom.xml").write_text(pom(wanted, transitive=False), encoding="utf-8")
    done = subprocess.run(
        [mvn, "-B", "-q", f"{DEPENDENCY_PLUGIN}:copy-dependencies", "-DoutputDirectory=."],
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        said = re.sub(r"\x1b\[[0-9;]*m", "", done.stdout + done.stderr).strip().splitlines() or [""]
        raise LabError("mvn could not download Kafka's jars", said[0][:400], _ADVICE)


def _with_jgo(wanted: Sequence[str], folder: Path) -> None:
    from jgo.maven import MavenContext

    logging.getLogger("jgo").addHandler(logging.NullHandler())
    named = os.environ.get(REPOSITORY)
    context = MavenContext(
        repo_cache=folder / "repository",
        local_repos=[],
        remote_repos={"kafkalab": named.rstrip("/")} if named else None,
    )

    def fetch(coordinates: str) -> None:
        group, name, version, *classifier = coordinates.split(":")
        try:
            artifact = context.project(group, name).at_version(version).artifact(*classifier)
            artifact.resolve().replace(folder / file_name(coordinates))
        except (OSError, RuntimeError, ValueError) as error:
            said = re.sub(r"//[^/@\s]+@", "//", str(error))  # a repository's URL may hold a password
            raise LabError(f"could not download {coordinates}", said[:400], _ADVICE) from None

    pool = ThreadPoolExecutor(6)
    try:
        list(pool.map(fetch, wanted))
    finally:
        pool.shutdown(cancel_futures=True)
