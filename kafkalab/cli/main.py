"""The list of commands, and the one place where errors become exit codes."""

import gc
import io
import signal
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from kafkalab import __version__
from kafkalab.cli import (
    audit,
    changes,
    chaos,
    explore,
    lifecycle,
    matrix,
    node,
    records,
    report,
    scenarios,
    status,
    suite,
    topic,
    zookeeper,
)
from kafkalab.cli.help import ProgramCommand, SectionedCommand
from kafkalab.errors import KafkalabError, as_lab_error
from kafkalab.phrases import printable

_JOBS: dict[str, dict[str, Callable[..., None] | typer.Typer]] = {
    "Learn how Kafka replicates": {
        "up": lifecycle.up,
        "status": status.status,
        "chaos": chaos.chaos,
        "scenarios": scenarios.app,
        "node": node.app,
        "topic": topic.app,
        "produce": records.produce,
        "consume": records.consume,
        "configure": changes.configure,
        "zookeeper": zookeeper.zookeeper,
        "render": lifecycle.render,
        "down": lifecycle.down,
    },
    "Test your service": {"test": suite.suite, "explore": explore.explore, "report": report.report},
    "Check your cluster": {
        "audit": audit.audit,
        "matrix": matrix.matrix,
        "upgrade": changes.upgrade,
        "migrate": changes.migrate,
    },
}
_COMMANDS = {name: command for job in _JOBS.values() for name, command in job.items()}
_WITH_A_PROGRAM = ("test", "chaos", "explore")


class _ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _COMMANDS))
        for job, names in _JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(width), self.commands[name].get_short_help_str(80)) for name in names]
                )


def application(wanted: str | None = None) -> typer.Typer:
    """With only the `wanted` command, if there is one of that name: the parsers of all take long to build."""
    app = typer.Typer(
        cls=_ByJob,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback(epilog="Example: kafkalab chaos leader-kill")(kafkalab)
    for name in [wanted] if wanted in _COMMANDS else _COMMANDS:
        command = _COMMANDS[name]
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=ProgramCommand if name in _WITH_A_PROGRAM else SectionedCommand)(command)
    return app


def _version(asked: bool) -> None:
    if asked:
        print(f"kafkalab {__version__}")
        raise typer.Exit


def kafkalab(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Start a real Kafka cluster, break it on purpose, and prove what happened to every record.

    Exit codes: 0 passed; 1 Kafka or your service did not do what was expected; 2 bad usage or input; 3 no
    verdict, as the lab could not run or the run proved nothing; 130 interrupted.
    """


def main() -> None:
    gc.set_threshold(20_000)  # with Python's own, a tenth of the time to import goes on looking for cycles
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    arguments, program = sys.argv[1:], None
    # The parser would mix the user's command into the scenarios' names.
    if "--" in arguments and arguments[0] in _WITH_A_PROGRAM:
        split = arguments.index("--")
        arguments, program = arguments[:split], tuple(arguments[split + 1 :])
    try:
        application(next(iter(arguments), None))(arguments, prog_name="kafkalab", obj=program)
    except KafkalabError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        _fail(str(as_lab_error(error)), KafkalabError.exit_code)
    finally:
        gc.freeze()  # or Python, as it exits, searches all that was imported for cycles


def _fail(message: str, code: int) -> None:
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(code)
