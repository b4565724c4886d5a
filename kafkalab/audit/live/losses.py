"""What stops if each node, each machine and each rack is lost now.

A loss changes only the partitions that it has in their ISRs. So each partition is visited once, and the work
grows with the replicas and not with the brokers.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from kafkalab.audit.live.cluster import INTERNAL, Fate, LiveCluster
from kafkalab.model.uses import Use


@dataclass(frozen=True)
class Loss:
    """`stopped` counts the partitions of each topic that meet each fate, and do not already.

    `quorum` is whether a majority of the voters is left, or None when that cannot be known.
    """

    label: str
    ids: frozenset[int]
    quorum: bool | None
    rack: str | None = None
    stopped: defaultdict[Fate, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    machine: str | None = None

    @property
    def harmless(self) -> bool:
        return not self.stopped and self.quorum is not False


def losses(cluster: LiveCluster) -> tuple[Loss, ...]:
    """The first is the loss of nothing, and holds what has stopped already."""
    quorum = cluster.snapshot.quorum
    up = cluster.racks.keys() | (quorum.following if quorum else ())
    now = loss_of(cluster, "nothing", set())
    nodes = {each: loss_of(cluster, node.name, {each}) for each, node in cluster.nodes.items() if each in up}
    zones, machines = cluster.zones, cluster.snapshot.machines
    racks = {rack: loss_of(cluster, f"rack {rack}", ids, rack) for rack, ids in sharing(zones).items()}
    shared = {
        name: replace(loss_of(cluster, f"machine {name}", ids), machine=name)
        for name, ids in sharing(machines).items()
    }
    for topic in cluster.snapshot.topics:
        for partition in topic.partitions:
            if before := cluster.fate(topic, partition, (), True):
                now.stopped[before][topic.name] += 1
            touched = [nodes[each] for each in partition.isr]
            for places, groups in ((zones, racks), (machines, shared)):
                touched += [groups[place] for place in {places.get(each) for each in partition.isr} if place]
            for loss in touched:
                after = cluster.fate(topic, partition, loss.ids, loss.quorum is not False)
                if after and after != before:
                    loss.stopped[after][topic.name] += 1
    return now, *nodes.values(), *shared.values(), *racks.values()


def sharing(places: Mapping[int, str]) -> dict[str, set[int]]:
    """The nodes in each place."""
    return {
        place: {each for each in places if places[each] == place} for place in sorted(set(places.values()))
    }


def loss_of(cluster: LiveCluster, label: str, ids: set[int], rack: str | None = None) -> Loss:
    spare, quorum = cluster.spare_voters(ids), cluster.snapshot.quorum
    if spare is None or quorum is None:
        return Loss(label, frozenset(ids), None, rack)
    # A controller that is no broker may be in any rack.
    unplaced = sum(voter not in cluster.zones for voter in quorum.following) if rack else 0
    return Loss(label, frozenset(ids), None if 0 <= spare < unplaced else spare >= 0, rack)


def stops(cluster: LiveCluster, loss: Loss) -> dict[Use, dict[Fate, Counter[str]]]:
    """For each use that stops on some topic: how, and on how many partitions of which topics."""
    found: dict[Use, dict[Fate, Counter[str]]] = {}
    for fate, topics in loss.stopped.items():
        uses = [Use.SAFE_WRITES]
        uses += [Use.FAST_WRITES] if fate is Fate.OFFLINE else []
        uses += [Use.READS] if cluster.caps or fate is not Fate.REFUSED else []
        for name, count in topics.items():
            for use in [INTERNAL[name]] if name in INTERNAL else uses:
                found.setdefault(use, {}).setdefault(fate, Counter())[name] = count
    return {use: found[use] for use in Use if use in found}
