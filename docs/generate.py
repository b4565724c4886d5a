"""Write the reference pages from the code: `python docs/generate.py`.

flags.md comes from the command line's parser. keys.md comes from the JSON Schemas of scenarios and system
files, from the docstrings of the kinds of step, and from the bundled scenarios.
"""

import inspect
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import typer

from kafkalab.cli.main import application
from kafkalab.faults.disturbances.kinds import DISTURBANCES
from kafkalab.faults.kinds import FAULTS
from kafkalab.faults.requests.kinds import AT_REQUESTS
from kafkalab.forms.values import SWITCH, Key, Keys, Schema
from kafkalab.scenario import catalogue
from kafkalab.scenario.schema import json_schema as scenario_schema
from kafkalab.scenario.steps import KINDS, Expect, Step
from kafkalab.system.file import json_schema as system_schema

DOCS = Path(__file__).parent
NOTICE = "*This page is generated from the code. Do not edit it: run `python docs/generate.py`.*"
OTHER_FLAGS = "Other shared flags"
MOST_CHOICES = 12  # Kafka's requests and errors would fill a screen

# What Markdown would take for something else, or a reader would type: `--flag`, {braces} and <angles>.
_CODE = re.compile(r"`[^`]*`|((?<![\w-])--?[a-z][a-z-]*|\{.*?\}(?:\"?\})*|<\S+>)")


def prose(text: str) -> str:
    return _CODE.sub(lambda match: f"`{match[1]}`" if match[1] else match[0], " ".join(text.split()))


