"""Reading a list of steps. All that it knows of a kind of step is what that kind declares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from kafkalab.errors import Problem
from kafkalab.forms.step import Step
from kafkalab.forms.values import Entry, Form, meanings, mistake, nearest, wrong_kind
from kafkalab.yaml_input import Items, Table, Value, quote

_ByVerb = Mapping[str, type[Step]]


@dataclass(frozen=True)
class Written:
    """A step as it stands in the file, for every variant. `model` is None when its verb is unknown."""

    value: Value
    model: type[Step] | None = None
    entries: Mapping[str, Entry] = field(default_factory=dict)

    def get(self, key: str) -> Any:
        return self.entries[key].meaning if key in self.entries else None

    def step(self, inner: tuple[Step, ...]) -> Step | None:
        """The model, or None when a part that it needs could not be read."""
        if self.model is None:
            return None
        syntax, found = self.model.syntax, meanings(self.entries)
        needed = {self.model.verb, *(name for name, key in syntax.beside.items() if key.required)}
        # Without its request the step would mean something else, and get errors that are not its own.
        needed |= self.entries.keys() & {"at"}
        if not needed <= found.keys():
            return None
        subject = found.pop(self.model.verb)
        found.pop("only", None)
        found |= {syntax.fills: subject} if syntax.fills else subject
        return self.model.of(found | {"steps": inner} if "steps" in found else found)


def step_list(kinds: Callable[[], Sequence[type[Step]]]) -> Form:
    def read(value: Value, problems: list[Problem]) -> tuple[Written, ...]:
        if not isinstance(value, Items):
            raise wrong_kind(value, "a list of steps", 'start each step with "- "')
        if not value.items:
            raise mistake(value, "there are no steps", "add one, like - expect: {isr: all}")
        form = Form(partial(_step, {kind.verb: kind for kind in kinds()}), {})
        return tuple(form.attempt(item, problems) or Written(item) for item in value.items)

    schema = {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/step"}}
    return Form(read, schema, lambda steps: [step.to_data() for step in steps])


def _step(kinds: _ByVerb, value: Value, problems: list[Problem]) -> Written:
    if not isinstance(value, Table) or not value.entries:
        raise wrong_kind(value, "a step", "write an action and its value, like kill: leader")
    verbs = [key for key in value.entries if key.replace("-", "_") in kinds]
    if len(verbs) > 1:
        message = f'one step has two actions, "{verbs[0]}" and "{verbs[1]}"'
        fix = "a step's comment is called why" if "name" in verbs else 'start a new step here with "- "'
        raise mistake(value.keys[verbs[1]], message, fix)
    if not verbs:
        return _misspelled(kinds, value, problems)
    kind = kinds[verbs[0].replace("-", "_")]
    return Written(value, kind, kind.written_as().read(value, problems))


def _misspelled(kinds: _ByVerb, value: Table, problems: list[Problem]) -> Written:
    beside = {key for kind in kinds.values() for key in kind.written_as().keys}
    word = next((key for key in value.entries if key not in beside), None)
    if word is None:
        raise mistake(value, "this step has no action", 'if it belongs to the step above, remove the "- "')
    place, message, near = value.keys[word], f"unknown action {quote(word)}", nearest(word, kinds)
    for verb, kind in kinds.items():
        if word in kind.syntax.inside:
            raise mistake(place, message, f"write {verb}: {{{word}: ...}}")
        if word in kind.syntax.elsewhere:
            near = verb
    if near is None:
        raise mistake(place, message, f"choose from: {', '.join(kinds)}")
    problems.append(place.problem(message, f'did you mean "{near}"?'))
    return Written(value, kinds[near], kinds[near].written_as().read(value, []))
