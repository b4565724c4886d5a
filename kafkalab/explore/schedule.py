"""A schedule: faults that begin and end, with waits between. It is written out as a scenario's steps."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from kafkalab.explore.kinds import FAMILY
from kafkalab.faults.drawing import SHORTEST_WAIT, duration
from kafkalab.spec import targets
from kafkalab.spec.cluster import ClusterSpec

_QUORUM_WORDS = (targets.QUORUM, targets.QUORUM_LEADER, targets.QUORUM_FOLLOWER)
# For each verb that leaves something to mend: the name that its nodes get, and the verb that mends it.
_MENDED = {
    "kill": ("killed", "start"),
    "stop": ("stopped", "start"),
    "pause": ("paused", "resume"),
    "cut": ("cut-off", "heal"),
    "delay": ("delayed", "heal"),
    "throttle": ("throttled", "heal"),
    "mute": ("muted", "heal"),
    "hold": ("late", "release"),
}


@dataclass(frozen=True, eq=False)
class Fault:
    """`target` holds the words for its nodes, or whatever else its verb takes. `keys` stand beside the verb."""

    kind: str
    target: tuple[Any, ...]
    keys: Mapping[str, Any] = field(default_factory=dict)
    of_pattern: bool = False

    @property
    def family(self) -> str:
        return FAMILY[self.kind]

    @property
    def verb(self) -> str:
        """That of its first step. A disk is damaged after a kill."""
        return "kill" if self.family == "disks" else self.kind.removesuffix("_service").removeprefix("long_")

    @property
    def lasts(self) -> bool:
        return self.verb in _MENDED

    @property
    def ends_with_the_run(self) -> bool:
        """Whether the run's own healing does what its `End` would."""
        return self.family != "requests"


@dataclass(frozen=True)
class Begin:
    fault: Fault


@dataclass(frozen=True)
class End:
    fault: Fault


@dataclass(frozen=True)
class Wait:
    seconds: float


Move = Begin | End | Wait
Schedule = tuple[Move, ...]


def faults_of(schedule: Schedule) -> list[Fault]:
    return [move.fault for move in schedule if isinstance(move, Begin)]


def only(schedule: Schedule, faults: Collection[Fault]) -> Schedule:
    return tidied(move for move in schedule if isinstance(move, Wait) or move.fault in faults)


def tidied(moves: Iterable[Move]) -> Schedule:
    """Without waits while no fault holds, and without the last mending, which every run does itself."""
    kept: list[Move] = []
    holding: set[Fault] = set()
    for move in moves:
        if isinstance(move, Wait):
            if kept and isinstance(last := kept[-1], Wait):
                kept[-1] = Wait(last.seconds + move.seconds)
            elif holding:
                kept.append(move)
            continue
        kept.append(move)
        if isinstance(move, End):
            holding.remove(move.fault)
        elif move.fault.lasts:
            holding.add(move.fault)
    while kept and isinstance(last := kept[-1], End) and last.fault.ends_with_the_run:
        kept.pop()
    if any(isinstance(move, Begin) and move.fault.lasts for move in kept) and not any(
        isinstance(move, Wait) for move in kept
    ):
        kept.append(Wait(SHORTEST_WAIT))
    return tuple(kept)


def playable(schedule: Schedule, spec: ClusterSpec) -> bool:
    """Whether it keeps the disk limit, and has no step that would hang on a correct cluster.

    Each rule forbids one fault beside another, so what is left after taking faults away is playable too.
    """
    begun: list[Fault] = []
    holding: list[Fault] = []
    for move in schedule:
        if isinstance(move, Begin):
            if not _may_begin(move.fault, begun, holding, spec):
                return False
            begun.append(move.fault)
            holding += [move.fault] if move.fault.lasts else []
        elif isinstance(move, End):
            holding.remove(move.fault)
            if _MENDED[move.fault.verb][1] == "start" and not _may_start(move.fault, holding, spec):
                return False
    return True


