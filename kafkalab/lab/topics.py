"""Changes to topics that return only when every broker knows of them."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from kafkalab.cluster.wire import attempt
from kafkalab.errors import UsageError, suggest
from kafkalab.lab.live import LiveLab
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.views import Key, PartitionView, newest
from kafkalab.waiting import wait_until


def partitions(lab: LiveLab, topic: str) -> dict[int, PartitionView]:
    views = list(lab.views([topic]).values())
    if not views:
        lab.admin.connect().close()  # raises the reason
    keys = sorted({key for view in views for key in view.partitions})
    if not keys:
        others = {
            name
            for view in lab.views(None).values()
            for name, _ in view.partitions
            if not name.startswith("__")
        }
        advice = (
            suggest(topic, sorted(others)) if others else f"create it with `kafkalab topic create {topic}`"
        )
        raise UsageError(f'there is no topic "{topic}"', advice)
    return {key[1]: seen for key in keys if (seen := newest(views, key))}


def create(
    lab: LiveLab,
    name: str,
    count: int | None = None,
    factor: int | None = None,
    config: Mapping[str, str] | None = None,
    assignment: Sequence[Sequence[int]] = (),
) -> None:
    """None leaves a number to the cluster's defaults. Kafka judges the rest, so that its own refusal is seen."""
    if not all(0 <= number < 2**15 for number in (count or 0, factor or 0)) or len(name) > 1000:
        raise UsageError("the topic's name or numbers are out of range", "keep the numbers from 1 to 32,767")
    lab.admin.create_topic(name, count, factor, config, assignment)
    wait_until_led(lab, name, len(assignment) or count or 1)


def delete(lab: LiveLab, names: Sequence[str]) -> None:
    def listed() -> str | None:
        return next(
            (
                key[0]
                for view in lab.views(names).values()
                if view.broker in lab.witnesses()
                for key in view.partitions
            ),
            None,
        )

    lab.admin.delete_topics(names, "UNKNOWN_TOPIC_OR_PARTITION")
    wait_until("every broker to drop the topic", listed, lab.within, 0.1)


def grow(lab: LiveLab, topic: str, count: int) -> range:
    """Returns the numbers of the new partitions."""
    old = len(partitions(lab, topic))
    lab.admin.add_partitions(topic, old + count)
    wait_until_led(lab, topic, old + count)
    return range(old, old + count)


def remake(lab: LiveLab, topic: str) -> int:
    """Delete it, and at once make it again with its settings and other leaders. Returns its count of partitions."""
    admin, before = lab.admin, partitions(lab, topic)
    assignment = [
        sorted(seen.replicas, key=lambda replica: replica == seen.leader)
        for _, seen in sorted(before.items())
    ]
    config, old = admin.own_settings(topic), {id for id, name in admin.topic_ids().items() if name == topic}

    def unmade() -> str | None:
        refusal = attempt(lambda: admin.create_topic(topic, config=config, assignment=assignment))
        known = [admin.topic_ids(broker) for broker in lab.witnesses()]
        if all(topic in each.values() and old.isdisjoint(each) for each in known):
            return None
        return refusal or "a broker has not heard of it"

    admin.delete_topics([topic])
    wait_until(f"{topic} to be made again", unmade, lab.within, 0.05)
    # A client may have been quicker, and had it made with the cluster's defaults.
    if missing := max(0, len(before) - len(partitions(lab, topic))):
        grow(lab, topic, missing)
    if config:
        configure(lab, topic, config)
    wait_until_led(lab, topic, len(before))
    return len(partitions(lab, topic))


def wait_until_led(lab: LiveLab, topic: str, count: int = 1) -> None:
    """Until each live replica has its log open, so that a first write is neither refused nor held up.

    Brokers open the logs that they lead first, and take in no news of the cluster until they have opened all.
    """

    def pending() -> str | None:
        now = lab.situation([topic])
        if gap := now.gap((topic, count - 1)):
            return gap
        for key in now.views[now.witnesses[0]].partitions:
            if (seen := now.partition(key)) is None or seen.leader is None or seen.high_watermark is None:
                return f"partition {key[1]} has no leader yet"
            for broker in set(seen.replicas).intersection(now.witnesses):
                own = now.views[broker].partitions.get(key)
                if own is None or own.log_end is None:
                    return f"{lab.spec.name_of(broker)} has not opened partition {key[1]} yet"
        return None

    # Each look costs every broker as much as the topic is wide, just when it is busiest.
    interval = 0.05 + count / 1000
    wait_until(f"the topic {topic} to be ready", pending, lab.within + lab.deadlines.start, interval)


