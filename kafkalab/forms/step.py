"""What every step has, and how a kind of step declares the way that it is written."""

import keyword
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field

from kafkalab.forms.targets import NAME, TARGET, Target
from kafkalab.forms.values import PROSE, Form, Key, Keys, one_or_list, whole

MAX_PARTITIONS = 1000


@dataclass(frozen=True)
class Syntax:
    """The verb's value is read by `form` into the field `fills`; with no `fills` it is itself the fields.

    `inside` lists the keys of that value, and `elsewhere` what other tools call this step.
    """

    about: str
    form: Form = TARGET
    fills: str | None = "target"
    beside: Mapping[str, Key] = field(default_factory=dict)
    inside: tuple[str, ...] = ()
    elsewhere: tuple[str, ...] = ()


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True)

    def given(self) -> dict[str, Any]:
        """The fields that differ from their defaults, under their keys in a file."""
        known = type(self).model_fields
        return {name.removesuffix("_"): value for name, value in self if value != known[name].default}

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        return cls(**{f"{key}_" if keyword.iskeyword(key) else key: value for key, value in given.items()})


class Step(Model):
    verb: ClassVar[str]
    syntax: ClassVar[Syntax]
    shared: ClassVar[Mapping[str, Key]] = {
        "why": Key(PROSE, "a sentence that is shown with the step"),
        "only": Key(one_or_list(PROSE), "the variants that have this step"),
        "partition": Key(
            whole(0, MAX_PARTITIONS - 1), "the partition that this step speaks of; 0 if left out"
        ),
    }

    why: str | None = None
    partition: int | None = None  # None leaves the choice to the run

    @classmethod
    def written_as(cls) -> Keys:
        syntax, verb = cls.syntax, cls.verb
        keys = {verb: Key(syntax.form, syntax.about), **syntax.beside, **cls.shared}
        return Keys(f"this {verb} step", keys, dict.fromkeys(syntax.inside, f"indent it under {verb}"))

    def to_data(self) -> dict[str, Any]:
        """The step as a file has it."""
        given, fills = self.given(), self.syntax.fills
        subject = given[fills] if fills else {key: given[key] for key in self.syntax.inside}
        return self.written_as().write({**given, self.verb: subject})


class Action(Step):
    shared: ClassVar[Mapping[str, Key]] = {
        "as": Key(NAME, "a name for the nodes that this step acted on"),
        **Step.shared,
    }

    as_: str | None = Field(default=None, alias="as")


class NodeAction(Action):
    target: Target
