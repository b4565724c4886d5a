"""Where the parts of a scenario stand in its file, for errors that are found after reading."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kafkalab.errors import Problem
from kafkalab.scenario.steps import Step
from kafkalab.yaml_input import Items, Place, Scalar, Table, Value


@dataclass(frozen=True)
class Places:
    """`pins` has keys like topic.min_isr. Steps are found by identity, since two can be equal."""

    top: Place = field(default_factory=lambda: Place("", 1, 1))
    steps: tuple[tuple[Step, Value], ...] = ()
    pins: Mapping[str, Value] = field(default_factory=dict)

    def in_step(self, step: Step, *path: str, word: str | None = None) -> Place:
        """The place of `word` under these keys of a step, or the nearest one that is known."""
        value = next((value for known, value in self.steps if known is step), None)
        if value is None:
            return self.top
        for key in path:
            if isinstance(value, Table):
                value = value.entries.get(key) or value.entries.get(key.replace("_", "-")) or value
        return _of_word(value, word)

    def of_pin(self, *keys: str, word: str | None = None) -> Place:
        """The place of the first of these pins that the file has."""
        return next((_of_word(self.pins[key], word) for key in keys if key in self.pins), self.top)


def in_file_order(problems: list[Problem]) -> list[Problem]:
    return sorted(dict.fromkeys(problems), key=lambda problem: (problem.line, problem.column))


def _of_word(value: Value, word: str | None) -> Place:
    items = value.items if isinstance(value, Items) else []
    # A list of replicas may give a broker by its id.
    found = (
        item for item in items if isinstance(item, Scalar) and word in (item.text, f"broker-{item.text}")
    )
    return next(found, value).place
