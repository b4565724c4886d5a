"""`kafkalab audit`: what the cluster in a user's compose files survives."""

from pathlib import Path
from typing import Annotated

import typer


def audit(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE",
            help="Compose files, merged in order as with -f. Default: compose.yaml and its relatives.",
            show_default=False,
        ),
    ] = None,
    survive: Annotated[
        int, typer.Option(min=0, metavar="N", help="Pass only if every use outlives any N failed nodes.")
    ] = 1,
    profile: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Turn on a Compose profile. Repeatable.")
    ] = None,
    env_file: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Read variables from here, not .env. Repeatable."),
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="BROKER", help="Of several clusters, the one that holds this broker."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Tell what the Kafka cluster in your compose files survives, and what to change.

    Needs no Docker and runs nothing from the files. Exits 1 below --survive, and when it cannot tell.

    Example: kafkalab audit compose.yaml compose.prod.yaml --survive 1
    """
    import json

    from kafkalab.audit.assessment import assess
    from kafkalab.audit.reading import read_cluster
    from kafkalab.cli import audit_view

    reading = read_cluster(files or [], profiles=profile or [], env_files=env_file or [], cluster=cluster)
    result = assess(reading, survive)
    if as_json:
        typer.echo(json.dumps(audit_view.document(result), indent=2))
    else:
        audit_view.show(result)
    raise typer.Exit(0 if result.passed else 1)
