"""`kafkalab topic`. Flags are named as in Kafka's own tools."""

from typing import TYPE_CHECKING, Annotated

import typer

from kafkalab.cli.flags import AsJson, Name, named_lab, option, pairs
from kafkalab.cli.terminal import Cell, number, print_json, progress, say, table
from kafkalab.errors import KafkalabError, UsageError

if TYPE_CHECKING:
    from kafkalab.api.lab import Lab
    from kafkalab.lab.live import LiveLab

app = typer.Typer(
    help="Create, inspect and change topics.",
    epilog="Example: kafkalab topic describe orders",
    no_args_is_help=True,
)

Positional = Annotated[
    str | None, typer.Argument(metavar="TOPIC", help="The topic's name.", show_default=False)
]
Flagged = Annotated[
    str | None, option("--topic", metavar="TOPIC", help="The topic, as Kafka's tools take it.")
]
LabAddress = Annotated[
    str | None,
    option("--bootstrap-server", metavar="HOST:PORT", help="Choose the lab by a broker's address."),
]
Config = Annotated[
    list[str] | None,
    option("--config", "--add-config", metavar="KEY=VALUE", help="A topic setting. Repeatable."),
]
MinIsr = Annotated[
    int | None, option("--min-isr", "--min-insync-replicas", metavar="N", help="min.insync.replicas.")
]
Partition = Annotated[int | None, option(metavar="N", help="Only this partition.")]


@app.command(epilog="Example: kafkalab topic create orders --partitions 3 --replication-factor 3")
def create(
    topic: Positional = None,
    flagged: Flagged = None,
    partitions: Annotated[int | None, option(metavar="N", help="Default: the cluster's, which is 1.")] = None,
    replication_factor: Annotated[
        int | None, option("--replication-factor", "--rf", metavar="N", help="Default: the cluster's.")
    ] = None,
    min_isr: MinIsr = None,
    config: Config = None,
    replica_assignment: Annotated[
        str | None, option(metavar="1:2:3,2:3:1", help="Each partition's brokers, leader first.")
    ] = None,
    name: Name = None,
    bootstrap_server: LabAddress = None,
) -> None:
    """Create a topic, and wait until it has leaders."""
    from kafkalab.lab import topics

    topic, lab = topic_named(topic, flagged), lab_at(name, bootstrap_server)
    if replica_assignment and (partitions or replication_factor):
        raise UsageError(
            "--replica-assignment gives the partitions and the factor itself", "leave out the others"
        )
    assignment = [_brokers(lab, part) for part in replica_assignment.split(",")] if replica_assignment else []
    topics.create(lab, topic, partitions, replication_factor, _settings(config, min_isr), assignment)
    _describe(lab, [topic], None, as_json=False)


@app.command(epilog="Example: kafkalab topic describe orders --via broker-2")
def describe(
    topic: Positional = None,
    flagged: Flagged = None,
    via: Annotated[
        str | None, option(metavar="BROKER", help="This one broker's view, however stale.")
    ] = None,
    as_json: AsJson = False,
    name: Name = None,
    bootstrap_server: LabAddress = None,
) -> None:
    """Show a topic's partitions, or every topic's.

    Each has its leader, replicas, ISR and high watermark, and each replica's log end and bytes.
    """
    lab = lab_at(name, bootstrap_server)
    names = [topic_named(topic, flagged)] if topic or flagged else [each.name for each in _api(lab).topics()]
    _describe(lab, names, via, as_json=as_json)


@app.command("list", epilog="Example: kafkalab topic list")
def list_topics(name: Name = None, bootstrap_server: LabAddress = None) -> None:
    """Print the topics' names."""
    for topic in _api(lab_at(name, bootstrap_server)).topics():
        say(topic.name)


@app.command(epilog="Example: kafkalab topic alter orders --min-isr 3")
def alter(
    topic: Positional = None,
    flagged: Flagged = None,
    partitions: Annotated[
        int | None, typer.Option(min=1, max=32767, metavar="N", help="Grow to N partitions.")
    ] = None,
    min_isr: MinIsr = None,
    config: Config = None,
    delete_config: Annotated[
        list[str] | None, option(metavar="KEY", help="Back to the cluster's default.")
    ] = None,
    name: Name = None,
    bootstrap_server: LabAddress = None,
) -> None:
    """Change a topic's settings, or add partitions."""
    from kafkalab.lab import topics

    topic, lab = topic_named(topic, flagged), lab_at(name, bootstrap_server)
    changes = {**_settings(config, min_isr), **dict.fromkeys(delete_config or ())}
    if not changes and not partitions:
        raise UsageError("there is nothing to change", "give --min-isr, --config or --partitions")
    if changes:
        _api(lab).topic(topic).configure(changes)
    if partitions:
        lab.admin.add_partitions(topic, partitions)
        topics.wait_until_led(lab, topic, partitions)
    _describe(lab, [topic], None, as_json=False)


@app.command(epilog="Example: kafkalab topic delete orders")
def delete(
    topic: Positional = None, flagged: Flagged = None, name: Name = None, bootstrap_server: LabAddress = None
) -> None:
    """Delete a topic and its records."""
    found = _api(lab_at(name, bootstrap_server)).topic(topic_named(topic, flagged))
    found.delete()
    say(f"deleted {found.name}")


