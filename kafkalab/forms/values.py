"""Forms: how one kind of value is written. Each has a reader, the JSON Schema that says the same, and a writer.

A reader raises InputError when it has nothing to give. One that can go on notes its problems in the
list and returns what it understood, so that a file's mistakes are all found in one pass.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from kafkalab.errors import InputError, Problem, suggest
from kafkalab.yaml_input import Items, Place, Scalar, Table, Value, quote

Schema = dict[str, Any]

MAX_LISTED = 100


@dataclass(frozen=True)
class Form:
    """`write` turns a meaning back into plain data that `read` would give it for."""

    read: Callable[[Value, list[Problem]], Any]
    schema: Schema
    write: Callable[[Any], Any] = lambda meaning: meaning

    def attempt(self, value: Value, problems: list[Problem]) -> Any:
        """What the value means, or None with the reasons added to `problems`."""
        # `leader: ! old` is a tag to YAML; ignoring it would turn the meaning around.
        if value.tag and not value.tag.startswith("tag:yaml.org,2002:"):
            message = f"{quote(value.tag)} is a YAML tag, and scenarios have none"
            problems.append(value.place.problem(message, 'for "not", write {not: NAME}; put text in quotes'))
            return None
        try:
            return self.read(value, problems)
        except InputError as error:
            problems += error.problems
            return None


@dataclass(frozen=True)
class Key:
    form: Form
    about: str
    aliases: tuple[str, ...] = ()
    required: bool = False


@dataclass(frozen=True)
class Entry:
    """A key as found in the file. `meaning` is None when its value could not be read."""

    place: Place
    value: Value
    meaning: Any


@dataclass(frozen=True)
class Keys:
    """A mapping with known keys. `misplaced` gives the fix for keys that people try here in vain."""

    what: str
    keys: Mapping[str, Key]
    misplaced: Mapping[str, str] = field(default_factory=dict)
    settings_under: str | None = None

    @property
    def spellings(self) -> dict[str, str]:
        return {
            spelling: name
            for name, key in self.keys.items()
            for spelling in (name, name.replace("_", "-"), *key.aliases)
        }

    @property
    def schema(self) -> Schema:
        properties = {
            spelling: {"description": self.keys[name].about, **self.keys[name].form.schema}
            for spelling, name in self.spellings.items()
        }
        required = [name for name, key in self.keys.items() if key.required]
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        return schema | ({"required": required} if required else {})

    def read(self, value: Value, problems: list[Problem]) -> dict[str, Entry]:
        if not isinstance(value, Table):
            raise wrong_kind(value, f"the keys of {self.what}", f"its keys are {', '.join(self.keys)}")
        spellings = self.spellings
        found: dict[str, Entry] = {}
        guessed: dict[str, Entry] = {}
        for text, child in value.entries.items():
            place, name = value.keys[text], spellings.get(text)
            if name is None:
                what = f"{quote(text)} cannot go" if text in self.misplaced else f"unknown key {quote(text)}"
                problems.append(place.problem(f"{what} in {self.what}", self._fix(text)))
                # Taking a slip for what was meant keeps one mistake from showing as several.
                if text not in self.misplaced and (near := nearest(text, spellings)):
                    meaning = self.keys[spellings[near]].form.attempt(child, [])
                    guessed[spellings[near]] = Entry(place, child, meaning)
            elif name in found:
                problems.append(given_twice(name, place, found[name].place))
            elif is_null(child) and "null" not in self.keys[name].form.schema.get("type", ()):
                problems.append(place.problem(f"{quote(text)} has no value", f"give {self.keys[name].about}"))
                found[name] = Entry(place, child, None)
            else:
                found[name] = Entry(place, child, self.keys[name].form.attempt(child, problems))
        found = guessed | found
        for name, key in self.keys.items():
            if key.required and name not in found:
                problems.append(
                    value.place.problem(f'{self.what} needs "{name}"', f"add {name}: {key.about}")
                )
        return found

    def write(self, given: Mapping[str, Any]) -> dict[str, Any]:
        return {name: key.form.write(given[name]) for name, key in self.keys.items() if name in given}

    def _fix(self, text: str) -> str:
        if text in self.misplaced:
            return self.misplaced[text]
        if "\u00a0" in text:
            return "replace the no-break space with a plain one"
        if re.match(r"[\w.-]+[:=]", text):
            return 'write "key: value", with a space after the colon'
        if near := nearest(text, self.spellings):
            return f'did you mean "{near}"?'
        if self.settings_under and "." in text:
            return f"Kafka's settings go under {self.settings_under}"
        return f"choose from: {', '.join(self.keys)}"


def meanings(entries: Mapping[str, Entry]) -> dict[str, Any]:
    return {name: entry.meaning for name, entry in entries.items() if entry.meaning is not None}


def nearest(word: str, choices: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(word[:80].lower(), list(choices), n=1, cutoff=0.7)), None)


def is_null(value: Value) -> bool:
    return isinstance(value, Scalar) and value.is_null


def mistake(at: Value | Place, message: str, fix: str) -> InputError:
    return InputError([(at if isinstance(at, Place) else at.place).problem(message, fix)])


def refuse_empty(value: Value, example: str) -> None:
    if isinstance(value, Table) and not value.entries:
        raise mistake(value, "this expects nothing, so it could never fail", f"write it like {example}")


def given_twice(name: str, place: Place, first: Place) -> Problem:
    return place.problem(f"{quote(name)} is given twice", f"it is also on line {first.line}: keep one")


def wrong_kind(value: Value, wanted: str, fix: str) -> InputError:
    if isinstance(value, Scalar):
        found = "nothing" if value.is_null else quote(value.text)
    else:
        found = "a list" if isinstance(value, Items) else "a mapping"
    return mistake(value, f"expected {wanted}, found {found}", fix)


def text_of(value: Value, wanted: str, fix: str) -> str:
    if not isinstance(value, Scalar) or value.is_null or not value.text.strip():
        raise wrong_kind(value, wanted, fix)
    return value.text.strip()


def listed(value: Value) -> list[Value]:
    """One value stands for a list of one."""
    return value.items if isinstance(value, Items) else [value]


def one_or_list(item: Form) -> Form:
    def read(value: Value, problems: list[Problem]) -> tuple[Any, ...] | None:
        if not listed(value):
            raise mistake(value, "this list is empty", "name at least one")
        if len(listed(value)) > MAX_LISTED:
            raise mistake(value, f"this list is longer than the limit of {MAX_LISTED}", "shorten it")
        items = tuple(item.attempt(child, problems) for child in listed(value))
        return None if None in items else items

    schema = {"anyOf": [item.schema, {"type": "array", "items": item.schema, "minItems": 1}]}
    return Form(
        read, schema, lambda items: item.write(items[0]) if len(items) == 1 else list(map(item.write, items))
    )


def choice(what: str, *choices: str) -> Form:
    def read(value: Value, problems: list[Problem]) -> str:
        text = text_of(value, f"a value for {what}", f"choose from: {', '.join(choices)}")
        word = text.upper() if choices[0].isupper() else text.lower()
        if word not in choices:
            raise mistake(value, f"{what} cannot be {quote(text)}", suggest(word, choices))
        return word

    return Form(read, {"enum": list(choices)})


def whole(least: int, most: int) -> Form:
    def read(value: Value, problems: list[Problem]) -> int:
        fix = f"give one from {least:,} to {most:,}"
        text = text_of(value, "a whole number", fix)
        # "1.000" is one or a thousand, so only ".0" is let through.
        match = re.fullmatch(r"([+-]?(?:[0-9]{1,18}|[0-9]{1,3}(?:_[0-9]{3}){1,5}))(\.0)?", text)
        if not match:
            raise wrong_kind(value, "a whole number", f"{fix}, in digits alone")
        if not least <= int(match[1]) <= most:
            raise mistake(value, f"{text} is out of range", fix)
        return int(match[1])

    return Form(
        read, {"type": ["integer", "string"], "minimum": least, "maximum": most, "pattern": "^[0-9_]+$"}
    )


def _prose(value: Value, problems: list[Problem]) -> str:
    text = text_of(value, "text", "put quotes around it")
    if re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", text):
        raise mistake(value, "this text holds a control character", "remove it")
    return text


def _switch(value: Value, problems: list[Problem]) -> bool:
    text = text_of(value, "true or false", "write one of the two").lower()
    if text not in ("true", "yes", "on", "false", "no", "off"):
        raise wrong_kind(value, "true or false", "write one of the two")
    return text in ("true", "yes", "on")


PROSE = Form(_prose, {"type": ["string", "number"], "minLength": 1})
SWITCH = Form(_switch, {"enum": [True, False, "true", "false", "yes", "no", "on", "off"]})
