"""From a spec and the flags that say where it runs, to a blueprint."""

import base64
import os
import re
import secrets
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from kafkalab.errors import KafkalabError, UsageError, suggest
from kafkalab.runtimes import credentials
from kafkalab.runtimes.docker import compose_file
from kafkalab.runtimes.local import configuration
from kafkalab.runtimes.protocol import LOOPBACK, Blueprint, Progress
from kafkalab.runtimes.traits import TRAITS
from kafkalab.spec.cluster import ClusterSpec, NodeSpec
from kafkalab.spec.ports import PortPicker

RUNTIMES = ("auto", "docker", "local")
# A rendered file must come out the same each time. A running lab gets an id of its own.
_RENDERED_CLUSTER_ID = "a2Fma2FsYWItY2x1c3Rlcg"


@dataclass(frozen=True)
class Hosting:
    """Where a lab runs. None is left to the environment, then to the default."""

    runtime: str | None = None
    port: int | None = None
    advertise_host: str | None = None
    image: str | None = None
    zookeeper_image: str | None = None
    ui: bool = False

    @property
    def asked_runtime(self) -> str:
        asked = self.runtime or os.environ.get("KAFKALAB_RUNTIME") or "auto"
        if asked not in RUNTIMES:
            raise UsageError(f'unknown runtime "{asked}"', suggest(asked, RUNTIMES))
        return asked

    def check(self) -> None:
        if self.asked_runtime == "local" and (flag := self._docker_flag):
            raise UsageError(f"{flag} works only on Docker", f"use --runtime docker, or leave {flag} out")

    @property
    def _docker_flag(self) -> str | None:
        only_docker = {"--image": self.image, "--zookeeper-image": self.zookeeper_image, "--ui": self.ui}
        return next((flag for flag, value in only_docker.items() if value), None)

    def choose_runtime(
        self, progress: Progress, *, prefer_docker: bool = False
    ) -> Literal["docker", "local"]:
        """Under `auto` it is local, unless something leans toward Docker and an engine answers."""
        from kafkalab.runtimes.docker import engine
        from kafkalab.runtimes.local.runtime import require_unix

        self.check()
        asked = self.asked_runtime
        if asked != "local" and (prefer_docker or not self.may_go_local()):
            try:
                engine.require()
            except KafkalabError as error:
                if asked == "docker" or self._docker_flag:
                    raise
                progress(f"runtime: local, because {error.message}")
            else:
                if asked == "auto":
                    progress("runtime: docker, because an engine and Compose answer")
                return "docker"
        require_unix()
        return "local"

    def may_go_local(self) -> bool:
        """Whether a local lab would be all that was asked for."""
        imaged = os.environ.get("KAFKALAB_IMAGE") or os.environ.get("KAFKALAB_ZOOKEEPER_IMAGE")
        return (
            self.asked_runtime != "docker"
            and sys.platform != "win32"
            and not (self._docker_flag or imaged)
            and (self.advertise_host is None or _is_this_machine(self.advertise_host))
        )


def check_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", name):
        raise UsageError(
            f"{name!r} cannot name a lab", "use up to 63 lower-case letters, digits, hyphens and underscores"
        )
    return name


def purposes(runtime: str, *, forwarded: bool) -> Callable[[NodeSpec], list[str]]:
    if not TRAITS[runtime].containers:
        return configuration.port_purposes
    return compose_file.forwarded_port_purposes if forwarded else compose_file.port_purposes


def why_no_forwarder(host: str) -> str | None:
    """What keeps a forwarder from standing before containers that advertise this host."""
    if sys.platform == "win32":
        return "the tap needs Unix sockets and signals, which native Windows lacks (run kafkalab inside WSL)"
    if host != LOOPBACK and not _is_this_machine(host):
        return f"clients reach the brokers at {host}, which is not this machine (run kafkalab on that one)"
    return None


def new_identity() -> tuple[str, str]:
    """A token and a cluster id. An id that starts with a hyphen would be taken for an option."""
    return secrets.token_hex(8), base64.urlsafe_b64encode(b"\0" + secrets.token_bytes(15)).decode().rstrip(
        "="
    )


def draw(
    name: str,
    spec: ClusterSpec,
    hosting: Hosting,
    runtime: Literal["docker", "local"],
    picker: PortPicker,
    identity: tuple[str, str] = ("", _RENDERED_CLUSTER_ID),
) -> Blueprint:
    def image(flag: str | None, variable: str) -> str | None:
        return flag or os.environ.get(variable) if TRAITS[runtime].containers else None

    # A file that is only rendered has no token, and runs with no kafkalab.
    to_run = bool(identity[0])
    host = _host(hosting.advertise_host, must_resolve=to_run)
    return Blueprint(
        name,
        runtime,
        *identity,
        spec=spec,
        ports=picker.for_nodes(
            spec.nodes, purposes(runtime, forwarded=to_run and not why_no_forwarder(host))
        ),
        host=host,
        image=image(hosting.image, "KAFKALAB_IMAGE"),
        zookeeper_image=image(hosting.zookeeper_image, "KAFKALAB_ZOOKEEPER_IMAGE"),
        ui_port=picker.pick("ui") if hosting.ui else None,
        named_port=hosting.port,
    )


def rendered(name: str, spec: ClusterSpec, hosting: Hosting) -> str:
    """The standalone compose file, on the ports that a lab takes when all are free."""
    blueprint = draw(name, spec, hosting, "docker", PortPicker(lambda _: True, named=hosting.port))
    return compose_file.render(blueprint, credentials.issue(blueprint.host) if spec.secured else None)


def _is_this_machine(host: str) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind((host, 0))
        except (OSError, TypeError):  # the second, for a name that cannot be encoded
            return False
    return True


def _host(host: str | None, *, must_resolve: bool) -> str:
    if host is None:
        return LOOPBACK
    advice = "give --advertise-host the host name or IPv4 address by which clients reach the brokers"
    if host == "0.0.0.0" or not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?", host):
        raise UsageError(f"{host!r} cannot be advertised", advice)
    if must_resolve:
        try:
            socket.gethostbyname(host)
        except (OSError, UnicodeError):
            raise UsageError(f'the host "{host}" is not known on this machine', advice) from None
    return host
