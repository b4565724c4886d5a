"""`kafkalab chaos`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from kafkalab.cli.flags import AsJson, ClusterFlags, Jobs, LabFlags, grouped, option
from kafkalab.cli.service_flags import ServiceFlags, ask_before_calling, repeating_arguments
from kafkalab.cli.terminal import progress
from kafkalab.errors import UsageError


def _bundled(incomplete: str) -> list[str]:
    from kafkalab.scenario.catalogue import bundled_scenarios

    return [name for name in bundled_scenarios() if name.startswith(incomplete)]


@grouped
def chaos(
    context: typer.Context,
    service: ServiceFlags,
    cluster: ClusterFlags,
    where: LabFlags,
    scenarios: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SCENARIO... [-- COMMAND...]",
            help="Bundled scenarios by name, or files.",
            autocompletion=_bundled,
            show_default=False,
        ),
    ] = None,
    everything: Annotated[bool, option("--all", help="Every bundled scenario that fits the flags.")] = False,
    variant: Annotated[
        list[str] | None, option(metavar="NAME", help="Only this variant. Repeatable.")
    ] = None,
    repeat: Annotated[int, typer.Option(min=1, max=10_000, metavar="N", help="Play each N times.")] = 1,
    jobs: Jobs = None,
    compare: Annotated[
        list[str] | None,
        option(metavar="KEY=A,B", help="Play once per value of a cluster flag, a setting or acks."),
    ] = None,
    acks: Annotated[
        str | None, option(metavar="0|1|all", help="For the lab's producer. Default: all.")
    ] = None,
    keep: Annotated[bool, option("--keep", help="Leave the lab and the topic for inspection.")] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the runs' folders go.")] = Path(
        "kafkalab-runs"
    ),
    junit: Annotated[Path | None, option(metavar="FILE", help="One JUnit file for all the runs.")] = None,
    as_json: AsJson = False,
) -> None:
    """Play scenarios and give a verdict. They use the running lab, or a temporary one.

    After --, a program of yours runs under the faults, with KAFKA_BOOTSTRAP_SERVERS, KAFKALAB_TOPIC,
    KAFKALAB_INSTANCE, KAFKALAB_ACKS and KAFKALAB_SEEN set. A secured lab also sets
    KAFKA_SASL_PASSWORD and its like. For several processes, or to judge from request to row, use --system.

    Example: kafkalab chaos leader-kill --min-isr 2
    """
    from kafkalab.cli import outputs
    from kafkalab.cli.run_view import Commentary
    from kafkalab.lab import lifecycle
    from kafkalab.run import plan
    from kafkalab.run.batch import Batch
    from kafkalab.run.jobs.count import jobs_for
    from kafkalab.run.runner import RunOptions
    from kafkalab.scenario.resolved import Scenario

    outputs.check_writable(junit)
    files = _files(scenarios or [], everything)
    client = service.options(context.obj).or_none()
    base = plan.Asked(cluster.options(), cluster.hosting(), plan.parse_acks(acks) if acks else None)
    reading = where.reading()
    if where.theirs and (cluster.given or any(not axis.startswith("acks=") for axis in compare or ())):
        raise UsageError(
            "an attached cluster is as it is, and cluster flags cannot change it",
            "use --from FILE for a copy",
        )
    theirs_runs_by_itself = bool(client and not client.processes)
    if client and theirs_runs_by_itself:  # or a forgotten program would be reported as a missing lab
        client.check(Scenario("", None, "", ()))
    must_run = where.theirs or where.name or theirs_runs_by_itself
    running = where.lab() if must_run else lifecycle.find("default", progress)
    attached = running.blueprint if running and where.theirs else None
    plays = plan.plan(
        files,
        plan.comparisons(base, compare or ()),
        variants=variant or (),
        running=running.state.options if running and not attached else None,
        attached=attached,
        client=client,
        skip_misfits=everything,
    )
    planned = [play for play in plays if isinstance(play, plan.PlannedRun)]
    clusters = [(play.spec, play.hosting) for play in planned]
    jobs = jobs_for(jobs, clusters, client, only_there=bool(must_run), running=bool(running))
    if running and attached:
        where.consent_to_runs(running, plan.touched(plays, attached.spec), client)
    ask_before_calling(client, yes=where.yes)
    origins = {key: f"{each.file}:{each.line}" for key, each in reading.effective.items()} if reading else {}
    listener = Commentary(quiet=as_json)
    batch = Batch(
        RunOptions(out, keep, client, origins),
        running,
        listener,
        jobs=min(jobs, len(planned) * repeat),
        only_there=bool(attached) or theirs_runs_by_itself,
        arguments=partial(repeating_arguments, cluster, where),
    )
    with listener, batch:
        results = batch.play(
            [play for play in plays for _ in range(repeat if isinstance(play, plan.PlannedRun) else 1)]
        )
    folders = [result.folder for result in results if result.folder]
    first = min(folders, key=lambda folder: int(folder.name.partition("-")[0]), default=None)
    raise typer.Exit(outputs.conclude(results, first, junit, as_json=as_json))


def _files(scenarios: list[str], everything: bool) -> list[tuple[str, Path]]:
    from kafkalab.scenario import catalogue

    if everything and scenarios:
        raise UsageError("--all plays every bundled scenario, and some are named too", "use one of the two")
    if everything:
        return list(catalogue.bundled_scenarios().items())
    if not scenarios:
        raise UsageError(
            "no scenario is named", "try `kafkalab chaos leader-kill`, or see `kafkalab scenarios list`"
        )
    for name in scenarios:
        _refuse_program(name)
    return [(name, catalogue.find(name)) for name in scenarios]


def _refuse_program(name: str) -> None:
    """A scenario's file can be executable too, so it is a program only if it does not load."""
    import shutil

    from kafkalab.scenario import catalogue
    from kafkalab.scenario.loading import read_scenario

    if Path(name).suffix not in catalogue.SUFFIXES and shutil.which(name):
        try:
            read_scenario(catalogue.find(name))
        except UsageError:
            raise UsageError(
                f'"{name}" is a program, and no scenario', f"put -- before it: -- {name}"
            ) from None
