"""`kafkalab test`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kafkalab.cli.flags import AsJson, ClusterFlags, Jobs, LabFlags, grouped, option
from kafkalab.cli.service_flags import (
    ServiceFlags,
    ask_before_calling,
    refuse_strays,
    repeating_arguments,
    seconds,
)
from kafkalab.errors import UsageError, suggest

if TYPE_CHECKING:
    from kafkalab.lab.live import LiveLab
    from kafkalab.run.plan import Asked
    from kafkalab.system.description import Description

SYSTEM_FILE = Path("kafkalab.yaml")
# Seconds, as for `explore`.
_SHRINKING = 180


@grouped
def suite(
    context: typer.Context,
    service: ServiceFlags,
    cluster: ClusterFlags,
    where: LabFlags,
    keep_going: Annotated[bool, option("--keep-going", help="Play the rest after a failure.")] = False,
    skip: Annotated[
        list[str] | None, option(metavar="SCENARIO", help="Leave this scenario out. Repeatable.")
    ] = None,
    duration: Annotated[
        str | None, option("--for", metavar="DURATION", help="Then search with random faults for so long.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="For --for. Default: a new one.", show_default=False),
    ] = None,
    jobs: Jobs = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the test's folder goes.")] = Path(
        "kafkalab-runs"
    ),
    junit: Annotated[Path | None, option(metavar="FILE", help="Write the JUnit file here too.")] = None,
    as_json: AsJson = False,
) -> None:
    """Test your service under every scenario that applies to it.

    Give your program after --, as for `chaos`. With none, it reads kafkalab.yaml in this folder. It starts a lab
    of its own, unless you name your cluster, and stops at the first failure.

    Example: kafkalab test -- ./my-service
    """
    import secrets

    from kafkalab.cli import outputs, suite_view
    from kafkalab.cli.terminal import print_json
    from kafkalab.explore import reporting as search_reporting
    from kafkalab.explore.documents import Pins
    from kafkalab.explore.search import Limits, Search
    from kafkalab.run import plan
    from kafkalab.run.batch import Batch
    from kafkalab.run.folders import writable_folder
    from kafkalab.run.jobs.count import jobs_for
    from kafkalab.run.runner import RunOptions
    from kafkalab.suite import reporting
    from kafkalab.suite.playing import Suite
    from kafkalab.suite.programme import SCENARIOS

    refuse_strays(context.args, "test")
    outputs.check_writable(junit)
    for name in set(skip or ()) - SCENARIOS.keys():
        raise UsageError(f'test plays no scenario "{name}"', suggest(name, SCENARIOS))
    if seed is not None and duration is None:
        raise UsageError("--seed is for a search, and none is asked for", "add --for 10m")
    searching = None if duration is None else seconds("--for", duration)
    described, asked = _service(service, context.obj), _cluster(cluster)
    jobs = jobs_for(jobs, [(asked.options.spec(), asked.hosting)], described, only_there=where.theirs)
    theirs = _their_cluster(where, cluster, described, searching=bool(searching))
    ask_before_calling(described, yes=where.yes)
    folder = writable_folder(out, "test")
    view = suite_view.SuiteProgress()
    batch = Batch(
        RunOptions(folder, client=described),
        theirs,
        view,
        jobs=jobs,
        only_there=bool(theirs),
        arguments=partial(repeating_arguments, cluster, where),
        why_temporary="test breaks only its own",
    )
    tested = Suite(
        described,
        asked,
        batch,
        view,
        skip=skip or (),
        keep_going=keep_going,
        searching=searching or 0,
        attached=theirs.blueprint if theirs else None,
    )

    def planned(file: Path) -> plan.PlannedRun:
        return plan.plan_one(str(file), file, asked, client=described)

    with view, batch:
        try:
            tested.play()
            if searching and not tested.stopped:
                seed = secrets.randbelow(1_000_000) if seed is None else seed
                view.progress(f"searching with random faults, seed {seed}")
                scope, place = tested.scope(), writable_folder(folder, "explore")
                search = Search(seed, scope, Pins(asked.options), place, batch, planned, view)
                search.run(Limits(seconds=searching, shrinking=_SHRINKING))
                search_reporting.write_results(search.found)
                tested.add_search(search.found)
        except KeyboardInterrupt:
            tested.add_interrupt()
        reporting.write_results(outcome := tested.outcome)
    outputs.publish(outcome.results, junit)
    if as_json:
        print_json(reporting.document(outcome))
    else:
        suite_view.show(outcome)
    raise typer.Exit(outputs.INTERRUPTED if outcome.interrupted else outputs.EXIT_CODES[outcome.verdict])


def _service(flags: ServiceFlags, command: tuple[str, ...] | None) -> "Description":
    from kafkalab.scenario.resolved import Scenario

    if command is None and flags.system is None:
        if not SYSTEM_FILE.exists():
            raise UsageError(
                f"there is nothing to test: no program is given, and this folder has no {SYSTEM_FILE}",
                "put your program after --, as in: kafkalab test -- ./my-service",
            )
        flags = replace(flags, system=SYSTEM_FILE)
    described = flags.options(command)
    described.check(Scenario("", None, "", ()))
    return described


def _their_cluster(
    where: LabFlags, cluster: ClusterFlags, described: "Description", *, searching: bool
) -> "LiveLab | None":
    where.reading()
    if where.name:
        raise UsageError(
            "test starts a lab of its own, and takes no --name", "use kafkalab chaos on a running lab"
        )
    if not where.theirs:
        if not described.processes:
            raise UsageError(
                f"test starts a lab of its own, and {described.file} has no process to start on it",
                f"for a system that runs already, use: kafkalab chaos system-safety --system {described.file}",
            )
        described.check_project(())
        return None
    if cluster.given or searching:
        flags = "--for, whose random faults may damage a disk" if searching else "cluster flags"
        raise UsageError(f"on your own cluster, test takes no {flags}", "use --from FILE for a copy")
    lab = where.lab()
    described.check_project([node.name for node in lab.spec.nodes], lab.traits.neighbours)
    where.consent_to_runs(lab, [node.name for node in lab.spec.brokers], described)
    return lab


def _cluster(flags: ClusterFlags) -> "Asked":
    """On a lab with logins, they run out in every scenario. So that one needs no lab of its own."""
    from kafkalab.faults.disturbances.expire_logins import BRIEF, SETTING
    from kafkalab.run.plan import Asked

    options, hosting = flags.options(), flags.hosting()
    hosting.check()
    if options.spec().sasl_mechanism:
        options = replace(options, settings={SETTING: BRIEF, **options.settings})
    return Asked(options, hosting)
