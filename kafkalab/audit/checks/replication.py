"""Replication factors and min ISR, for new topics, the offsets topic and the transaction log."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from kafkalab.audit.checks import share_groups
from kafkalab.audit.effective import readers
from kafkalab.audit.findings import Edit, Finding, Severity, edits_for, error, manifest_line, warning
from kafkalab.audit.nodes import MAX_NODES, UNCLEAN, Node, Origin
from kafkalab.audit.reading import DeclaredTopic, Reading
from kafkalab.phrases import counted, listed
from kafkalab.spec import versions
from kafkalab.spec.cluster import DEFAULT_RF, MIN_ISR, OFFSETS_RF, TXN_MIN_ISR, TXN_RF


@dataclass(frozen=True)
class _Topic:
    kind: str
    factor: str
    min_isr: str
    one_copy: str
    never_made: str
    refused: str


_DATA = _Topic(
    "default",
    DEFAULT_RF,
    MIN_ISR,
    "A topic made without a factor is offline while its one broker is down.",
    "No topic can be made without an explicit factor.",
    "acks=all writes are refused",
)
_OFFSETS = _Topic(
    "offsets",
    OFFSETS_RF,
    MIN_ISR,
    "While a broker is down producers carry on, and every consumer group that it coordinates stalls.",
    "The offsets topic is never made, so consumer groups never start.",
    "consumer groups cannot commit",
)
_TRANSACTIONS = _Topic(
    "txn",
    TXN_RF,
    TXN_MIN_ISR,
    "While a broker is down, every transactional producer that it coordinates stalls.",
    "The transaction log is never made, so transactions never start.",
    "transactions stall",
)
_REASSIGN = "a topic that already exists keeps its factor: reassign its partitions too"


def check(reading: Reading[Node], survive: int) -> Iterator[Finding]:
    if not reading.brokers:
        return
    review = _Review(reading, survive)
    yield from review.broker_count()
    for topic in (_DATA, _OFFSETS, _TRANSACTIONS):
        yield from review.availability(topic)
    yield from review.durability()
    yield from _unclean(reading)
    yield from share_groups.check(reading, survive, good_settings(reading, survive))


def good_settings(reading: Reading[Node], survive: int) -> dict[str, str]:
    """The best that these brokers allow: two copies of each write, unless that costs survival."""
    factor = max(1, min(_brokers(reading), max(survive, 1) + 2))
    min_isr = 2 if factor - max(survive, 1) >= 2 else 1
    values = {DEFAULT_RF: factor, MIN_ISR: min_isr, OFFSETS_RF: factor, TXN_RF: factor, TXN_MIN_ISR: min_isr}
    return {key: str(value) for key, value in values.items()}


def _brokers(reading: Reading[Node]) -> int:
    """When some are missing from the files, their number is taken to be no obstacle."""
    return MAX_NODES if reading.more_brokers else len(reading.brokers)


def replication_edits(
    reading: Reading[Node], keys: Iterable[str], good: Mapping[str, str]
) -> tuple[Edit, ...]:
    """Lines that give `keys` their good values, and with them whatever those values would clash with."""

    def gaps(key: str) -> list[int]:
        """By how much each node is above the good value. One that is not known counts as below."""
        nodes = readers(reading.kafka_nodes, key)
        return [(node.settings[key].number or 0) - int(good[key]) for node in nodes]

    wanted = set(keys)
    topics = (_DATA, _OFFSETS, _TRANSACTIONS)
    wanted |= {each.min_isr for each in topics if each.factor in wanted and max(gaps(each.min_isr)) > 0}
    # New topics and the offsets topic share min ISR: a change for one could stop the other.
    changed = {key for key in wanted & {MIN_ISR, TXN_MIN_ISR} if any(gaps(key))}
    wanted |= {each.factor for each in topics if each.min_isr in changed and min(gaps(each.factor)) < 0}
    settings = {key: value for key, value in good.items() if key in wanted}
    takers = {key: {node.name for node in readers(reading.kafka_nodes, key)} for key in settings}
    changes = [
        (node, {key: value for key, value in settings.items() if node.name in takers[key]})
        for node in reading.kafka_nodes
    ]
    raised = MIN_ISR in changed and min(gaps(MIN_ISR)) < 0 and good[MIN_ISR] != "1"
    factor = int(good[DEFAULT_RF])
    short = [
        each for each in reading.topics if raised and not each.min_isr and (each.factor or factor) < factor
    ]
    return (*edits_for(changes), *topic_edits(short, "the spec", "replicas", good[DEFAULT_RF]))


def topic_edits(topics: Sequence[DeclaredTopic], where: str, key: str, value: str) -> tuple[Edit, ...]:
    """One entry for each of these KafkaTopics."""
    names: dict[str, list[str]] = {}
    for topic in topics:
        names.setdefault(manifest_line(topic.place.file, key, value), []).append(topic.name)
    return tuple(
        Edit(tuple(each), f"{where} of the KafkaTopic {listed(each)}", (line,))
        for line, each in names.items()
    )


class _Review:
    def __init__(self, reading: Reading[Node], survive: int) -> None:
        self._reading, self._survive = reading, survive
        self._brokers = _brokers(reading)
        self._values = {key: each.value for key, each in reading.effective.items()}
        self._good = good_settings(reading, survive)
        # Since 3.7 Kafka caps min ISR at the topic's replication factor.
        self._caps = reading.kafka is None or versions.numbers(reading.kafka) >= (3, 7)

    def broker_count(self) -> Iterator[Finding]:
        if self._brokers <= self._survive:
            place = self._reading.brokers[0].place()
            kind = "single-broker" if self._brokers == 1 else "too-few-brokers"
            message = (
                f"With {counted(self._brokers, 'broker')}, "
                f"no setting can survive {counted(self._survive, 'failure')}."
            )
            advice = (
                f"run {self._survive + 2} brokers, or pass --survive "
                f"{self._brokers - 1} if this is enough for you"
            )
            yield error(kind, place, message, advice)

    def availability(self, topic: _Topic) -> Iterator[Finding]:
        factor, min_isr = self._values[topic.factor], self._values[topic.min_isr]
        if factor is None:
            return
        costly = Severity.ERROR if self._survive else Severity.WARNING
        if factor > self._brokers:
            message = (
                f"{self._states(topic.factor)}, with {counted(self._brokers, 'broker')}. {topic.never_made}"
            )
            yield self._finding(
                f"{topic.kind}-rf-above-brokers", Severity.ERROR, topic, topic.factor, message
            )
            return
        if min_isr and min_isr > factor and not self._caps:
            kind = "min-isr-above-offsets-rf" if topic is _OFFSETS else "min-isr-above-rf"
            message = (
                f"{self._states(topic.min_isr)}, above {topic.factor} ({factor}). "
                f"Before Kafka 3.7 that is never met: {topic.refused}, even with every broker up."
            )
            yield self._finding(kind, Severity.ERROR, topic, topic.min_isr, message)
        if factor == 1 and self._brokers > 1:
            message = f"{self._states(topic.factor)}. {topic.one_copy}"
            advice = _REASSIGN if topic is not _DATA else ""
            yield self._finding(f"{topic.kind}-rf-1", costly, topic, topic.factor, message, advice)
        elif min_isr and factor > 1 and (min_isr == factor or (min_isr > factor and self._caps)):
            message = (
                f"{self._states(topic.min_isr)}, and {topic.factor} is {factor}. "
                f"With any one replica down, even for maintenance, {topic.refused}."
            )
            yield self._finding("min-isr-equals-rf", costly, topic, topic.min_isr, message)
        elif min_isr and 0 < factor - min_isr < self._survive < self._brokers:
            message = (
                f"{self._states(topic.factor)}, and {topic.min_isr} is {min_isr}. "
                f"With {factor - min_isr + 1} replicas down, {topic.refused}."
            )
            yield self._finding("too-few-replicas", Severity.ERROR, topic, topic.factor, message, _REASSIGN)

    def durability(self) -> Iterator[Finding]:
        if self._values[MIN_ISR] == 1 and (self._values[DEFAULT_RF] or 0) > 1:
            message = f"{self._states(MIN_ISR)}. An acks=all write may have a single copy, and can be lost."
            advice = (
                "" if self._good[MIN_ISR] == "2" else "add a broker first, or a min ISR of 2 will stop writes"
            )
            yield self._finding("min-isr-1", Severity.WARNING, _DATA, MIN_ISR, message, advice)

    def _states(self, setting: str) -> str:
        effective = self._reading.effective[setting]
        text = f"{setting} is {effective.value}"
        if effective.origin is not Origin.USER:
            text += f" ({effective.origin})"
        if not effective.disputed:
            return text
        text += f" on {effective.node}"
        if self._reading.node(effective.node).is_broker:
            return text
        if setting == DEFAULT_RF:
            return f"{text}, whose value serves topics made through the admin API"
        return f"{text}, whose value outranks the brokers' from Kafka 4.1"

    def _finding(
        self, kind: str, severity: Severity, topic: _Topic, setting: str, message: str, advice: str = ""
    ) -> Finding:
        keys = [topic.factor] if topic is _OFFSETS else [topic.factor, topic.min_isr]
        edits = replication_edits(self._reading, keys, self._good)
        effective = self._reading.effective[setting]
        return Finding(severity, kind, effective, message, advice, edits, setting)


def _unclean(reading: Reading[Node]) -> Iterator[Finding]:
    nodes = [node for node in reading.kafka_nodes if (node.value(UNCLEAN) or "").lower() == "true"]
    if nodes and _brokers(reading) > 1:
        message = (
            f"{UNCLEAN} is true on {listed([node.name for node in nodes])}. "
            "A replica that is behind may become the leader, and acknowledged records are then lost."
        )
        edits = edits_for([(node, {UNCLEAN: "false"}) for node in nodes])
        yield warning("unclean-election", nodes[0].place(UNCLEAN), message, "", edits, UNCLEAN)
