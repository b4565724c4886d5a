"""`kafkalab node`: the faults, by hand."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from kafkalab.cli.flags import LabFlags, grouped, option
from kafkalab.cli.terminal import progress, say
from kafkalab.errors import UsageError

if TYPE_CHECKING:
    from kafkalab.lab.faults import Faults
    from kafkalab.lab.live import LiveLab
    from kafkalab.run.targets import Targets
    from kafkalab.spec.cluster import NodeSpec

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
_UP = ("running",)


@app.command(epilog="Example: kafkalab node stop broker-1")
@grouped
def stop(where: LabFlags, nodes: NodeWords, topic: OfTopic = None) -> None:
    """Stop nodes cleanly, with SIGTERM."""
    with _acting(where, nodes, topic, _UP, "stop", "stopped") as (faults, found):
        _stop(faults, found)


@app.command(epilog="Example: kafkalab node kill leader --topic orders")
@grouped
def kill(where: LabFlags, nodes: NodeWords, topic: OfTopic = None) -> None:
    """Kill nodes, with SIGKILL."""
    with _acting(where, nodes, topic, ("running", "paused"), "kill", "killed") as (faults, found):
        faults.kill(found)


@app.command(epilog="Example: kafkalab node start all")
@grouped
def start(where: LabFlags, nodes: NodeWords) -> None:
    """Start nodes that are down, and wait until they serve."""
    with _acting(where, nodes, None, ("down",), None, "started") as (faults, found):
        _start(faults, found)


@app.command(epilog="Example: kafkalab node restart broker-2")
@grouped
def restart(where: LabFlags, nodes: NodeWords, topic: OfTopic = None) -> None:
    """Stop nodes cleanly, and start them again."""
    with _acting(where, nodes, topic, _UP, "restart", "restarted") as (faults, found):
        _stop(faults, found)
        _start(faults, found)


@app.command(epilog="Example: kafkalab node pause controller")
@grouped
def pause(where: LabFlags, nodes: NodeWords, topic: OfTopic = None) -> None:
    """Freeze nodes, as a long garbage collection would."""
    with _acting(where, nodes, topic, _UP, "pause", "paused") as (faults, found):
        faults.pause(found)


@app.command(epilog="Example: kafkalab node resume all")
@grouped
def resume(where: LabFlags, nodes: NodeWords) -> None:
    """Let paused nodes run again."""
    with _acting(where, nodes, None, ("paused",), None, "resumed") as (faults, found):
        faults.resume(found)


@app.command(epilog="Example: kafkalab node isolate broker-1 --from broker-2")
@grouped
def isolate(
    where: LabFlags,
    nodes: NodeWords,
    peers: Annotated[
        list[str] | None,
        option("--from", metavar="NODE", help="Nodes, quorum or clients. Default: cluster. Repeatable."),
    ] = None,
    topic: OfTopic = None,
) -> None:
    """Cut nodes off, in both directions. Unless told otherwise, clients still reach them."""
    words = [word for peer in peers or ["cluster"] for word in peer.split(",")]
    with _acting(where, nodes, topic, None, "cut off", f"cut from {', '.join(words)}:") as (faults, found):
        faults.cut(found, _targets(faults.lab, words, topic).resolve(words))


@app.command(epilog="Example: kafkalab node throttle broker-2 --to 50000")
@grouped
def throttle(
    where: LabFlags,
    nodes: NodeWords,
    to: Annotated[int, typer.Option(min=1, metavar="BYTES", help="Bytes a second.")],
    topic: OfTopic = None,
) -> None:
    """Limit how fast brokers copy from their leaders."""
    with _acting(where, nodes, topic, None, "throttle", "throttled") as (faults, found):
        faults.throttle(found, to)


@app.command(epilog="Example: kafkalab node mute broker-1")
@grouped
def mute(where: LabFlags, nodes: NodeWords, topic: OfTopic = None) -> None:
    """Let clients' requests arrive, and lose the answers."""
    with _acting(where, nodes, topic, None, "mute", "muted") as (faults, found):
        faults.mute(found)


