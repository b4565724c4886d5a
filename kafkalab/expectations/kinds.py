"""The list of expectations, and how several of them are written under `expect`."""

from typing import Any

from kafkalab.errors import Problem
from kafkalab.expectations.consuming import Commits, Reads
from kafkalab.expectations.expectation import Expectation
from kafkalab.expectations.lagging import Lagging
from kafkalab.expectations.members import Elr, Isr, Replicas
from kafkalab.expectations.retired import Retired
from kafkalab.expectations.roles import Controller, Leader
from kafkalab.expectations.settings import Settings
from kafkalab.expectations.transactions import CommittedReads, Transactions
from kafkalab.expectations.writes import Writes
from kafkalab.forms.values import Form, Key, Keys, meanings, refuse_empty
from kafkalab.yaml_input import Value

# In the order in which a step's line and its failure name them.
KINDS: tuple[type[Expectation], ...] = (
    Leader,
    Controller,
    Isr,
    Elr,
    Replicas,
    Writes,
    Reads,
    CommittedReads,
    Commits,
    Transactions,
    Lagging,
    Settings,
    Retired,
)

KEYS = Keys(
    "expect",
    {kind.name: Key(kind.syntax.form, kind.syntax.about) for kind in KINDS},
    misplaced=dict.fromkeys(
        ("within", "for", "seen_by", "why", "only", "partition"), "put it beside expect, not inside it"
    ),
)


def _read(value: Value, problems: list[Problem]) -> tuple[Expectation, ...]:
    refuse_empty(value, "{isr: all, writes: accepted}")
    found = meanings(KEYS.read(value, problems))
    return tuple(
        kind.of({kind.syntax.fills: found[kind.name]} if kind.syntax.fills else found[kind.name])
        for kind in KINDS
        if kind.name in found
    )


def _write(expected: tuple[Expectation, ...]) -> dict[str, Any]:
    return KEYS.write({e.name: getattr(e, e.syntax.fills) if e.syntax.fills else e.given() for e in expected})


EXPECTATIONS = Form(_read, KEYS.schema | {"minProperties": 1}, _write)
