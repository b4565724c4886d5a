"""The cluster that one Kafka resource describes, with its node pools and its topics."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from kafkalab.audit.checks import replication, topics
from kafkalab.audit.checks.quorum import quorum_size
from kafkalab.audit.checks.unread import misspelt, refusals, unknowns
from kafkalab.audit.findings import Edit, Finding, blocker, manifest_line, note, warning
from kafkalab.audit.nodes import MAX_NODES, UNCLEAN, Node
from kafkalab.audit.reading import DeclaredTopic, Doubt, Reading
from kafkalab.audit.sources.strimzi import losses
from kafkalab.audit.sources.strimzi.groups import (
    Group,
    annotation,
    has_only_kraft,
    kafka_version,
    read_groups,
)
from kafkalab.audit.sources.strimzi.nodes import nodes_of
from kafkalab.audit.sources.strimzi.placement import Placement
from kafkalab.audit.sources.strimzi.racks import rack_variable, read_racks
from kafkalab.audit.sources.strimzi.resources import CLUSTER_LABEL, Resource, read_resources
from kafkalab.audit.sources.strimzi.scheduling import MACHINE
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
    pools = [each for each in own if each.kind == "KafkaNodePool"]
    groups, version = read_groups(kafka, pools), kafka_version(kafka)
    kraft = not any("zookeeper" in group.roles for group in groups)
    if not any("broker" in group.roles and group.pods for group in groups):
        refuse(
            kafka.place(),
            f"{kafka.name} has no broker in these files",
            "name the files of all its node pools",
        )
    if sum(len(group.pods) for group in groups) > MAX_NODES:
        raise UsageError(f"{kafka.name} has more than the limit of {MAX_NODES} nodes", _LIVE)
    placement = Placement(groups)
    racks = read_racks(kafka, placement)
    nodes = [node for group in groups for node in nodes_of(group, kraft, racks)]
    declared = [each for each in own if each.kind == "KafkaTopic"]
    strays = [each for each in resources if each.kind != "Kafka" and not any(map(each.belongs_to, kafkas))]
    notes = [
        *_ephemeral(groups),
        *_unclean(declared),
        *_strays(strays, kafka),
        *_ignored(kafka, pools, groups),
    ]
    notes += losses.unschedulable(placement)
    used = {each.place().file for each in resources}
    if not kraft and versions.numbers(version or "") >= (4,):
        place, message = kafka.place("spec", "kafka", "version"), f"Kafka {version} has no ZooKeeper mode."
        notes.append(blocker("latest-needs-kraft", place, message, "move to KRaft on 3.9 first"))
    return Reading(
        project=kafka.name,
        files=tuple(path for path in texts if shown(path) in used),
        nodes=tuple(nodes),
        kafka=version,
        check=partial(_check, notes),
        member_doubts=tuple(_doubts(kafka, nodes, has_only_kraft(kafka, pools))),
        topics=tuple(map(_topic, declared)),
        rack_advice=f"{_rack_advice(kafka)}; or {_LIVE}",
        machines=tuple(crowd.names for crowd in placement.forced(MACHINE)),
        check_losses=partial(losses.check, placement),
    )


def _rack_advice(kafka: Resource) -> str:
    if variable := rack_variable(kafka):
        return f"give {variable} a value in template.kafkaContainer.env of each pool of brokers"
    place = "tie each node pool to one zone by node affinity, or spread it over at least three"
    return place if kafka.get("spec", "kafka", "rack") else f"set spec.kafka.rack, and {place}"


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


def _doubts(kafka: Resource, nodes: Sequence[Node], only_kraft: bool) -> Iterator[Doubt]:
    place, state = kafka.place("metadata", "annotations", "strimzi.io/kraft"), annotation(kafka, "kraft")
    controllers = any("controller" in node.roles for node in nodes)
    if not only_kraft and (state in ("migration", "rollback") or (state == "disabled" and controllers)):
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
    if risky := [topic for topic in declared if topic.typed(*keys).lower() == "true"]:
        names, place = tuple(_topic(topic).name for topic in risky), risky[0].place(*keys)
        message = f"{UNCLEAN} is true for {listed(names)}, so acknowledged records can be lost."
        edits = replication.topic_edits(list(map(_topic, risky)), "spec.config", UNCLEAN, "false")
        yield warning("unclean-election", place, message, "", edits, UNCLEAN, topics=names)


def _ignored(kafka: Resource, pools: Sequence[Resource], groups: Sequence[Group]) -> Iterator[Finding]:
    """What is written, and has no effect or may have none."""
    if pools and not any(group.pool for group in groups):
        message = (
            f"Left out: the KafkaNodePool {listed(pool.name for pool in pools)}. With ZooKeeper, Strimzi uses "
            "node pools only if the Kafka is annotated for them."
        )
        advice = f"annotate {kafka.name} with strimzi.io/node-pools: enabled, or remove the pools"
        yield warning("stray-resource", pools[0].place(), message, advice)
    elif kafka.get("spec", "zookeeper") and not any("zookeeper" in group.roles for group in groups):
        message = (
            "The nodes are those of the node pools, so spec.zookeeper and spec.kafka.replicas have no effect."
        )
        yield note("ignored-setting", kafka.place("spec", "zookeeper"), message, "remove them")
    if unsure := [group for group in groups if group.inherits("pod") is None]:
        message = (
            f"{listed(group.name for group in unsure)} takes spec.kafka.template.pod only from Strimzi 0.49, since "
            "it has a template of its own. Rules there that tie pods down were counted, and none that part them."
        )
        advice = "copy the pod template into the pool, or use apiVersion kafka.strimzi.io/v1"
        yield warning("uncertain-template", unsure[0].spec.place("template"), message, advice)


def _strays(strays: Sequence[Resource], kafka: Resource) -> Iterator[Finding]:
    if strays:
        place = strays[0].place("metadata", "labels", CLUSTER_LABEL)
        names = listed(f"the {each.kind} {each.name}" for each in strays)
        message = f"Left out, as belonging to no Kafka in these files: {names}."
        advice = (
            f"to count one, give it the namespace of {kafka.name} and the label {CLUSTER_LABEL}: {kafka.name}"
        )
        yield warning("stray-resource", place, message, advice)
