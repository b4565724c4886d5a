"""How each step is written: its verb's value, and the keys that may stand beside it."""

import keyword
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kafkalab.errors import InputError, Problem
from kafkalab.forms.settings import TOPIC_SETTINGS, as_kafka_text
from kafkalab.forms.targets import NAME, NAMES, TARGET
from kafkalab.forms.units import BANDWIDTH, DURATION, SHARE
from kafkalab.forms.values import (
    PROSE,
    Entry,
    Form,
    Key,
    Keys,
    Schema,
    choice,
    is_null,
    meanings,
    mistake,
    nearest,
    one_or_list,
    whole,
    wrong_kind,
)
from kafkalab.scenario import steps
from kafkalab.scenario.expectation_forms import EXPECTATION, EXPECTATIONS
from kafkalab.yaml_input import Items, Scalar, Table, Value, quote

MAX_PARTITIONS = 1000
MAX_WRITES = 100_000


@dataclass(frozen=True)
class Written:
    """A step as it stands in the file, for every variant. `model` is None when its verb is unknown."""

    value: Value
    model: type[steps.Step] | None = None
    entries: Mapping[str, Entry] = field(default_factory=dict)

    def get(self, key: str) -> Any:
        return self.entries[key].meaning if key in self.entries else None

    def step(self, inner: tuple[steps.Step, ...]) -> steps.Step | None:
        """The model, or None when a part that it needs could not be read."""
        if self.model is None:
            return None
        syntax, found = SYNTAX[self.model.verb], meanings(self.entries)
        if any(key.required and name not in found for name, key in syntax.keys.keys.items()):
            return None
        subject = found.pop(self.model.verb, None)
        if subject is None:
            return None
        found |= {syntax.fills: subject} if syntax.fills else subject
        if "steps" in found:
            found["steps"] = inner
        return self.model(**{f"{key}_" if keyword.iskeyword(key) else key: found[key] for key in found})


@dataclass(frozen=True)
class Syntax:
    """The verb's value is read by `form` into the field `fills`; with no `fills` it is itself the fields."""

    model: type[steps.Step]
    about: str
    form: Form = TARGET
    fills: str | None = "target"
    beside: Mapping[str, Key] = field(default_factory=dict)

    @property
    def keys(self) -> Keys:
        verb = self.model.verb
        named = _AS if issubclass(self.model, steps.Action) else {}
        keys = {verb: Key(self.form, self.about), **self.beside, **named, **_ANY_STEP}
        inside = {"expect": list(EXPECTATIONS.keys), "reassign": list(_MOVE.keys)}.get(verb, [])
        return Keys(f"this {verb} step", keys, dict.fromkeys(inside, f"indent it under {verb}"))

    @property
    def schema(self) -> Schema:
        schema, verb = self.keys.schema, self.model.verb
        return schema | {"anyOf": [{"required": [name]} for name in sorted({verb, verb.replace("_", "-")})]}


def _one_broker(value: Value, problems: list[Problem]) -> dict[str, Any]:
    if not (is_null(value) or (isinstance(value, Scalar) and value.text.lower() in ("1", "true"))):
        raise mistake(value, "add_broker adds one broker", "write add_broker: 1, in a step for each")
    return {}


def _move(value: Value, problems: list[Problem]) -> dict[str, Any] | None:
    found = meanings(_MOVE.read(value, problems))
    return found if found.keys() == _MOVE.keys.keys() else None


def _changes(value: Value, problems: list[Problem]) -> dict[str, str]:
    if isinstance(value, Table) and not value.entries:
        raise mistake(value, "this changes nothing", "write it like {min_isr: 1}")
    return as_kafka_text(TOPIC_SETTINGS.read(value, problems))


def _steps(value: Value, problems: list[Problem]) -> tuple[Written, ...]:
    if not isinstance(value, Items):
        raise wrong_kind(value, "a list of steps", 'start each step with "- "')
    if not value.items:
        raise mistake(value, "there are no steps", "add one, like - expect: {isr: all}")
    return tuple(Form(_step, {}).attempt(item, problems) or Written(item) for item in value.items)


def _step(value: Value, problems: list[Problem]) -> Written:
    if not isinstance(value, Table) or not value.entries:
        raise wrong_kind(value, "a step", "write an action and its value, like kill: leader")
    verbs = [key for key in value.entries if key.replace("-", "_") in SYNTAX]
    if len(verbs) > 1:
        message = f'one step has two actions, "{verbs[0]}" and "{verbs[1]}"'
        fix = "a step's comment is called why" if "name" in verbs else 'start a new step here with "- "'
        raise InputError([value.keys[verbs[1]].problem(message, fix)])
    if not verbs:
        return _misspelled(value, problems)
    syntax = SYNTAX[verbs[0].replace("-", "_")]
    return Written(value, syntax.model, syntax.keys.read(value, problems))


