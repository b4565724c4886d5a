"""`kafkalab report`."""

from pathlib import Path
from typing import Annotated

import typer

from kafkalab.cli.flags import AsJson, option


def report(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="A run's folder, or its history.jsonl.")
    ],
    junit: Annotated[Path | None, option(metavar="FILE", help="One JUnit file for all the runs.")] = None,
    as_json: AsJson = False,
) -> None:
    """Judge and draw saved runs again, with no cluster. The exit code is their verdict.

    Example: kafkalab report kafkalab-runs/0001-leader-kill
    """
    from kafkalab.cli import outputs, run_view
    from kafkalab.history.events import Focus
    from kafkalab.history.loading import read_history
    from kafkalab.report.files import write_reports
    from kafkalab.verdict.judge import judge

    outputs.check_writable(junit)
    results = []
    for run in runs:
        history = read_history(run)
        results.append(result := judge(history))
        write_reports(history, result)
        if not as_json:
            run_view.show_start(history.start, next(iter(history.of(Focus)), None))
            for step in result.steps:
                run_view.show_step(step)
            run_view.show_verdict(result)
    raise typer.Exit(outputs.conclude(results, results[0].folder, junit, as_json=as_json))
