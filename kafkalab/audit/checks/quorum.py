"""The size of the metadata quorum, and the ids of the nodes."""

from collections.abc import Iterator

from kafkalab.audit.findings import Finding, Severity, blocker, note
from kafkalab.audit.nodes import Node
from kafkalab.audit.reading import Reading
from kafkalab.compose_reader.documents import Located
from kafkalab.phrases import counted


def quorum_size(
    reading: Reading[Node], survive: int, place: Located, how: str, units: str
) -> Iterator[Finding]:
    """`how` ends the advice to run more voters. `units` is what this source makes nodes of, such as services."""
    voters = reading.quorum
    noun = "ZooKeeper server" if reading.mode == "zookeeper" else "controller"
    size, tolerated = len(voters), (len(voters) - 1) // 2
    severity = Severity.ERROR if tolerated < survive else Severity.WARNING
    wanted = 2 * max(survive, 1) + 1
    advice = f"run {wanted} {noun}s, {how}"
    if size == 1 and len(reading.brokers) > 1:
        message = (
            f"{voters[0].name} is the only {noun}. While it is down writes go on, but nothing fails over."
        )
        yield Finding(severity, "single-metadata-node", place, message, advice)
    elif size % 2 == 0:
        message = (
            f"A majority of {size} {noun}s is {size // 2 + 1}, "
            f"so they survive no more failures than {size - 1}."
        )
        if tolerated >= survive:
            advice = f"run {size + 1} of them" + (f", or {size - 1}" if size > 2 else "")
        yield Finding(severity, "even-quorum", place, message, advice)
    elif tolerated < survive and size > 1:
        message = f"{size} {noun}s keep a majority through {counted(tolerated, 'failure')}, not {survive}."
        yield Finding(severity, "small-quorum", place, message, advice)
    combined = sum(node.is_broker for node in voters)
    if size > 2 and combined > tolerated:
        message = (
            f"Killing {tolerated + 1} of the brokers can take the quorum with them. "
            "Clients then see timeouts, not NotEnoughReplicas."
        )
        advice = f"run the controllers as {units} of their own, if you want to test that error"
        yield note("combined-quorum", voters[0].place("process.roles"), message, advice)


def duplicate_ids(reading: Reading[Node], advice: str) -> Iterator[Finding]:
    seen: dict[tuple[bool, int], Node] = {}
    for node in reading.nodes:
        first = node if node.id is None else seen.setdefault((node.is_zookeeper, node.id), node)
        if first is not node:
            message = (
                f"{first.name} and {node.name} both have the id {node.id}, so only one of them can join."
            )
            place = node.place("node.id", "broker.id", "myid")
            yield blocker("duplicate-id", place, message, advice)
            return
