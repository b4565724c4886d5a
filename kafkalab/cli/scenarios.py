"""`kafkalab scenarios`: browse, copy and check scenarios.

The parser and the models are imported inside the commands that need them, so that `list` starts quickly.
"""

import json
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from kafkalab.cli.flags import AsJson, option
from kafkalab.cli.terminal import print_json, progress, say, write
from kafkalab.errors import InputError, Problem, UsageError
from kafkalab.scenario import catalogue

app = typer.Typer(
    help="Browse, copy and check scenarios.",
    epilog="Example: kafkalab scenarios show leader-kill",
    no_args_is_help=True,
)


@dataclass(frozen=True)
class Checked:
    """One validated file. `notes` tell of variants that are valid and need flags to run."""

    file: str
    variants: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    error: UsageError | None = None

    @property
    def problems(self) -> tuple[Problem, ...]:
        if isinstance(self.error, InputError):
            return self.error.problems
        return (
            (Problem(self.error.message, self.file, fix=" ".join(self.error.advice)),) if self.error else ()
        )


@app.command("list", epilog="Example: kafkalab scenarios list")
def list_scenarios(as_json: AsJson = False) -> None:
    """List the bundled scenarios."""
    found = [
        {"name": name, "about": catalogue.about(path), "file": str(path)}
        for name, path in catalogue.bundled_scenarios().items()
    ]
    if as_json:
        print_json({"scenarios": found})
    else:
        _print_columns([(scenario["name"], scenario["about"]) for scenario in found])


@app.command(epilog="Example: kafkalab scenarios show isolated-leader > mine.yaml")
def show(scenario: Annotated[str, typer.Argument(help="A bundled scenario's name, or a file.")]) -> None:
    """Print a scenario's file, to read or to copy."""
    from kafkalab.yaml_input import read_text

    text = read_text(catalogue.find(scenario))
    if sys.stdout.isatty():
        text = "".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in text)
    # Bytes, so that a copy is UTF-8 whatever the console's encoding.
    typer.echo(text.encode(), nl=False)


@app.command(epilog="Example: kafkalab scenarios validate mine.yaml other.yaml")
def validate(
    scenarios: Annotated[
        list[str] | None, typer.Argument(help="Files, or bundled scenarios' names.", show_default=False)
    ] = None,
    system: Annotated[
        Path | None, option(metavar="FILE", help="Check this system file too, and know its processes.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Report every mistake in scenario files. It starts no cluster."""
    from kafkalab.system.file import read_system

    if not scenarios and not system:
        raise UsageError("no file is named", "give a scenario, or --system FILE")
    results, processes = [], list[str]()
    if system:
        try:
            processes = read_system(system).targets
            results.append(Checked(str(system)))
        except UsageError as error:
            results.append(Checked(str(system), error=error))
    results += [_check(name, processes) for name in scenarios or ()]
    if as_json:
        print_json(_as_document(results))
    else:
        for result in results:
            if not result.error:
                variants = f" (variants: {', '.join(result.variants)})" if result.variants else ""
                say(f"ok  {result.file}{variants}")
            for note in result.notes:
                progress(f"note: {note}")
    errors = [result.error for result in results if result.error]
    if len(errors) == 1:
        raise errors[0]
    if errors:
        raise InputError([problem for result in results for problem in result.problems])


@app.command(epilog="Example: kafkalab scenarios schema > scenario.schema.json")
def schema(system: Annotated[bool, option("--system", help="That of system files.")] = False) -> None:
    """Print the format's JSON Schema, for an editor."""
    from kafkalab.scenario.schema import json_schema as of_scenarios
    from kafkalab.system.file import json_schema as of_systems

    json_schema = of_systems if system else of_scenarios
    write([json.dumps(json_schema(), indent=2), "\n"])


def _check(name: str, processes: list[str]) -> Checked:
    from kafkalab.scenario.loading import read_scenario
    from kafkalab.scenario.pins import misfit_without_flags

    try:
        variants = read_scenario(catalogue.find(name), processes=processes)
    except UsageError as error:
        return Checked(name, error=error)
    notes = [
        f"{name}{f' (variant {scenario.variant})' if scenario.variant else ''} needs flags to run: {reason}"
        for scenario in variants
        if (reason := misfit_without_flags(scenario))
    ]
    return Checked(name, tuple(scenario.variant for scenario in variants if scenario.variant), tuple(notes))


def _as_document(results: list[Checked]) -> dict[str, Any]:
    files = [
        {
            "file": result.file,
            "valid": result.error is None,
            "variants": result.variants,
            "notes": result.notes,
            "problems": [asdict(problem) for problem in result.problems],
        }
        for result in results
    ]
    return {"valid": all(file["valid"] for file in files), "files": files}


def _print_columns(rows: list[tuple[str, str]]) -> None:
    """A terminal gets wrapped text; a pipe gets one line a scenario, for grep."""
    import shutil
    import textwrap

    indent = max((len(name) for name, _ in rows), default=0) + 2
    width = max(shutil.get_terminal_size().columns - indent, 30)
    for name, about in rows:
        lines = textwrap.wrap(about, width) if sys.stdout.isatty() else [about]
        say(name.ljust(indent) + f"\n{' ' * indent}".join(lines))
