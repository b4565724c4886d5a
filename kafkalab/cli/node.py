"""`kafkalab node`: the faults, by hand."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from kafkalab.cli.changes import RunbookFile, changing
from kafkalab.cli.flags import LabFlags, grouped, option
from kafkalab.cli.terminal import progress, say
from kafkalab.errors import UsageError

if TYPE_CHECKING:
    from kafkalab.lab.live import LiveLab
    from kafkalab.run.steps.targets import Targets

app = typer.Typer(
    help="Break and mend nodes by hand.", epilog="Example: kafkalab node kill broker-1", no_args_is_help=True
)

NodeWords = Annotated[
    list[str],
    typer.Argument(
        metavar="NODE...",
        help="Names like broker-1, a rack, all, brokers, quorum, controller, or with --topic leader and followers.",
    ),
]
OfTopic = Annotated[
    str | None, option("--topic", metavar="NAME", help="The topic that leader and follower speak of.")
]
Peers = Annotated[
    list[str] | None,
    option("--from", metavar="NODE", help="Nodes, quorum or clients. Default: cluster. Repeatable."),
]


def _plain(verb: str, done: str, summary: str, example: str, *, with_topic: bool = True) -> None:
    """Add the command of a fault that needs nothing but its nodes."""

    def on_any(where: LabFlags, nodes: NodeWords, topic: OfTopic = None) -> None:
        _make(where, verb, nodes, done, topic)

    def on_named(where: LabFlags, nodes: NodeWords) -> None:
        _make(where, verb, nodes, done)

    add_command = app.command(verb, help=summary, epilog=f"Example: kafkalab node {verb} {example}")
    add_command(grouped(on_any if with_topic else on_named))


_plain("stop", "stopped", "Stop nodes cleanly, with SIGTERM.", "broker-1")
_plain("kill", "killed", "Kill nodes, with SIGKILL.", "leader --topic orders")
_plain("start", "started", "Start nodes that are down, and wait until they serve.", "all", with_topic=False)
_plain("restart", "restarted", "Stop nodes cleanly, and start them again.", "broker-2")
_plain("pause", "paused", "Freeze nodes, as a long garbage collection would.", "controller")
_plain("resume", "resumed", "Let paused nodes run again.", "all", with_topic=False)


@app.command(epilog="Example: kafkalab node cut broker-1 --from broker-2")
@grouped
def cut(
    where: LabFlags,
    nodes: NodeWords,
    peers: Peers = None,
    one_way: Annotated[bool, typer.Option("--one-way", help="Spare what the other side opens.")] = False,
    topic: OfTopic = None,
) -> None:
    """Cut nodes off. Unless told otherwise, the cut goes both ways, and clients still reach them."""
    words = _peer_words(peers)
    done = f"cut {'one way ' if one_way else ''}from {', '.join(words)}:"
    _make(where, "cut", nodes, done, topic, {"from": words, "one_way": one_way})


app.command(
    "isolate", help="Cut nodes off from all other nodes.", epilog="Example: kafkalab node isolate broker-1"
)(cut)


@app.command(epilog="Example: kafkalab node delay broker-2 --by 200ms")
@grouped
def delay(
    where: LabFlags,
    nodes: NodeWords,
    by: Annotated[str, option(metavar="TIME", help="What each round trip gains, from 1ms to 60s.")],
    peers: Peers = None,
    topic: OfTopic = None,
) -> None:
    """Add latency to the links of nodes. Unless told otherwise, clients are not delayed."""
    from kafkalab.forms.units import DELAY_RANGE, seconds_in

    if (seconds := seconds_in(by)) is None:
        raise UsageError(f'--by cannot be "{by}"', DELAY_RANGE)
    words = _peer_words(peers)
    done = f"delayed by {by} to {', '.join(words)}:"
    _make(where, "delay", nodes, done, topic, {"from": words, "by": seconds})


@app.command(epilog="Example: kafkalab node throttle broker-2 --to 50000")
@grouped
def throttle(
    where: LabFlags,
    nodes: NodeWords,
    to: Annotated[int, typer.Option(min=1, metavar="BYTES", help="Bytes a second.")],
    topic: OfTopic = None,
) -> None:
    """Limit how fast brokers copy from their leaders."""
    _make(where, "throttle", nodes, "throttled", topic, {"to": to})


_plain("mute", "muted", "Let clients' requests arrive, and lose the answers.", "broker-1")


@app.command(epilog="Example: kafkalab node heal")
@grouped
def heal(
    where: LabFlags,
    nodes: Annotated[
        list[str] | None, typer.Argument(metavar="[NODE]...", help="Default: all.", show_default=False)
    ] = None,
) -> None:
    """End the network faults of nodes. It starts nothing."""
    _make(where, "heal", nodes or ["all"], "healed")


_plain("wipe", "wiped", "Empty the disks of nodes that are down.", "broker-3", with_topic=False)


@app.command(epilog="Example: kafkalab node lose-tail broker-1 --topic orders --keep 20%")
@grouped
def lose_tail(
    where: LabFlags,
    nodes: NodeWords,
    topic: Annotated[str, option("--topic", metavar="NAME", help="The topic whose log is cut short.")],
    keep: Annotated[str, option(metavar="PERCENT", help="How much of the log is left.")],
) -> None:
    """A power cut: shorten a topic's log on brokers that were killed."""
    if not keep.removesuffix("%").isdecimal():
        raise UsageError(f'--keep cannot be "{keep}"', "give a percentage, like 20%")
    share = int(keep.removesuffix("%")) / 100
    _make(where, "lose_tail", nodes, "shortened the log of", settings={"keep": share}, topics=[topic])


