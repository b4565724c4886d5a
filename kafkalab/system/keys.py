"""The keys of a system file, and the form of each value."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from kafkalab.errors import Problem
from kafkalab.forms.units import DURATION, PACE
from kafkalab.forms.values import (
    MAX_LISTED,
    PROSE,
    SWITCH,
    Entry,
    Form,
    Key,
    Keys,
    choice,
    mistake,
    one_or_list,
    text_of,
    whole,
    wrong_kind,
)
from kafkalab.spec import targets
from kafkalab.system.description import CHECKS, GUARANTEES, TOPIC_NAME, host_of
from kafkalab.system.parts import Command
from kafkalab.yaml_input import Items, Scalar, Table, Value, quote

MOST_PROCESSES, MOST_SINKS, MOST_RATE = 16, 8, 500
# The keys in whose values the words in braces are filled in.
WITH_WORDS = ("run", "setup", "verify", "env", "get", "post", "headers")

Entries = Mapping[str, Entry]

_NAME = r"[A-Za-z][A-Za-z0-9_-]{0,39}"
_OF_A_SHELL = re.compile(r"\|\|?|&&?|;|[0-9]?(>>?|<)\S*")
_SHELL = "commands run with no shell: write sh -c '…' to have one"
_SCALAR = {"type": ["string", "number", "boolean"]}


def _text(value: Value, problems: list[Problem]) -> str:
    """As it is written: `0755` and `no` are text."""
    if isinstance(value, Table) and len(value.entries) == 1 and (word := next(iter(value.entries))):
        raise mistake(
            value, "YAML takes these braces for a mapping", f'put quotes around it: "{{{word[:40]}}}"'
        )
    if not isinstance(value, Scalar):
        raise wrong_kind(value, "text", "put quotes around it")
    if re.search(r"[\x00\ud800-\udfff]", value.text):
        raise mistake(value, "this text holds a character that no command or request can carry", "remove it")
    return value.text


_TEXT = Form(_text, _SCALAR)


def _command(value: Value, problems: list[Problem]) -> Command | None:
    if isinstance(value, Items):
        words = [_TEXT.attempt(item, problems) for item in value.items]
    else:
        try:
            words = shlex.split(text := _text(value, problems))
            as_written = shlex.split(text, posix=False) if "\\" not in text else []
        except ValueError:
            raise mistake(
                value, "a quote in this command is never closed", "close it, or write a list"
            ) from None
        if operator := next(filter(_OF_A_SHELL.fullmatch, set(as_written) & set(words)), None):
            raise mistake(value, f"{quote(operator)} would be passed on as an argument", _SHELL)
    if not words or words[0] == "":
        raise mistake(value, "this command is empty", "name a program, like ./worker --verbose")
    return None if None in words else tuple(words)


def command_problem(program: str, folder: Path, path: str | None) -> tuple[str, str] | None:
    """What is wrong with a command's first word, and the fix."""
    if "{" in program or shutil.which(folder / program if "/" in program else program, path=path):
        return None
    if "=" in program:
        return f"{quote(program)} is no program", "put variables under env"
    if "/" not in program and os.path.isfile(folder / program):
        return f"{quote(program)} is not on the PATH", f"write ./{program}"
    where = "paths start at this file's folder" if "/" in program else "install it, or give its path"
    return f"cannot run {quote(program)}: there is no such program, or it is not executable", where


def _url(value: Value, problems: list[Problem]) -> str:
    fix = "write it like http://127.0.0.1:{api.port}/orders"
    text = text_of(value, "a URL", fix)
    try:
        host = host_of(text)
    except ValueError:
        host = ""
    if not re.fullmatch(r"https?://[^\s\x00-\x1f\ud800-\udfff]+", text, re.IGNORECASE) or not host:
        raise wrong_kind(value, "a URL that starts with http:// or https://", fix)
    if re.match(r"\w+://[^/]*@", text):
        raise mistake(
            value, "a login in a URL would not be sent", "give an Authorization header under headers"
        )
    return text


def _matching(pattern: str, wanted: str, fix: str) -> Form:
    def read(value: Value, problems: list[Problem]) -> str:
        if not re.fullmatch(pattern, text := text_of(value, wanted, fix)):
            raise wrong_kind(value, wanted, fix)
        return text

    return Form(read, {"type": ["string", "number"], "pattern": f"^{pattern}$"})