@app.command(epilog="Example: kafkalab topic elect orders --election-type preferred")
def elect(
    topic: Positional = None,
    flagged: Flagged = None,
    election_type: Annotated[
        str, typer.Option(metavar="preferred|unclean", help="An unclean one can lose records.")
    ] = "preferred",
    partition: Partition = None,
    name: Name = None,
    bootstrap_server: LabAddress = None,
) -> None:
    """Hold a leader election."""
    lab = lab_at(name, bootstrap_server)
    found = _api(lab).topic(topic_named(topic, flagged))
    if election_type.lower() not in ("preferred", "unclean"):
        raise UsageError(f'there is no "{election_type}" election', "choose from: preferred, unclean")
    preferred = election_type.lower() == "preferred"
    found.elect("preferred" if preferred else "unclean", partition=partition)
    for each in range(len(found.describe())) if partition is None else [partition]:
        found.wait_for(leader=found.replicas(each)[0] if preferred else found.leader(each), partition=each)
    _describe(lab, [found.name], None, as_json=False)


@app.command(epilog="Example: kafkalab topic reassign orders --from broker-1 --to broker-4")
def reassign(
    topic: Positional = None,
    flagged: Flagged = None,
    old: Annotated[
        str | None, option("--from", metavar="BROKER", help="Move this broker's replicas...")
    ] = None,
    new: Annotated[str | None, option("--to", metavar="BROKER", help="...to this one.")] = None,
    replicas: Annotated[str | None, option(metavar="1,2,4", help="Or: the new replicas, in order.")] = None,
    partition: Partition = None,
    name: Name = None,
    bootstrap_server: LabAddress = None,
) -> None:
    """Move replicas to other brokers, and wait until they catch up."""
    from kafkalab.lab import topics

    lab = lab_at(name, bootstrap_server)
    found = _api(lab).topic(topic_named(topic, flagged))
    if replicas and not old and not new:
        numbers = range(len(found.describe())) if partition is None else [partition]
        moves = dict.fromkeys(numbers, _brokers(lab, replicas))
        lab.admin.reassign(found.name, moves)
    elif old and new and not replicas and partition is None:
        moves = topics.move_replicas(lab, found.name, lab.spec.node(old), lab.spec.node(new))
    else:
        raise UsageError(
            "say where the replicas go", "give --from and --to, or else --replicas and perhaps --partition"
        )
    progress("waiting for the new replicas to catch up; the move goes on after Ctrl-C")
    for each, brokers in moves.items():
        nodes = [_api(lab).node(lab.spec.name_of(broker)) for broker in brokers]
        found.wait_for(replicas=nodes, isr="all", partition=each, timeout=300)
    _describe(lab, [found.name], None, as_json=False)


def topic_named(positional: str | None, flagged: str | None) -> str:
    if (positional and flagged) or not (topic := positional or flagged):
        raise UsageError("name one topic", "give it as the first argument, or with --topic")
    return topic


def _api(lab: "LiveLab") -> "Lab":
    from kafkalab.api.lab import Lab

    return Lab(lab)


def lab_at(name: str | None, bootstrap: str | None) -> "LiveLab":
    from kafkalab.lab import lifecycle
    from kafkalab.lab.state import lab_names

    if bootstrap is None:
        return named_lab(name)
    asked = set(bootstrap.replace("localhost", "127.0.0.1").split(","))
    for each in [name] if name else lab_names():
        lab = lifecycle.find(each, progress)
        if lab and lab.traits.ours and asked & set(lab.blueprint.bootstrap.split(",")):
            return lab
    raise UsageError(
        f"no running lab has a broker at {bootstrap}", "`kafkalab status` shows a lab's bootstrap servers"
    )


def _brokers(lab: "LiveLab", text: str) -> list[int]:
    words = [word.strip() for word in text.replace(":", ",").split(",")]
    names = {str(node.id): node.name for node in lab.spec.brokers}
    return [
        lab.spec.node(names.get(word, f"broker-{word}") if word.isdecimal() else word).id for word in words
    ]


def _settings(config: list[str] | None, min_isr: int | None) -> dict[str, str]:
    given = [*(config or ()), *([] if min_isr is None else [f"min.insync.replicas={min_isr}"])]
    return pairs(given, "--config", "retention.ms=60000")


def _describe(lab: "LiveLab", names: list[str], via: str | None, *, as_json: bool) -> None:
    from contextlib import suppress
    from dataclasses import asdict

    from kafkalab.cli import status_view
    from kafkalab.lab.status import node_statuses

    api, sizes = _api(lab), {}
    described = {name: api.topic(name).describe(via=api.node(via) if via else None) for name in names}
    for broker in lab.askable():
        with suppress(KafkalabError):
            sizes[broker] = lab.admin.sizes(broker)
    minimums = lab.admin.min_isrs(names)
    down = set() if via else status_view.down_brokers(node_statuses(lab, lab.runtime.processes.states()))
    documents = []
    for name, partitions in described.items():
        held = [{r: sizes.get(r, {}).get((name, p.partition)) for r in p.replicas} for p in partitions]
        listed = [{**asdict(p), "bytes": size} for p, size in zip(partitions, held, strict=True)]
        documents.append({"name": name, "min_isr": minimums.get(name), "partitions": listed})
        if as_json:
            continue
        seen_by = f" · as {via} sees it" if via else ""
        say(
            (name, "bold"),
            f" · replication factor {len(partitions[0].replicas)}",
            f" · min.insync.replicas {number(minimums.get(name))}{seen_by}",
        )
        rows: list[list[Cell]] = [[*status_view.PARTITION_HEADINGS, "log ends", "bytes", ""]]
        for p, size in zip(partitions, held, strict=True):
            each = [
                " ".join(number(values[replica], "d") for replica in p.replicas)
                for values in (p.log_ends, size)
            ]
            flag = status_view.flagged(status_view.trouble(p, minimums.get(name), down))
            rows.append([*status_view.partition_cells(p), *each, flag])
        table(rows)
    if as_json:
        print_json({"via": via, "topics": documents})
    elif not names:
        say("there is no topic yet: create one with `kafkalab topic create orders`")
