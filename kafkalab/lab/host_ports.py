"""Choosing ports that no other lab has, and naming the program that has taken one."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock

from kafkalab import processes
from kafkalab.errors import KafkalabError, LabError
from kafkalab.lab.live import LiveLab
from kafkalab.lab.state import Store, lab_names
from kafkalab.paths import state_dir
from kafkalab.runtimes.forwarded import forwarded_labs
from kafkalab.runtimes.protocol import LOOPBACK
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.ports import PortPicker, can_bind, is_free


@contextmanager
def picker(*, temporary: bool, named: int | None = None, near: int | None = None) -> Iterator[PortPicker]:
    """Ports stay reserved while their node is down. The caller saves its choice before it leaves the block."""
    with FileLock(state_dir() / "ports.lock"):
        homes = {(name, state_dir()) for name in lab_names()}
        homes |= {(folder.name, folder.parent.parent) for folder in forwarded_labs()}
        reserved = {port for name, home in homes for port in _reserved(name, home)}
        yield PortPicker(
            lambda port: port not in reserved and is_free(port),
            named=named,
            near=near,
            familiar=not temporary,
        )


def _reserved(name: str, home: Path) -> Iterator[int | None]:
    with suppress(KafkalabError, OSError):  # another user's lab may be closed to us
        if (state := Store(name, home).load()) and state.status != "kept":
            yield from (port for ports in state.blueprint.ports.values() for port in ports.values())
            yield from (state.blueprint.ui_port, *(state.borrowed.ports if state.borrowed else ()))


@contextmanager
def needed(lab: LiveLab, nodes: Sequence[NodeSpec]) -> Iterator[None]:
    """Around a start of these nodes: if another program holds one of their ports, that is the error.

    A local node would start well enough without a forwarded port, and leave its clients to the stranger. So there
    the ports are tried first. Docker tries them itself, and names the one that it could not publish.
    It does not try the forwarder's.
    """
    local = not lab.traits.containers
    if local:
        _require(lab, nodes)
    elif lab.runtime.forwarder and lab.traits.ours:
        _require(lab, nodes, among={lab.blueprint.ports[n.name]["client"] for n in nodes if n.is_broker})
    try:
        yield
    except LabError as error:
        if local:
            now = lab.runtime.processes.states()
            _require(lab, [node for node in nodes if now[node.name].state == "down"])
        else:
            _require(lab, nodes, among={int(port) for port in re.findall(r":([0-9]+)\b", str(error))})
        raise


def _require(lab: LiveLab, nodes: Sequence[NodeSpec], among: set[int] | None = None) -> None:
    blueprint = lab.blueprint
    busy = [
        (node.name, purpose, port, host)
        for node in nodes
        for purpose, port in blueprint.ports.get(node.name, {}).items()
        for host in [blueprint.bind_host if purpose == "client" or among else LOOPBACK]
        if (among is None or port in among) and not can_bind(port, host)
    ]
    ours = {port for own in processes.find_marked(blueprint.token) for port in _bound(own)} if busy else ()
    for name, purpose, port, host in busy:
        if port not in ours and not can_bind(port, host):  # the forwarder may have just let go of it
            raise LabError(
                f"cannot start {name}: its {purpose.partition('.')[0]} port, {port}, is held by {_holder(port)}",
                "a node keeps its ports for the life of the lab: end that program, and try again",
            ) from None


def _holder(port: int) -> str:
    """Each process is asked, because macOS shows the whole machine's sockets only to root."""
    for process in psutil.process_iter():
        if port in _bound(process):
            with suppress(psutil.Error):
                return f"{process.name()!r} (pid {process.pid})"
    return f"another program (`sudo lsof -i :{port}` names it)"


def _bound(process: psutil.Process) -> set[int]:
    try:
        return {
            found.laddr.port for found in process.net_connections("tcp") if found.laddr and not found.raddr
        }
    except (psutil.Error, OSError):
        return set()
