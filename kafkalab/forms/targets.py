"""How targets and names are written. What a word stands for is checked later, in its variant."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BeforeValidator

from kafkalab.errors import Problem
from kafkalab.forms.values import Form, mistake, one_or_list, text_of, wrong_kind
from kafkalab.spec import targets
from kafkalab.yaml_input import Scalar, Table, Value, quote

Target = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]

_NAME = r"[^\W\d][\w.-]{0,63}"


@dataclass(frozen=True)
class Mention:
    """A target under the keys `path` of a step. `special` is which of `targets.SPECIAL` fit there.

    With `service`, instances of the user's program fit there too.
    """

    path: tuple[str, ...]
    words: tuple[str, ...]
    one: bool = False
    needs: Literal["broker", "some broker", "controller"] | None = None
    special: tuple[str, ...] = ()
    service: bool = False


def _is_taken(word: str) -> bool:
    return word in targets.RESERVED or targets.is_node_name(word)


def _word(value: Value, problems: list[Problem]) -> str:
    text = text_of(value, "a target", "write a word like leader, a name like broker-2, or a list of them")
    if re.fullmatch(r"[0-9]{1,9}", text):
        fix = f"write broker-{int(text)}: brokers, controllers and ZooKeepers each count from 1"
        raise mistake(value, f"{text} is a bare id, and a target is a name", fix)
    if len(words := re.findall(r"[\w.-]+", text)) > 1 and "," in text:
        raise wrong_kind(value, "one target", f"a list needs brackets: [{', '.join(words[:3])}]")
    return text.lower() if _is_taken(text.lower()) else text


def _name(value: Value, problems: list[Problem]) -> str:
    text = text_of(value, "a name", "write one word, like old")
    if _is_taken(text.lower()) or text.startswith(targets.RACK_PREFIX):
        raise mistake(value, f"{quote(text)} already has a meaning", "give another name, like old")
    if not re.fullmatch(_NAME, text):
        raise mistake(value, f"{quote(text)} cannot be a name", "start with a letter, and use no spaces")
    return text


def _names(value: Value, problems: list[Problem]) -> dict[str, tuple[str, ...]] | None:
    if not isinstance(value, Table) or not value.entries:
        raise wrong_kind(value, "names with their targets", "write it like name: {old: leader}")
    names = {
        NAME.attempt(Scalar(value.keys[key], key), problems): TARGET.attempt(child, problems)
        for key, child in value.entries.items()
    }
    return None if None in names or None in names.values() else names


WORD = Form(
    _word,
    {
        "anyOf": [
            {"enum": [*targets.WORDS, *targets.LATER_WORDS]},
            {"type": "string", "pattern": r"^[^\s,]*[^\s,0-9][^\s,]*$"},
        ]
    },
)
TARGET = one_or_list(WORD)
NAME = Form(_name, {"type": "string", "pattern": r"^[^\s0-9]\S*$", "not": {"enum": list(targets.RESERVED)}})
NAMES = Form(
    _names,
    {
        "type": "object",
        "minProperties": 1,
        "propertyNames": NAME.schema,
        "additionalProperties": TARGET.schema,
    },
    lambda names: {name: TARGET.write(target) for name, target in names.items()},
)
