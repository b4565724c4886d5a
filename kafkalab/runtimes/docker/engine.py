"""Finding the Docker engine and Compose, and wording their failures."""

import os
import re
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from kafkalab.errors import LabError

if TYPE_CHECKING:
    from docker import DockerClient

_LOCAL = "or use --runtime local, which needs no Docker"


def connect(timeout: int = 120) -> "DockerClient":
    if not _configured():
        raise LabError("no Docker engine answers", f"start Docker, {_LOCAL}")
    import docker
    from docker.context import ContextAPI

    context = os.environ.get("DOCKER_CONTEXT")
    # The SDK would fall back to the default engine without a word.
    if context and ContextAPI.get_context(context) is None:
        raise LabError(
            f'DOCKER_CONTEXT is "{context}", and there is no such context', "see `docker context ls`"
        )
    try:
        return docker.from_env(timeout=timeout)
    except (docker.errors.DockerException, OSError) as error:
        denied = "Permission denied" in str(error)
        fix = "add your user to the docker group" if denied else "start Docker"
        raise LabError("no Docker engine answers", str(error)[:200], f"{fix}, {_LOCAL}") from None


@cache
def compose_command() -> tuple[str, ...]:
    cause = "Docker Compose is not installed"
    for command in (("docker", "compose"), ("docker-compose",)):
        if not shutil.which(command[0]):
            continue
        done = subprocess.run(
            [*command, "version", "--short"], capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            continue
        # Version 1 refuses a file's top-level `name`. Some builds of later ones only say "dev".
        version = re.search(r"(\d+)\.[\d.]+", done.stdout)
        if not version or int(version[1]) >= 2:
            return command
        cause = f"Docker Compose is version {version[0]}, and kafkalab needs 2 or later"
    raise LabError(cause, f"install the Compose plugin, {_LOCAL}")


def remote_host() -> str | None:
    """The machine that the engine is on, unless it is this one."""
    from docker.context import ContextAPI

    url = os.environ.get("DOCKER_HOST") or ContextAPI.kwargs_from_context().get("base_url", "")
    endpoint = urlsplit(url if "://" in url else f"tcp://{url}")
    if endpoint.scheme not in ("tcp", "http", "https", "ssh") or not endpoint.hostname:
        return None
    try:  # only an address of this machine can be bound
        with socket.socket(socket.AF_INET6 if ":" in endpoint.hostname else socket.AF_INET) as probe:
            probe.bind((endpoint.hostname, 0))
    except OSError:
        return endpoint.hostname
    return None


def require() -> None:
    """Raise the reason why the Docker runtime cannot work here, if there is one."""
    connect(timeout=5).close()
    compose_command()


@contextmanager
def doing(what: str) -> Iterator[None]:
    import docker.errors

    try:
        yield
    except (docker.errors.DockerException, OSError) as error:
        raise LabError(
            f"Docker could not {what}", str(getattr(error, "explanation", None) or error)
        ) from None


def _configured() -> bool:
    """Whether anything points at an engine. It spares a machine with no Docker the SDK's slow import."""
    folder = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker")
    named = os.environ.get("DOCKER_HOST") or os.environ.get("DOCKER_CONTEXT")
    return (
        bool(named)
        or os.name == "nt"
        or (folder / "contexts").exists()
        or Path("/var/run/docker.sock").exists()
    )
