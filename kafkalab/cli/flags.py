"""The flags that mean the same wherever they apply."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kafkalab.errors import UsageError

if TYPE_CHECKING:
    from kafkalab.audit.compose_cluster import Reading
    from kafkalab.lab.blueprints import Hosting
    from kafkalab.lab.live import LiveLab
    from kafkalab.spec.options import ClusterOptions


def option(*names: str, metavar: str | None = None, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


AsJson = Annotated[bool, option("--json", help="Print one JSON document.")]
Name = Annotated[str | None, option("--name", metavar="NAME", help='The lab. Default: "default".')]
Runtime = Annotated[
    str | None,
    option(
        metavar="auto|docker|local", help="Default: KAFKALAB_RUNTIME, else Docker if it answers, else local."
    ),
]


@dataclass(frozen=True)
class ClusterFlags:
    mode: Annotated[str | None, option(metavar="kraft|kraft-combined|zookeeper", help="Default: kraft.")] = (
        None
    )
    brokers: Annotated[int | None, option(metavar="N", help="Default: 3.")] = None
    controllers: Annotated[
        int | None,
        option("--controllers", "--zookeepers", metavar="N", help="The size of the quorum. Default: 3."),
    ] = None
    replication_factor: Annotated[
        int | None,
        option(
            "--replication-factor", "--rf", metavar="N", help="Also of internal topics. Default: up to 3."
        ),
    ] = None
    min_isr: Annotated[
        int | None,
        option(
            "--min-isr", "--min-insync-replicas", metavar="N", help="Default: 2 from a factor of 3, else 1."
        ),
    ] = None
    kafka: Annotated[
        str | None, option(metavar="VERSION", help="3.9 to 4.4. Default: 4.3, and 3.9 for zookeeper.")
    ] = None
    racks: Annotated[
        int | None, option(metavar="N", help="Spread the brokers and the quorum over N racks.")
    ] = None
    rack: Annotated[
        list[str] | None, option(metavar="RACK=NODE,...", help="Put these nodes in a rack. Repeatable.")
    ] = None
    settings: Annotated[
        list[str] | None, option("--set", metavar="KEY=VALUE", help="Any broker setting. Repeatable.")
    ] = None
    timers: Annotated[
        str | None, option(metavar="fast|kafka", help="Default: fast, which notices a failure in about 2 s.")
    ] = None
    from_files: Annotated[
        list[Path] | None,
        option("--from", metavar="FILE", help="Take the shape and replication settings of a compose file."),
    ] = None
    runtime: Runtime = None
    port: Annotated[
        int | None, option(metavar="N", help="The first broker's port. Default: the first free from 9092.")
    ] = None
    advertise_host: Annotated[
        str | None,
        option(metavar="HOST", help="For clients on other machines. Without it, only loopback listens."),
    ] = None
    image: Annotated[
        str | None, option("--image", metavar="IMAGE", help="Docker: Kafka's image. It may hold {version}.")
    ] = None
    zookeeper_image: Annotated[str | None, option(metavar="IMAGE", help="Docker: ZooKeeper's image.")] = None
    ui: Annotated[bool, option("--ui", help="Docker: add Kafbat UI, on port 8080.")] = False

    def options(self) -> "ClusterOptions":
        from kafkalab.spec.options import ClusterOptions

        racks: dict[str, tuple[str, ...]] = {}
        for text in self.rack or ():
            for rack, nodes in pairs([text], "--rack", "a=broker-1,controller-1").items():
                racks[rack] = (*racks.get(rack, ()), *(node.strip() for node in nodes.split(",")))
        given = ClusterOptions(
            mode=self.mode,
            brokers=self.brokers,
            controllers=self.controllers,
            replication_factor=self.replication_factor,
            min_isr=self.min_isr,
            kafka=self.kafka,
            racks=self.racks,
            rack=racks,
            settings=pairs(self.settings or (), "--set", "log.retention.ms=60000"),
            timers=self.timers,
        )
        if not self.from_files:
            return given
        from kafkalab.audit.compose_cluster import read_cluster

        return given.over(lookalike(read_cluster(self.from_files), given.kafka)[0])

    def hosting(self) -> "Hosting":
        from kafkalab.lab.blueprints import Hosting

        return Hosting(
            self.runtime, self.port, self.advertise_host, self.image, self.zookeeper_image, self.ui
        )


@dataclass(frozen=True)
class LabFlags:
    """Which running lab a command means."""

    name: Name = None
    attach: Annotated[
        list[Path] | None,
        option(metavar="FILE", help="Use your own running Compose project. Repeatable, like -f."),
    ] = None
    project_name: Annotated[
        str | None, option(metavar="NAME", help="With --attach: as given to Compose.")
    ] = None
    yes: Annotated[
        bool, option("--yes", "-y", help="With --attach: do not ask before breaking its containers.")
    ] = False

    def reading(self) -> "Reading | None":
        if not self.attach:
            if self.project_name:
                raise UsageError("--project-name needs --attach", "add --attach compose.yaml")
            return None
        if self.name:
            raise UsageError("--name and --attach each choose a lab", "use one of the two")
        from kafkalab.audit.compose_cluster import read_cluster

        return read_cluster(self.attach, project_name=self.project_name)

    def lab(self) -> "LiveLab":
        from kafkalab.cli.terminal import progress
        from kafkalab.lab import lifecycle

        if reading := self.reading():
            from kafkalab.lab.attaching import attach

            return attach(reading, progress)
        return lifecycle.require(self.name or "default", progress)

    def consent(self, lab: "LiveLab", nodes: Iterable[str], to: str) -> None:
        """An attached project is not ours: say what will be touched, and get a yes."""
        import sys

        from kafkalab.cli.terminal import say

        if lab.blueprint.runtime != "attached":
            return
        processes = lab.runtime.processes()
        say(f"kafkalab {to} these containers of yours:", stream=sys.stderr)
        for node in nodes:
            say(f"  {processes[node].container} ({node})", stream=sys.stderr)
        if self.yes:
            return
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            raise UsageError("there is no terminal to ask, so nothing was touched", "add --yes to go ahead")
        print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise UsageError("nothing was touched")


def lookalike(reading: "Reading", kafka: str | None = None) -> tuple["ClusterOptions", dict[str, str]]:
    """The options of a lab like a compose file's cluster. Says so when the version has to differ."""
    from kafkalab.cli.terminal import progress

    options, names = reading.lab_options()
    if kafka is None and options.kafka != reading.kafka:
        theirs = f"runs Kafka {reading.kafka}" if reading.kafka else "does not tell its Kafka version"
        progress(f"the file {theirs}; the lab runs {options.kafka}, the nearest that kafkalab has")
    return options, names