def codes(words: Iterable[object]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def link(heading: str) -> str:
    return f"[{heading}](#{heading.replace('`', '').lower().replace(' ', '-')})"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A column with nothing in it is left out, and so is a table with no rows."""
    body = list(rows)
    used = [column for column in range(len(heads)) if any(row[column] for row in body)]
    lines = [heads, ["---"] * len(heads), *body] if body else []
    return "\n".join(
        "| " + " | ".join(line[column].replace("|", r"\|") for column in used) + " |" for line in lines
    )


def page(title: str, blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, (f"# {title}", NOTICE, *blocks))) + "\n"


@dataclass(frozen=True)
class Flag:
    """An option or an argument. Two commands share one only if it means the same in both."""

    name: str
    written: str
    help: str
    panel: str


def _flag(parameter: Any) -> Flag:
    text, default = parameter.help or "", parameter.default
    if default not in (None, False, (), []) and "Default" not in text:
        text += f" Default: {default}."
    if parameter.param_type_name == "argument":
        name = _argument(parameter)
        return Flag(name, f"`{name}`", prose(text), OTHER_FLAGS)
    spellings: list[str] = parameter.opts + parameter.secondary_opts
    first, *others = spellings
    value = "" if parameter.is_flag else f" {parameter.metavar or parameter.name.upper()}"
    text += " Required." if parameter.required else ""
    return Flag(first, codes([first + value, *others]), prose(text), parameter.rich_help_panel or OTHER_FLAGS)


def _argument(parameter: Any) -> str:
    return str(parameter.metavar or parameter.name.upper() + ("" if parameter.nargs == 1 else "..."))


def _commands(command: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    yield name, command
    for word, child in getattr(command, "commands", {}).items():
        if not child.hidden:
            yield from _commands(child, f"{name} {word}".strip())


def _help(command: Any) -> Iterator[str]:
    for paragraph in inspect.cleandoc(f"{command.help or ''}\n\n{command.epilog or ''}").split("\n\n"):
        example = paragraph.removeprefix("Example: ")
        yield prose(paragraph) if example == paragraph else f"Example: `{example.strip()}`"


def _takers(names: Sequence[str], everyone: Iterable[str]) -> str:
    """`node …` stands for all the commands under `node`."""
    sizes = Counter(name.split()[0] for name in everyone if " " in name)
    found: list[str] = []
    for group, members in groupby(names, lambda name: name.split()[0]):
        listed = list(members)
        found += [f"{group} …"] if len(listed) == sizes[group] else listed
    return codes(found)


def flags_page() -> Iterator[str]:
    commands = dict(_commands(typer.main.get_command(application())))
    flags = {
        name: [_flag(parameter) for parameter in command.params if not parameter.hidden]
        for name, command in commands.items()
    }
    takers: dict[Flag, list[str]] = defaultdict(list)
    for name, own in flags.items():
        for flag in own:
            takers[flag].append(name)
    panels: dict[str, list[Flag]] = defaultdict(list)
    for flag in sorted(takers, key=lambda flag: (flag.panel == OTHER_FLAGS, flag.panel)):
        if len(takers[flag]) > 1:
            panels[flag.panel].append(flag)

    yield "[Running labs](commands.md) explains labs, runtimes, exit codes and environment variables."
    yield "Commands: " + ", ".join(link(f"`{name}`") for name in commands if name and " " not in name) + "."
    yield f"Flags that several commands share are listed once: {', '.join(map(link, panels))}."
    for name, command in commands.items():
        yield f"{'###' if ' ' in name else '##'} `{name or 'kafkalab'}`"
        yield from _help(command)
        alone = [flag for flag in flags[name] if len(takers[flag]) == 1]
        yield table(("Flag or argument", "Meaning"), ((flag.written, flag.help) for flag in alone))
        shared = []
        for panel, members in panels.items():
            if taken := [flag.name for flag in members if flag in flags[name]]:
                shared.append(f"- {link(panel)}: {'all' if len(taken) == len(members) else codes(taken)}")
        yield "\n".join(["Shared flags:", "", *shared] if shared else [])
    for panel, members in panels.items():
        yield f"## {panel}"
        rows = ((flag.written, flag.help, _takers(takers[flag], commands)) for flag in members)
        yield table(("Flag or argument", "Meaning", "Commands"), rows)


def _values(schema: Schema) -> str:
    """The choices or the range, where the description does not name them."""
    if "enum" in schema and schema["enum"] != SWITCH.schema["enum"]:
        words = [word for word in schema["enum"] if isinstance(word, str) and word != "-1"]
        named = all(word in schema["description"] for word in words)
        return "" if named or len(words) > MOST_CHOICES else codes(words)
    if "maximum" in schema and "integer" in schema.get("type", ()):
        return f"{schema['minimum']:,} to {schema['maximum']:,}"
    return ""


def _rows(schema: Schema, prefix: str = "") -> Iterator[tuple[str, str, str]]:
    """A schema repeats a key for each of its spellings, and these become one row."""
    for about, same in groupby(schema["properties"].items(), lambda item: item[1]):
        name, *others = (spelling for spelling, _ in same)
        aliases = [other for other in others if other != name.replace("_", "-")]
        text = prose(about["description"])
        text += ". Required" if name in schema.get("required", ()) else ""
        text += f". Also written {codes(aliases)}" if aliases else ""
        yield f"`{prefix}{name}`", text, _values(about)


def keys_table(schema: Schema) -> str:
    return table(("Key", "Value", "Allowed"), _rows(schema))


def _mapping(schema: Schema) -> Schema | None:
    """The mapping with known keys that a value may be, or be made of."""
    if "properties" in schema:
        return schema
    inner = (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties"))
    return next(filter(None, (_mapping(each) for each in inner if isinstance(each, dict))), None)


def _step(kind: type[Step]) -> Iterator[str]:
    syntax = kind.syntax
    yield f"#### `{kind.verb}`"
    yield from map(prose, inspect.cleandoc(kind.__doc__ or "").split("\n\n"))
    own = {kind.verb: Key(syntax.form, syntax.about), **syntax.beside}
    first, *beside = _rows(Keys(kind.verb, own).schema)
    inside = _rows(syntax.form.schema, f"{kind.verb}.") if syntax.inside and kind is not Expect else ()
    yield table(("Key", "Value", "Allowed"), (first, *inside, *beside))
    shared = [name for name in kind.shared if name not in Step.shared]
    yield f"It also takes {codes(shared)}." if shared else ""


def _steps() -> Iterator[str]:
    groups: dict[str, Sequence[type[Step]]] = {
        "Faults": list(FAULTS.values()),
        "Faults at one request": AT_REQUESTS,
        "Disturbances": list(DISTURBANCES.values()),
    }
    groups["Other steps"] = [kind for kind in KINDS if not any(kind in kinds for kinds in groups.values())]
    yield "## Steps"
    yield "Where a step takes nodes, it takes a [target](scenarios.md#targets). Every step takes these keys:"
    yield keys_table(Keys("a step", Step.shared).schema)
    yield "A step's entry says which of these it takes too:"
    meanings: dict[str, dict[str, None]] = defaultdict(dict)
    for kind in KINDS:
        for name in (name for name in kind.shared if name not in Step.shared):
            meanings[name][prose(kind.shared[name].about)] = None
    yield table(("Key", "Value"), ((f"`{name}`", ". Or ".join(texts)) for name, texts in meanings.items()))
    for heading, kinds in groups.items():
        yield f"### {heading}"
        for kind in kinds:
            yield from _step(kind)


def _nested(schema: Schema, path: str = "") -> Iterator[str]:
    yield keys_table(schema)
    for name, value in schema["properties"].items():
        if inner := _mapping(value):
            each = ".NAME" if "properties" not in value and "additionalProperties" in value else ""
            yield f"### `{path}{name}{each}`"
            yield from _nested(inner, f"{path}{name}{each}.")


def keys_page() -> Iterator[str]:
    schema = scenario_schema()
    top = schema["properties"]
    headings = ("A scenario file", "Steps", "Expectations", "A system file", "Bundled scenarios")
    yield "The guides are [Writing a scenario](scenarios.md) and [Test a whole system](systems.md)."
    yield f"On this page: {', '.join(map(link, headings))}."
    yield "## A scenario file"
    yield keys_table(schema)
    blocks = [name for name, value in top.items() if "properties" in value]
    for name in blocks:
        yield f"### `{name}`"
        yield keys_table(top[name])
    yield "### `variants.NAME`"
    yield f"A variant takes {codes(blocks)}, and also:"
    variant = top["variants"]["additionalProperties"]["properties"]
    yield keys_table({"properties": {name: variant[name] for name in variant if name not in blocks}})
    yield from _steps()
    yield "## Expectations"
    yield "These keys go inside `expect`. [The guide](scenarios.md#expectations) explains their values."
    yield keys_table(Expect.syntax.form.schema)
    yield "`isr`, `elr` and `replicas` also take a mapping:"
    yield keys_table(_mapping(Expect.syntax.form.schema["properties"]["isr"]) or {})
    yield "## A system file"
    yield from _nested(system_schema())
    yield "## Bundled scenarios"
    bundled = catalogue.bundled_scenarios().items()
    yield table(
        ("Scenario", "Shows"), ((f"`{name}`", prose(catalogue.about(file))) for name, file in bundled)
    )


def pages() -> dict[str, str]:
    """Each page's text, by its file's name."""
    return {
        "flags.md": page("Commands and flags", flags_page()),
        "keys.md": page("Keys of scenario and system files", keys_page()),
    }


if __name__ == "__main__":
    for file_name, content in pages().items():
        (DOCS / file_name).write_text(content, encoding="utf-8", newline="\n")
