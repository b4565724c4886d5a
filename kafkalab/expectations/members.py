"""`isr`, `elr` and `replicas`: which brokers are in one of a partition's sets."""

import re
from collections.abc import Collection, Iterable
from typing import Any, ClassVar

from kafkalab.errors import Problem
from kafkalab.expectations.expectation import Expectation
from kafkalab.forms.step import Syntax
from kafkalab.forms.targets import TARGET, Mention, Target
from kafkalab.forms.values import Form, Key, Keys, meanings, refuse_empty, whole
from kafkalab.spec import views
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.spec.flags import MAX_BROKERS
from kafkalab.yaml_input import Items, Scalar, Table, Value

FIRST_WITH_ELR = "4.1"

_COUNT = whole(0, MAX_BROKERS)
_PARTS = Keys(
    "a set of replicas",
    {
        "with": Key(TARGET, "the brokers that must be in it"),
        "without": Key(TARGET, "the brokers that must not be in it"),
        "count": Key(_COUNT, "how many are in it"),
    },
    misplaced={"not": 'did you mean "without"?'},
)


def _read(value: Value, problems: list[Problem]) -> dict[str, Any] | None:
    refuse_empty(value, "all, 2 or {without: old}")
    if isinstance(value, Table):
        return meanings(_PARTS.read(value, problems))
    word = value.text.strip().lower() if isinstance(value, Scalar) else ""
    if word == "all":
        return {"all": True}
    if word == "none" or (isinstance(value, Items) and not value.items):
        return {"count": 0}
    if re.match(r"[+-]?[0-9]", word):
        return {"count": _COUNT.read(value, problems)}
    target = TARGET.attempt(value, problems)
    return {"exactly": target} if target else None


_SET = Form(
    _read,
    {
        "anyOf": [
            {"enum": ["all", "none", []]},
            _COUNT.schema,
            TARGET.schema,
            _PARTS.schema | {"minProperties": 1},
        ]
    },
    lambda given: "all" if "all" in given else list(given.get("exactly", ())) or _PARTS.write(given),
)


class ReplicaSet(Expectation):
    """Whatever is set must hold. `name` is also the set's field in a view."""

    label: ClassVar[str]
    verb: ClassVar[str] = "is"
    all: bool = False
    count: int | None = None
    exactly: Target | None = None
    with_: Target = ()
    without: Target = ()

    def describe(self) -> str:
        words = [self.label, "all"] if self.all else [self.label]
        if self.count is not None:
            words.append(f"of {self.count}" if self.count else "empty")
        parts = {"exactly": self.exactly, "with": self.with_, "without": self.without}
        return " ".join(words + [f"{word} {' and '.join(nodes)}" for word, nodes in parts.items() if nodes])

    def mentions(self) -> Iterable[Mention]:
        yield Mention((), self.exactly or (), needs="some broker")
        yield Mention(("with",), self.with_, needs="some broker")
        yield Mention(("without",), self.without)

    def account(self, partition: views.PartitionView, spec: ClusterSpec) -> str:
        return f"{self.label} {', '.join(self._members(partition, spec)) or 'none'}"

    def unmet(self, now: views.Situation, key: views.Key, dead: Collection[str]) -> str | None:
        names = self._members(now.agreed(key), now.spec)
        seen, members = f"the {self.label} {self.verb} {', '.join(names) or 'empty'}", set(names)
        # The ELR and the assigned replicas rightly list a node that is down.
        if isinstance(self, Isr) and (gone := [name for name in names if name in dead]):
            return f"{seen}, though {gone[0]} is down"
        wrong = (
            (self.all and members != self._everyone(now, key))
            or (self.count is not None and len(members) != self.count)
            or (self.exactly is not None and members != set(self.exactly))
            or not members.issuperset(self.with_)
            or not members.isdisjoint(self.without)
        )
        return seen if wrong else None

    def _members(self, partition: views.PartitionView, spec: ClusterSpec) -> list[str]:
        return [spec.name_of(broker) for broker in sorted(getattr(partition, self.name) or ())]

    def _everyone(self, now: views.Situation, key: views.Key) -> set[str]:
        return set(map(now.spec.name_of, now.agreed(key).replicas))


class Isr(ReplicaSet):
    name, label = "isr", "ISR"
    syntax = Syntax("the in-sync replicas: all, a count, names, or with and without", _SET, None)

    def needs_leader(self) -> bool:
        return True


class Elr(ReplicaSet):
    name, label = "elr", "ELR"
    syntax = Syntax("the eligible leader replicas: none, a count, names, or with and without", _SET, None)

    def unfit(self, spec: ClusterSpec) -> tuple[str, str] | None:
        if spec.uses_zookeeper:
            return "ZooKeeper mode has no eligible leader replicas", "use mode kraft"
        if not spec.at_least(FIRST_WITH_ELR):
            return (
                f"Kafka {spec.kafka} keeps no eligible leader replicas",
                f"use Kafka {FIRST_WITH_ELR} or later",
            )
        return None


class Replicas(ReplicaSet):
    name, label, verb = "replicas", "replicas", "are"
    syntax = Syntax("the assigned replicas: all, a count, names, or with and without", _SET, None)

    def _everyone(self, now: views.Situation, key: views.Key) -> set[str]:
        return {node.name for node in now.spec.brokers}
