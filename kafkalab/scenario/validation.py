"""Whether loaded scenarios make sense. The loader has already checked each value's form and range."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from kafkalab.errors import InputError, Problem
from kafkalab.scenario.logic import logic_problems
from kafkalab.scenario.pins import pin_problems
from kafkalab.scenario.places import in_file_order
from kafkalab.scenario.resolved import Scenario
from kafkalab.yaml_input import quote

MAX_PROBLEMS = 100


def validate(variants: Sequence[Scenario], found: Sequence[Problem] = ()) -> None:
    """Raise all the mistakes at once, with those that were `found` while loading."""
    problems = in_file_order([*found, *_variant_problems(variants)])
    if len(problems) > MAX_PROBLEMS:
        message = f"there are more mistakes than the {MAX_PROBLEMS} shown"
        problems[MAX_PROBLEMS:] = [
            replace(problems[MAX_PROBLEMS], message=message, source="", fix="mend those first")
        ]
    if problems:
        raise InputError(problems)


def _variant_problems(scenarios: Sequence[Scenario]) -> Iterator[Problem]:
    """A mistake that several variants share is told once."""
    where: dict[Problem, list[str]] = {}
    for scenario in scenarios:
        found = islice(chain(logic_problems(scenario), pin_problems(scenario)), MAX_PROBLEMS + 1)
        for problem in dict.fromkeys(found):
            where.setdefault(problem, []).append(scenario.variant or "")
    for problem, names in where.items():
        if len(names) == len(scenarios):
            yield problem
        else:
            label = "variant" if len(names) == 1 else "variants"
            yield replace(problem, message=f"{problem.message} (in {label} {', '.join(map(quote, names))})")
