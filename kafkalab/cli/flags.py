"""The flags that mean the same wherever they apply."""

import inspect
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from kafkalab.cli.terminal import progress, say
from kafkalab.errors import UsageError
from kafkalab.spec.flags import CLUSTER_FLAGS, HOSTING_FLAGS, RUNTIME, Flag

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from kafkalab.audit.sources.compose.reading import ComposeReading
    from kafkalab.lab.blueprints import Hosting
    from kafkalab.lab.live import LiveLab
    from kafkalab.spec.options import ClusterOptions
    from kafkalab.system.description import Description


_G = TypeVar("_G", bound="DataclassInstance")

# Headings in the help.
CLUSTER, WHERE = "The cluster", "Where it runs"


def option(*names: str, metavar: str | None = None, help: str, under: str | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False, rich_help_panel=under)


def _declared(flag: Flag, under: str) -> tuple[Any, Any]:
    """The type and the option that typer needs for a row."""
    takes, names = flag.takes, (f"--{word}" for word in flag.spellings)
    kind = list[str] if flag.repeatable else int if isinstance(takes, range) else str if takes else bool
    metavar = "N" if isinstance(takes, range) else "|".join(takes) if isinstance(takes, tuple) else takes
    text = f"{flag.help} Repeatable." if flag.repeatable else flag.help
    if isinstance(takes, tuple) and takes[0].isupper():  # Kafka's names, too long for the first column
        metavar, text = "NAME", f"{', '.join(takes)}. {text}"
    return kind | None, option(*names, metavar=metavar, help=text, under=under)


AsJson = Annotated[bool, option("--json", help="Print one JSON document.")]
Jobs = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=32,
        metavar="N",
        help="Play on N labs at once. Default: 1 with a service or a running lab, else as the machine allows.",
        show_default=False,
    ),
]
Name = Annotated[
    str | None, option("--name", metavar="NAME", help='The lab. Default: "default".', under=WHERE)
]
Runtime = Annotated[str | None, _declared(RUNTIME, WHERE)[1]]
_FROM = option(
    "--from",
    metavar="FILE",
    help="Copy the cluster in files that `audit` reads.",
    under=CLUSTER,
)
_FROM_CLUSTER = option(
    metavar="HOST:PORT", help="Copy the shape of a live cluster, which is only read.", under=CLUSTER
)
CommandConfig = Annotated[
    Path | None,
    option(metavar="FILE", help="How to log in to your cluster: a client's properties file.", under=WHERE),
]


class ClusterFlags:
    """`given` holds the cluster and hosting flags that were used."""

    def __init__(self, **values: Any) -> None:
        self.given = {name: value for name, value in values.items() if value is not None}
        self.from_files: list[Path] = self.given.get("from_files", [])
        self.from_cluster: str | None = self.given.get("from_cluster")
        self.command_config: Path | None = self.given.pop("command_config", None)

    def options(self) -> "ClusterOptions":
        from kafkalab.spec.options import ClusterOptions

        values = self._of(CLUSTER_FLAGS)
        racks: dict[str, tuple[str, ...]] = {}
        for text in values.pop("rack", ()):
            for rack, nodes in pairs([text], "--rack", "a=broker-1,controller-1").items():
                racks[rack] = (*racks.get(rack, ()), *(node.strip() for node in nodes.split(",")))
        settings = pairs(values.pop("settings", ()), "--set", "log.retention.ms=60000")
        given = ClusterOptions(**values, rack=racks, settings=settings)
        if self.from_files and self.from_cluster is not None:
            raise UsageError("--from and --from-cluster each give the shape", "use one of the two")
        if self.command_config and self.from_cluster is None:
            raise UsageError("--command-config needs --from-cluster", "add --from-cluster HOST:PORT")
        if self.from_cluster is not None:
            from kafkalab.cli.lookalikes import of_live, read_live

            return given.over(of_live(read_live(self.from_cluster, self.command_config), given.kafka)[0])
        if not self.from_files:
            return given
        from kafkalab.audit.sources.kinds import read_files
        from kafkalab.cli.lookalikes import copy_of_files

        return given.over(copy_of_files(read_files(self.from_files), given.kafka))

    def origin(self) -> list[str]:
        """The flags that name the cluster to copy, for a command that repeats a run."""
        flags: list[tuple[str, object]] = [("--from", file) for file in self.from_files]
        flags += [("--from-cluster", self.from_cluster), ("--command-config", self.command_config)]
        return [word for flag, value in flags if value for word in (flag, str(value))]

    def hosting(self) -> "Hosting":
        from kafkalab.lab.blueprints import Hosting

        return Hosting(**self._of(HOSTING_FLAGS))

    def _of(self, flags: Iterable[Flag]) -> dict[str, Any]:
        return {flag.name: self.given[flag.name] for flag in flags if flag.name in self.given}


