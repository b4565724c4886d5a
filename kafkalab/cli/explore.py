"""`kafkalab explore`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kafkalab.cli.flags import WHERE, AsJson, ClusterFlags, Jobs, LabFlags, grouped, option
from kafkalab.cli.service_flags import (
    ServiceFlags,
    ask_before_calling,
    refuse_strays,
    repeating_arguments,
    seconds,
)
from kafkalab.errors import UsageError, suggest

if TYPE_CHECKING:
    from kafkalab.explore.search import Limits


@grouped
def explore(
    context: typer.Context,
    service: ServiceFlags,
    cluster: ClusterFlags,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help="Decides the schedules. Default: a new one.", show_default=False
        ),
    ] = None,
    runs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Play N schedules.", show_default=False)
    ] = None,
    duration: Annotated[
        str | None, option("--for", metavar="DURATION", help="Or begin new ones for so long. Default: 5m.")
    ] = None,
    jobs: Jobs = None,
    faults: Annotated[
        list[str] | None,
        option(
            metavar="KIND,...",
            help="Only these: nodes, links, disks, requests, service, outages, connections, topics, groups, "
            "or single kinds such as kill.",
        ),
    ] = None,
    shrink_for: Annotated[
        str, typer.Option(metavar="DURATION", help="How much longer it may take to shrink a failure.")
    ] = "3m",
    acks: Annotated[
        str | None, option(metavar="0|1|all", help="For the lab's producer. Default: all.")
    ] = None,
    no_idempotence: Annotated[
        bool, option("--no-idempotence", help="Turn off idempotence in the lab's producer.")
    ] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the search's folder goes.")] = Path(
        "kafkalab-runs"
    ),
    as_json: AsJson = False,
    name: Annotated[
        str | None,
        option(
            "--name", metavar="NAME", help="With --topic and no program: the lab that it uses.", under=WHERE
        ),
    ] = None,
    yes: Annotated[
        bool,
        option("--yes", help="Do not ask before calling a URL that is not on this machine.", under=WHERE),
    ] = False,
) -> None:
    """Search for a failure with random faults, and shrink it.

    After --, a program of yours runs under the faults, as in `chaos`. With none, the lab's own producer and
    consumer test the settings, and --guarantee is about their records.

    Example: kafkalab explore --for 10m -- ./my-service
    """
    import secrets

    from kafkalab.cli import explore_view
    from kafkalab.cli.outputs import EXIT_CODES, INTERRUPTED
    from kafkalab.cli.terminal import print_json
    from kafkalab.explore import reporting
    from kafkalab.explore.documents import Pins
    from kafkalab.explore.kinds import scope_of
    from kafkalab.explore.search import Search
    from kafkalab.run import plan
    from kafkalab.run.batch import Batch
    from kafkalab.run.folders import writable_folder
    from kafkalab.run.jobs.count import jobs_for
    from kafkalab.run.runner import RunOptions
    from kafkalab.scenario.resolved import ProducerPlan, Scenario
    from kafkalab.system.description import GUARANTEES

    refuse_strays(context.args, "explore")
    limits, described = _limits(runs, duration, shrink_for), service.options(context.obj)
    if described.guarantee not in GUARANTEES:
        raise UsageError(
            f'--guarantee cannot be "{described.guarantee}"', suggest(described.guarantee, GUARANTEES)
        )
    # With no service, the guarantee is the lab's own.
    if client := replace(described, guarantee=GUARANTEES[0]).or_none() and described:
        client.check(Scenario("", None, "", ()))
        client.check_project(())
        ask_before_calling(client, yes=yes)
    producer = ProducerPlan(plan.parse_acks(acks) if acks else None, False if no_idempotence else None)
    asked = plan.Asked(cluster.options(), cluster.hosting())
    asked.hosting.check()
    running = None
    if client and not client.processes:
        running = LabFlags(name).lab()
    elif name:
        raise UsageError(
            "--name is for a service that already runs on that lab",
            "leave it out: explore starts its own lab",
        )
    inherited = running.state.options if running else None
    spec = (asked.options.inheriting(inherited) if inherited else asked.options).spec()
    scope = scope_of(spec, client, faults or ())
    pins = Pins(asked.options, producer, not client and described.guarantee == "exactly-once")
    jobs = jobs_for(jobs, [(spec, asked.hosting)], client, only_there=bool(running))
    seed = secrets.randbelow(1_000_000) if seed is None else seed
    folder, view = writable_folder(out, f"explore-{seed}"), explore_view.Progress()
    again = ["--name", name] if name else []
    batch = Batch(
        RunOptions(folder, client=client),
        running,
        view,
        jobs=min(jobs, runs or jobs),
        only_there=bool(running),
        arguments=lambda client: again + repeating_arguments(cluster, LabFlags(), client),
        why_temporary="explore breaks only its own",
    )
    view.progress(f"seed {seed} · {spec.summary}")

    def planned(file: Path) -> plan.PlannedRun:
        return plan.plan_one(str(file), file, asked, running=inherited, client=client)

    with batch:
        search = Search(seed, scope, pins, folder, batch, planned, view)
        search.run(limits)
        view.erase()
        reporting.write_results(found := search.found)
    if as_json:
        print_json(reporting.document(found))
    else:
        explore_view.show(found)
    raise typer.Exit(INTERRUPTED if found.interrupted else EXIT_CODES[found.verdict])


def _limits(runs: int | None, duration: str | None, shrink_for: str) -> "Limits":
    from kafkalab.explore.search import Limits

    shrinking = seconds("--shrink-for", shrink_for)
    if runs is None:
        return Limits(seconds=seconds("--for", "5m" if duration is None else duration), shrinking=shrinking)
    if duration is not None:
        raise UsageError("--runs and --for each say when to stop", "use one of the two")
    return Limits(runs, shrinking=shrinking)
