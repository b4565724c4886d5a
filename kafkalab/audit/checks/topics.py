"""Topics that the files declare. Unlike those of a script they are sure to exist, so the verdict counts them."""

from collections.abc import Iterator

from kafkalab.audit.checks.replication import good_settings, topic_edits
from kafkalab.audit.findings import Finding, Severity
from kafkalab.audit.nodes import Node
from kafkalab.audit.reading import DeclaredTopic, Reading
from kafkalab.phrases import counted, listed
from kafkalab.spec import versions
from kafkalab.spec.cluster import DEFAULT_RF, MIN_ISR

_REASSIGN = "a topic that already exists may also need its partitions reassigned"


def kinds(reading: Reading[Node]) -> dict[str, dict[str, str]]:
    """One topic for each pair of factor and min ISR, with those two settings."""
    found: dict[str, dict[str, str]] = {}
    for (factor, min_isr), (topic, *_) in _alike(reading).items():
        # Two declarations may name one topic, and either may be the one that takes effect.
        name = f"{topic.name} ({topic.place.file}:{topic.place.line})" if topic.name in found else topic.name
        found[name] = {DEFAULT_RF: str(factor), MIN_ISR: str(min_isr)}
    return found


def check(reading: Reading[Node], survive: int) -> Iterator[Finding]:
    brokers, good = len(reading.brokers), good_settings(reading, survive)
    caps = reading.kafka is None or versions.numbers(reading.kafka) >= (3, 7)
    for (factor, min_isr), topics in _alike(reading).items():
        severity = Severity.ERROR if survive else Severity.WARNING
        if factor > brokers:
            kind, fate = "topic-rf-above-brokers", f"That fails with {counted(brokers, 'broker')}."
            severity = Severity.ERROR
        elif min_isr > factor and not caps:
            kind, fate = "min-isr-above-rf", "Before Kafka 3.7 that refuses every acks=all write."
            severity = Severity.ERROR
        elif factor == 1 and brokers > 1:
            kind, fate = "topic-rf-1", "A partition is offline while its one broker is down."
        elif 1 < factor <= min_isr:
            kind, fate = "topic-min-isr-equals-rf", "Any one replica down refuses acks=all writes."
        elif 0 < factor - min_isr < survive:
            kind, fate = "too-few-replicas", f"{factor - min_isr + 1} replicas down refuse acks=all writes."
        elif min_isr == 1 < factor and any(topic.min_isr for topic in topics):
            kind, fate = "min-isr-1", "An acks=all write may have a single copy, and can be lost."
            severity = Severity.WARNING
        else:
            continue
        names = tuple(topic.name for topic in topics)
        message = (
            f"{listed(names)} {'has' if len(names) == 1 else 'have'} {counted(factor, 'replica')} "
            f"and a {MIN_ISR} of {min_isr}. {fate}"
        )
        resized = topics if factor != int(good[DEFAULT_RF]) else []
        retuned = topics if min_isr != int(good[MIN_ISR]) else []
        edits = (
            *topic_edits(resized, "the spec", "replicas", good[DEFAULT_RF]),
            *topic_edits(retuned, "spec.config", MIN_ISR, good[MIN_ISR]),
        )
        advice = _REASSIGN if resized else "" if edits else "add a broker"
        first = topics[0]
        place = first.place if resized else first.min_isr_place or first.place
        yield Finding(severity, kind, place, message, advice, edits, topics=names)


def _alike(reading: Reading[Node]) -> dict[tuple[int, int], list[DeclaredTopic]]:
    """By factor and min ISR. A topic that sets neither is judged with the cluster's defaults."""
    found: dict[tuple[int, int], list[DeclaredTopic]] = {}
    for topic in reading.topics:
        factor = topic.factor or reading.effective[DEFAULT_RF].value
        min_isr = topic.min_isr or reading.effective[MIN_ISR].value
        if factor and min_isr and (topic.factor or topic.min_isr):
            found.setdefault((factor, min_isr), []).append(topic)
    return found
