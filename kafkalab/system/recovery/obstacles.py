"""Whether Kafka is ready for the user's service just now. Where it is not, the service is not blamed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kafkalab.cluster import groups
from kafkalab.faults.effects import Limit
from kafkalab.lab.live import LiveLab
from kafkalab.model.partition import has_quorum
from kafkalab.spec.views import Key, Situation


@dataclass(frozen=True)
class Obstacle:
    """Kafka may get over it by itself, within `patience` seconds of the fault."""

    text: str
    patience: float


class Needs:
    """The partitions that a service depends on. A client may wait on any one of them, and do nothing else.

    With `consumes` and no group, that is every partition of the offsets topic.
    """

    def __init__(
        self,
        lab: LiveLab,
        topics: Sequence[str],
        named: Sequence[str],
        *,
        consumes: bool,
        transactional: bool,
        shares: bool = False,
    ) -> None:
        self._lab, self._groups = lab, named
        internal = {
            groups.OFFSETS_TOPIC: consumes,
            groups.TRANSACTIONS_TOPIC: transactional,
            groups.SHARES_TOPIC: shares,
        }
        self._topics = [*topics, *(topic for topic, needed in internal.items() if needed)]
        self._minimums = self._lab.admin.min_isrs(self._topics)

    def obstacle(self) -> Obstacle | None:
        now = self._lab.situation(self._topics)
        found = (obstacle for key in self._keys(now) for obstacle in self._obstacles(now, key))
        # One that lasts decides, and nothing else is worth waiting for.
        return min(found, key=lambda obstacle: obstacle.patience, default=None)

    def deposed(self) -> int | None:
        """A broker that clients can reach, and that wrongly believes that it leads a partition of theirs."""
        now = self._lab.situation(self._topics)
        for key in self._keys(now):
            true = now.partition(key)
            for broker, view in now.views.items():
                own, name = view.partitions.get(key), now.spec.name_of(broker)
                if own and true and own.leader == broker != true.leader and not self._lab.silenced(name):
                    return broker
        return None

    def _keys(self, now: Situation) -> list[Key]:
        keys = sorted({key for view in now.views.values() for key in view.partitions})
        count = sum(topic == groups.OFFSETS_TOPIC for topic, _ in keys)
        used = {groups.partition_of(group, count) for group in self._groups if count}
        return [key for key in keys if key[0] != groups.OFFSETS_TOPIC or not used or key[1] in used] or [
            (self._topics[0], 0)
        ]

    def _obstacles(self, now: Situation, key: Key) -> Iterator[Obstacle]:
        lab, where = self._lab, f"partition {key[1]} of {key[0]}"
        # With no quorum or no broker, nothing changes. Otherwise a dead or slow replica is replaced in time.
        alive = has_quorum(now.spec, now.down) and any(node.name not in now.down for node in now.spec.brokers)
        changing = lab.within if alive else 0
        brief = min(changing, lab.deadlines.failover)
        seen = now.partition(key)
        if (gap := now.gap(key)) or seen is None:
            yield Obstacle(gap or "no broker answers", changing)
            return
        if seen.leader is None:
            yield Obstacle(f"{where} has no leader", brief)
            return
        leader, isr = now.spec.name_of(seen.leader), [now.spec.name_of(replica) for replica in seen.isr]
        minimum = min(self._minimums.get(key[0], 1), len(seen.replicas))
        throttled = {rule.source for rule in lab.rules if isinstance(rule.action, Limit)}
        # A follower fetches on a connection of its own, so only its way to the leader matters.
        apart = {name for name in isr if leader in lab.out_of_reach(name)}
        if leader in now.down or seen.leader not in now.witnesses:
            yield Obstacle(f"{leader} still leads {where}", changing)
        elif self._lab.silenced(leader):
            yield Obstacle(f"{leader} leads {where}, and does not answer clients", 0)
        elif lab.slow(leader):
            yield Obstacle(f"{leader} leads {where}, and answers clients late", 0)
        elif len(isr) < minimum:
            yield Obstacle(f"{where} has fewer in-sync replicas than min.insync.replicas ({minimum})", brief)
        elif away := [name for name in isr if name in {*now.down, *apart, *throttled}]:
            yield Obstacle(f"{where} waits for {away[0]}, which is still in its ISR", changing)
        elif seen.high_watermark is None or any(
            now.views[broker].partitions[key].leader != seen.leader for broker in now.witnesses
        ):
            yield Obstacle(f"{leader} has only just begun to lead {where}", changing)
