"""The entry point: the list of commands, and the one place where errors become exit codes."""

import errno
import io
import os
import signal
import sys
from typing import Annotated

import typer

from kafkalab import __version__
from kafkalab.cli import audit, chaos, lifecycle, matrix, node, records, report, scenarios, status, topic
from kafkalab.cli.terminal import printable
from kafkalab.errors import KafkalabError

INTERRUPTED = 130

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    lifecycle.up,
    lifecycle.down,
    status.status,
    lifecycle.render,
    chaos.chaos,
    report.report,
    audit.audit,
    matrix.matrix,
    records.produce,
    records.consume,
):
    app.command()(command)
app.add_typer(scenarios.app, name="scenarios")
app.add_typer(node.app, name="node")
app.add_typer(topic.app, name="topic")


def _version(asked: bool) -> None:
    if asked:
        print(f"kafkalab {__version__}")
        raise typer.Exit


@app.callback(epilog="Example: kafkalab chaos leader-kill")
def kafkalab(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Start a real Kafka cluster, break it on purpose, and prove what happened to every record.

    Exit codes: 0 passed; 1 Kafka did not do what was expected; 2 bad usage or input; 3 the lab could not
    run, so there is no verdict; 130 interrupted.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    arguments, program = sys.argv[1:], None
    # The parser would mix the user's command into the scenarios' names.
    if arguments[:1] == ["chaos"] and "--" in arguments:
        split = arguments.index("--")
        arguments, program = arguments[:split], tuple(arguments[split + 1 :])
    try:
        app(arguments, prog_name="kafkalab", obj=program)
    except KafkalabError as error:
        _fail(str(error), error.exit_code)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except OSError as error:
        _fail(_worded(error), KafkalabError.exit_code)


def _worded(error: OSError) -> str:
    where = f" {os.fsdecode(error.filename)}" if error.filename else " a file"
    advice = (
        "free some space"
        if error.errno in (errno.ENOSPC, errno.EDQUOT)
        else "check the path and its permissions"
    )
    elsewhere = "KAFKALAB_STATE_DIR, KAFKALAB_CACHE_DIR and --out choose where kafkalab writes"
    return f"cannot use{where}: {error.strerror or error}\n  {advice}; {elsewhere}"


def _fail(message: str, code: int) -> None:
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(code)
