"""The kinds of fault that a search draws from, and why a cluster or a service rules some out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kafkalab.errors import UsageError, suggest
from kafkalab.faults.disturbances.kinds import DISTURBANCES
from kafkalab.faults.drawing import Drawable
from kafkalab.faults.kinds import FAULTS
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.system.description import Description

_DRAWN = {verb: kind for verb, kind in DISTURBANCES.items() if not kind.needs_kubernetes}
FAMILIES: Mapping[str, tuple[str, ...]] = {
    "nodes": ("kill", "stop", "pause"),
    "links": ("cut", "delay", "throttle", "mute"),
    "disks": ("wipe", "lose_tail"),
    "requests": ("drop_answer", "refuse", "hold"),
    "service": ("kill_service", "stop_service", "pause_service"),
    "outages": ("long_kill", "long_pause"),
    **{
        each.family: tuple(verb for verb, other in _DRAWN.items() if other.family == each.family)
        for each in _DRAWN.values()
    },
}
DRAWABLE: Mapping[str, type[Drawable]] = {**FAULTS, **_DRAWN}
FAMILY = {kind: family for family, kinds in FAMILIES.items() for kind in kinds}


@dataclass(frozen=True)
class Scope:
    """All that a schedule depends on, beside its seed. `left_out` says why each other kind is not drawn.

    `instances` counts the user's programs that kafkalab runs. `theirs` says whether there is any service, and
    `tapped` whether a step can wait for a request. `processes` are the targets that a system file has named.
    """

    spec: ClusterSpec
    kinds: tuple[str, ...]
    left_out: Mapping[str, str]
    instances: int
    theirs: bool
    tapped: bool
    processes: tuple[str, ...] = ()


def scope_of(spec: ClusterSpec, client: Description | None, asked: Sequence[str] = ()) -> Scope:
    """`asked` holds the values of --faults. A kind that is named by itself must be possible."""
    words = [word.strip().lower().replace("-", "_") for text in asked for word in text.split(",")]
    for word in words:
        if word not in FAMILY and word not in FAMILIES:
            raise UsageError(f'--faults cannot be "{word}"', suggest(word, [*FAMILIES, *FAMILY]))
    left_out = {}
    for kind, family in FAMILY.items():
        if words and kind not in words and family not in words:
            left_out[kind] = "--faults leaves it out"
        elif reason := _ruled_out(kind, spec, client):
            left_out[kind] = reason
    for word in words:
        if all(kind in left_out for kind in FAMILIES.get(word, (word,))):
            reason = left_out[FAMILIES.get(word, (word,))[-1]]
            raise UsageError(f"--faults asks for {word}, but {reason}", "leave it out of --faults")
    kinds = tuple(kind for kind in FAMILY if kind not in left_out)
    instances = client.instances if client else 0
    reached = [each for each in client.processes if not each.in_container] if client and client.file else []
    names = tuple(
        word
        for each in reached
        for word in (each.name, *(each.instance_names() if each.instances > 1 else ()))
    )
    return Scope(spec, kinds, left_out, instances, client is not None, not client or client.tap, names)


def _ruled_out(kind: str, spec: ClusterSpec, client: Description | None) -> str | None:
    family = FAMILY[kind]
    if family == "service" and not (client and client.processes):
        return "no program is given, after -- or in a system file"
    if family == "service" and client and all(each.in_container for each in client.processes):
        return "a signal to your command would not reach its container"
    if family == "outages" and not client:
        return "there is no service, whose timeouts it would outlast"
    if kind in DISTURBANCES and not client:
        return "there is no service, whose clients it would test"
    if (family == "requests" or kind in DISTURBANCES) and client and not client.tap:
        return "--no-tap turns off the tap"
    if client and not client.processes:
        if family == "disks":
            return "kafkalab damages no disk of a lab of yours"
        if kind in DISTURBANCES and DISTURBANCES[kind].changes:
            return f"it would change {DISTURBANCES[kind].changes} in a lab of yours"
    return DRAWABLE[kind].ruled_out(spec) if kind in DRAWABLE else None
