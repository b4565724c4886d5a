"""`kafkalab audit`: what the cluster in a user's compose files survives."""

from pathlib import Path
from typing import Annotated

import typer

from kafkalab.cli.flags import AsJson, Runtime, lookalike
from kafkalab.cli.terminal import print_json, progress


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
    prove: Annotated[
        bool, typer.Option("--prove", help="Then fail the nodes that matter in a real lab of the same shape.")
    ] = False,
    runtime: Runtime = None,
    as_json: AsJson = False,
) -> None:
    """Tell what the Kafka cluster in your compose files survives. It also says what to change.

    Needs no Docker and runs nothing from the files. Exits 1 below --survive, when it cannot tell, and
    when --prove sees other than it predicted.

    Example: kafkalab audit compose.yaml compose.prod.yaml --survive 1
    """
    from kafkalab.audit.assessment import assess
    from kafkalab.audit.compose_cluster import read_cluster
    from kafkalab.cli import audit_view

    reading = read_cluster(files or [], profiles=profile or [], env_files=env_file or [], cluster=cluster)
    result = assess(reading, survive)
    document, passed = audit_view.document(result), result.passed
    if not as_json:
        audit_view.show(result)
    if prove:
        from kafkalab.cli import study_view
        from kafkalab.lab.blueprints import Hosting
        from kafkalab.predict import studies

        options, names = lookalike(reading)
        study = studies.prove(
            options, Hosting(runtime), survive, lambda text: progress(study_view.renamed(text, names))
        )
        document["proof"] = study_view.proof_document(study, names)
        passed = passed and not study.disagreements
        if not as_json:
            study_view.show_proof(study, names)
    if as_json:
        print_json(document)
    raise typer.Exit(0 if passed else 1)