def pairs(texts: Iterable[str], flag: str, example: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts:
        key, equals, value = (part.strip(" ") for part in text.partition("="))
        if not key or not equals:
            raise UsageError(f'{flag} cannot read "{text}"', f"write it like {flag} {example}")
        if found.setdefault(key, value) != value:
            raise UsageError(
                f"{flag} gives {key} twice, as {found[key]} and as {value}", "keep one of the two"
            )
    return found


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show each field of a `ClusterFlags` or `LabFlags` parameter to typer as an option of its own."""
    own = inspect.signature(command).parameters.values()
    groups = {p.name: p.annotation for p in own if p.annotation in (ClusterFlags, LabFlags)}
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [p.replace(kind=keyword) for p in own if p.name not in groups]
    for group in groups.values():
        parameters += [
            inspect.Parameter(f.name, keyword, default=f.default, annotation=f.type) for f in fields(group)
        ]

    @wraps(command)
    def gathering(**given: Any) -> None:
        made = {
            name: group(**{f.name: given.pop(f.name) for f in fields(group)})
            for name, group in groups.items()
        }
        command(**given, **made)

    gathering.__dict__["__signature__"] = inspect.Signature(parameters)
    gathering.__annotations__ = {p.name: p.annotation for p in parameters}
    return gathering
