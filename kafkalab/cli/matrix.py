"""`kafkalab matrix`."""

from typing import Annotated

import typer

from kafkalab.cli.flags import AsJson, ClusterFlags, grouped
from kafkalab.cli.terminal import progress
from kafkalab.errors import UsageError


@grouped
def matrix(
    cluster: ClusterFlags,
    how: Annotated[str, typer.Option(metavar="kill|stop", help="How the brokers go down.")] = "kill",
    as_json: AsJson = False,
) -> None:
    """Measure writes and reads as brokers go down. It tries each replication factor, min ISR and acks.

    It uses a temporary lab, and exits 1 if a broker does other than predicted. --rf and --min-isr narrow the table.

    Example: kafkalab matrix --mode kraft-combined
    """
    from kafkalab.cli import study_view
    from kafkalab.predict import studies

    if how not in ("kill", "stop"):
        raise UsageError(f'--how cannot be "{how}"', "choose from: kill, stop")
    study = studies.matrix(
        cluster.options(), cluster.hosting(), "stop" if how == "stop" else "kill", progress
    )
    study_view.show_matrix(study, as_json=as_json)
    raise typer.Exit(1 if study.disagreements else 0)
