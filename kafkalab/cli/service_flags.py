"""The flags that describe a user's service."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kafkalab.cli.flags import flag_group, option
from kafkalab.errors import UsageError

if TYPE_CHECKING:
    from kafkalab.run.client.options import ClientOptions

SERVICE = "Your service"


@flag_group
@dataclass(frozen=True)
class ServiceFlags:
    topic: Annotated[
        list[str] | None, option(metavar="NAME", help="A topic of your service. Repeatable.", under=SERVICE)
    ] = None
    group: Annotated[
        list[str] | None,
        option(metavar="ID", help="A consumer group of your service. Repeatable.", under=SERVICE),
    ] = None
    guarantee: Annotated[
        str,
        typer.Option(
            metavar="at-least-once|exactly-once",
            help="What your service promises. Under exactly-once, a duplicate fails the run.",
            rich_help_panel=SERVICE,
        ),
    ] = "at-least-once"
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
        str,
        typer.Option(metavar="SECONDS", help="How long to wait for your traffic.", rich_help_panel=SERVICE),
    ] = "60"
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

    def options(self, command: tuple[str, ...] | None) -> "ClientOptions | None":
        """`command` is what follows --. None if there is no service."""
        from kafkalab.run.client.options import RECOVER_WITHIN, ClientOptions

        if command == ():
            raise UsageError("there is no command after --", "name your program, or leave out the --")
        given = self.recover_within
        client = ClientOptions(
            command or (),
            tuple(dict.fromkeys(self.topic or ())),
            tuple(dict.fromkeys(self.group or ())),
            self.acked,
            self.seen,
            self.id_from,
            seconds("--ready-timeout", self.ready_timeout),
            RECOVER_WITHIN if given is None else seconds("--recover-within", given),
            self.guarantee,
            not self.no_tap,
            self.input,
            tuple(dict.fromkeys(self.output or ())),
            self.feed,
            1 if self.instances is None else self.instances,
        )
        return client if client.names_a_service else None

    def require_unused(self) -> None:
        """Where there is no service."""
        used = {
            "--no-tap": self.no_tap,
            "--guarantee": self.guarantee != ServiceFlags.guarantee,
            "--recover-within": self.recover_within is not None,
        }
        if flag := next((flag for flag, given in used.items() if given), None):
            raise UsageError(
                f"{flag} is about your service, and none is given",
                "give its program after --, or add --topic NAME",
            )


def seconds(flag: str, text: str) -> float:
    found = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?(ms|s|m|h)?", text)
    if not found or not float(found[1]):
        raise UsageError(f'{flag} cannot be "{text}"', "give seconds, like 90, 90s or 2m")
    return float(found[1]) * {"ms": 0.001, "m": 60, "h": 3600}.get(found[2], 1)


def service_arguments(client: "ClientOptions") -> list[str]:
    """The end of a command that gives these options again."""
    usual = type(client)()
    flags: list[tuple[str, object]] = [
        *(("--topic", name) for name in client.topics),
        *(("--group", name) for name in client.groups),
        ("--input", client.input),
        *(("--output", name) for name in client.outputs),
        ("--feed", client.feed),
        ("--instances", client.instances != usual.instances and client.instances),
        ("--acked", client.acked),
        ("--seen", client.seen),
        ("--id-from", client.id_from),
        ("--guarantee", client.guarantee != usual.guarantee and client.guarantee),
        ("--ready-timeout", client.ready_timeout != usual.ready_timeout and f"{client.ready_timeout:g}"),
        ("--recover-within", client.recover_within != usual.recover_within and f"{client.recover_within:g}"),
    ]
    words = [word for flag, value in flags if value for word in (flag, str(value))]
    words += [] if client.tap else ["--no-tap"]
    return [*words, "--", *client.command] if client.command else words