def _misspelled(value: Table, problems: list[Problem]) -> Written:
    beside = {*_AS, *_ANY_STEP, *(key for syntax in SYNTAX.values() for key in syntax.beside)}
    word = next((key for key in value.entries if key not in beside), None)
    if word is None:
        raise mistake(value, "this step has no action", 'if it belongs to the step above, remove the "- "')
    place, message = value.keys[word], f"unknown action {quote(word)}"
    if word in EXPECTATIONS.keys:
        raise InputError([place.problem(message, f"write expect: {{{word}: ...}}")])
    near = _ELSEWHERE.get(word) or nearest(word, SYNTAX)
    if near is None:
        raise InputError([place.problem(message, f"choose from: {', '.join(SYNTAX)}")])
    problems.append(place.problem(message, f'did you mean "{near}"?'))
    return Written(value, SYNTAX[near].model, SYNTAX[near].keys.read(value, []))


STEPS = Form(_steps, {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/step"}})

_AS = {"as": Key(NAME, "a name for the nodes that this step acted on")}
_ANY_STEP = {
    "why": Key(PROSE, "a sentence that is shown with the step"),
    "only": Key(one_or_list(PROSE), "the variants that have this step"),
    "partition": Key(whole(0, MAX_PARTITIONS - 1), "the partition that this step speaks of; 0 if left out"),
}
_MOVE = Keys(
    "reassign",
    {
        "from": Key(TARGET, "the broker that gives up its replica", required=True),
        "to": Key(TARGET, "the broker that takes it", required=True),
    },
)
# What other tools call these actions.
_ELSEWHERE = {"isolate": "cut", "sleep": "wait", "produce": "write", "assert": "expect", "crash": "kill"}

SYNTAX = {
    syntax.model.verb: syntax
    for syntax in (
        Syntax(
            steps.Expect,
            "what must hold, like {isr: all, writes: accepted}",
            EXPECTATION,
            "expect",
            {
                "within": Key(DURATION, "how long it may take to come true, like 30s"),
                "for": Key(DURATION, "how long it must then keep holding, like 3s"),
                "seen_by": Key(TARGET, "the one broker whose own view counts"),
            },
        ),
        Syntax(steps.Stop, "the nodes to shut down cleanly"),
        Syntax(steps.Kill, "the nodes to end with SIGKILL"),
        Syntax(steps.StartNodes, "the nodes to start, or all"),
        Syntax(steps.Restart, "the nodes to stop and start again"),
        Syntax(steps.Pause, "the nodes to freeze"),
        Syntax(steps.Resume, "the paused nodes to wake, or all"),
        Syntax(
            steps.Cut,
            "the nodes whose links to cut",
            beside={"from": Key(TARGET, "the other side: a target, cluster (the default) or clients")},
        ),
        Syntax(
            steps.Throttle,
            "the brokers whose replication to slow",
            beside={"to": Key(BANDWIDTH, "bytes a second, like 50kB/s", required=True)},
        ),
        Syntax(steps.Mute, "the brokers whose answers to clients are dropped"),
        Syntax(steps.Heal, "the nodes whose network faults end, or all"),
        Syntax(steps.Wipe, "the stopped or killed brokers whose disks to empty"),
        Syntax(
            steps.LoseTail,
            "the killed brokers that lose the end of their log",
            beside={"keep": Key(SHARE, "the share of the log that survives, like 20%", required=True)},
        ),
        Syntax(steps.Elect, "preferred or unclean", choice("an election", "preferred", "unclean"), "kind"),
        Syntax(
            steps.AddBroker,
            "1, to add one broker",
            Form(
                _one_broker, {"type": ["integer", "boolean", "string", "null"], "enum": [1, "1", True, None]}
            ),
            None,
        ),
        Syntax(steps.Reassign, "the move, like {from: old, to: new}", Form(_move, _MOVE.schema), None),
        Syntax(
            steps.Configure,
            "the topic settings to change, like {min_isr: 1}",
            Form(_changes, TOPIC_SETTINGS.schema | {"type": "object", "minProperties": 1}),
            "config",
        ),
        Syntax(
            steps.WriteRecords,
            "how many records to write",
            whole(1, MAX_WRITES),
            "count",
            {"via": Key(TARGET, "the broker to send to, whatever the metadata says")},
        ),
        Syntax(
            steps.Each,
            "the nodes to go through one at a time, or racks",
            beside={"steps": Key(STEPS, "the steps of one round", required=True)},
        ),
        Syntax(steps.Name, "names for distinct nodes, like {old: leader}", NAMES, "names"),
        Syntax(steps.Wait, "the time to let pass, like 2s", DURATION, "seconds"),
    )
}
