"""Racks: whether Kafka can use them, and the loss of a whole one, for `--survive rack`."""

from collections.abc import Iterator, Sequence

from kafkalab.audit.findings import Finding, blocker, error, warning
from kafkalab.audit.nodes import RACK, Node
from kafkalab.audit.reading import Reading
from kafkalab.audit.survival import Outage
from kafkalab.model.uses import Use
from kafkalab.phrases import listed


def partly_set(reading: Reading[Node]) -> Iterator[Finding]:
    """KRaft puts the brokers that have no rack into one of their own."""
    bare = [node for node in reading.brokers if RACK not in node.settings]
    if (
        reading.mode == "zookeeper"
        and bare
        and any(node.rack for node in reading.brokers)
        and not reading.doubts
    ):
        message = (
            f"{RACK} is set on some brokers, and not on {listed(node.name for node in bare)}. "
            "With ZooKeeper, Kafka then refuses to place the replicas of any new topic."
        )
        yield blocker("partial-racks", bare[0].place(), message, f"set {RACK} on every broker, or on none")


def survives(reading: Reading[Node], outages: Sequence[Outage]) -> bool | None:
    """None when a broker's rack is not known."""
    if not all(node.rack for node in reading.brokers):
        return None
    return not any(outage.stops for outage in outages if outage.rack)


def check(reading: Reading[Node], outages: Sequence[Outage]) -> Iterator[Finding]:
    if unplaced := [node for node in reading.brokers if not node.rack]:
        message = f"The files do not tell the rack of {listed(node.name for node in unplaced)}."
        place = unplaced[0].place(RACK)
        yield error("no-racks", place, message, reading.rack_advice, setting=RACK)
        return
    for outage in outages:
        if outage.rack and outage.stops:
            held = [node for node in reading.nodes if node.rack == outage.rack]
            message = (
                f"Rack {outage.rack} holds {listed(node.name for node in held)}. "
                f"Its loss stops {listed((stop.use for stop in outage.stops), most=len(Use))}."
            )
            advice = (
                "spread the brokers and the quorum over three racks, with a factor of 3 and a min ISR of 2"
            )
            yield error("rack-loss", held[0].place(RACK), message, advice, setting=RACK)
    if voters := [node for node in reading.quorum if not node.rack]:
        message = (
            f"The files do not tell the rack of {listed(node.name for node in voters)}, "
            "so whether the quorum outlives a rack was not checked."
        )
        advice = "see that no rack holds half of the quorum"
        yield warning("unchecked-quorum", voters[0].place(RACK), message, advice)
