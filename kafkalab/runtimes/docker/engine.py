"""Finding the Docker engine and Compose, and wording their failures."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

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
    for command in (("docker", "compose"), ("docker-compose",)):
        if (
            shutil.which(command[0])
            and subprocess.run([*command, "version"], capture_output=True).returncode == 0
        ):
            return command
    raise LabError("Docker Compose is not installed", f"install the Compose plugin, {_LOCAL}")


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
