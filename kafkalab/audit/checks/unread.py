"""What the audit could not read, and what Kafka will pass over or refuse."""

from collections.abc import Iterator

from kafkalab.audit.checks.replication import good_settings, replication_edits
from kafkalab.audit.findings import Finding, error, warning
from kafkalab.audit.misspelling import meant_by
from kafkalab.audit.nodes import UNCLEAN, Node, Refusal
from kafkalab.audit.reading import Reading
from kafkalab.phrases import listed


def unknowns(reading: Reading[Node], survive: int) -> Iterator[Finding]:
    good = good_settings(reading, survive)
    for doubt in reading.doubts:
        edits = () if doubt.advice else replication_edits(reading, doubt.settings, good)
        message = f"{doubt.message}."
        setting = doubt.settings[0] if len(doubt.settings) == 1 else None
        yield error("unknown", doubt.place, message, doubt.advice, edits, setting)


def refusals(reading: Reading[Node]) -> Iterator[Finding]:
    refused: dict[Refusal, list[Node]] = {}
    for node in reading.kafka_nodes:
        if node.refusal:
            refused.setdefault(node.refusal, []).append(node)
    for refusal, nodes in refused.items():
        place = nodes[0].place(refusal.setting)
        message = f"Kafka refuses to start {listed([node.name for node in nodes])}: {refusal.reason}."
        if refusal.certain:
            kind = "will-not-start"
        elif reading.doubts:
            continue  # they already say what could not be read
        else:
            kind, message = "unknown", f"Unless the image or a script adds settings, {message}"
        yield error(kind, place, message, refusal.advice, (), refusal.setting, refusal.certain)


def misspelt(reading: Reading[Node], survive: int) -> Iterator[Finding]:
    good, told = good_settings(reading, survive), set[str]()
    for node in reading.kafka_nodes:
        for name in sorted(node.settings.keys() - told - {*good, UNCLEAN}):
            told.add(name)
            meant = meant_by(name.lower()) or name.lower()
            if meant in (*good, UNCLEAN):
                message = f"Kafka has no setting {name}, so {meant} stays {node.value(meant) or 'as it is'}."
                edits = replication_edits(reading, [meant], good)
                advice = f"remove {name}" if edits else f"write it as {meant}"
                yield warning("ignored-setting", node.place(name), message, advice, edits, meant)
