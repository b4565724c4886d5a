"""Mappings of settings under Kafka's own names: a broker's, a topic's and the producer's."""

import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches

from kafkalab.errors import InputError, Problem, UsageError
from kafkalab.forms.values import SWITCH, Entry, Form, given_twice, is_null, mistake, whole, wrong_kind
from kafkalab.spec.cluster import MIN_ISR, REPLICATION_DEFAULTS
from kafkalab.spec.flags import MAX_BROKERS
from kafkalab.spec.settings import check_setting
from kafkalab.yaml_input import Place, Scalar, Table, Value, quote

COPIES = whole(1, MAX_BROKERS)
# In place of a value, it takes a setting away again.
DEFAULT = "default"

# Only for catching slips: a name that is like none of these goes to Kafka, which knows its own.
_TOPIC_SETTINGS = (
    "cleanup.policy",
    "compression.type",
    "delete.retention.ms",
    "file.delete.delay.ms",
    "flush.messages",
    "flush.ms",
    "follower.replication.throttled.replicas",
    "index.interval.bytes",
    "leader.replication.throttled.replicas",
    "local.retention.bytes",
    "local.retention.ms",
    "max.compaction.lag.ms",
    "max.message.bytes",
    "message.timestamp.type",
    "min.cleanable.dirty.ratio",
    "min.compaction.lag.ms",
    MIN_ISR,
    "preallocate",
    "retention.bytes",
    "retention.ms",
    "segment.bytes",
    "segment.index.bytes",
    "segment.jitter.ms",
    "segment.ms",
    "unclean.leader.election.enable",
)
_MIN_ISR_SPELLINGS = ("min_isr", "min-isr", "min.isr", "min-insync-replicas", "min_insync_replicas")

# Prefixes of librdkafka's settings, and why a scenario may not set them.
_PRODUCER_REFUSES = {
    ("bootstrap.servers", "metadata.broker.list"): "the producer always writes to the lab",
    ("transactional.id",): "with transactional: true the lab chooses the id",
    ("delivery.report.only.error",): "the verdict needs every acknowledgement",
    ("security.protocol", "sasl.", "ssl."): "the producer follows the cluster's security_protocol",
    ("plugin.library.paths",): "a scenario runs no code of its own",
}


def _acks(value: Value, problems: list[Problem]) -> str:
    text = value.text.strip().lower() if isinstance(value, Scalar) else None
    if text not in ("0", "1", "all", "-1"):
        raise wrong_kind(value, "0, 1 or all for acks", "to ask for more copies, use acks: all with min_isr")
    return "all" if text == "-1" else text


ACKS = Form(_acks, {"enum": [0, 1, -1, "0", "1", "-1", "all"]})


def _text(value: Value, problems: list[Problem]) -> str:
    if not isinstance(value, Scalar) or value.is_null:
        raise wrong_kind(value, "one value for the setting", 'write it as Kafka would, like 60000 or "a,b"')
    if not value.text.isprintable():
        raise mistake(value, "this value holds a line break or a control character", "remove it")
    return value.text.strip()


_TEXT = Form(_text, {"type": ["string", "number", "boolean"]})


def _broker_key(key: str, place: Place) -> str:
    try:
        check_setting(key, "")
    except UsageError as error:
        raise mistake(place, error.message, " ".join(error.advice)) from None
    return key


def _cluster_key(key: str, place: Place) -> str:
    if ":" in key:
        raise mistake(place, "the cluster's defaults are the same for every role", "leave the role out")
    return MIN_ISR if key in _MIN_ISR_SPELLINGS else _broker_key(key, place)


def _topic_key(key: str, place: Place) -> str:
    if key in _MIN_ISR_SPELLINGS:
        return MIN_ISR
    if key in _TOPIC_SETTINGS:
        return key
    if re.sub("[_-]", ".", key) == "replication.factor":
        fix = "give it as replication_factor in the topic block; reassign moves replicas later"
        raise mistake(place, "the replication factor is not one of a topic's settings", fix)
    dotted = re.fullmatch(r"[a-z0-9]+(\.[a-z0-9]+)+", key)
    known = [*_TOPIC_SETTINGS, "min_isr"]
    near = get_close_matches(key[:80].lower().removeprefix("log."), known, 1, 0.88 if dotted else 0.7)
    if near or not dotted:
        fix = f'did you mean "{near[0]}"?' if near else "use Kafka's name, like retention.ms"
        raise mistake(place, f"unknown topic setting {quote(key)}", fix)
    return key


def _producer_key(key: str, place: Place) -> str:
    for prefixes, reason in _PRODUCER_REFUSES.items():
        if key.startswith(prefixes):
            raise mistake(place, f"a scenario cannot set {quote(key)}", f"{reason}: leave it out")
    if not re.fullmatch(r"[a-z][a-z0-9]*(\.[a-z0-9]+)*", key):
        fix = "use librdkafka's name, like linger.ms"
        raise mistake(place, f"unknown producer setting {quote(key)}", fix)
    return "acks" if key == "request.required.acks" else key


def _settings(
    name_of: Callable[[str, Place], str], typed: Mapping[str, Form], *, resets: bool = False
) -> Form:
    def read(value: Value, problems: list[Problem]) -> dict[str, Entry]:
        if is_null(value):
            return {}
        if not isinstance(value, Table):
            raise wrong_kind(value, "settings", "write them like {name: value, other.name: value}")
        found: dict[str, Entry] = {}
        for key, child in value.entries.items():
            place = value.keys[key]
            try:
                name = name_of(key, place)
            except InputError as error:
                problems += error.problems
                continue
            if name in found:
                problems.append(given_twice(name, place, found[name].place))
            # YAML has yes and on, and Kafka has only true.
            form = typed.get(name, SWITCH if name.endswith(".enable") else _TEXT)
            if resets and isinstance(child, Scalar) and child.text == DEFAULT:
                form = _TEXT
            found[name] = Entry(place, child, form.attempt(child, problems))
        return found

    return Form(read, {"type": ["object", "null"], "additionalProperties": _TEXT.schema})


def as_kafka_text(entries: Mapping[str, Entry]) -> dict[str, str]:
    return {
        name: str(entry.meaning).lower() if isinstance(entry.meaning, bool) else str(entry.meaning)
        for name, entry in entries.items()
        if entry.meaning is not None
    }


def as_text(form: Form, if_empty: str) -> Form:
    """One setting or more, each with its value as Kafka spells it."""

    def read(value: Value, problems: list[Problem]) -> dict[str, str]:
        if isinstance(value, Table) and not value.entries:
            raise mistake(value, if_empty, "write it like {min_isr: 1}")
        return as_kafka_text(form.read(value, problems))

    return Form(read, form.schema | {"type": "object", "minProperties": 1})


BROKER_SETTINGS = _settings(_broker_key, dict.fromkeys(REPLICATION_DEFAULTS, COPIES))
TOPIC_SETTINGS = _settings(_topic_key, {MIN_ISR: COPIES})
TOPIC_CHANGES = _settings(_topic_key, {MIN_ISR: COPIES}, resets=True)
CLUSTER_CHANGES = _settings(_cluster_key, {MIN_ISR: COPIES}, resets=True)
PRODUCER_SETTINGS = _settings(_producer_key, {"acks": ACKS, "enable.idempotence": SWITCH})
