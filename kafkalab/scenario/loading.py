"""From a file or a mapping to one Scenario per variant, or to all of its mistakes at once."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kafkalab import yaml_input
from kafkalab.errors import Problem, suggest
from kafkalab.forms.values import (
    PROSE,
    SWITCH,
    Entry,
    Form,
    Key,
    Keys,
    choice,
    is_null,
    listed,
    meanings,
    mistake,
    wrong_kind,
)
from kafkalab.scenario import blocks
from kafkalab.scenario.mentions import Unread
from kafkalab.scenario.places import Places
from kafkalab.scenario.resolved import Scenario
from kafkalab.scenario.step_lists import Written
from kafkalab.scenario.steps import STEPS, Each, Expect, Step
from kafkalab.scenario.validation import validate
from kafkalab.yaml_input import Scalar, Table, Value, quote

MAX_STEPS = 500
MAX_VARIANTS = 32

Entries = Mapping[str, Entry]

_VARIANT = Keys(
    "a variant",
    {
        **blocks.BLOCKS,
        "service": Key(SWITCH, "true to be played only with your own service, false only without one"),
    },
    misplaced={"steps": 'variants share the steps: mark a step with "only" to limit it'}
    | {
        key: f"put it under {keys.what}"
        for keys in (blocks.TOPIC, blocks.CLUSTER, blocks.PRODUCER, blocks.OUTCOME)
        for key in keys.spellings
    },
)


def _variants(value: Value, problems: list[Problem]) -> dict[str, Entries]:
    if not isinstance(value, Table) or not value.entries:
        raise wrong_kind(value, "variants by name", "write each like safe: {producer: {acks: all}}")
    if len(value.entries) > MAX_VARIANTS:
        raise mistake(value, f"there are more variants than the limit of {MAX_VARIANTS}", "split the file")
    for name, place in value.keys.items():
        # The name becomes part of a folder's and a topic's.
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII):
            fix = "use up to 64 letters, digits, dots and hyphens"
            problems.append(place.problem(f"{quote(name)} cannot name a variant", fix))
    form = Form(_VARIANT.read, {})
    return {
        name: {} if is_null(child) else form.attempt(child, problems) or {}
        for name, child in value.entries.items()
    }


FILE = Keys(
    "a scenario",
    {
        "about": Key(PROSE, "what the scenario shows, in a sentence"),
        "needs": Key(
            choice("needs", "service", "pipeline", "system"),
            "what it proves nothing without: a service of yours, --input, or --system",
        ),
        **blocks.BLOCKS,
        "wait_for_service": Key(SWITCH, "false to wait for your service only once all is healed"),
        "steps": Key(STEPS, "a list of what to do and what to expect", required=True),
        "variants": Key(
            Form(
                _variants,
                {
                    "type": "object",
                    "minProperties": 1,
                    "maxProperties": MAX_VARIANTS,
                    "additionalProperties": _VARIANT.schema | {"type": ["object", "null"]},
                },
            ),
            "runs of the same steps, each overriding some of the blocks",
        ),
    },
    misplaced={key: fix for key, fix in _VARIANT.misplaced.items() if key != "steps"}
    | {"name": "a scenario is named after its file", "description": 'did you mean "about"?'},
)


def read_scenario(
    source: Path | Mapping[str, Any],
    services: Sequence[str] = (),
    name: str = "scenario",
    processes: Sequence[str] = (),
) -> tuple[Scenario, ...]:
    """One valid Scenario per variant, in order; one with no variant when there are none.

    A file gives its own name. A mapping is read as the YAML that it dumps to, and errors show those lines.
    """
    if isinstance(source, Path):
        tree, name = yaml_input.load(source), source.stem
    else:
        tree = yaml_input.parse(yaml_input.to_yaml(source), name)
    problems: list[Problem] = []
    variants = tuple(
        replace(each, services=tuple(services), processes=tuple(processes))
        for each in _load(tree, name, problems)
    )
    validate(variants, problems)
    return variants


def _load(tree: Value, name: str, problems: list[Problem]) -> list[Scenario]:
    """As much as can be understood, so that validating finds the other mistakes in the same pass."""
    if isinstance(tree, Table) and "services" in tree.entries and "steps" not in tree.entries:
        raise mistake(tree, "this is a compose file, not a scenario", "kafkalab audit reads those")
    if (
        isinstance(tree, Table)
        and {"processes", "send"} & tree.entries.keys()
        and "steps" not in tree.entries
    ):
        raise mistake(tree, "this is a system file, not a scenario", "put --system before it")
    if not isinstance(tree, Table):
        raise wrong_kind(tree, "a scenario", 'write "steps:", and the list of steps below it')
    top = FILE.read(tree, problems)
    found = meanings(top)
    written = found.get("steps", ())
    if sum(1 for _ in _flat(written)) > MAX_STEPS:
        raise mistake(top["steps"].value, f"there are more steps than the limit of {MAX_STEPS}", "use each")
    variants: Mapping[str | None, Entries] = found.get("variants", {None: {}})
    if "variants" in found or "variants" not in top:
        problems += _only_problems(written, list(found.get("variants", ())))
    return [_resolve(name, tree, top, variant, own) for variant, own in variants.items()]


def _flat(written: Sequence[Written]) -> Iterator[Written]:
    for step in written:
        yield step
        yield from _flat(step.get("steps") or ())


def _only_problems(
    written: Sequence[Written], variants: list[str], outer: Sequence[str] = ()
) -> Iterator[Problem]:
    for step in written:
        only = step.get("only") or ()
        for name, value in zip(only, listed(step.entries["only"].value) if only else (), strict=True):
            if name not in variants:
                fix = (
                    suggest(name[:80], filter(str.isprintable, variants))
                    if variants
                    else "this file has no variants"
                )
                yield value.place.problem(f"there is no variant {quote(name)}", fix)
            elif outer and name not in outer:
                yield value.place.problem(
                    f"the each around this step leaves out {quote(name)}", "add it there"
                )
        yield from _only_problems(step.get("steps") or (), variants, only or outer)


def _resolve(title: str, tree: Table, top: Entries, variant: str | None, own: Entries) -> Scenario:
    base, overrides = meanings(top), meanings(own)
    merged = {name: blocks.overridden(base.get(name, {}), overrides.get(name, {})) for name in blocks.BLOCKS}
    pins = {name: entry.value for name, entry in {**top, **own}.items()}
    pins |= {f"{name}.{key}": entry.value for name in merged for key, entry in merged[name].items()}
    known = base.get("variants", ())
    placed: list[tuple[Step, Value]] = []

    def steps_of(written: Sequence[Written]) -> Iterator[Step]:
        for item in written:
            only = item.get("only")
            if only and variant not in only and all(name in known for name in only):
                continue
            step = item.step(tuple(steps_of(item.get("steps") or ()))) or _stand_in(item)
            if not isinstance(step, Each) or step.steps:
                placed.append((step, item.value))
                yield step

    steps = tuple(steps_of(base["steps"])) if "steps" in base else (Unread(expects=True),)
    producer = blocks.producer_plan(merged["producer"])
    return Scenario(
        name=title,
        variant=variant,
        about=base.get("about", ""),
        steps=steps,
        cluster=blocks.cluster_options(merged["cluster"]),
        topic=blocks.topic_plan(merged["topic"], producer),
        producer=producer,
        outcome=meanings(merged["outcome"]),
        needs=base.get("needs"),
        document=yaml_input.plain(tree),
        places=Places(top["steps"].place if "steps" in top else tree.place, tuple(placed), pins),
        with_service=overrides.get("service"),
        wait_for_service=base.get("wait_for_service", True),
    )


def _stand_in(item: Written) -> Unread:
    entries = item.value.entries if isinstance(item.value, Table) else {}
    name, names = entries.get("as"), entries.get("name")
    given = [name.text] if isinstance(name, Scalar) else []
    given += names.entries if isinstance(names, Table) else []
    return Unread(names=tuple(given), expects=item.model in (None, Expect, Each))
