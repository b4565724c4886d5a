"""`kafkalab produce` and `consume`."""

import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from kafkalab.cli.flags import Name, named_lab, option
from kafkalab.cli.terminal import progress, reader_left, say, write_bytes
from kafkalab.cli.topic import Flagged, Positional, lab_at, topic_named
from kafkalab.errors import KafkalabError, UsageError
from kafkalab.phrases import printable

if TYPE_CHECKING:
    from kafkalab.spec.security import Security

BootstrapServers = Annotated[
    str | None,
    option(
        "--bootstrap-server", metavar="HOST:PORT", help="Start from these brokers. Default: all the lab's."
    ),
]


def produce(
    topic: Positional = None,
    values: Annotated[
        list[str] | None,
        typer.Argument(metavar="[VALUE]...", help="Default: each line of stdin.", show_default=False),
    ] = None,
    flagged: Flagged = None,
    acks: Annotated[
        str, typer.Option("--acks", "--request-required-acks", metavar="0|1|all", help="Who must have it.")
    ] = "all",
    key: Annotated[str | None, option("--key", metavar="KEY", help="The key of every record.")] = None,
    partition: Annotated[int | None, option(metavar="N", help="Default: by key, else each in turn.")] = None,
    via: Annotated[
        str | None, option(metavar="BROKER", help="Send to this broker, whether it leads or not.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=600, metavar="SECONDS", help="For each record.")
    ] = 10,
    name: Name = None,
    bootstrap_server: BootstrapServers = None,
) -> None:
    """Write records, one attempt each, and show Kafka's own answer. It stops at the first refusal.

    Example: kafkalab produce orders first second --acks all
    """
    from kafkalab.cluster.writing import Writer
    from kafkalab.phrases import counted
    from kafkalab.run.plan import parse_acks

    if flagged and topic:
        values, topic = [topic, *(values or ())], None
    topic, level = topic_named(topic, flagged), parse_acks(acks)
    chosen = None
    if via:
        lab = named_lab(name)
        if not (node := lab.spec.node(via)).is_broker:
            raise UsageError(f"{via} is no broker", "write through a broker")
        chosen = (node.id, lab.addresses("client")[node.id])
    if not values and sys.stdin.isatty():
        progress("one record a line; Ctrl-D ends")
    lines: Iterable[bytes] = (
        map(os.fsencode, values) if values else (line.rstrip(b"\r\n") for line in sys.stdin.buffer)
    )
    written = 0
    bootstrap, security = _way_in(name, bootstrap_server)
    with Writer(bootstrap, topic, level, timeout, chosen, security) as writer:
        if writer.created:
            progress(f"there was no topic {topic}, so Kafka created it with the cluster's defaults")
        try:
            for value in lines:
                receipt = writer.write(value, None if key is None else os.fsencode(key), partition)
                written += 1
                place = (
                    "sent, with no answer asked for" if receipt.offset is None else f"offset {receipt.offset}"
                )
                say(f"partition {receipt.partition} · {place} · broker {receipt.broker}")
        finally:
            if written > 1:
                progress(f"{counted(written, 'record')} written with acks={level}")


def consume(
    topic: Positional = None,
    flagged: Flagged = None,
    from_beginning: Annotated[
        bool, option("--from-beginning", help="Start at the first record, not the next.")
    ] = False,
    group: Annotated[str | None, option(metavar="ID", help="Join this group, and commit.")] = None,
    partition: Annotated[int | None, option(metavar="N", help="Only this partition.")] = None,
    max_messages: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after N records.")
    ] = None,
    timeout_ms: Annotated[
        int | None, typer.Option(min=1, metavar="MS", help="Stop after this long with no record.")
    ] = None,
    follow: Annotated[bool, option("--follow", "-f", help="Wait for more at the end of the topic.")] = False,
    offsets: Annotated[bool, option("--offsets", help="Put partition and offset before each value.")] = False,
    name: Name = None,
    bootstrap_server: BootstrapServers = None,
) -> None:
    """Print records. With --from-beginning or --group it stops at the end of the topic; otherwise it waits.

    Example: kafkalab consume orders --from-beginning
    """
    from contextlib import closing

    from kafkalab.cluster.writing import discover
    from kafkalab.workload.tailing import Tail, tail

    topic, (bootstrap, security) = topic_named(topic, flagged), _way_in(name, bootstrap_server)
    if group and partition is not None:
        raise UsageError("a group is given its partitions by Kafka", "use --group or --partition, not both")
    partitions = discover(bootstrap, topic, security).choose(partition)
    waits = follow or bool(max_messages) or not (from_beginning or group)
    if waits and not max_messages and not timeout_ms:
        progress("waiting for records; Ctrl-C ends")
    wanted = Tail(topic, partitions, group, from_beginning, waits, timeout_ms / 1000 if timeout_ms else None)
    with closing(tail(bootstrap, wanted, security)) as records:
        for count, record in enumerate(records, 1):
            value = b"null" if record.value is None else record.value
            if sys.stdout.isatty():
                value = printable(value.decode(errors="replace")).encode()
            place = f"{record.partition}\t{record.offset}\t".encode() if offsets else b""
            write_bytes(place + value + b"\n")
            if count == max_messages or reader_left():
                return


def _way_in(name: str | None, given: str | None) -> tuple[str, "Security | None"]:
    """Brokers that belong to no lab are taken to speak plain text."""
    try:
        lab = lab_at(name, given or None)
    except KafkalabError:
        if given:
            return given, None
        raise
    return given or lab.blueprint.bootstrap, lab.access.security
