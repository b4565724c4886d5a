"""A lab's state on disk, by which separate commands share it. A stored format: add fields with defaults."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import TypeAdapter

from kafkalab import processes
from kafkalab.errors import LabError
from kafkalab.faults.base import Left, LinkFault
from kafkalab.faults.effects import LinkRule
from kafkalab.faults.kinds import ON_LINKS
from kafkalab.lab.blueprints import check_name
from kafkalab.lab.process_group import ProcessGroup
from kafkalab.paths import state_dir, write_whole
from kafkalab.runtimes.protocol import Blueprint, Progress
from kafkalab.runtimes.traits import runtime_named
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.spec.options import ClusterOptions

# The one that is written. Format 1 has fewer fields, and still opens.
FORMAT = 2
# Written once, and first: the runtime and the token. It marks the folder as a lab's.
_MARK = "kafkalab.id"
# A second copy of an attached project's state. No label tells which of its containers have which faults.
_SPARE = "attached.json"


class Damaged(LabError):
    """A lab's state cannot be read."""


@dataclass(frozen=True)
class Down:
    """How the lab took a node down, and at which Unix time. `id` says which request did it."""

    how: Left
    at: float
    id: str = field(default="", compare=False)


@dataclass(frozen=True)
class NetworkFault:
    """A fault on one node's links. `kind` is its verb, and `id` says which request made it.

    `peers` is its `from`, `rate` a throttle's `to`, and `settings` has any other keys.
    """

    kind: str
    node: str
    peers: tuple[str, ...] = ()
    rate: int = 0
    id: str = field(default="", compare=False)
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if self.kind not in ON_LINKS:
            raise ValueError(f"unknown fault {self.kind}")

    @classmethod
    def of(cls, fault: LinkFault, node: str, fault_id: str) -> "NetworkFault":
        own = {
            key: value for key, value in fault.given().items() if key in fault.syntax.beside and key != "from"
        }
        rate = own.pop("to") if fault.verb == "throttle" else 0
        return cls(fault.verb, node, fault.from_, rate, fault_id, own)

    @property
    def fault(self) -> LinkFault:
        rate = {"to": self.rate} if self.kind == "throttle" else {}
        return ON_LINKS[self.kind].of({"from": self.peers, **rate, **self.settings})


def rules_of(faults: Iterable[NetworkFault]) -> list[LinkRule]:
    return [rule for held in faults for rule in held.fault.effects(held.node)]


@dataclass(frozen=True)
class Borrowed:
    """A run is using the lab. Its program carries `token`; its topics and groups start with `prefix`.

    `containers` are the user's own that it may stop or pause, and must leave running. `ports` are its processes'.
    """

    token: str
    prefix: str
    programs: tuple[ProcessGroup, ...] = ()
    containers: tuple[str, ...] = ()
    ports: tuple[int, ...] = ()

    def kill_program(self) -> None:
        for program in self.programs:
            program.kill()
        processes.kill_marked(self.token)


@dataclass(frozen=True)
class LabState:
    """`kept` has data and no nodes. `starting` has never been ready, so its data is worth nothing.

    `down` is in the order in which the nodes went. `relaunching` lasts until a start on kept data is ready.
    `network` holds now. `overridden` has the faults that a later one of the same kind and node hides, oldest first.
    `failed_disks` names brokers. `configured` says that the cluster's defaults were changed while it ran.
    `restarting` is the node that a change is restarting, until the cluster is healthy again.
    """

    blueprint: Blueprint
    options: ClusterOptions
    status: Literal["starting", "running", "kept", "removing"]
    temporary: bool = False
    down: Mapping[str, Down] = field(default_factory=dict)
    network: tuple[NetworkFault, ...] = ()
    quorum_back_at: float = 0
    borrowed: Borrowed | None = None
    relaunching: bool = False
    overridden: tuple[NetworkFault, ...] = ()
    failed_disks: tuple[str, ...] = ()
    configured: bool = False
    restarting: str | None = None
    format: int = field(default=FORMAT, compare=False)


