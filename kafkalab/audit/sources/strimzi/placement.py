"""Where the scheduler can put the pods: which must share a machine or a zone, and which may.

The files do not tell what machines there are. A domain that node affinity names is taken to exist, and every pod
is taken to be scheduled, unless the rules themselves leave it no room.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from kafkalab.audit.sources.strimzi.groups import Group
from kafkalab.audit.sources.strimzi.scheduling import MACHINE, Rule, read_demands
from kafkalab.yaml_input import Place


@dataclass(frozen=True)
class Pod:
    name: str
    group: Group


@dataclass(frozen=True)
class Crowd:
    """The pods in one domain. `place` is a rule that puts them there, or where one is missing."""

    pods: tuple[Pod, ...]
    place: Place

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(pod.name for pod in self.pods)


@dataclass(frozen=True)
class Spread:
    """The pods of `groups` take at least `domains` domains, and none of those has `skew` more than another."""

    groups: tuple[Group, ...]
    domains: int
    skew: int
    place: Place

    @property
    def most(self) -> int:
        """The most of them that one domain can hold."""
        count = sum(len(group.pods) for group in self.groups)
        return max(self.skew, (count + (self.domains - 1) * self.skew) // self.domains)


class Placement:
    def __init__(self, groups: Sequence[Group]) -> None:
        self.groups = [group for group in groups if group.pods]
        self.demands = {group: read_demands(group, self.groups) for group in self.groups}

    def allowed(self, group: Group, key: str) -> frozenset[str] | None:
        """None when node affinity sets no limit."""
        return self.demands[group].allowed.get(key)

    def spreads(self, group: Group, key: str) -> Iterator[Spread]:
        """A rule spreads only the pods that it counts, and only if all of those have it too."""
        allowed = self.allowed(group, key)
        for rule in self.demands[group].apart:
            if rule.key == key and group in rule.selected:
                alike = tuple(each for each in rule.selected if self._has(each, rule, spread=False))
                yield Spread(alike, sum(len(each.pods) for each in alike), 1, rule.place)
        for rule in self.demands[group].spread:
            shared = all(self._has(each, rule, spread=True) for each in rule.selected)
            if rule.key == key and group in rule.selected and shared:
                yield Spread(rule.selected, max(rule.domains, len(allowed or ())), rule.skew, rule.place)

    def _has(self, group: Group, rule: Rule, *, spread: bool) -> bool:
        demands = self.demands[group]
        same = any(
            (each.key, each.selected, each.skew, each.domains)
            == (rule.key, rule.selected, rule.skew, rule.domains)
            for each in (demands.spread if spread else demands.apart)
        )
        # Skew is counted over the domains that the pod itself may take.
        return same and (not spread or len({self.allowed(each, rule.key) for each in rule.selected}) == 1)

    def without_room(self) -> Iterator[tuple[Group, str, Place]]:
        """Each group of which a pod can never be scheduled, with the key whose domains are too few."""
        for group, demands in self.demands.items():
            for key, allowed in demands.allowed.items():
                if not allowed:
                    yield group, key, demands.place
                for spread in self.spreads(group, key):
                    inside = [each for each in spread.groups if (self.allowed(each, key) or {""}) <= allowed]
                    count = sum(len(each.pods) for each in inside)
                    if len(allowed) < spread.domains and count > spread.skew * len(allowed):
                        yield group, key, spread.place

    def forced(self, key: str) -> list[Crowd]:
        """The domains that hold several pods even when the pods are as far apart as their rules allow."""
        domains: dict[str, list[Pod]] = {}
        places: dict[Group, Place] = {}

        def pulls(group: Group) -> list[Rule]:
            return [rule for rule in self.demands[group].near if rule.key in (key, MACHINE)]

        def turn(group: Group) -> tuple[bool, bool, int]:
            follows = any(group not in rule.selected for rule in pulls(group))
            return bool(pulls(group)), follows, -len(group.roles)

        for group in sorted(self.groups, key=turn):
            for pod in (Pod(name, group) for name in group.pods):
                choices = self.allowed(group, key) or self._of_its_machines(group)
                for rule in pulls(group):
                    near = {
                        name for name, pods in domains.items() if any(p.group in rule.selected for p in pods)
                    }
                    if near := near & (choices or near):
                        choices, places[group] = frozenset(near), rule.place
                self._put(pod, choices or frozenset([f"that of {pod.name}"]), domains, key)
        return [
            Crowd(tuple(pods), places.get(pods[-1].group, self.demands[pods[-1].group].place))
            for pods in domains.values()
            if len(pods) > 1
        ]

    def _of_its_machines(self, group: Group) -> frozenset[str]:
        """At best, each of the machines that a group is limited to has a domain of its own."""
        return frozenset(f"that of {name}" for name in self.allowed(group, MACHINE) or ())

    def _put(self, pod: Pod, choices: frozenset[str], domains: dict[str, list[Pod]], key: str) -> None:
        """Into the emptiest domain that it can take, or that others with its roles can move to and so make room."""
        moves: dict[str, list[tuple[Pod, str, str]]] = {name: [] for name in sorted(choices)}
        reached = list(moves)
        for name in reached:
            for other in domains.get(name, ()):
                if other.group.roles == pod.group.roles and not self.demands[other.group].near:
                    for target in sorted((self.allowed(other.group, key) or frozenset()) - moves.keys()):
                        moves[target] = [*moves[name], (other, name, target)]
                        reached.append(target)

        def load(name: str) -> tuple[int, int]:
            pods = domains.get(name, [])
            return sum(role in other.group.roles for other in pods for role in pod.group.roles), len(pods)

        best = min(reached, key=load)
        for other, source, target in moves[best]:
            domains[source].remove(other)
            domains.setdefault(target, []).append(other)
        domains.setdefault(moves[best][0][1] if moves[best] else best, []).append(pod)

    def possible(self, key: str, racks: Mapping[str, str | None]) -> list[Crowd]:
        """For each group, as many pods as may be in one domain with it: first its own, then those with its roles.

        Pods that have different `racks` never are.
        """
        crowds = []
        for first in self.groups:
            pods: list[Pod] = []
            for group in sorted(
                self.groups, key=lambda each: (each is not first, not {*each.roles} & {*first.roles})
            ):
                home = next(filter(None, (racks.get(pod.name) for pod in pods)), racks.get(group.pods[0]))
                free = [name for name in group.pods if racks.get(name) in (None, home)]
                pods += [Pod(name, group) for name in free[: self._room(group, pods, key)]]
            if len(pods) > 1:
                crowds.append(Crowd(tuple(pods), first.spec.place("template", "pod")))
        return crowds

    def _room(self, group: Group, present: Sequence[Pod], key: str) -> int:
        """For how many of a group's pods. Pods that differ in any label's domain are on different machines."""
        demands, room = self.demands[group], len(group.pods)
        keys = {*demands.allowed, *(rule.key for rule in (*demands.apart, *demands.spread))}
        for other in {pod.group for pod in present}:
            if self._repels(group, other, key) or self._repels(other, group, key):
                return 0
        for each in keys if key == MACHINE else {key}:
            for spread in self.spreads(group, each):
                room = min(room, spread.most - sum(pod.group in spread.groups for pod in present))
        return max(room, 0)

    def _repels(self, group: Group, other: Group, key: str) -> bool:
        demands, theirs = self.demands[group], self.demands[other].allowed
        keys = [rule.key for rule in demands.apart if other in rule.selected]
        keys += [
            name for name, allowed in demands.allowed.items() if name in theirs and not allowed & theirs[name]
        ]
        return bool(keys) if key == MACHINE else key in keys
