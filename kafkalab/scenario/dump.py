"""A scenario as plain data or YAML, which loads to the same scenario."""

from typing import Any

from kafkalab.scenario.loading import FILE
from kafkalab.scenario.resolved import Scenario
from kafkalab.yaml_input import to_yaml


def to_data(scenario: Scenario) -> dict[str, Any]:
    """This variant alone, with its overrides applied. `scenario.document` has all the variants of its file."""
    partitions = {"partitions": scenario.topic.partitions} if scenario.producer.transactional else {}
    own = None if scenario.with_service is None else {"service": scenario.with_service}
    parts = {
        "about": scenario.about,
        "needs": scenario.needs,
        "cluster": _changed(scenario.cluster),
        "topic": partitions | _changed(scenario.topic),
        "producer": _changed(scenario.producer),
        "outcome": scenario.outcome,
        "steps": scenario.steps,
        "variants": {scenario.variant: own} if scenario.variant else {},
    }
    waiting = {} if scenario.wait_for_service else {"wait_for_service": False}
    return FILE.write({key: part for key, part in parts.items() if part} | waiting)


def dump(scenario: Scenario) -> str:
    return to_yaml(to_data(scenario))


def _changed(block: object) -> dict[str, Any]:
    defaults = vars(type(block)())
    return {
        "set" if name == "settings" else name: value
        for name, value in vars(block).items()
        if value != defaults[name]
    }