def lab_names() -> list[str]:
    files = [file for name in ("lab.json", _MARK) for file in (state_dir() / "labs").glob(f"*/{name}")]
    return sorted(
        {file.parent.name for file in files if re.fullmatch(r"[a-z0-9][a-z0-9_-]*", file.parent.name)}
    )


class Store:
    """One lab's folder and lock. `home` is its state folder, if that is not this command's."""

    def __init__(self, name: str, home: Path | None = None) -> None:
        self.name, home = check_name(name), home or state_dir()
        self.folder = home / "labs" / name
        self._file = self.folder / "lab.json"
        self._mark = self.folder / _MARK
        self._spare = self.folder / _SPARE
        self._lock = FileLock(home / "locks" / f"{name}.lock", thread_local=False)

    def load(self) -> LabState | None:
        try:
            text = self._file.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            if not self._spare.exists():
                return None
            text = b""
        try:
            if json.loads(text)["format"] > FORMAT:
                raise LabError(f'a newer kafkalab made the lab "{self.name}"', "upgrade kafkalab to use it")
            return _adapter().validate_json(text)
        except (ValueError, KeyError, TypeError):
            advice = f"remove it with `kafkalab down --name {self.name}`"
            if not self._mark.exists() and not self._spare.exists():
                advice = f"end its processes or containers, and delete {self.folder}"
            raise Damaged(f'the state of the lab "{self.name}" is damaged', advice) from None

    def remains(self) -> LabState | None:
        """Enough of a lab whose state is damaged to remove it, or to undo an attached project's faults."""
        with suppress(OSError, ValueError):
            return _adapter().validate_json(self._spare.read_bytes())
        with suppress(OSError, ValueError):
            runtime, token = self._mark.read_text(encoding="ascii").split()
            blueprint = Blueprint(self.name, runtime_named(runtime), token, "", ClusterSpec("", ()), {})
            if not blueprint.traits.ours:
                raise Damaged(
                    f'the state of the lab "{self.name}" is damaged, so its faults cannot be undone',
                    "containers of the project may still be paused, stopped or cut off",
                    "mend them with `docker compose unpause` and `docker compose restart`,"
                    f" then delete {self.folder}",
                )
            return LabState(blueprint, ClusterOptions(), "removing")
        return None

    def save(self, state: LabState) -> None:
        if not self._mark.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            if not (self._file.exists() or self._spare.exists()) and any(self.folder.iterdir()):
                raise LabError(f"{self.folder} holds files that are not kafkalab's", "choose another --name")
            with self._mark.open("w", encoding="ascii") as mark:
                print(state.blueprint.runtime, state.blueprint.token, file=mark, flush=True)
                os.fsync(mark.fileno())
        text = _adapter().dump_json(replace(state, format=FORMAT), indent=1).decode()
        write_whole(self._file, text)
        if not state.blueprint.traits.ours:
            write_whole(self._spare, text)

    def erase(self) -> None:
        """Only a folder that kafkalab made. The state goes last, so that an interrupted removal can be finished."""
        last = (self._file, self._mark)
        if any(file.exists() for file in last):
            for entry in [*set(self.folder.iterdir()).difference(last), *last]:
                if entry.is_dir() and not entry.is_symlink():
                    shutil.rmtree(entry)
                else:
                    entry.unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()

    def forget_lock(self) -> None:
        """Safe only for a name that is never used again."""
        with suppress(OSError):
            Path(self._lock.lock_file).unlink()

    @contextmanager
    def locked(self, progress: Progress = lambda _: None) -> Iterator[None]:
        with held(self._lock, progress, f'waiting for another kafkalab to finish with the lab "{self.name}"'):
            yield


@contextmanager
def held(lock: BaseFileLock, progress: Progress, waiting: str) -> Iterator[None]:
    """`waiting` is said if the lock does not come at once."""
    Path(lock.lock_file).parent.mkdir(parents=True, exist_ok=True)
    try:
        lock.acquire(timeout=0.5)
    except Timeout:
        progress(waiting)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@cache
def _adapter() -> TypeAdapter[LabState]:
    return TypeAdapter(LabState)
