"""Whether some nodes can be stopped now.

They can if the quorum keeps its majority, and every partition with a replica on them still takes acks=all writes.
One that refuses writes already cannot spare any replica: even one that is behind may be the first to catch up.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from kafkalab.audit.findings import Finding, Severity, error, worst_first
from kafkalab.audit.live import cluster_checks
from kafkalab.audit.live.cluster import LiveCluster
from kafkalab.audit.live.losses import Loss, loss_of, sharing
from kafkalab.errors import UsageError, suggest
from kafkalab.phrases import listed
from kafkalab.spec.snapshot import Snapshot
from kafkalab.spec.targets import RACK_PREFIX


@dataclass(frozen=True)
class Stopping:
    """`loss` has what would not work afterwards, of all that these nodes serve. `findings` have what is unknown."""

    cluster: LiveCluster
    loss: Loss
    findings: tuple[Finding, ...]

    @property
    def takes_a_voter(self) -> bool:
        return any(self.cluster.nodes[each].votes for each in self.loss.ids)

    @property
    def passed(self) -> bool:
        return self.loss.harmless and not any(each.severity is Severity.ERROR for each in self.findings)


def assess_stop(snapshot: Snapshot, words: Sequence[str], allowed: Collection[str] = ()) -> Stopping:
    """`words` name nodes or racks."""
    cluster = LiveCluster(snapshot, allowed)
    meant = {word: _meant(cluster, word) for word in words}
    ids = {each for _, own in meant.values() for each in own}
    rack = next((label for label, _ in meant.values() if label.startswith("rack ")), None)
    loss = loss_of(cluster, listed((label for label, _ in meant.values()), len(meant)), ids, rack)
    up = ids & cluster.racks.keys()
    for topic in snapshot.topics:
        for partition in (each for each in topic.partitions if not up.isdisjoint(each.replicas)):
            if fate := cluster.fate(topic, partition, ids, loss.quorum is not False):
                loss.stopped[fate][topic.name] += 1
    found = [*cluster_checks.gaps(cluster)]
    if snapshot.quorum and loss.quorum is None:
        found.append(cluster_checks.unplaced_voters(cluster))
    if rack and (unplaced := [cluster.nodes[each].name for each, own in cluster.racks.items() if not own]):
        message = f"No rack is known for {listed(unplaced)}, which may be in {rack} too."
        found.append(error("no-racks", cluster.place, message, "name the brokers to stop"))
    if len(up) == len(cluster.racks):
        found.append(
            error("no-broker-left", cluster.place, "No broker would be left.", "stop fewer at a time")
        )
    return Stopping(cluster, loss, worst_first(found))


def _meant(cluster: LiveCluster, word: str) -> tuple[str, set[int]]:
    """Its words, and its nodes."""
    if word in cluster.zones.values() and word in map(str, cluster.nodes):
        raise UsageError(
            f'"{word}" is both a rack and a node', f"write {RACK_PREFIX}{word}, or the node's name"
        )
    for number, node in cluster.nodes.items():
        if word.lower() in (str(number), node.name, *(f"{role}-{number}" for role in node.roles)):
            return node.name, {number}
    racks, machines = sharing(cluster.zones), sharing(cluster.snapshot.machines)
    for rack in (word, word.removeprefix(RACK_PREFIX)):
        if rack in racks:
            return f"rack {rack}", racks[rack]
    if word in machines:
        return f"machine {word}", machines[word]
    known = [
        *(node.name for node in cluster.nodes.values()),
        *(RACK_PREFIX + rack for rack in racks),
        *machines,
    ]
    raise UsageError(f'the cluster has no node or rack "{word}"', suggest(word, known))
