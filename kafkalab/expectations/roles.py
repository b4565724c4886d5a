"""`leader` and `controller`: which one node has a role."""

from collections.abc import Collection, Iterable
from typing import Any, ClassVar, Literal

from kafkalab.errors import Problem
from kafkalab.expectations.expectation import Expectation
from kafkalab.forms.step import Syntax
from kafkalab.forms.targets import TARGET, Mention, Target
from kafkalab.forms.values import Form, Key, Keys, meanings, refuse_empty
from kafkalab.spec import views
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.yaml_input import Scalar, Table, Value

_NOT = Keys("this expectation", {"not": Key(TARGET, "the nodes that it must not be")})


def _read(value: Value, problems: list[Problem]) -> dict[str, Any] | None:
    refuse_empty(value, "{not: old}")
    if isinstance(value, Table):
        return meanings(_NOT.read(value, problems)) or None
    if isinstance(value, Scalar) and value.text.lower() == "none":
        return {"none": True}
    target = TARGET.attempt(value, problems)
    return {"is": target} if target else None


_WHO = Form(
    _read,
    {"anyOf": [{"const": "none"}, TARGET.schema, _NOT.schema | {"minProperties": 1}]},
    lambda given: "none" if "none" in given else _NOT.write(given) or TARGET.write(given["is"]),
)


class _Role(Expectation):
    """With no field set, any live node may have the role."""

    held_by: ClassVar[Literal["broker", "controller"]]
    is_: Target | None = None
    not_: Target = ()
    none: bool = False

    def describe(self) -> str:
        who = ", ".join(self.is_) if self.is_ else f"not {' or '.join(self.not_)}"
        return f"no {self.name}" if self.none else f"{self.name} {who}"

    def mentions(self) -> Iterable[Mention]:
        # `not` takes any node: whether the controller is a broker depends on the mode.
        return Mention((), self.is_ or (), one=True, needs=self.held_by), Mention(("not",), self.not_)

    def _unmet_by(self, actual: str | None, dead: Collection[str]) -> str | None:
        if actual is None:
            return None if self.none else f"there is no {self.name}"
        if actual in dead:
            return f"the {self.name} is still {actual}, which is down"
        wrong = self.none or actual in self.not_ or (self.is_ is not None and actual not in self.is_)
        return f"the {self.name} is {actual}" if wrong else None


class Leader(_Role):
    name, held_by = "leader", "broker"
    syntax = Syntax("the partition's leader: a target, none or {not: target}", _WHO, None)

    def account(self, partition: views.PartitionView, spec: ClusterSpec) -> str:
        return f"leader {'none' if partition.leader is None else spec.name_of(partition.leader)}"

    def unmet(self, now: views.Situation, key: views.Key, dead: Collection[str]) -> str | None:
        leader = now.agreed(key).leader
        actual = None if leader is None else now.spec.name_of(leader)
        return self._unmet_by(actual, now.down if self.not_ else dead)

    def needs_leader(self) -> bool:
        return not self.none


class Controller(_Role):
    name, held_by, asks_quorum = "controller", "controller", True
    syntax = Syntax("the active controller: a target, none or {not: target}", _WHO, None)

    def unmet(self, now: views.Situation, key: views.Key, dead: Collection[str]) -> str | None:
        return self._unmet_by(now.controller, now.down)

    def true_in_a_failover(self) -> bool:
        return self.none