Kubernetes = Annotated[
    str | None,
    option(metavar="NAMESPACE/NAME", help="Use the Strimzi cluster of this Kafka resource.", under=WHERE),
]
KubeContext = Annotated[
    str | None,
    option(
        "--context", metavar="NAME", help="With --kubernetes: the context in your kubeconfig.", under=WHERE
    ),
]
KafkaUser = Annotated[
    str | None, option(metavar="NAME", help="With --kubernetes: the KafkaUser to log in as.", under=WHERE)
]


@dataclass(frozen=True)
class LabFlags:
    """Which running lab a command means."""

    name: Name = None
    attach: Annotated[
        list[Path] | None,
        option(
            metavar="FILE", help="Use your own running Compose project. Repeatable, like -f.", under=WHERE
        ),
    ] = None
    project_name: Annotated[
        str | None, option(metavar="NAME", help="With --attach: as given to Compose.", under=WHERE)
    ] = None
    command_config: CommandConfig = None
    yes: Annotated[
        bool,
        option("--yes", "-y", help="Do not ask before breaking what is yours.", under=WHERE),
    ] = False
    kubernetes: Kubernetes = None
    kube_context: KubeContext = None
    kafka_user: KafkaUser = None

    @property
    def theirs(self) -> bool:
        """Whether they name a cluster that kafkalab did not make."""
        return bool(self.attach) or self.kubernetes is not None

    def arguments(self) -> list[str]:
        """For a command that repeats a run."""
        flags: list[tuple[str, object]] = [("--attach", file) for file in self.attach or ()]
        flags += [("--project-name", self.project_name), ("--command-config", self.command_config)]
        flags += [
            ("--kubernetes", self.kubernetes),
            ("--context", self.kube_context),
            ("--kafka-user", self.kafka_user),
        ]
        return [word for flag, value in flags if value for word in (flag, str(value))]

    def reading(self) -> "ComposeReading | None":
        if self.kubernetes is None and (self.kube_context or self.kafka_user):
            flag = "--context" if self.kube_context else "--kafka-user"
            raise UsageError(f"{flag} needs --kubernetes", "add --kubernetes NAMESPACE/NAME")
        if self.kubernetes is not None and (self.attach or self.name):
            flag = "--attach" if self.attach else "--name"
            raise UsageError(f"{flag} and --kubernetes each choose a lab", "use one of the two")
        if not self.attach:
            if self.project_name or self.command_config:
                flag = "--project-name" if self.project_name else "--command-config"
                raise UsageError(f"{flag} needs --attach", "add --attach compose.yaml")
            return None
        if self.name:
            raise UsageError("--name and --attach each choose a lab", "use one of the two")
        from kafkalab.audit.sources.compose.cluster import read_cluster

        return read_cluster(self.attach, project_name=self.project_name)

    def lab(self) -> "LiveLab":
        if reading := self.reading():
            from kafkalab.cluster.client_properties import read_security
            from kafkalab.lab.attach.compose import attach

            security = read_security(self.command_config) if self.command_config else None
            if security and security.token:
                raise UsageError(
                    "kafkalab logs in with OAuth or IAM only to read a cluster, and not to play on it",
                    "use a listener that takes a password or a client certificate",
                )
            return attach(reading, progress, security)
        if self.kubernetes is not None:
            from kafkalab.lab.attach import kubernetes

            return kubernetes.attach(
                kubernetes.cluster_named(self.kubernetes, self.kube_context), self.kafka_user, progress
            )
        return named_lab(self.name)

    def consent(self, lab: "LiveLab", nodes: Iterable[str], to: str, services: Iterable[str] = ()) -> None:
        """An attached project is not ours: say what will be touched, and get a yes. `services` are no nodes."""
        if lab.traits.ours:
            return
        if lab.runtime.custody:
            if not self.kube_context:
                raise UsageError(
                    "a fault on Kubernetes needs its context by name, since the current one may be production",
                    "add --context NAME; `kubectl config get-contexts` lists them",
                )
            lab.runtime.custody.require(())
        processes = lab.runtime.processes.states()
        touched = [
            node if (own := processes[node].container) == node else f"{own} ({node})" for node in nodes
        ]
        for name in services:
            touched += [f"{each} ({name})" for each in lab.runtime.resident(name).containers()]
        place = lab.blueprint.kubernetes
        what = f"pods of {place}, in the context {place.context}" if place else "containers of yours"
        ask_first(f"kafkalab {to} these {what}:", touched, yes=self.yes)

    def consent_to_runs(self, lab: "LiveLab", nodes: Iterable[str], client: "Description | None") -> None:
        fed = client and (client.send.topic if client.send else client.input)
        feeds = f"will write test records to your topic {fed}, and " if fed else ""
        services = [each.resident for each in client.processes if each.resident] if client else []
        self.consent(lab, nodes, f"{feeds}may stop, kill, pause or cut off", services)