def _may_begin(fault: Fault, begun: Collection[Fault], holding: Collection[Fault], spec: ClusterSpec) -> bool:
    # Nothing tells when a program that was started again has found the cluster.
    restarted = any(
        other.kind in ("kill_service", "stop_service") and other not in holding for other in begun
    )
    if restarted and _may_leave_no_broker([*holding, fault], spec):
        return False
    if fault.family == "disks":
        # Until a stopped broker has loaded its logs again, it trusts them as if no power cut had followed.
        return not any(other.family == "disks" or other.kind == "stop" for other in begun)
    if fault.kind == "stop":  # a clean shutdown waits for the controller
        return not any(
            other.family in ("nodes", "disks") or other.kind in ("cut", "delay") for other in holding
        )
    # There is no process to hit, and no request to wait for, while the service is down.
    needs_service = fault.family in ("service", "requests")
    return not (needs_service and any(other.family == "service" for other in holding))


def _may_start(fault: Fault, holding: Collection[Fault], spec: ClusterSpec) -> bool:
    if fault.family != "service":
        return not any(_hinders_a_start(other, spec) for other in holding)
    return not _may_leave_no_broker(holding, spec)


def _may_leave_no_broker(faults: Collection[Fault], spec: ClusterSpec) -> bool:
    """A program may rightly exit if it finds no cluster as it starts."""
    hit = [word for each in faults if each.family not in ("requests", "service") for word in each.target]
    return len(hit) > min(1, len(spec.brokers) - 1) or not set(hit).isdisjoint(targets.GROUPS)


def _hinders_a_start(fault: Fault, spec: ClusterSpec) -> bool:
    """A `start` waits until its nodes serve, and a broker that cannot reach the quorum gives up and exits."""
    words = _QUORUM_WORDS if spec.uses_zookeeper else (*_QUORUM_WORDS, targets.CONTROLLER)
    if fault.family == "links":
        return fault.kind in ("cut", "delay") and fault.keys.get("from") != targets.CLIENTS
    return any(word in words for word in fault.target)


def steps_of(schedule: Schedule) -> list[tuple[dict[str, Any], Fault | None]]:
    """Each step as a file has it, and the fault that has been made once it is played."""
    ended = {move.fault for move in schedule if isinstance(move, End)}
    names: dict[Fault, str] = {}
    used = Counter[str]()
    for fault in faults_of(schedule):
        if (fault in ended and fault.family != "service") or fault.family == "disks":
            used[name := _MENDED[fault.verb][0]] += 1
            names[fault] = name if used[name] == 1 else f"{name}-{used[name]}"
    healthy: tuple[dict[str, Any], Fault | None] = {"expect": {"isr": "all", "writes": "accepted"}}, None
    return [healthy, *(step for move in schedule for step in _steps(move, names))]


def _steps(move: Move, names: Mapping[Fault, str]) -> Iterator[tuple[dict[str, Any], Fault | None]]:
    """A step on nodes is optional: another fault may have taken the node first, or left a role to nobody."""
    if isinstance(move, Wait):
        yield {"wait": duration(move.seconds)}, None
        return
    fault, name = move.fault, names.get(move.fault)
    target = fault.target[0] if len(fault.target) == 1 else list(fault.target)
    optional = {"optional": True} if fault.family != "service" else {}
    if isinstance(move, End):
        mend = _MENDED[fault.verb][1]
        keys = {"release": {"within": "2s"}, "heal": {}}.get(mend, optional)
        yield {mend: name or target, **keys}, None
    elif fault.family == "disks":
        yield {fault.verb: target, "as": name, "optional": True}, None
        yield {fault.kind: name, **fault.keys, "if_spare": True, "optional": True}, fault
    else:
        optional |= {"optional": True} if "at" in fault.keys else {}
        yield {fault.verb: target, **fault.keys, **({"as": name} if name else {}), **optional}, fault


def summary(schedule: Schedule) -> str:
    """Such as "cut leader, drop_answer Produce"."""

    def words(fault: Fault) -> str:
        at = (
            f" at {'the answer to ' * ('answered' in fault.keys)}{fault.keys['at']}"
            if "at" in fault.keys
            else ""
        )
        return (
            f"{fault.kind.removesuffix('_service')} {' and '.join(map(str, dict.fromkeys(fault.target)))}{at}"
        )

    return ", ".join(map(words, faults_of(schedule))) or "no fault"
