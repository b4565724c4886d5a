"""What `expect` can ask for, and how that is written."""

import re
from typing import Any, Literal

from kafkalab.errors import Problem
from kafkalab.forms.step import Model
from kafkalab.forms.targets import TARGET, Target
from kafkalab.forms.values import Form, Key, Keys, choice, meanings, mistake, whole
from kafkalab.scenario.writes import WRITES
from kafkalab.spec.options import MAX_BROKERS
from kafkalab.yaml_input import Items, Scalar, Table, Value


class Who(Model):
    """`leader` or `controller`: exactly one of the three is set."""

    is_: Target | None = None
    not_: Target | None = None
    none: bool = False


class ReplicaSet(Model):
    """`isr`, `elr` or `replicas`. Whatever is set must hold."""

    all: bool = False
    count: int | None = None
    exactly: Target | None = None
    with_: Target = ()
    without: Target = ()


class Expectation(Model):
    leader: Who | None = None
    controller: Who | None = None
    isr: ReplicaSet | None = None
    elr: ReplicaSet | None = None
    replicas: ReplicaSet | None = None
    writes: str | None = None  # accepted, stalled, blocked, or an error name like NOT_ENOUGH_REPLICAS
    reads: Literal["advancing", "frozen"] | None = None
    commits: Literal["accepted", "stalled"] | None = None
    lagging: Target | None = None


_COUNT = whole(0, MAX_BROKERS)
_NOT = Keys("this expectation", {"not": Key(TARGET, "the nodes that it must not be")})
_MEMBERS = Keys(
    "a set of replicas",
    {
        "with": Key(TARGET, "the brokers that must be in it"),
        "without": Key(TARGET, "the brokers that must not be in it"),
        "count": Key(_COUNT, "how many are in it"),
    },
    misplaced={"not": 'did you mean "without"?'},
)


def _refuse_empty(value: Value, example: str) -> None:
    if isinstance(value, Table) and not value.entries:
        raise mistake(value, "this expects nothing, so it could never fail", f"write it like {example}")


def _who(value: Value, problems: list[Problem]) -> Who | None:
    _refuse_empty(value, "{not: old}")
    if isinstance(value, Table):
        found = meanings(_NOT.read(value, problems))
        return Who(not_=found["not"]) if found else None
    if isinstance(value, Scalar) and value.text.lower() == "none":
        return Who(none=True)
    target = TARGET.attempt(value, problems)
    return Who(is_=target) if target else None


def _members(value: Value, problems: list[Problem]) -> ReplicaSet | None:
    _refuse_empty(value, "all, 2 or {without: old}")
    if isinstance(value, Table):
        return ReplicaSet.of(meanings(_MEMBERS.read(value, problems)))
    word = value.text.strip().lower() if isinstance(value, Scalar) else ""
    if word == "all":
        return ReplicaSet(all=True)
    if word == "none" or (isinstance(value, Items) and not value.items):
        return ReplicaSet(count=0)
    if re.match(r"[+-]?[0-9]", word):
        return ReplicaSet(count=_COUNT.read(value, problems))
    target = TARGET.attempt(value, problems)
    return ReplicaSet(exactly=target) if target else None


def _write_who(who: Who) -> Any:
    return "none" if who.none else TARGET.write(who.is_) if who.is_ else _NOT.write(who.given())


def _write_members(members: ReplicaSet) -> Any:
    return "all" if members.all else list(members.exactly or ()) or _MEMBERS.write(members.given())


WHO = Form(
    _who, {"anyOf": [{"const": "none"}, TARGET.schema, _NOT.schema | {"minProperties": 1}]}, _write_who
)
MEMBERS = Form(
    _members,
    {
        "anyOf": [
            {"enum": ["all", "none", []]},
            _COUNT.schema,
            TARGET.schema,
            _MEMBERS.schema | {"minProperties": 1},
        ]
    },
    _write_members,
)

EXPECTATIONS = Keys(
    "expect",
    {
        "leader": Key(WHO, "the partition's leader: a target, none or {not: target}"),
        "controller": Key(WHO, "the active controller: a target, none or {not: target}"),
        "isr": Key(MEMBERS, "the in-sync replicas: all, a count, names, or with and without"),
        "elr": Key(MEMBERS, "the eligible leader replicas: none, a count, names, or with and without"),
        "replicas": Key(MEMBERS, "the assigned replicas: all, a count, names, or with and without"),
        "writes": Key(WRITES, "what a write meets: accepted, stalled, blocked or a Kafka error's name"),
        "reads": Key(choice("reads", "advancing", "frozen"), "what a reader sees: advancing or frozen"),
        "commits": Key(choice("commits", "accepted", "stalled"), "what a commit meets: accepted or stalled"),
        "lagging": Key(TARGET, "the replicas that must be behind the leader"),
    },
    misplaced=dict.fromkeys(
        ("within", "for", "seen_by", "why", "only", "partition"), "put it beside expect, not inside it"
    ),
)


def _expectation(value: Value, problems: list[Problem]) -> Expectation:
    _refuse_empty(value, "{isr: all, writes: accepted}")
    return Expectation(**meanings(EXPECTATIONS.read(value, problems)))


EXPECTATION = Form(
    _expectation,
    EXPECTATIONS.schema | {"minProperties": 1},
    lambda expect: EXPECTATIONS.write(expect.given()),
)
