"""What every step has, and how a kind of step declares the way that it is written."""

import keyword
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field

from kafkalab.forms.requests import REQUEST
from kafkalab.forms.targets import NAME, TARGET, Target
from kafkalab.forms.units import DURATION
from kafkalab.forms.values import PROSE, SWITCH, Form, Key, Keys, one_or_list, whole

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


@dataclass(frozen=True)
class Flaw:
    """A mistake in how a step's keys go together. It is shown at `key`."""

    key: str
    message: str
    fix: str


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
            whole(0, MAX_PARTITIONS - 1),
            "the partition that this step speaks of; if left out, 0, or the one that your service uses most",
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

    def flaws(self) -> Iterator[Flaw]:
        yield from ()


class Waiting(Step):
    """A step that can wait for a client's request."""

    shared: ClassVar[Mapping[str, Key]] = {
        "within": Key(DURATION, "how long to wait for the request, like 10s"),
        "optional": Key(
            SWITCH, "true to skip the step if its request does not come, or its fault cannot be made"
        ),
        **Step.shared,
    }

    within: float | None = None  # seconds
    optional: bool = False

    @property
    def awaited(self) -> str | None:
        """The request that it waits for, if any."""
        raise NotImplementedError


class Placed(Waiting):
    """A step that `at` can place at a request."""

    shared: ClassVar[Mapping[str, Key]] = {
        "at": Key(REQUEST, "the request that waits until this step is done, like Produce"),
        "after": Key(DURATION, "with at: how long the request waits before the step acts, like 6s"),
        "answered": Key(SWITCH, "with at: true to let Kafka accept the request, and keep its answer waiting"),
        **Waiting.shared,
    }

    at: str | None = None
    answered: bool = False
    after: float | None = None  # seconds

    @property
    def awaited(self) -> str | None:
        return self.at

    def flaws(self) -> Iterator[Flaw]:
        for key in ("within", "optional", "after", "answered"):
            if getattr(self, key) and not self.at:
                message = f'"{key}" is for a step that waits for a request, and this one does not'
                yield Flaw(key, message, "leave it out, or add one like at: Produce")


class Action(Placed):
    shared: ClassVar[Mapping[str, Key]] = {
        "as": Key(NAME, "a name for the nodes that this step acted on"),
        **Placed.shared,
    }

    as_: str | None = Field(default=None, alias="as")


class NodeAction(Action):
    target: Target
