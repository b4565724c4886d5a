"""The blocks beside the steps (cluster, topic, producer, outcome), and how a variant overrides them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kafkalab.errors import Problem, UsageError
from kafkalab.forms.settings import (
    ACKS,
    BROKER_SETTINGS,
    PRODUCER_SETTINGS,
    TOPIC_SETTINGS,
    as_kafka_text,
)
from kafkalab.forms.step import MAX_PARTITIONS
from kafkalab.forms.units import PACE, SIZE
from kafkalab.forms.values import (
    PROSE,
    SWITCH,
    Entry,
    Form,
    Key,
    Keys,
    choice,
    given_twice,
    is_null,
    listed,
    meanings,
    mistake,
    one_or_list,
    text_of,
    whole,
    wrong_kind,
)
from kafkalab.scenario.resolved import OUTCOMES, ProducerPlan, TopicPlan
from kafkalab.spec import targets, versions
from kafkalab.spec.cluster import MIN_ISR
from kafkalab.spec.flags import CLUSTER_FLAGS, HOSTING_FLAGS, Flag
from kafkalab.spec.options import ClusterOptions
from kafkalab.yaml_input import Table, Value, quote

Block = dict[str, Entry]


def _version(value: Value, problems: list[Problem]) -> str:
    text = text_of(value, "a Kafka version", "write it like 4.3")
    try:
        versions.resolve(text)
    except UsageError as error:
        raise mistake(value, f"unknown Kafka version {quote(text)}", " ".join(error.advice)) from None
    return text


def _node(value: Value, problems: list[Problem]) -> str:
    text = text_of(value, "a node's name", "write it like broker-1")
    if not targets.is_node_name(text):
        raise wrong_kind(value, "a node's name", "write it like broker-1, controller-1 or zookeeper-1")
    return text


def _racks(value: Value, problems: list[Problem]) -> dict[str, tuple[str, ...]] | None:
    if not isinstance(value, Table) or not value.entries:
        raise wrong_kind(value, "racks with their nodes", "write it like {a: [broker-1], b: [broker-2]}")
    for name, place in value.keys.items():
        if name in targets.RESERVED or targets.is_node_name(name):
            problems.append(
                place.problem(f"{quote(name)} already has a meaning", "give the rack another name")
            )
        elif not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII):
            problems.append(
                place.problem(f"{quote(name)} cannot name a rack", "use letters, digits and hyphens")
            )
            return None
    racks = {name: _NODES.attempt(nodes, problems) for name, nodes in value.entries.items()}
    return None if None in racks.values() else racks


def _replica(value: Value, problems: list[Problem]) -> str:
    fix = "write the list like [broker-1, broker-2] or [1, 2]"
    match = re.fullmatch(r"(?:broker-)?([0-9]{1,9})", text_of(value, "a broker", fix))
    if not match:
        raise wrong_kind(value, "a broker", fix)
    return f"broker-{int(match[1])}"


def _replicas(value: Value, problems: list[Problem]) -> tuple[str, ...] | None:
    if listed(value) == [value]:
        fix = "write it like [broker-1, broker-2]; for a count, use replication_factor"
        raise wrong_kind(value, "a list of brokers", fix)
    names: tuple[str, ...] | None = one_or_list(_REPLICA).read(value, problems)
    for index, name in enumerate(names or ()):
        if names and name in names[:index]:
            raise mistake(listed(value)[index], f"{name} is listed twice", "a broker holds one replica")
    return names


_NODES = one_or_list(Form(_node, {"type": "string", "pattern": "^(broker|controller|zookeeper)-[0-9]+$"}))
_REPLICA = Form(_replica, {"type": ["string", "integer"], "pattern": "^(broker-)?[0-9]+$"})
_OWN_FORMS = {
    "kafka": Form(_version, {"type": ["string", "number"]}),
    "rack": Form(_racks, {"type": "object", "additionalProperties": _NODES.schema}),
    "set": BROKER_SETTINGS,
}
_MACHINES = {flag.name: flag.spellings[0] for flag in HOSTING_FLAGS} | {
    "name": "name",
    "host": "advertise-host",
}


def _form(flag: Flag) -> Form:
    if isinstance(flag.takes, range):
        return whole(flag.takes[0], flag.takes[-1])
    return choice(flag.key, *flag.takes) if isinstance(flag.takes, tuple) else _OWN_FORMS.get(flag.key, PROSE)


CLUSTER = Keys(
    "cluster",
    {flag.key: Key(_form(flag), flag.about, flag.aliases) for flag in CLUSTER_FLAGS},
    misplaced={
        spelling: f"a scenario must run on any machine, so this is for the command line: use --{option}"
        for key, option in _MACHINES.items()
        for spelling in (key, key.replace("_", "-"))
    },
    settings_under="set",
)
TOPIC = Keys(
    "topic",
    {
        "partitions": Key(
            whole(1, MAX_PARTITIONS),
            "the number of partitions; 1 if left out, or 2 with a transactional producer",
            ("num.partitions",),
        ),
        "replication_factor": replace(
            CLUSTER.keys["replication_factor"], aliases=("replication.factor", "rf")
        ),
        "min_isr": CLUSTER.keys["min_isr"],
        "replicas": Key(
            Form(_replicas, {"type": "array", "items": _REPLICA.schema, "minItems": 1, "uniqueItems": True}),
            "partition 0's brokers, the preferred leader first; their number is the replication factor",
        ),
        "config": Key(TOPIC_SETTINGS, "topic settings under Kafka's names"),
    },
    misplaced={"name": "each run makes a topic of its own: leave it out"},
    settings_under="config",
)
PRODUCER = Keys(
    "producer",
    {
        "acks": Key(ACKS, "0, 1 or all; all if left out"),
        "idempotence": Key(
            SWITCH, "true or false; it needs acks all, and is then true if left out", ("enable.idempotence",)
        ),
        "transactional": Key(SWITCH, "true to write in transactions, which it commits or aborts"),
        "rate": Key(PACE, "records a second, up to 100,000; 100 if left out"),
        "size": Key(SIZE, "the bytes that each record is padded to, up to 10MB"),
        "config": Key(
            PRODUCER_SETTINGS,
            "producer settings under librdkafka's names, except those for servers, security and plugins, "
            "transactional.id and delivery.report.only.error",
        ),
    },
    settings_under="config",
)
_COUNTED = {
    "lost": "records were acknowledged or consumed, and are absent in the end; none if left out, "
    "or any where lost_commit is not none",
    "duplicated": "records were written more than once; none if left out, or any without idempotence",
    "refused_present": "records were refused, and are in the log all the same; none if left out",
    "reordered": "records are stored in another order than an idempotent producer sent them; none if left out",
    "conflicting": "records were seen at an offset where another record was also seen; none if left out",
    "diverged": "records are left on replicas whose logs differ, in length or in content; none if left out",
    "refused": "records were certainly not written; any if left out",
    "unknown": "records were left in doubt by a timeout, or by an error after a retry; any if left out",
    "skipped": "records are in the log, and were never given to the lab's consumer group; none if left out, "
    "or any where lost is not none",
    "aborted_read": "aborted transactions had a record given to a read_committed consumer; none if left out",
    "lost_commit": "committed transactions have a record that is absent in the end; none if left out, "
    "or any where lost is not none",
    "torn": "transactions have some records readable and others not; none if left out, "
    "or any where lost or lost_commit is not none",
}
OUTCOME = Keys(
    "outcome",
    {
        name: Key(
            choice(name, "none", "some", "all", "any"), f"none, some, all or any: how many {_COUNTED[name]}"
        )
        for name in OUTCOMES
    },
)


def _block(keys: Keys, folded: Mapping[str, str]) -> Form:
    """`folded` moves settings out of `config` to the keys that the verdict reads."""

    def read(value: Value, problems: list[Problem]) -> Block:
        block = {} if is_null(value) else keys.read(value, problems)
        config = meanings(block).get("config", {})
        for setting, name in folded.items():
            entry = config.pop(setting, None)
            if entry and block.setdefault(name, entry).meaning != entry.meaning:
                problems.append(given_twice(name, entry.place, block[name].place))
        return block

    return Form(read, keys.schema | {"type": ["object", "null"]}, keys.write)


BLOCKS = {
    "cluster": Key(_block(CLUSTER, {}), "what the scenario pins of the cluster"),
    "topic": Key(_block(TOPIC, {MIN_ISR: "min_isr"}), "the topic that is written to"),
    "producer": Key(
        _block(PRODUCER, {"acks": "acks", "enable.idempotence": "idempotence"}),
        "the application that writes all through the run",
    ),
    "outcome": Key(_block(OUTCOME, {}), "what must have happened to the records in the end"),
}


def overridden(base: Block, variant: Block) -> Block:
    """Key by key, and so too inside `set` and `config`."""
    if variant.keys() & {"racks", "rack"}:
        base = {key: entry for key, entry in base.items() if key not in ("racks", "rack")}
    block = base | variant
    for key in ("set", "config"):
        if key in meanings(base) and key in meanings(variant):
            block[key] = replace(variant[key], meaning=base[key].meaning | variant[key].meaning)
    return block


def cluster_options(block: Block) -> ClusterOptions:
    found = meanings(block)
    return ClusterOptions(settings=as_kafka_text(found.pop("set", {})), **found)


def topic_plan(block: Block, producer: ProducerPlan) -> TopicPlan:
    found = _with_config(block)
    if producer.transactional:
        found.setdefault("partitions", 2)
    if "replicas" in found:
        found.setdefault("replication_factor", len(found["replicas"]))
    return TopicPlan(**found)


def producer_plan(block: Block) -> ProducerPlan:
    return ProducerPlan(**_with_config(block))


def _with_config(block: Block) -> dict[str, Any]:
    found = meanings(block)
    return found | {"config": as_kafka_text(found.get("config", {}))}
