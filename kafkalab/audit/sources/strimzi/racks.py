"""The rack of each pod, where the files settle it."""

from collections import Counter
from collections.abc import Iterator
from itertools import cycle, islice

from kafkalab.audit.nodes import Origin, Setting
from kafkalab.audit.sources.strimzi.config import setting_at
from kafkalab.audit.sources.strimzi.groups import Group
from kafkalab.audit.sources.strimzi.placement import Placement, Spread
from kafkalab.audit.sources.strimzi.resources import Resource
from kafkalab.audit.sources.strimzi.scheduling import ZONE, topology_key
from kafkalab.yaml_input import Place

RACK_FIELD = ("spec", "kafka", "rack")
_ENOUGH = 3  # zones; a spread over fewer leaves open whether there are enough


def rack_variable(kafka: Resource) -> str:
    return kafka.text(*RACK_FIELD, "envVarName") if _by_variable(kafka) else ""


def rack_key(kafka: Resource) -> str:
    """The machines' label that gives the rack, if one does."""
    return "" if _by_variable(kafka) else topology_key(kafka.text(*RACK_FIELD, "topologyKey"))


def _by_variable(kafka: Resource) -> bool:
    return kafka.text(*RACK_FIELD, "type") == "environment-variable"


def read_racks(kafka: Resource, placement: Placement) -> dict[str, Setting]:
    """By pod. It is empty when Kafka is told of no racks."""
    variable, key = rack_variable(kafka), rack_key(kafka)
    if not variable and not key:
        return {}
    known = dict(_from_variable(placement, variable) if variable else _pinned(placement, key))
    known |= dict(_spread_out(placement, key or ZONE, known, brokers_too=bool(key)))
    unknown = setting_at(kafka, RACK_FIELD, None)
    return {pod: known.get(pod, unknown) for group in placement.groups for pod in group.pods}


def _rack(name: str, place: Place) -> Setting:
    return Setting(name, Origin.USER, place.file, place.line)


def _pinned(placement: Placement, key: str) -> Iterator[tuple[str, Setting]]:
    for group in placement.groups:
        allowed = placement.allowed(group, key) or frozenset()
        if len(allowed) == 1 and group.inherits("pod") is not None:
            yield from ((pod, _rack(min(allowed), placement.demands[group].place)) for pod in group.pods)


def _from_variable(placement: Placement, variable: str) -> Iterator[tuple[str, Setting]]:
    """Only brokers use the variable. Another pod that is tied to a zone has the rack of the brokers there."""
    zones, rack_in = dict(_pinned(placement, ZONE)), dict[str | None, Setting]()
    for group in sorted(placement.groups, key=lambda each: "broker" not in each.roles):
        rack, zone = _variable(group, variable), zones.get(group.pods[0])
        if "broker" not in group.roles:
            own = None if group.inherits("kafkaContainer") else rack
            rack = rack_in.get(zone.value, own or zone) if zone else own
        elif zone and rack:
            rack_in.setdefault(zone.value, rack)
        if rack:
            yield from ((pod, rack) for pod in group.pods)


def _variable(group: Group, name: str) -> Setting | None:
    """None too when it comes from a ConfigMap, a Secret or another variable."""
    container = group.template("kafkaContainer")
    for entry in container.each("env") if container else ():
        if entry.text("name") == name and (value := entry.text("value")):
            return None if "$" in value else _rack(value, entry.place("value"))
    return None


def _spread_out(
    placement: Placement, key: str, known: dict[str, Setting], *, brokers_too: bool
) -> Iterator[tuple[str, Setting]]:
    """Pods that are spread evenly get the fewest zones that their rule allows.

    The files do not name those. The worst case is that they are the zones that already hold the most voters.
    """
    voters = Counter({rack.value: 0 for rack in known.values() if rack.value})
    for group in (each for each in placement.groups if each.roles != ("broker",)):
        voters.update(name for pod in group.pods if pod in known and (name := known[pod].value))
    named = [name for name, _ in voters.most_common()]
    for group in placement.groups:
        even = [each for each in placement.spreads(group, key) if _is_even(each)]
        if not even or group.pods[0] in known or ("broker" in group.roles and not brokers_too):
            continue
        spread = max(even, key=lambda each: each.domains)
        limits = {placement.allowed(each, key) for each in spread.groups}
        if len(limits) > 1:
            continue
        if allowed := limits.pop():
            zones = sorted(allowed, key=lambda name: (-voters[name], name))
        else:
            made_up = (f"zone-{number}" for number in range(1, len(named) + spread.domains + 1))
            zones = list(islice(dict.fromkeys([*named, *made_up]), spread.domains))
        pods = [pod for each in spread.groups for pod in each.pods]
        dealt = dict(zip(pods, cycle(zones)))
        yield from ((pod, _rack(dealt[pod], spread.place)) for pod in group.pods)


def _is_even(spread: Spread) -> bool:
    """Among pods of different roles, a zone's share may be all controllers."""
    alike = len({group.roles for group in spread.groups}) == 1
    return spread.skew == 1 and spread.domains >= _ENOUGH and (alike or spread.most == 1)
