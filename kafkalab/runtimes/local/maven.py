"""Downloading artifacts by their coordinates, `group:name:version[:classifier]`."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.sax.saxutils import escape

from kafkalab.errors import LabError

DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1"
REPOSITORY = "KAFKALAB_MAVEN_REPO"
_CENTRAL = "https://repo.maven.apache.org/maven2"
_ADVICE = f"check the network or the proxy, or name a Maven mirror in {REPOSITORY}"


def file_name(coordinates: str) -> str:
    return "-".join(coordinates.split(":")[1:]) + ".jar"


def download(
    wanted: Sequence[str], folder: Path, env: Mapping[str, str], arrived: Callable[[str], None]
) -> None:
    """Put each artifact in `folder` under its `file_name`, unchecked, and tell `arrived` as soon as it is whole."""
    mvn, named = shutil.which("mvn"), os.environ.get(REPOSITORY)
    # mvn honours the user's mirrors and proxies. A repository named for kafkalab outranks those.
    if mvn and not named:
        _with_mvn(mvn, wanted, folder, env)
        for coordinates in wanted:
            arrived(coordinates)
    else:
        _with_requests((named or _CENTRAL).rstrip("/"), wanted, folder, arrived)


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


def _with_requests(
    repository: str, wanted: Sequence[str], folder: Path, arrived: Callable[[str], None]
) -> None:
    import requests
    from requests.adapters import HTTPAdapter
    from urllib3.util import Retry

    # It pauses for 14 s in all. A Retry-After header could make that hours, with nothing to see.
    retry = Retry(
        total=4,
        connect=2,
        read=2,
        backoff_factor=1,
        status_forcelist=[429, *range(500, 600)],
        raise_on_status=False,
        respect_retry_after_header=False,
    )
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))

    def fetch(coordinates: str) -> None:
        group, name, version = coordinates.split(":")[:3]
        url = "/".join([repository, *group.split("."), name, version, file_name(coordinates)])
        try:
            answer = session.get(url, timeout=(10, 60))
            answer.raise_for_status()
        except requests.RequestException as error:
            said = re.sub(r"[^/\s]+@", "", str(error))  # a repository's URL may hold a password
            raise LabError(f"could not download {coordinates}", said[:400], _ADVICE) from None
        (folder / file_name(coordinates)).write_bytes(answer.content)
        arrived(coordinates)

    pool = ThreadPoolExecutor(6)
    try:
        list(pool.map(fetch, wanted))
    finally:
        pool.shutdown(cancel_futures=True)
        session.close()
