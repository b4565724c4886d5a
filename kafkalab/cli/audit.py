"""`kafkalab audit`: what a user's cluster survives, from its files or from the cluster itself."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from kafkalab.cli.flags import AsJson, CommandConfig, Runtime
from kafkalab.cli.terminal import print_json, progress
from kafkalab.errors import UsageError


def _survive(text: str) -> str:
    word = text.strip().lower().removeprefix("+")
    if word != "rack" and not (word.isdecimal() and len(word) < 10):
        raise typer.BadParameter('give a number of nodes from 0, or "rack"')
    return word


def audit(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE",
            help="Compose files, merged in order as with -f; Strimzi manifests; "
            "or the server.properties of every node. A folder, or - for standard input. "
            "Default: compose.yaml and its relatives.",
            show_default=False,
        ),
    ] = None,
    bootstrap_server: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Audit this live cluster, which is only read.")
    ] = None,
    command_config: CommandConfig = None,
    survive: Annotated[
        str,
        typer.Option(
            metavar="N|rack",
            parser=_survive,
            help="Pass only if every use outlives any N failed nodes, or any one rack.",
        ),
    ] = "1",
    profile: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Turn on a Compose profile. Repeatable.")
    ] = None,
    env_file: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Read variables from here, not .env. Repeatable."),
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Of several clusters: one of its brokers, or its Kafka resource."),
    ] = None,
    prove: Annotated[
        bool, typer.Option("--prove", help="Then fail the nodes that matter in a real lab of the same shape.")
    ] = False,
    runtime: Runtime = None,
    as_json: AsJson = False,
) -> None:
    """Tell what your Kafka cluster survives, from its files or live. It also says what to change.

    Needs no Docker, runs nothing from the files, and changes nothing in a live cluster. Exits 1 below
    --survive, when it cannot tell, and when --prove sees other than it predicted.

    Example: kafkalab audit compose.yaml compose.prod.yaml --survive 1
    """
    from kafkalab.cli import lookalikes

    rack = survive == "rack"
    required = 1 if rack else int(survive)
    if bootstrap_server is not None:
        if files or profile or env_file or cluster:
            raise UsageError("--bootstrap-server reads no files", "leave out the files and their flags")
        from kafkalab.audit.live.assessment import assess_live
        from kafkalab.cli import live_view

        snapshot = lookalikes.read_live(bootstrap_server, command_config)
        live = assess_live(snapshot, required, rack=rack)
        document, passed = live_view.document(live), live.passed
        show, lookalike = partial(live_view.show, live), partial(lookalikes.of_live, snapshot)
    else:
        if command_config:
            raise UsageError("--command-config needs --bootstrap-server", "add --bootstrap-server HOST:PORT")
        from kafkalab.audit.assessment import assess
        from kafkalab.audit.sources.kinds import read_files
        from kafkalab.cli import audit_view

        reading = read_files(files or [], profiles=profile or [], env_files=env_file or [], cluster=cluster)
        result = assess(reading, required, rack=rack)
        document, passed = audit_view.document(result), result.passed
        show, lookalike = partial(audit_view.show, result), partial(lookalikes.of_files, reading)
    if not as_json:
        show()
    if prove:
        from kafkalab.cli import study_view
        from kafkalab.lab.blueprints import Hosting
        from kafkalab.predict import studies

        options, names = lookalike()
        study = studies.prove(
            options,
            Hosting(runtime),
            required,
            lambda text: progress(study_view.renamed(text, names)),
            racks=rack,
        )
        document["proof"] = study_view.proof_document(study, names)
        passed = passed and not study.disagreements
        if not as_json:
            study_view.show_proof(study, names)
    if as_json:
        print_json(document)
    raise typer.Exit(0 if passed else 1)