def _pairs(what: str, name: str, fix: str, *, lines: bool) -> Form:
    def read(value: Value, problems: list[Problem]) -> dict[str, str] | None:
        if not isinstance(value, Table):
            raise wrong_kind(value, f"each {what} with its value", fix)
        if len(value.entries) > MAX_LISTED:
            raise mistake(value, f"there are more than the limit of {MAX_LISTED}", "shorten it")
        found = {key: _TEXT.attempt(child, problems) for key, child in value.entries.items()}
        for key, text in found.items():
            if not re.fullmatch(name, key):
                problems.append(value.keys[key].problem(f"{quote(key)} cannot name a {what}", fix))
            elif not lines and re.search(r"[\r\n]", text or ""):
                problems.append(
                    value.entries[key].place.problem(f"a {what} is one line", "remove the line end")
                )
        return None if None in found.values() else found

    return Form(read, {"type": "object", "additionalProperties": _SCALAR})


def _one_of(keys: Keys, *ways: str) -> Form:
    """A mapping that has exactly one of these keys."""

    def read(value: Value, problems: list[Problem]) -> Entries:
        entries = keys.read(value, problems)
        given = [way for way in entries if way in ways]
        if not given:
            problems.append(value.place.problem(f"{keys.what} needs {' or '.join(ways)}", "add one of them"))
        for way in given[1:]:
            problems.append(
                entries[way].place.problem(f"{keys.what} has both {given[0]} and {way}", "keep one")
            )
        if "headers" in entries and given and not {"get", "post"} & set(given):
            problems.append(entries["headers"].place.problem("headers are only for a URL", "leave them out"))
        return entries

    return Form(read, keys.schema | {"oneOf": [{"required": [way]} for way in ways]})


def _at_most(form: Form, fits: Callable[[object], bool], message: str, fix: str) -> Form:
    def read(value: Value, problems: list[Problem]) -> object:
        if (meaning := form.read(value, problems)) is not None and not fits(meaning):
            raise mistake(value, message, fix)
        return meaning

    return Form(read, form.schema)


def _processes(value: Value, problems: list[Problem]) -> dict[str, Entries]:
    if not isinstance(value, Table) or not value.entries:
        raise wrong_kind(value, "processes by name", "write each like worker: {run: ./worker}")
    if len(value.entries) > MOST_PROCESSES:
        raise mistake(value, f"there are more processes than the limit of {MOST_PROCESSES}", "list fewer")
    taken = {*targets.RESERVED, *targets.LATER_WORDS, "broker", "zookeeper"} - {targets.SERVICE}
    for name, place in value.keys.items():
        if not re.fullmatch(_NAME, name):
            fix = "start with a letter, and use up to 40 letters, digits, hyphens and underscores"
            problems.append(place.problem(f"{quote(name)} cannot name a process", fix))
        elif (
            name.lower() in taken
            or targets.is_node_name(name.lower())
            or name.startswith(targets.RACK_PREFIX)
        ):
            problems.append(
                place.problem(f"{quote(name)} already has a meaning in scenarios", "give another name")
            )
    return {name: _PROCESS.attempt(child, problems) or {} for name, child in value.entries.items()}


