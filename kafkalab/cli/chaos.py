"""`kafkalab chaos`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from kafkalab.cli.flags import AsJson, ClusterFlags, LabFlags, grouped, option
from kafkalab.cli.terminal import progress
from kafkalab.errors import UsageError

if TYPE_CHECKING:
    from kafkalab.run.client.options import ClientOptions


_SERVICE = "Your service"


class HeadedCommand(TyperCommand):
    """Typer groups options only through rich, which is slow to import."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str] | None]] = {}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "The run"
            heading = getattr(parameter, "rich_help_panel", None) or usual
            sections.setdefault(heading, []).append(parameter.get_help_record(ctx))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(filter(None, rows))


def _bundled(incomplete: str) -> list[str]:
    from kafkalab.scenario.catalogue import bundled_scenarios

    return [name for name in bundled_scenarios() if name.startswith(incomplete)]


@grouped
def chaos(
    context: typer.Context,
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
    topic: Annotated[
        list[str] | None, option(metavar="NAME", help="A topic of your service. Repeatable.", under=_SERVICE)
    ] = None,
    group: Annotated[
        list[str] | None,
        option(metavar="ID", help="A consumer group of your service. Repeatable.", under=_SERVICE),
    ] = None,
    guarantee: Annotated[
        str,
        typer.Option(
            metavar="at-least-once|exactly-once",
            help="What your service promises. Under exactly-once, a duplicate fails the run.",
            rich_help_panel=_SERVICE,
        ),
    ] = "at-least-once",
    no_tap: Annotated[
        bool,
        option("--no-tap", help="Do not read your clients' requests; judge by ids alone.", under=_SERVICE),
    ] = False,
    acked: Annotated[
        Path | None,
        option(metavar="FILE", help="Ids that Kafka acknowledged to your producer.", under=_SERVICE),
    ] = None,
    seen: Annotated[
        Path | None, option(metavar="FILE", help="Ids that your consumer processed.", under=_SERVICE)
    ] = None,
    id_from: Annotated[
        str | None,
        option(
            metavar="value|key|header:NAME|json:FIELD",
            help="Where a record keeps its id. Default: value.",
            under=_SERVICE,
        ),
    ] = None,
    ready_timeout: Annotated[
        str,
        typer.Option(metavar="SECONDS", help="How long to wait for your traffic.", rich_help_panel=_SERVICE),
    ] = "60",
    recover_within: Annotated[
        str | None,
        option(
            metavar="SECONDS",
            help="How long your service may take to work again after a failover. Default: 180.",
            under=_SERVICE,
        ),
    ] = None,
) -> None:
    """Play scenarios and give a verdict. They use the running lab, or a temporary one.

    After --, a program of yours runs under the faults, with KAFKA_BOOTSTRAP_SERVERS, KAFKALAB_TOPIC,
    KAFKALAB_ACKS and KAFKALAB_SEEN set.

    Example: kafkalab chaos leader-kill --min-isr 2
    """
    from kafkalab.cli import outputs
    from kafkalab.cli.run_view import Commentary
    from kafkalab.lab import lifecycle
    from kafkalab.run import plan
    from kafkalab.run.batch import Batch
    from kafkalab.run.client.options import RECOVER_WITHIN, ClientOptions
    from kafkalab.run.runner import RunOptions

    outputs.check_writable(junit)
    files = _files(scenarios or [], everything)
    if context.obj == ():
        raise UsageError("there is no command after --", "name your program, or leave out the --")
    client = None
    if context.obj or topic or group or acked or seen:
        topics, groups = tuple(dict.fromkeys(topic or ())), tuple(dict.fromkeys(group or ()))
        waits = (
            _seconds("--ready-timeout", ready_timeout),
            RECOVER_WITHIN if recover_within is None else _seconds("--recover-within", recover_within),
        )
        client = ClientOptions(
            context.obj or (), topics, groups, acked, seen, id_from, *waits, guarantee, not no_tap
        )
    elif no_tap or guarantee != ClientOptions.guarantee:
        raise UsageError(
            f"{'--no-tap' if no_tap else '--guarantee'} is about your service, and none is given",
            "give its program after --, or add --topic NAME",
        )
    base = plan.Asked(cluster.options(), cluster.hosting(), plan.parse_acks(acks) if acks else None)
    reading = where.reading()
    if reading and (cluster.given or any(not axis.startswith("acks=") for axis in compare or ())):
        raise UsageError(
            "an attached cluster is as it is, and cluster flags cannot change it",
            "use --from FILE for a copy",
        )
    theirs_runs_by_itself = bool(client and not client.command)
    must_run = reading or where.name or theirs_runs_by_itself
    running = where.lab() if must_run else lifecycle.find("default", progress)
    attached = running.spec if running and reading else None
    plays = plan.plan(
        files,
        plan.comparisons(base, compare or ()),
        variants=variant or (),
        running=running.state.options if running and not attached else None,
        attached=attached,
        skip_misfits=everything,
    )
    if running and attached:
        where.consent(running, plan.touched(plays, attached), "may stop, kill, pause or cut off")
    origins = {key: f"{each.file}:{each.line}" for key, each in reading.effective.items()} if reading else {}
    listener = Commentary(quiet=as_json)
    batch = Batch(
        RunOptions(out, keep, client, origins, listener),
        running,
        only_there=bool(attached) or theirs_runs_by_itself,
        arguments=_arguments(cluster, where, client),
    )
    with listener:
        results = batch.play(
            [play for play in plays for _ in range(repeat if isinstance(play, plan.PlannedRun) else 1)]
        )
    raise typer.Exit(outputs.conclude(results, out, junit, as_json=as_json))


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
    return [(name, catalogue.find(name)) for name in scenarios]


def _seconds(flag: str, text: str) -> float:
    import re

    found = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?(ms|s|m)?", text)
    if not found or not float(found[1]):
        raise UsageError(f'{flag} cannot be "{text}"', "give seconds, like 90, 90s or 2m")
    return float(found[1]) * {"ms": 0.001, "m": 60}.get(found[2], 1)


def _arguments(cluster: ClusterFlags, where: LabFlags, client: "ClientOptions | None") -> list[str]:
    """What the command that repeats a run needs, beyond the cluster's shape."""
    flags: list[tuple[str, object]] = [("--from", file) for file in cluster.from_files]
    flags += [("--attach", file) for file in where.attach or ()]
    flags += [("--project-name", where.project_name)]
    if client:
        flags += [
            *(("--topic", name) for name in client.topics),
            *(("--group", name) for name in client.groups),
        ]
        flags += [("--acked", client.acked), ("--seen", client.seen), ("--id-from", client.id_from)]
        usual = type(client)()
        flags += [("--guarantee", client.guarantee != usual.guarantee and client.guarantee)]
        flags += [
            (flag, f"{given:g}")
            for flag, given, default in (
                ("--ready-timeout", client.ready_timeout, usual.ready_timeout),
                ("--recover-within", client.recover_within, usual.recover_within),
            )
            if given != default
        ]
    words = [word for flag, value in flags if value for word in (flag, str(value))]
    words += ["--no-tap"] if client and not client.tap else []
    return [*words, "--", *client.command] if client and client.command else words
