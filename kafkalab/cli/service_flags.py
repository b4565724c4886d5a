"""The flags that describe a user's service."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from kafkalab.cli.flags import ClusterFlags, LabFlags, ask_first, flag_group, option, pairs
from kafkalab.errors import UsageError

if TYPE_CHECKING:
    from kafkalab.system.description import Description

SERVICE = "Your service"


@flag_group
@dataclass(frozen=True)
class ServiceFlags:
    system: Annotated[
        Path | None,
        option(metavar="FILE", help="A file with your processes, the way in and the sinks.", under=SERVICE),
    ] = None
    topic: Annotated[
        list[str] | None, option(metavar="NAME", help="A topic of your service. Repeatable.", under=SERVICE)
    ] = None
    group: Annotated[
        list[str] | None,
        option(metavar="ID", help="A consumer group of your service. Repeatable.", under=SERVICE),
    ] = None
    guarantee: Annotated[
        str | None,
        option(
            metavar="at-least-once|exactly-once",
            help="What your service promises. Under exactly-once, a duplicate fails. Default: at-least-once.",
            under=SERVICE,
        ),
    ] = None
    ordered: Annotated[
        bool,
        option("--ordered", help="Fail if records are stored out of the order of sending.", under=SERVICE),
    ] = False
    allow_unchecked: Annotated[
        list[str] | None,
        option(
            metavar="CHECK,...",
            help="Pass with no evidence for these: loss, skips, duplicates, order, recovery.",
            under=SERVICE,
        ),
    ] = None
    no_tap: Annotated[
        bool,
        option("--no-tap", help="Do not read your clients' requests; judge by ids alone.", under=SERVICE),
    ] = False
    acked: Annotated[
        Path | None,
        option(metavar="FILE", help="Ids that Kafka acknowledged to your producer.", under=SERVICE),
    ] = None
    seen: Annotated[
        Path | None, option(metavar="FILE", help="Ids that your consumer processed.", under=SERVICE)
    ] = None
    id_from: Annotated[
        str | None,
        option(
            metavar="value|key|header:NAME|json:FIELD",
            help="Where a record keeps its id. Default: value, or key with --input.",
            under=SERVICE,
        ),
    ] = None
    ready_timeout: Annotated[
        str | None,
        option(metavar="SECONDS", help="How long to wait for your traffic. Default: 60.", under=SERVICE),
    ] = None
    recover_within: Annotated[
        str | None,
        option(
            metavar="SECONDS",
            help="How long your service may take to work again after a failover. Default: 180.",
            under=SERVICE,
        ),
    ] = None
    input: Annotated[
        str | None, option(metavar="TOPIC", help="A pipeline's input, which kafkalab feeds.", under=SERVICE)
    ] = None
    output: Annotated[
        list[str] | None,
        option(metavar="TOPIC", help="Where each input must give its records. Repeatable.", under=SERVICE),
    ] = None
    feed: Annotated[
        str | None,
        option(
            metavar="TEMPLATE|@FILE",
            help='The value of each input, with {id} in it. Default: {"id": "{id}"}.',
            under=SERVICE,
        ),
    ] = None
    instances: Annotated[
        int | None,
        option(metavar="N", help="How many copies of your program run. Default: 1.", under=SERVICE),
    ] = None
    scale: Annotated[
        list[str] | None,
        option(
            metavar="PROCESS=N",
            help="How many copies of a system file's process run. Repeatable.",
            under=SERVICE,
        ),
    ] = None

    def options(self, command: tuple[str, ...] | None) -> "Description":
        """`command` is what follows --."""
        from kafkalab.system.file import described
        from kafkalab.system.parts import program

        if command == ():
            raise UsageError("there is no command after --", "name your program, or leave out the --")
        ready, within, allowed = self.ready_timeout, self.recover_within, ",".join(self.allow_unchecked or ())
        return described(
            self.system,
            pairs(self.scale or (), "--scale", "worker=2"),
            processes=program(command or (), 1 if self.instances is None else self.instances),
            topics=tuple(dict.fromkeys(self.topic or ())),
            groups=tuple(dict.fromkeys(self.group or ())),
            acked=self.acked,
            seen=self.seen,
            id_from=self.id_from,
            ready_timeout=None if ready is None else seconds("--ready-timeout", ready),
            recover_within=None if within is None else seconds("--recover-within", within),
            guarantee=self.guarantee,
            tap=False if self.no_tap else None,
            input=self.input,
            outputs=tuple(dict.fromkeys(self.output or ())),
            feed=self.feed,
            ordered=self.ordered or None,
            allow_unchecked=tuple(name.strip() for name in allowed.split(","))
            if self.allow_unchecked
            else (),
        )


def ask_before_calling(client: "Description | None", *, yes: bool) -> None:
    hosts = client.remote_hosts if client else ()
    ask_first(
        "kafkalab will send test inputs or requests to these hosts, which are not this machine:",
        hosts,
        yes=yes,
    )


def refuse_strays(words: Sequence[str], command: str) -> None:
    for word in words:
        raise UsageError(
            f'{command} has no use for "{word}"', f"if it is your program, put -- before it: -- {word}"
        )


def seconds(flag: str, text: str) -> float:
    from kafkalab.forms.units import seconds_in

    if not (found := seconds_in(text) or seconds_in(f"{text}s")):
        raise UsageError(f'{flag} cannot be "{text}"', "give seconds, like 90, 90s or 2m")
    return found


def repeating_arguments(cluster: ClusterFlags, where: LabFlags, client: "Description | None") -> list[str]:
    """What the command that repeats a run needs, beyond the cluster's shape."""
    return cluster.origin() + where.arguments() + (service_arguments(client) if client else [])


def service_arguments(client: "Description") -> list[str]:
    """The end of a command that gives these options again."""
    from kafkalab.system.file import described

    usual, command = described(client.file), client.recorded().command
    flags: list[tuple[str, object]] = [
        ("--system", client.file),
        *(("--topic", name) for name in client.topics if client.topics != usual.topics),
        *(("--group", name) for name in client.groups if client.groups != usual.groups),
        ("--input", client.input),
        *(("--output", name) for name in client.outputs),
        ("--feed", client.feed),
        ("--instances", command and client.instances != 1 and client.instances),
        *(
            ("--scale", f"{each.name}={each.instances}")
            for each in client.processes
            if client.file and each not in usual.processes
        ),
        ("--acked", client.acked),
        ("--seen", client.seen),
        ("--id-from", client.id_from),
        ("--guarantee", client.guarantee != usual.guarantee and client.guarantee),
        (
            "--allow-unchecked",
            client.allow_unchecked != usual.allow_unchecked and ",".join(client.allow_unchecked),
        ),
        ("--ready-timeout", client.ready_timeout != usual.ready_timeout and f"{client.ready_timeout:g}"),
        ("--recover-within", client.recover_within != usual.recover_within and f"{client.recover_within:g}"),
    ]
    words = [word for flag, value in flags if value for word in (flag, str(value))]
    words += [] if client.tap else ["--no-tap"]
    words += ["--ordered"] if client.ordered else []
    return [*words, "--", *command] if command else words
