"""The topic that holds the state of share groups. Kafka makes it only once one is used, so its faults warn."""

from collections.abc import Iterator, Mapping

from kafkalab.audit.findings import Finding, edits_for, warning
from kafkalab.audit.nodes import Node
from kafkalab.audit.reading import Reading
from kafkalab.phrases import counted
from kafkalab.spec import versions
from kafkalab.spec.cluster import TXN_MIN_ISR, TXN_RF

_FACTOR = "share.coordinator.state.topic.replication.factor"
_MIN_ISR = "share.coordinator.state.topic.min.isr"
_DEFAULTS = {_FACTOR: 3, _MIN_ISR: 2}


def check(reading: Reading[Node], survive: int, good: Mapping[str, str]) -> Iterator[Finding]:
    """`good` holds the best replication settings that the brokers allow."""
    if versions.numbers(reading.kafka or "4") < (4,):
        return
    brokers = len(reading.brokers)
    for node in (each for each in reading.brokers if each.settings.keys() & _DEFAULTS):
        factor, min_isr = (
            node.settings[key].number if key in node.settings else usual for key, usual in _DEFAULTS.items()
        )
        if not factor or not min_isr:
            continue
        spare = max(factor - min_isr, 0)
        if factor > brokers and not reading.more_brokers:
            kind = "share-state-rf-above-brokers"
            fate = (
                f"with {counted(brokers, 'broker')}. That topic is never made, so share groups never start."
            )
        elif factor == 1 < brokers:
            kind = "share-state-rf-1"
            fate = "so while a broker is down, every share group whose state it holds stalls."
        elif factor > 1 and spare < max(survive, 1) < brokers:
            kind = "share-state-too-few-replicas"
            fate = (
                f"and {_MIN_ISR} is {min_isr}. With {counted(spare + 1, 'replica')} down, share groups stall."
            )
        else:
            continue
        wanted = {_FACTOR: good[TXN_RF], _MIN_ISR: good[TXN_MIN_ISR]}
        edits = edits_for((each, wanted) for each in reading.brokers)
        yield warning(kind, node.place(*_DEFAULTS), f"{_FACTOR} is {factor}, {fate}", "", edits, _FACTOR)
        return
