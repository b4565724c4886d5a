"""The lines of a pod template that keep pods apart."""

import json
from collections.abc import Callable, Iterable, Sequence

from kafkalab import yaml_input
from kafkalab.audit.findings import Edit
from kafkalab.audit.sources.strimzi.groups import Group
from kafkalab.audit.sources.strimzi.scheduling import MACHINE, REQUIRED
from kafkalab.phrases import listed

_POOLS = "{pools}"


def off_one_machine(groups: Sequence[Group]) -> tuple[Edit, ...]:
    """A broker may still share a machine with a controller, which costs nothing more than either's loss."""

    def terms(group: Group) -> object:
        return [{"topologyKey": MACHINE, "labelSelector": _like(group, [role])} for role in group.roles]

    return _edits(groups, ("affinity", "podAntiAffinity", REQUIRED), terms)


def over_three_zones(groups: Sequence[Group], key: str) -> tuple[Edit, ...]:
    """Without minDomains, a spread is also met by a cluster that has one zone."""

    def constraints(group: Group) -> object:
        spread = {"topologyKey": key, "maxSkew": 1, "minDomains": 3, "whenUnsatisfiable": "DoNotSchedule"}
        return [spread | {"labelSelector": _like(group, ["broker", "controller"])}]

    return _edits(groups, ("topologySpreadConstraints",), constraints)


def _like(group: Group, roles: Iterable[str]) -> object:
    """A selector for the pods that are like this group's in these roles."""
    names = ["strimzi.io/name", *(f"strimzi.io/{role}-role" for role in roles if group.pool)]
    return {"matchLabels": {name: group.labels[name] for name in names}}


def _edits(
    groups: Sequence[Group], keys: Sequence[str], value: Callable[[Group], object]
) -> tuple[Edit, ...]:
    """The lines start below the keys that a group's template has, so that they replace none of its other rules."""
    takers: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for group in groups:
        pod = group.template("pod")
        depth = sum(bool(pod and pod.get(*keys[:count])) for count in range(1, len(keys)))
        data = value(group)
        for key in reversed(keys[depth + 1 :]):
            data = {key: data}
        if group.spec.place().file.lower().endswith(".json"):
            text = f'"{keys[depth]}": {json.dumps(data, indent=2)},'
        else:
            text = yaml_input.to_yaml({keys[depth]: data}, block=True)
        takers.setdefault((_where(group, keys[:depth]), tuple(text.splitlines())), []).append(group.name)
    return tuple(
        Edit(tuple(names), where.replace(_POOLS, listed(names, len(names))), lines)
        for (where, lines), names in takers.items()
    )


def _where(group: Group, keys: Sequence[str]) -> str:
    path = ".".join(["template", "pod", *keys])
    if not group.pool:
        return f"spec.{group.name}.{path}"
    # A pool's own template hides the Kafka's `pod`, and before Strimzi 0.49 all the rest as well.
    hides_all = (
        not group.merges and not group.spec.get("template") and group.kafka.get("spec", "kafka", "template")
    )
    copy = (
        ", after copying spec.kafka.template there" if hides_all or group.inherits("pod") is not False else ""
    )
    return f"spec.{path} of the KafkaNodePool {_POOLS}{copy}"