_COMMAND = Form(
    _command,
    {"anyOf": [{"type": "string", "minLength": 1}, {"type": "array", "items": _SCALAR, "minItems": 1}]},
)
_URL = Form(_url, {"type": "string", "pattern": "^https?://"})
_TOPIC = _matching(TOPIC_NAME, "a topic's name", "use letters, digits, dots, hyphens and underscores")
_HEADERS = Key(
    _pairs("header", r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", "write it like {Accept: application/json}", lines=False),
    "the request's headers",
)
_READY = Keys(
    "ready",
    {
        "run": Key(_COMMAND, "a command that exits with 0 once the process is ready"),
        "get": Key(_URL, "a URL that answers with 2xx once the process is ready"),
        "headers": _HEADERS,
    },
)
_PROCESS = _one_of(
    Keys(
        "a process",
        {
            "run": Key(_COMMAND, "the command that runs it in the foreground, as a line or a list of words"),
            "compose": Key(PROSE, "in place of run: its service in the attached Compose project"),
            "deployment": Key(
                _matching(
                    "[a-z0-9][a-z0-9.-]*", "a Deployment's name", "use lower-case letters, digits and hyphens"
                ),
                "in place of run: its Deployment, in the namespace of --kubernetes",
            ),
            "instances": Key(
                whole(1, targets.MAX_INSTANCES), "how many copies run, unless --scale says; 1 if left out"
            ),
            "env": Key(
                _pairs("variable", r"[^=\x00\s]+", "write it like {LEVEL: debug}", lines=True),
                "more environment variables for it",
            ),
            "needs": Key(
                one_or_list(PROSE),
                "the processes that must be ready before it starts, and are stopped after it",
            ),
            "ready": Key(
                _one_of(_READY, "run", "get"),
                "how to tell that it is ready; if left out, once its {port} is open, or at once if it has none",
            ),
            "setup": Key(
                _COMMAND,
                "a command to run when it is first ready, such as one that creates tables; it is retried for 10s",
            ),
        },
        misplaced={
            "command": 'did you mean "run"?',
            "environment": 'did you mean "env"?',
            "depends_on": 'did you mean "needs"?',
            "replicas": 'did you mean "instances"?',
            "port": "kafkalab picks a free one: put {port} in run or env",
        },
    ),
    "run",
    "compose",
    "deployment",
)
_SEND = Keys(
    "send",
    {
        "post": Key(_URL, "the URL to post each input to"),
        "run": Key(
            _COMMAND, "a command to run for each input, with {id} in it or the body on its standard input"
        ),
        "topic": Key(
            _TOPIC,
            "the topic to write each input to, with its id as the key; it is created if missing, and left in place",
        ),
        "headers": _HEADERS,
        "body": Key(
            _TEXT,
            'each input, with {id} in it; {"id": "{id}"} if left out. JSON is posted as application/json',
        ),
        "body_file": Key(PROSE, "a file of up to 1 MB whose bytes are each input, with {id} in them"),
        "rate": Key(
            _at_most(
                PACE,
                lambda rate: isinstance(rate, float) and 0.1 <= rate <= MOST_RATE,
                "this rate is out of range",
                f"give 0.1 to {MOST_RATE} inputs a second",
            ),
            f"inputs a second, up to {MOST_RATE}, and fewer while your system is behind; 25 if left out",
        ),
        "timeout": Key(DURATION, "how long an input waits for its answer; 10s if left out"),
    },
)
_SINK = Keys(
    "a sink",
    {
        "run": Key(_COMMAND, "a command that prints every row, one a line"),
        "get": Key(_URL, "a URL that gives every row, as lines or as JSON"),
        "topic": Key(
            _TOPIC, "a topic that your system writes, with the id in a record's key, value or headers"
        ),
        "headers": _HEADERS,
        "name": Key(
            _matching(r"[^\x00-\x1f]{1,60}", "a short name", "use up to 60 characters"),
            "what reports call it",
        ),
    },
)
FILE = Keys(
    "a system file",
    {
        "guarantee": Key(
            choice("guarantee", *GUARANTEES), "what the system promises; at-least-once if left out"
        ),
        "processes": Key(
            Form(
                _processes,
                {
                    "type": "object",
                    "minProperties": 1,
                    "maxProperties": MOST_PROCESSES,
                    "propertyNames": {"pattern": f"^{_NAME}$"},
                    "additionalProperties": _PROCESS.schema,
                },
            ),
            "what to run, by name",
        ),
        "send": Key(_one_of(_SEND, "post", "run", "topic"), "how an input gets into the system"),
        "stored": Key(
            _at_most(
                one_or_list(_one_of(_SINK, "run", "get", "topic")),
                lambda sinks: isinstance(sinks, tuple) and len(sinks) <= MOST_SINKS,
                f"there are more sinks than the limit of {MOST_SINKS}",
                "list fewer",
            ),
            "the sinks, which every accepted input must reach",
        ),
        "verify": Key(
            _COMMAND, "a command that exits with 0 if the results fit the ids in the file {accepted}"
        ),
        "drain": Key(
            DURATION,
            "how long the sinks may stay unchanged before a missing input counts as lost; 60s if left out",
        ),
        "ready_timeout": Key(
            DURATION,
            "how long a process may take to be ready, and the first input to arrive; 60s if left out",
        ),
        "recover_within": Key(
            DURATION, "how long the system may take to recover, and to catch up at the end; 180s if left out"
        ),
        "topics": Key(one_or_list(_TOPIC), "your system's topics, as with --topic"),
        "groups": Key(one_or_list(PROSE), "your system's consumer groups, as with --group"),
        "ordered": Key(SWITCH, "whether records stored out of order fail the run, as with --ordered"),
        "allow_unchecked": Key(
            one_or_list(choice("allow_unchecked", *CHECKS)),
            "the checks that may lack evidence, as with --allow-unchecked",
        ),
    },
    misplaced={"sinks": 'did you mean "stored"?'}
    | dict.fromkeys(("run", "env", "instances"), "put it under a process"),
)
