"""A command's help, in sections, and no longer than two screens."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from typer.core import TyperCommand

from kafkalab.cli.flags import CLUSTER, WHERE
from kafkalab.cli.service_flags import SERVICE

# Two screens of the smallest usual terminal.
MOST_LINES = 48
_WHOLE = "--help-all"

Sections = dict[str, list[Any]]


class SectionedCommand(TyperCommand):
    """Typer groups options only through rich, which is slow to import.

    Where the help would be too long, its last sections give only the flags' names.
    """

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: Sections = {heading: [] for heading in ("Arguments", "Options", SERVICE, CLUSTER, WHERE)}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            if parameter.get_help_record(ctx):
                sections.setdefault(getattr(parameter, "rich_help_panel", None) or usual, []).append(
                    parameter
                )
        sections = {heading: parameters for heading, parameters in sections.items() if parameters}
        start = len(formatter.buffer)
        for explained in range(len(sections), 0, -1):
            del formatter.buffer[start:]
            _write(sections, explained, ctx, formatter)
            if ctx.meta.get(_WHOLE) or formatter.getvalue().count("\n") <= MOST_LINES:
                return

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta[_WHOLE] = _WHOLE in takewhile("--".__ne__, args)
        return super().parse_args(ctx, ["--help"] if ctx.meta[_WHOLE] else args)


class ProgramCommand(SectionedCommand):
    allow_extra_args = True  # so that the command can say that a program needs -- before it


def _write(sections: Sections, explained: int, ctx: Any, formatter: Any) -> None:
    for place, (heading, parameters) in enumerate(sections.items()):
        with formatter.section(heading):
            if place < explained:
                formatter.write_dl([each.get_help_record(ctx) for each in parameters])
            else:
                formatter.write_text(_names(parameters))
    if explained < len(sections):
        formatter.write_paragraph()
        formatter.write_text(f"`{ctx.command_path} {_WHOLE}` explains every flag.")
    # The wrapper breaks lines at hyphens, so the names had others.
    formatter.buffer[:] = [text.replace("\N{NON-BREAKING HYPHEN}", "-") for text in formatter.buffer]


def _names(parameters: Sequence[Any]) -> str:
    return " ".join(each.opts[0] for each in parameters).replace("-", "\N{NON-BREAKING HYPHEN}")
