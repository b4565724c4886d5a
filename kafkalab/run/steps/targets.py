"""Which nodes a word such as `leader` stands for, at the moment when it is used."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from kafkalab.cluster.wire import NoAnswer
from kafkalab.errors import KafkaRefusal, UsageError, WaitTimeout, suggest
from kafkalab.lab.live import LiveLab
from kafkalab.spec import targets as words
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.views import Key, Situation
from kafkalab.waiting import wait_until

# No node's name has a space.
_INSTANCE = "instance "


def instance_name(number: int) -> str:
    return f"{_INSTANCE}{number}"


class NoSuchNode(WaitTimeout):
    """Nothing plays that part: there is no leader, say."""


@dataclass(frozen=True)
class Targets:
    """`situation` gives the cluster as seen after a monotonic time. `key` is the partition that is meant."""

    lab: LiveLab
    situation: Callable[[float], Situation]
    key: Key
    group: str
    names: Mapping[str, tuple[str, ...]]
    patience: float
    # The instances of the user's processes that a word stands for, in groups to go through. None for other words.
    service: Callable[[str], Sequence[Sequence[int]] | None] = lambda _: None
    transactional_id: str | None = None

    @classmethod
    def by_hand(cls, lab: LiveLab, key: Key = ("", 0), group: str = "") -> "Targets":
        """Outside a run, where no observer is at work."""
        return cls(lab, lambda _: lab.situation([key[0]] if key[0] else []), key, group, {}, lab.within)

    def resolve(self, target: Sequence[str], avoid: Collection[str] = ()) -> tuple[str, ...]:
        """Node names. A word that stands for one of several nodes takes one that is not in `avoid`."""
        found: list[str] = []
        for word in target:
            found += self._word(word, [*avoid, *found])
        return tuple(dict.fromkeys(found))

    def nodes(self, target: Sequence[str], states: Collection[str] | None = None) -> list[NodeSpec]:
        """A group, such as `brokers`, leaves out members that are not in one of `states`."""
        found: list[str] = []
        for word in target:
            names = tuple(name for name in self.resolve([word], found) if not name.startswith(_INSTANCE))
            if states and (len(names) > 1 or word == words.ALL):
                processes = self.lab.runtime.processes.states()
                names = tuple(name for name in names if processes[name].state in states)
            found += names
        return [self.lab.spec.node(name) for name in dict.fromkeys(found)]

    def instances(self, target: Sequence[str]) -> list[int]:
        """The instances of the user's processes among it. No node is looked for."""
        meant = [words.SERVICE] if words.ALL in target else target
        names = (
            name for word in meant for name in self.names.get(word) or chain(*self._of_service(word) or ())
        )
        return sorted({int(name.removeprefix(_INSTANCE)) for name in names if name.startswith(_INSTANCE)})

    def rounds(self, target: Sequence[str]) -> list[tuple[str, ...]]:
        """What an `each` goes through: nodes and instances one by one, and a role process by process."""
        found: list[tuple[str, ...]] = []
        for word in target:
            groups = None if word in self.names else self._of_service(word)
            found += [(name,) for name in self._word(word, [*chain(*found)])] if groups is None else groups
        return list(dict.fromkeys(found))

    def _of_service(self, word: str) -> list[tuple[str, ...]] | None:
        spec = self.lab.spec
        if word in spec.racks or any(node.name == word for node in spec.nodes):
            return None
        groups = self.service(word)
        return None if groups is None else [tuple(map(instance_name, group)) for group in groups]

    def _word(self, word: str, avoid: Collection[str]) -> Sequence[str]:
        spec = self.lab.spec
        fixed = {node.name: (node,) for node in (*spec.removed, *spec.nodes)} | {
            words.ALL: spec.nodes,
            words.CLUSTER: spec.nodes,
            words.BROKERS: spec.brokers,
            words.QUORUM: spec.quorum,
        }
        if word in self.names:
            return self.names[word]
        if word == words.CLIENTS:
            return [word]
        if nodes := fixed.get(word) or (() if word in words.WORDS else spec.rack(word)):
            return [node.name for node in nodes]
        if (groups := self._of_service(word)) is not None:
            return [*chain(*groups)]
        if word == words.TRANSACTION_COORDINATOR and self.transactional_id is None:
            raise UsageError(
                f'"{word}" needs a transactional id, which only a scenario has', "name the broker"
            )
        if word not in (*words.WORDS, words.TRANSACTION_COORDINATOR):
            choices = [*(node.name for node in spec.nodes), *words.WORDS, *spec.racks]
            raise UsageError(
                f'there is no node "{word}"', suggest(f"broker-{word}" if word.isdigit() else word, choices)
            )
        return self._await(word, avoid)

    def _await(self, word: str, avoid: Collection[str]) -> Sequence[str]:
        asked = time.monotonic()
        found: Sequence[str] = ()

        def missing() -> str | None:
            nonlocal found
            found = self._look(word, self.situation(asked), avoid)
            return None if found else f"no live node is the {word}"

        try:
            wait_until(word, missing, self.patience)
        except WaitTimeout:
            raise NoSuchNode(f'no live node is the "{word}" (waited {self.patience:.0f} s)') from None
        return found

    def _look(self, word: str, now: Situation, avoid: Collection[str]) -> Sequence[str]:
        if word in (words.CONTROLLER, words.QUORUM_LEADER, words.QUORUM_FOLLOWER):
            quorum = self.lab.quorum(now.views)
            name = quorum.controller if word == words.CONTROLLER else quorum.leader
            if word == words.QUORUM_FOLLOWER:
                followers = quorum.answering - {quorum.leader} - set(avoid)
                name = min(followers & {node.name for node in now.spec.quorum}, default=None)
            return [name] if name else []
        if word in (words.COORDINATOR, words.TRANSACTION_COORDINATOR):
            producer = self.transactional_id if word == words.TRANSACTION_COORDINATOR else None
            try:
                broker = self.lab.coordinators.find(producer or self.group, transactional=bool(producer))
                name = now.spec.name_of(broker)
            except (KafkaRefusal, NoAnswer):
                return []
            return [] if name in now.down else [name]
        return self._of_partition(word, now, avoid)

    def _of_partition(self, word: str, now: Situation, avoid: Collection[str]) -> Sequence[str]:
        partition = None if now.gap(self.key) else now.partition(self.key)
        if partition is None or partition.leader is None or now.spec.name_of(partition.leader) in now.down:
            return []
        leader = now.spec.node(now.spec.name_of(partition.leader))
        if word == words.LEADER:
            return [leader.name]
        if word == words.LEADER_RACK:
            return [node.name for node in now.spec.rack(leader.rack or "")]
        followers = [now.spec.name_of(replica) for replica in partition.replicas if replica != leader.id]
        if word == words.FOLLOWERS:
            return followers
        # Hitting the controller too would be a second fault, so it comes last.
        free = [name for name in followers if name not in avoid and name not in now.down]
        return sorted(
            free, key=lambda name: (now.spec.node(name).id not in partition.isr, name == now.controller)
        )[:1]