def ensure(lab: LiveLab, names: Sequence[str], partitions: int) -> None:
    """Create those that are missing."""
    for name in set(names) - {topic for view in lab.views(names).values() for topic, _ in view.partitions}:
        create(lab, name, assignment=spread(lab, partitions, lab.spec.replication_factor))


def spread(lab: LiveLab, count: int, factor: int, first: Sequence[int] = ()) -> list[list[int]]:
    """Replicas for `count` partitions, over as many racks as there are. `first` fixes partition 0's.

    The active controller comes last, so that a fault aimed at the leader is not also one of the controller.
    """
    controller = lab.quorum().controller
    racks: dict[str | None, list[NodeSpec]] = {}
    for node in sorted(lab.spec.brokers, key=lambda node: node.name == controller):
        racks.setdefault(node.rack, []).append(node)
    ring = list(first) or [node.id for layer in zip_longest(*racks.values()) for node in layer if node]
    return [[ring[(number + n) % len(ring)] for n in range(factor)] for number in range(count)]


def configure(lab: LiveLab, topic: str | None, config: Mapping[str, str | None]) -> None:
    """With no topic, the defaults of the whole cluster."""
    if topic is None:
        lab.update(configured=True)
    lab.admin.configure(topic, config)

    def pending() -> str | None:
        for broker in lab.witnesses():
            if found := unlike(lab, topic, broker, config):
                return f"{lab.spec.name_of(broker)} has {found}"
        return None

    wait_until("every broker to take the new settings", pending, lab.within)


def unlike(lab: LiveLab, topic: str | None, broker: int, config: Mapping[str, str | None]) -> str:
    """Those of these settings that have another value in one broker's view, with that value."""
    settings = lab.admin.topic_settings(topic, broker) if topic else lab.admin.cluster_settings(broker)
    other = [
        key
        for key, value in config.items()
        if value is not None and not (key in settings and _same(settings[key], value))
    ]
    return ", ".join(f"{key}={settings[key]}" if key in settings else f"{key} unset" for key in other)


def place(lab: LiveLab, key: Key, replicas: Sequence[int]) -> None:
    """Put a partition on these brokers, and make the first its leader."""

    def pending() -> str | None:
        seen = lab.situation([key[0]]).partition(key)
        if seen is None or list(seen.replicas) != list(replicas) or set(seen.isr) != set(replicas):
            return "its replicas are still moving"
        if seen.leader != replicas[0]:
            # Kafka refuses while the controller has yet to finish the move.
            return attempt(lambda: lab.admin.elect([key], unclean=False)) or "it has another leader"
        return None

    lab.admin.reassign(key[0], {key[1]: replicas})
    wait_until(f"partition {key[1]} of {key[0]} to move", pending, lab.within + lab.deadlines.start, 0.1)


def move_replicas(lab: LiveLab, topic: str, old: NodeSpec, new: NodeSpec) -> dict[int, list[int]]:
    moves = {
        number: [new.id if replica == old.id else replica for replica in seen.replicas]
        for number, seen in partitions(lab, topic).items()
        if old.id in seen.replicas and new.id not in seen.replicas
    }
    if not moves:
        raise UsageError(
            f"no partition of {topic} is on {old.name} and not on {new.name}",
            f"see `kafkalab topic describe {topic}`",
        )
    lab.admin.reassign(topic, moves)
    return moves


def _same(stored: str, given: str) -> bool:
    """Kafka tidies a value as it parses it."""
    try:
        return float(stored) == float(given)
    except ValueError:
        return "".join(stored.lower().split()) == "".join(given.lower().split())
