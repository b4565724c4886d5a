"""What one machine, one zone or one drain can take away at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from kafkalab.audit.findings import Edit, Finding, Severity, blocker, error, manifest_line, warning
from kafkalab.audit.sources.strimzi.placement import Placement
from kafkalab.audit.sources.strimzi.racks import rack_key
from kafkalab.audit.sources.strimzi.scheduling import MACHINE, ZONE
from kafkalab.audit.sources.strimzi.separation import off_one_machine, over_three_zones
from kafkalab.audit.survival import Stop, Survival
from kafkalab.model.uses import Use
from kafkalab.phrases import counted, listed

_BUDGET = ("template", "podDisruptionBudget", "maxUnavailable")


def unschedulable(placement: Placement) -> Iterator[Finding]:
    for group, key, place in placement.without_room():
        message = (
            f"The node affinity of {group.name} allows {counted(len(placement.allowed(group, key) or ()), 'value')} "
            f"of {key}, which is too few for its rules. A pod stays Pending."
        )
        yield blocker("unschedulable", place, message, "allow more of them, or run fewer pods")
        return


def check(placement: Placement, survival: Survival, survive: int, rack: bool) -> Iterator[Finding]:
    yield from _machines(placement, survival, survive)
    yield from _zones(placement, survival, rack)
    yield from _budgets(placement, survival)


def _uses(stops: Sequence[Stop]) -> str:
    return listed((stop.use for stop in stops), most=len(Use))


def _beyond(stops: Sequence[Stop], anyway: Sequence[Stop]) -> list[Stop]:
    return [stop for stop in stops if all(stop.use != each.use for each in anyway)]


def _racks(survival: Survival) -> dict[str, str | None]:
    return {node.name: node.rack for node in survival.spec.nodes}


def _machines(placement: Placement, survival: Survival, survive: int) -> Iterator[Finding]:
    losses = {max(survive, 1): f"The loss of {survive} machines", 1: "Its loss"}
    anyway = {size: replace(survival, machines=()).stops(size) for size in sorted(losses)}
    for size in anyway:
        if stops := _beyond(survival.stops(size), anyway[size]):
            crowd = max(placement.forced(MACHINE), key=lambda each: len({*each.names} & {*stops[0].nodes}))
            message = f"{listed(crowd.names)} must share a machine. {losses[size]} stops {_uses(stops)}."
            advice = "change this rule, so that each broker and each voter can have a machine of its own"
            severity = Severity.ERROR if survive else Severity.WARNING
            yield Finding(severity, "shared-machine", crowd.place, message, advice)
            return
    # A rack that a variable gives is only a claim, and keeps no pods apart.
    racks = _racks(survival) if rack_key(placement.groups[0].kafka) else {}
    for size, crowd in product(anyway, placement.possible(MACHINE, racks)):
        crowded = replace(survival, machines=(crowd.names,), rack_aware=False)
        if stops := _beyond(crowded.stops(size), anyway[size]):
            message = f"Nothing keeps {listed(crowd.names)} off one machine. {losses[size]} would stop {_uses(stops)}."
            advice = f"that needs {_machines_needed(placement)} machines, or a pod stays Pending"
            yield warning(
                "may-share-machine", crowd.place, message, advice, off_one_machine(placement.groups)
            )
            return


def _machines_needed(placement: Placement) -> int:
    roles = ("broker", "controller", "zookeeper")
    return max(sum(len(each.pods) for each in placement.groups if role in each.roles) for role in roles)


def _zones(placement: Placement, survival: Survival, rack: bool) -> Iterator[Finding]:
    kafka, racks, anyway = placement.groups[0].kafka, _racks(survival), survival.stops(1)
    key = rack_key(kafka) or ZONE
    for label in dict.fromkeys([key, ZONE]) if rack else ():
        crowds = placement.forced(label)
        best = survival.with_racks(crowd.names for crowd in crowds) if survival.rack_aware else survival
        for crowd in crowds:
            theirs = {racks[name] for name in crowd.names}
            has_row = len(theirs) == 1 and None not in theirs
            if not has_row and (stops := _beyond(best.stops_without(crowd.names), anyway)):
                message = (
                    f"{listed(crowd.names)} must share a value of {label}. Its loss stops {_uses(stops)}."
                )
                yield error(
                    "shared-zone", crowd.place, message, "change this rule, so that it allows three zones"
                )
                return
    loose = [group for group in placement.groups if not racks[group.pods[0]]]
    for crowd in placement.possible(key, racks) if rack or survival.rack_aware else ():
        stops = _beyond(survival.stops_without(crowd.names), anyway)
        if stops and any(pod.group in loose for pod in crowd.pods):
            message = (
                f"Nothing keeps {listed(crowd.names)} out of one zone. Its loss would stop {_uses(stops)}."
            )
            edits = over_three_zones(loose, key)
            yield warning("may-share-zone", crowd.place, message, "that needs three zones", edits)
            return


def _budgets(placement: Placement, survival: Survival) -> Iterator[Finding]:
    """Strimzi makes one budget for all the Kafka pods, and one for ZooKeeper's."""
    kafka = placement.groups[0].kafka
    anyway = survival.stops(1)
    for component in dict.fromkeys(group.component for group in placement.groups):
        keys = ("spec", component, *_BUDGET)
        most = kafka.number(*keys, least=0) or 0
        covered = [group for group in placement.groups if group.component == component]
        for role in ("broker", "controller", "zookeeper"):
            pods = {pod for group in covered if role in group.roles for pod in group.pods}
            evicted = [name for name in survival.worst_first() if name in pods][:most]
            if stops := _beyond(survival.stops_without(evicted), anyway):
                message = (
                    f"maxUnavailable is {most}, so a drain may evict {listed(evicted)} together. "
                    f"That stops {_uses(stops)}."
                )
                place = kafka.place(*keys)
                edit = Edit((component,), ".".join(keys[:-1]), (manifest_line(place.file, keys[-1], "1"),))
                yield warning("disruption-budget", place, message, "", (edit,))
                break