@app.command(epilog="Example: kafkalab node heal")
@grouped
def heal(
    where: LabFlags,
    nodes: Annotated[
        list[str] | None, typer.Argument(metavar="[NODE]...", help="Default: all.", show_default=False)
    ] = None,
) -> None:
    """End the network faults of nodes. It starts nothing."""
    with _acting(where, nodes or ["all"], None, None, None, "healed") as (faults, found):
        faults.heal(found)


@app.command(epilog="Example: kafkalab node wipe broker-3")
@grouped
def wipe(where: LabFlags, nodes: NodeWords) -> None:
    """Empty the disks of nodes that are down."""
    with _acting(where, nodes, None, None, None, "wiped") as (faults, found):
        faults.wipe(found)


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
    with _acting(where, nodes, None, None, None, "shortened the log of") as (faults, found):
        faults.lose_tail(found, [topic], int(keep.removesuffix("%")) / 100)


@app.command(epilog="Example: kafkalab node add")
@grouped
def add(
    where: LabFlags, rack: Annotated[str | None, option(metavar="NAME", help="Default: the smallest.")] = None
) -> None:
    """Add a broker. Nothing moves to it until a reassignment."""
    from kafkalab.api.lab import Lab

    lab = Lab(where.lab())
    say(f"added {lab.add_broker(rack=rack).name}; bootstrap is now {lab.bootstrap}")


@app.command(epilog="Example: kafkalab node logs broker-1 --tail 50")
@grouped
def logs(
    where: LabFlags,
    node: Annotated[str, typer.Argument(metavar="NODE")],
    tail: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the last N lines.")] = None,
) -> None:
    """Print a node's log."""
    from kafkalab.api.lab import Lab

    say("\n".join(Lab(where.lab()).node(node).logs().splitlines()[-(tail or 0) :]))


def _stop(faults: "Faults", nodes: Sequence["NodeSpec"]) -> None:
    for name in faults.stop(nodes):
        progress(f"warning: {name} did not stop in time, and was killed; a broker's shutdown needs a quorum")


def _start(faults: "Faults", nodes: Sequence["NodeSpec"]) -> None:
    """Whoever starts the last node that is down expects the next command to find full ISRs."""
    from kafkalab.lab import health

    faults.start(nodes)
    lab = faults.lab
    if not lab.state.down and not lab.state.network and (sick := health.sickness(lab, lab.within)):
        progress(f"warning: {sick}")


def _targets(lab: "LiveLab", words: Sequence[str], topic: str | None) -> "Targets":
    from kafkalab.lab import topics
    from kafkalab.run.targets import Targets

    for word in words:
        if word in ("leader", "follower", "followers", "leader-rack") and topic is None:
            raise UsageError(f'"{word}" needs a topic', "add --topic NAME")
        if word == "coordinator":
            raise UsageError('"coordinator" needs a group, which only a scenario has', "name the broker")
    if topic:
        topics.partitions(lab, topic)
    return Targets.by_hand(lab, (topic or "", 0))


@contextmanager
def _acting(
    where: LabFlags,
    words: list[str],
    topic: str | None,
    states: Sequence[str] | None,
    harm: str | None,
    done: str,
) -> Iterator[tuple["Faults", list["NodeSpec"]]]:
    """`harm` is the verb to ask consent for, where a project is attached."""
    from kafkalab.lab.faults import Faults

    lab = where.lab()
    if "clients" in words:
        raise UsageError(
            '"clients" is no node', "to cut a node from them: kafkalab node isolate NODE --from clients"
        )
    with lab.locked():
        nodes = _targets(lab, words, topic).nodes(words, states)
        if not nodes:
            say(f"none of these nodes is {' or '.join(states or ())}")
            raise typer.Exit
        if harm:
            where.consent(lab, [node.name for node in nodes], f"will {harm}")
        yield Faults(lab), nodes
    say(f"{done} {', '.join(node.name for node in nodes)}")
