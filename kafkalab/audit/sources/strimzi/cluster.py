"""The cluster that one Kafka resource describes, with its node pools and its topics."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from kafkalab.audit.checks import replication, topics
from kafkalab.audit.checks.quorum import quorum_size
from kafkalab.audit.checks.unread import misspelt, refusals, unknowns
from kafkalab.audit.findings import Edit, Finding, blocker, manifest_line, warning
from kafkalab.audit.nodes import MAX_NODES, UNCLEAN, Node
from kafkalab.audit.reading import DeclaredTopic, Doubt, Reading
from kafkalab.audit.sources.strimzi.nodes import Group, pods, pool_group, section
from kafkalab.audit.sources.strimzi.resources import CLUSTER_LABEL, Resource, read_resources
from kafkalab.compose_reader.documents import refuse, shown
from kafkalab.errors import UsageError, suggest
from kafkalab.phrases import listed
from kafkalab.spec import versions
from kafkalab.spec.cluster import MIN_ISR

_LIVE = "audit the running cluster with --bootstrap-server"


def read_strimzi(texts: Mapping[Path, str], cluster: str | None) -> Reading[Node]:
    """`cluster` names one of several Kafka resources."""
    resources = read_resources(texts)
    kafkas = [each for each in resources if each.kind == "Kafka"]
    kafka = _choose(kafkas, cluster, texts)
    own = [each for each in resources if each.belongs_to(kafka)]
    groups = _groups(kafka, [each for each in own if each.kind == "KafkaNodePool"])
    kraft = not any("zookeeper" in group.roles for group in groups)
    written = kafka.text("spec", "kafka", "version")
    version = written if re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,4}){1,3}", written) else None
    nodes = [node for group in groups for node in pods(kafka, group, kraft, version)]
    if not any(node.is_broker for node in nodes):
        refuse(
            kafka.place(),
            f"{kafka.name} has no broker in these files",
            "name the files of all its node pools",
        )
    if len(nodes) > MAX_NODES:
        raise UsageError(f"{kafka.name} has more than the limit of {MAX_NODES} nodes", _LIVE)
    declared = [each for each in own if each.kind == "KafkaTopic"]
    strays = [each for each in resources if each not in kafkas and not any(map(each.belongs_to, kafkas))]
    notes = [*_ephemeral(groups), *_unclean(declared), *_strays(strays, kafka)]
    if not kraft and versions.numbers(version or "") >= (4,):
        place, message = kafka.place("spec", "kafka", "version"), f"Kafka {version} has no ZooKeeper mode."
        notes.append(blocker("latest-needs-kraft", place, message, "move to KRaft on 3.9 first"))
    return Reading(
        project=kafka.name,
        files=tuple(texts),
        nodes=tuple(nodes),
        kafka=version,
        check=partial(_check, notes),
        member_doubts=tuple(_doubts(kafka, nodes)),
        topics=tuple(map(_topic, declared)),
        rack_advice=f"set spec.kafka.rack, and tie each node pool to one zone by node affinity; or {_LIVE}",
    )


def _choose(kafkas: Sequence[Resource], wanted: str | None, texts: Mapping[Path, str]) -> Resource:
    if not kafkas:
        files = listed(map(shown, texts))
        raise UsageError(f"there is no Kafka resource in {files}", "name the file that has `kind: Kafka` too")
    unique = len({each.name for each in kafkas}) == len(kafkas)
    named = {each.name if unique else f"{each.namespace}/{each.name}": each for each in kafkas}
    if wanted is None and len(named) > 1:
        raise UsageError(
            f"the files hold {len(named)} Kafka resources: {', '.join(named)}",
            f"pick one: kafkalab audit --cluster {next(iter(named))}",
        )
    if wanted is not None and wanted not in named:
        raise UsageError(f'there is no Kafka resource "{wanted}"', suggest(wanted, named))
    return named[wanted] if wanted else kafkas[0]


def _annotation(kafka: Resource, name: str) -> str:
    return kafka.text("metadata", "annotations", f"strimzi.io/{name}").lower()


def _groups(kafka: Resource, pools: Sequence[Resource]) -> list[Group]:
    """Older files keep `replicas` and `zookeeper` beside node pools, only because the schema demanded them."""
    if not kafka.get("spec", "kafka"):
        refuse(kafka.place("spec"), f"{kafka.name} has no spec.kafka", "check the indentation")
    zookeeper = kafka.get("spec", "zookeeper")
    old_shape = zookeeper and kafka.get("spec", "kafka", "replicas")
    if old_shape and _annotation(kafka, "node-pools") != "enabled":
        groups = [section(kafka, "kafka", "broker")]
    elif pools:
        groups = list(map(pool_group, pools))
    else:
        fix = f"name their files too; each needs the label {CLUSTER_LABEL}: {kafka.name}"
        refuse(kafka.place(), f"{kafka.name} takes its nodes from KafkaNodePools, and none is here", fix)
    kraft = _annotation(kafka, "kraft") == "enabled" or any("controller" in group.roles for group in groups)
    return [*groups, section(kafka, "zookeeper", "zookeeper")] if zookeeper and not kraft else groups


def _doubts(kafka: Resource, nodes: Sequence[Node]) -> Iterator[Doubt]:
    place, state = kafka.place("metadata", "annotations", "strimzi.io/kraft"), _annotation(kafka, "kraft")
    controllers = any("controller" in node.roles for node in nodes)
    if state in ("migration", "rollback") or (state == "disabled" and controllers):
        yield Doubt(f"{kafka.name} is between ZooKeeper and KRaft", place, _LIVE)
    elif not any(node.votes for node in nodes):
        message = f"{kafka.name} has neither controllers nor ZooKeeper in these files"
        yield Doubt(message, place, "name the file of the controllers' KafkaNodePool too")


def _topic(topic: Resource) -> DeclaredTopic:
    factor = ("spec", "replicas")
    min_isr = ("spec", "config", MIN_ISR)
    place = topic.place(*(factor if topic.get(*factor) else min_isr))
    name = topic.text("spec", "topicName") or topic.name
    own = topic.place(*min_isr) if topic.get(*min_isr) else None
    return DeclaredTopic(name, place, topic.number(*factor), topic.number(*min_isr), own)


def _check(notes: Sequence[Finding], reading: Reading[Node], survive: int) -> Iterator[Finding]:
    yield from unknowns(reading, survive)
    yield from refusals(reading)
    yield from misspelt(reading, survive)
    yield from replication.check(reading, survive)
    yield from topics.check(reading, survive)
    if not reading.member_doubts:
        where = "spec.zookeeper" if reading.mode == "zookeeper" else "the KafkaNodePools with that role"
        place = reading.quorum[0].place()
        yield from quorum_size(reading, survive, place, f"by setting replicas in {where}", "node pools")
    yield from notes


def _ephemeral(groups: Sequence[Group]) -> Iterator[Finding]:
    for group in groups:
        if volume := group.ephemeral:
            place = volume.place("type")
            message = f"The storage of {group.name} is ephemeral, so a pod that is replaced comes back empty."
            lines = (
                manifest_line(place.file, "type", "persistent-claim"),
                manifest_line(place.file, "size", "100Gi"),
            )
            edit = Edit((group.name,), f"the ephemeral volume of {group.name}", lines)
            advice = (
                "Strimzi cannot change the storage type of running pods, so they need a new pool or cluster"
            )
            yield warning("ephemeral-storage", place, message, advice, (edit,))


def _unclean(declared: Sequence[Resource]) -> Iterator[Finding]:
    keys = ("spec", "config", UNCLEAN)
    if risky := [topic for topic in declared if topic.text(*keys).lower() == "true"]:
        names, place = tuple(_topic(topic).name for topic in risky), risky[0].place(*keys)
        message = f"{UNCLEAN} is true for {listed(names)}, so acknowledged records can be lost."
        edits = replication.topic_edits(list(map(_topic, risky)), "spec.config", UNCLEAN, "false")
        yield warning("unclean-election", place, message, "", edits, UNCLEAN, topics=names)


def _strays(strays: Sequence[Resource], kafka: Resource) -> Iterator[Finding]:
    if strays:
        place = strays[0].place("metadata", "labels", CLUSTER_LABEL)
        names = listed(f"the {each.kind} {each.name}" for each in strays)
        message = f"Left out, as belonging to no Kafka in these files: {names}."
        advice = (
            f"to count one, give it the namespace of {kafka.name} and the label {CLUSTER_LABEL}: {kafka.name}"
        )
        yield warning("stray-resource", place, message, advice)