def ask_first(heading: str, touched: Sequence[str], *, yes: bool) -> None:
    if not touched:
        return
    for line in (heading, *(f"  {each}" for each in touched)):
        say(line, stream=sys.stderr)
    if yes:
        return
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError("there is no terminal to ask, so nothing was touched", "add --yes to go ahead")
    print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise UsageError("nothing was touched")


def named_lab(name: str | None) -> "LiveLab":
    from kafkalab.lab import lifecycle

    return lifecycle.require(name or "default", progress)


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


# The options of each group: their names, annotations and defaults.
_GROUPS: dict[type, list[tuple[str, Any, Any]]] = {
    ClusterFlags: [
        *((flag.name, Annotated[_declared(flag, CLUSTER)], None) for flag in CLUSTER_FLAGS),
        ("from_files", Annotated[list[Path] | None, _FROM], None),
        ("from_cluster", Annotated[str | None, _FROM_CLUSTER], None),
        ("command_config", CommandConfig, None),
        *((flag.name, Annotated[_declared(flag, WHERE)], None) for flag in HOSTING_FLAGS),
    ],
}


def flag_group(group: type[_G]) -> type[_G]:
    """Make each field of a dataclass a flag, for the commands that are `grouped`."""
    _GROUPS[group] = [(field.name, field.type, field.default) for field in fields(group)]
    return group


flag_group(LabFlags)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show each flag of a group, such as a `ClusterFlags` parameter, to typer as an option of its own."""
    own = inspect.signature(command).parameters.values()
    groups = {p.name: p.annotation for p in own if p.annotation in list(_GROUPS)}
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [p.replace(kind=keyword) for p in own if p.name not in groups]
    # Two groups may share a flag.
    flags = {name: (kind, default) for group in groups.values() for name, kind, default in _GROUPS[group]}
    for name, (kind, default) in flags.items():
        parameters.append(inspect.Parameter(name, keyword, default=default, annotation=kind))

    @wraps(command)
    def gathering(**given: Any) -> None:
        values = {group: {flag: given[flag] for flag, _, _ in _GROUPS[group]} for group in groups.values()}
        # --command-config logs in to the cluster that is named: an attached one, or one to copy.
        if {ClusterFlags, LabFlags} <= values.keys():
            values[ClusterFlags if given["attach"] else LabFlags].pop("command_config", None)
        made = {name: group(**values[group]) for name, group in groups.items()}
        command(**{name: value for name, value in given.items() if name not in flags}, **made)

    gathering.__dict__["__signature__"] = inspect.Signature(parameters)
    gathering.__annotations__ = {p.name: p.annotation for p in parameters}
    return gathering
