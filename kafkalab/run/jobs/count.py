"""How many labs a command uses at once."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from kafkalab.errors import UsageError
from kafkalab.lab.blueprints import Hosting
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.system.description import Description

# Labs start one after another, so more than these would mostly wait for their turn.
_MOST_BY_DEFAULT = 4
_NODES_PER_CORE, _FEWEST_CORES = 3, 2
# Bytes: a node whose heap is full, and a job's own processes at the limit of records.
_NODE, _JOB = 400 * 2**20, 500 * 2**20
_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def jobs_for(
    asked: int | None,
    clusters: Sequence[tuple[ClusterSpec, Hosting]],
    service: Description | None,
    *,
    only_there: bool,
    running: bool = False,
) -> int:
    """`only_there` means that the runs need one certain lab, and `running` that there is one which they could use.

    Two copies of a service may share a port or a database that nothing here shows, and the one would then be blamed
    for the other. So only the user can say that it may run twice.
    """
    hostings = [hosting for _, hosting in clusters]
    conflict = next(_conflicts(hostings, service, only_there=only_there), None)
    if asked is not None:
        if asked > 1 and conflict:
            raise UsageError(
                f"--jobs {asked} starts {asked} labs, and {conflict[0]}", f"{conflict[1]}leave out --jobs"
            )
        return asked
    # The cores of a Docker engine may be another machine's, or a small virtual one's.
    if conflict or service or running or not all(hosting.may_go_local() for hosting in hostings):
        return 1
    return _from_the_environment() or _room_for(max(len(spec.nodes) for spec, _ in clusters))


def _conflicts(
    hostings: Sequence[Hosting], service: Description | None, *, only_there: bool
) -> Iterator[tuple[str, str]]:
    if only_there:
        yield "these runs need the one that is running", ""
    if any(hosting.port for hosting in hostings):
        yield "only one can have --port", "leave out --port, or "
    if not service:
        return
    if service.acked or service.seen:
        yield "each would need its own file of ids", "write them to KAFKALAB_ACKS and KAFKALAB_SEEN, or "
    if any(way.url and ".port}" not in way.url and "{port}" not in way.url for way in service.ways):
        yield f"all would call the same URL of {service.file}", "let the process listen on {port}, or "


def _from_the_environment() -> int | None:
    if not (text := os.environ.get("KAFKALAB_JOBS", "").strip()):
        return None
    if not (text.isascii() and text.isdecimal() and int(text)):
        raise UsageError(f'KAFKALAB_JOBS cannot be "{text}"', "give a number of labs, like 2")
    return int(text)


def _room_for(nodes: int) -> int:
    from loky import cpu_count  # it knows a container's quota

    memory = psutil.virtual_memory().available
    for limit in _MEMORY_LIMITS:
        with suppress(OSError, ValueError):
            memory = min(memory, int(Path(limit).read_bytes()))
    by_cores = cpu_count() / max(_FEWEST_CORES, nodes / _NODES_PER_CORE)
    return max(1, int(min(by_cores, memory / (_JOB + nodes * _NODE), _MOST_BY_DEFAULT)))
