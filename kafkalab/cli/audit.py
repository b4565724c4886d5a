"""`kafkalab audit`: what a user's cluster survives, from its files or from the cluster itself."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from kafkalab.cli.flags import AsJson, CommandConfig, KafkaUser, KubeContext, Kubernetes, LabFlags, Runtime
from kafkalab.cli.terminal import print_json, progress
from kafkalab.errors import LabError, UsageError, suggest

if TYPE_CHECKING:
    from kafkalab.spec.snapshot import Snapshot

# Seconds between two looks, at the least. A look at a large cluster costs its brokers more, so those are rarer.
_LOOK_EVERY = 2.0
# Seconds after which a controller that has just been stopped no longer seems to be up.
_VOTER_GONE = 3.5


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
    stop: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NODE|RACK,...", help="Ask only whether these can be stopped now, like broker-3."
        ),
    ] = None,
    wait: Annotated[
        str | None, typer.Option(metavar="DURATION", help="With --stop: wait this long until they can.")
    ] = None,
    allow_unchecked: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT,...",
            help="Pass a live cluster that does not show: quorum, broker-settings, hidden-topics.",
        ),
    ] = None,
    kubernetes: Kubernetes = None,
    kube_context: KubeContext = None,
    kafka_user: KafkaUser = None,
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
    allowed = _allowed(allow_unchecked)
    if wait is not None and not stop:
        raise UsageError("--wait needs --stop", "name the broker to wait for: --stop broker-3")
    where = LabFlags(kubernetes=kubernetes, kube_context=kube_context, kafka_user=kafka_user)
    where.reading()
    if bootstrap_server is not None or where.theirs:
        if files or profile or env_file or cluster:
            flag = "--kubernetes" if where.theirs else "--bootstrap-server"
            raise UsageError(f"{flag} reads no files", "leave out the files and their flags")
        if where.theirs and (bootstrap_server is not None or command_config):
            raise UsageError(
                "--kubernetes finds its own way in", "leave out --bootstrap-server and --command-config"
            )
        read = partial(lookalikes.read_live, bootstrap_server or "", command_config)
        if where.theirs:
            from kafkalab.lab.attach.kubernetes import snapshot_of

            read = partial(snapshot_of, where.lab())
        if stop:
            if prove or survive != "1":
                raise UsageError(
                    "--stop asks one question, and takes no --prove or --survive", "leave that out"
                )
            raise typer.Exit(_stop(read, _words(stop), allowed, wait, as_json=as_json))
        from kafkalab.audit.live.assessment import assess_live
        from kafkalab.cli import live_view

        snapshot = read()
        live = assess_live(snapshot, required, rack=rack, allowed=allowed)
        document, passed = live_view.document(live), live.passed
        show, lookalike = partial(live_view.show, live), partial(lookalikes.of_live, snapshot)
    else:
        of_live = {"--command-config": command_config, "--stop": stop, "--allow-unchecked": allowed}
        for flag in (flag for flag, given in of_live.items() if given):
            raise UsageError(f"{flag} needs --bootstrap-server", "add --bootstrap-server HOST:PORT")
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


def _words(values: list[str] | None) -> list[str]:
    return list(dict.fromkeys(word.strip() for value in values or () for word in value.split(",")))


def _allowed(values: list[str] | None) -> list[str]:
    from kafkalab.spec.snapshot import Unseen

    words, known = [word.lower() for word in _words(values)], get_args(Unseen)
    for word in (word for word in words if word not in known):
        raise UsageError(f'--allow-unchecked cannot be "{word}"', suggest(word, known))
    return words


def _stop(
    read: Callable[[], "Snapshot"], words: list[str], allowed: list[str], wait: str | None, *, as_json: bool
) -> int:
    """In a rolling restart, a broker that does not answer is one more thing to wait out."""
    from kafkalab.audit.live.stopping import assess_stop
    from kafkalab.cli import stop_view
    from kafkalab.cli.service_flags import seconds
    from kafkalab.cluster.handshakes import NotAdmitted

    deadline, said = time.monotonic() + (0 if wait is None else seconds("--wait", wait)), ""
    while True:
        began = time.monotonic()
        try:
            stopping = assess_stop(read(), words, allowed)
            if stopping.passed and stopping.takes_a_voter:
                time.sleep(_VOTER_GONE)
                stopping = assess_stop(read(), words, allowed)
            if stopping.passed or began >= deadline:
                break
            why = stop_view.reason(stopping)
        except LabError as error:
            if isinstance(error, NotAdmitted) or began >= deadline:
                raise
            why = error.message
        if why != said:
            progress(f"waiting: {(said := why)}")
        now = time.monotonic()
        time.sleep(max(0, min(max(_LOOK_EVERY, 2 * (now - began)), deadline - now)))
    if as_json:
        print_json(stop_view.document(stopping))
    else:
        stop_view.show(stopping)
    return 0 if stopping.passed else 1