@app.command(epilog="Example: kafkalab node fail-disk leader --topic orders")
@grouped
def fail_disk(where: LabFlags, nodes: NodeWords, topic: OfTopic = None) -> None:
    """Fail a log directory of brokers. It is the one that holds --topic, or any. A restart repairs it."""
    _make(where, "fail_disk", nodes, "failed a disk of", topic, topics=[topic] if topic else [])


@app.command(epilog="Example: kafkalab node add")
@grouped
def add(
    where: LabFlags,
    rack: Annotated[str | None, option(metavar="NAME", help="Default: the smallest.")] = None,
    controller: Annotated[bool, option("--controller", help="Add a controller to a dynamic quorum.")] = False,
) -> None:
    """Add a broker. Nothing moves to it until a reassignment."""
    from kafkalab.api.lab import Lab

    if controller and rack:
        raise UsageError(
            "--rack is for a broker", "leave it out: a controller joins the rack that has the fewest"
        )
    lab = Lab(where.lab())
    if controller:
        say(f"added {lab.add_controller().name}")
    else:
        say(f"added {lab.add_broker(rack=rack).name}; bootstrap is now {lab.bootstrap}")


@app.command(epilog="Example: kafkalab node remove broker-4")
@grouped
def remove(
    where: LabFlags,
    node: Annotated[str, typer.Argument(metavar="NODE", help="A name, such as broker-2.")],
    runbook: RunbookFile = None,
) -> None:
    """Retire a broker, after moving its replicas. Or take a controller out of a dynamic quorum."""
    from kafkalab.lab.changes import membership

    lab = where.lab()
    origin = lab.state.options.origin
    with changing(lab, "remove", runbook) as reshaper:
        membership.remove(reshaper, origin.lab_name(node) if origin else node)
    say(f"removed {node}; bootstrap is now {lab.blueprint.bootstrap}")


@app.command(epilog="Example: kafkalab node logs broker-1 --tail 50")
@grouped
def logs(
    where: LabFlags,
    node: Annotated[str, typer.Argument(metavar="NODE", help="A name, such as broker-2.")],
    tail: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the last N lines.")] = None,
) -> None:
    """Print a node's log."""
    from kafkalab.api.lab import Lab

    say("\n".join(Lab(where.lab()).node(node).logs().splitlines()[-(tail or 0) :]))


def _peer_words(peers: list[str] | None) -> list[str]:
    return [word.strip() for peer in peers or ["cluster"] for word in peer.split(",")]


def _targets(lab: "LiveLab", words: Sequence[str], topic: str | None) -> "Targets":
    from kafkalab.lab import topics
    from kafkalab.run.steps.targets import Targets

    for word in words:
        if word in ("leader", "follower", "followers", "leader-rack") and topic is None:
            raise UsageError(f'"{word}" needs a topic', "add --topic NAME")
        if word == "coordinator":
            raise UsageError('"coordinator" needs a group, which only a scenario has', "name the broker")
    if topic:
        topics.partitions(lab, topic)
    return Targets.by_hand(lab, (topic or "", 0))


def _make(
    where: LabFlags,
    verb: str,
    words: list[str],
    done: str,
    topic: str | None = None,
    settings: Mapping[str, object] | None = None,
    topics: Sequence[str] = (),
) -> None:
    """`settings` are the fault's other keys. `topic` is what `leader` speaks of, and `topics` what it acts on."""
    from kafkalab.faults.base import DiskFault
    from kafkalab.faults.kinds import FAULTS
    from kafkalab.lab import health
    from kafkalab.lab.injector import Injector

    def hung(name: str) -> None:
        progress(f"warning: {name} did not stop in time, and was killed; a broker's shutdown needs a quorum")

    lab, fault = where.lab(), FAULTS[verb].of(settings or {})
    if "clients" in words:
        command = "delay NODE --by TIME" if verb == "delay" else "cut NODE"
        raise UsageError(
            '"clients" is no node', f"name them as the other side: kafkalab node {command} --from clients"
        )
    with lab.locked():
        among = fault.parts()[0].among
        nodes = _targets(lab, words, topic).nodes(words, among)
        if not nodes:
            say(f"none of these nodes is {' or '.join(among)}")
            raise typer.Exit
        # The disks of an attached project are never touched.
        if not fault.mends and not isinstance(fault, DiskFault):
            where.consent(lab, [node.name for node in nodes], f"will {fault.doing or verb}")
        fault = fault.resolved(lambda peers: _targets(lab, peers, topic).resolve(peers), nodes)
        Injector(lab, hung=hung).apply(fault, nodes, topics)
        # Whoever starts the last node that is down expects the next command to find full ISRs.
        whole = fault.parts()[-1].verb == "start" and not lab.state.down and not lab.state.network
        if whole and (sick := health.sickness(lab, lab.within)):
            progress(f"warning: {sick}")
    say(f"{done} {', '.join(node.name for node in nodes)}")
