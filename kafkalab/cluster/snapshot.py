"""Gathering a snapshot of someone's own cluster, with requests that only read.

FindCoordinator would create the internal topics, so it is never sent. Before Kafka 2.8, Metadata creates an
internal topic that it is asked for by name, whatever the request allows. So only topics seen on a disk are named.
"""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from kafka.protocol.admin import (
    DescribeConfigsRequest,
    DescribeLogDirsRequest,
    DescribeQuorumRequest,
    ListPartitionReassignmentsRequest,
)
from kafka.protocol.broker_version_data import infer_broker_version_from_api_versions
from kafka.protocol.metadata import ApiVersionsRequest, MetadataRequest

from kafkalab.cluster.admin import BROKER, SET_ON_TOPIC, TOPIC
from kafkalab.cluster.quorum import describe
from kafkalab.cluster.viewing import eligible_leaders, metadata
from kafkalab.cluster.wire import Connection, NoAnswer
from kafkalab.errors import LabError, UsageError
from kafkalab.phrases import counted, listed
from kafkalab.spec.cluster import MIN_ISR, REPLICATION_DEFAULTS
from kafkalab.spec.error_names import error_name
from kafkalab.spec.ports import Address
from kafkalab.spec.security import Security
from kafkalab.spec.settings import AUTHORIZER, MIGRATION_FLAG
from kafkalab.spec.snapshot import Gap, LiveBroker, LiveQuorum, LiveTopic, Placement, Snapshot
from kafkalab.spec.views import Key

_GREETING, _PATIENCE, _QUORUM_PATIENCE = 4.0, 30.0, 10.0  # seconds
_SILENT_MS = 3000  # a voter asks its leader twice a second, and gives up on it after two
_BATCH = 500  # topics in one request for settings
_UNCLEAN, _ROLES = "unclean.leader.election.enable", "process.roles"
_ZOOKEEPER = "zookeeper.connect"
_BROKER_SETTINGS = (*REPLICATION_DEFAULTS, _UNCLEAN, AUTHORIZER, _ROLES, _ZOOKEEPER, MIGRATION_FLAG)
_AGAIN = "run the audit again"
_TOO_OLD = "use Kafka 3.3 or later, or check the controllers yourself"
_ON_CLUSTER = "give this user Describe and DescribeConfigs on the cluster"
_NO_MIN_ISR = f"it gives no {MIN_ISR}"
_NOT_KAFKA = (
    "the audit knows Apache Kafka's replication, and not that of Redpanda or another broker without ISRs"
)
_IN_ZOOKEEPER = "ask each ZooKeeper server with `srvr`, and see that a majority is left without any one"
_ON_TOPICS = "give this user Describe and DescribeConfigs on every topic"
_ByKey = dict[Key, tuple[int, ...]]


class UnreachableBroker(LabError):
    """The address that a broker advertises does not lead to it from here."""


@dataclass(frozen=True)
class _Account:
    """One broker's answers. `held` names the topics on its disks; it is None when the broker will not say."""

    broker: LiveBroker
    peers: frozenset[int]
    refusal: str | None
    held: frozenset[str] | None


def take_snapshot(servers: str, security: Security | None = None) -> Snapshot:
    """`servers` is HOST:PORT, or several with commas between them."""
    with _bootstrap(servers, security or Security()) as connection:
        if not connection.speaks(MetadataRequest):
            raise LabError(f"{servers} is a controller's listener", "give the address of a broker's listener")
        cluster = metadata(connection, None)
        if not cluster.brokers:
            raise LabError(f"{servers} lists no broker", "it may be starting or stopping: try again")
        listings = sorted(cluster.brokers, key=lambda each: each.node_id)
        with ThreadPoolExecutor(min(len(listings), 256)) as pool:
            asking = pool.map(lambda each: _ask(each, cluster.cluster_id, servers, security), listings)
            accounts = list(asking)
        brokers = tuple(account.broker for account in accounts)
        topics, gaps = _topics(connection, cluster.topics, brokers, *_in_flux(connection, cluster, security))
        gaps += _broker_gaps(accounts)
        gaps += _hidden(connection, accounts, {topic.name for topic in cluster.topics})
        seen = _quorum(connection, brokers)
    quorum = None if isinstance(seen, Gap) else seen
    if isinstance(seen, Gap):
        gaps.append(replace(seen, about="quorum"))
    return Snapshot(servers, cluster.cluster_id, brokers, topics, quorum, tuple(gaps), _zookeepers(brokers))


def _addresses(servers: str) -> Iterator[Address]:
    for server in servers.split(","):
        found = re.fullmatch(r"(?:\w+://)?(?:\[([\w:.%]+)\]|([\w.-]+)):([0-9]{1,5})", server.strip())
        if not found or not 0 < int(found[3]) < 2**16:
            # It is not quoted, since a URL may hold a password.
            raise UsageError(
                "the cluster's address is not HOST:PORT", "write it like kafka-1:9092,kafka-2:9092"
            )
        yield found[1] or found[2], int(found[3])


def _opened(address: Address, security: Security | None) -> Connection:
    connection = Connection(address, _GREETING, security or Security())
    connection.open()
    connection.timeout = _PATIENCE
    return connection


def _bootstrap(servers: str, security: Security) -> Connection:
    reasons: list[str] = []
    for address in list(_addresses(servers)):
        try:
            return _opened(address, security)
        except NoAnswer as error:
            reasons += error.advice
    raise NoAnswer(f"no Kafka broker answers at {servers}", *dict.fromkeys(reasons), "check the address")


def _ask(listing: Any, cluster_id: str | None, servers: str, security: Security | None) -> _Account:
    advertises = f"broker {listing.node_id} advertises {listing.host}:{listing.port}"
    advice = "run the audit where that address leads to the broker, or correct its advertised.listeners"
    try:
        connection = _opened((listing.host, listing.port), security)
    except NoAnswer as error:
        message = f"{servers} answers, but {advertises}, which cannot be reached from here"
        raise UnreachableBroker(message, *error.advice, advice, f"if it has just failed, {_AGAIN}") from None
    with connection:
        own = metadata(connection, [])
        if own.cluster_id != cluster_id:
            raise UnreachableBroker(f"{advertises}, which from here leads to another cluster", advice)
        results = list(_settings(connection, BROKER, [str(listing.node_id)], _BROKER_SETTINGS))
        refusal = next((error_name(result.error_code) for result in results if result.error_code), None)
        refusal = refusal if results else "no answer came"
        if refusal == "INVALID_REQUEST":  # a broker describes only itself
            raise UnreachableBroker(f"{advertises}, which from here leads to another broker", advice)
        settings = {each.name: each.value or "" for result in results for each in result.configs}
        if not refusal and not settings.get(MIN_ISR, "").isdecimal():
            refusal, settings = _NO_MIN_ISR, {}
        # With no authorizer no topic is hidden, and the broker is spared the question.
        held = frozenset() if settings.get(AUTHORIZER) == "" else _held(connection)
        broker = LiveBroker(listing.node_id, listing.rack or None, _version(connection), settings)
    return _Account(broker, frozenset(each.node_id for each in own.brokers), refusal, held)


def _version(connection: Connection) -> str:
    """Kafka does not tell its version, but each release takes newer requests than the last."""
    answer = connection.call(ApiVersionsRequest, client_software_name="kafkalab", client_software_version="1")
    offered = {api.api_key: (api.min_version, api.max_version) for api in answer.api_keys}
    return ".".join(map(str, infer_broker_version_from_api_versions(offered)))


def _settings(connection: Connection, kind: int, names: Sequence[str], keys: Sequence[str]) -> Iterator[Any]:
    about = DescribeConfigsRequest.DescribeConfigsResource
    for first in range(0, len(names), _BATCH):
        resources = [about(kind, name, list(keys)) for name in names[first : first + _BATCH]]
        try:
            yield from connection.call(DescribeConfigsRequest, resources=resources).results
        except NoAnswer:
            return


def _held(connection: Connection) -> frozenset[str] | None:
    """Older brokers refuse by listing no folder, and give no error. A managed service may not answer at all."""
    if not connection.speaks(DescribeLogDirsRequest):
        return None
    try:
        folders = connection.call(DescribeLogDirsRequest, topics=None).results
    except NoAnswer:
        return None
    return frozenset(topic.name for folder in folders for topic in folder.topics) if folders else None


def _in_flux(connection: Connection, cluster: Any, security: Security | None) -> tuple[_ByKey, _ByKey]:
    """The ELRs, and the replicas that are being added. Without them the audit only expects worse."""
    short = {t.name for t in cluster.topics for p in t.partitions if len(p.isr_nodes) < len(p.replica_nodes)}
    eligible: _ByKey = {}
    adding: _ByKey = {}
    with suppress(NoAnswer):
        eligible = eligible_leaders(connection, short)
    # In ZooKeeper mode only the controller answers. In KRaft Metadata names any broker, which passes it on.
    for broker in (each for each in cluster.brokers if short and each.node_id == cluster.controller_id):
        with suppress(NoAnswer), _opened((broker.host, broker.port), security) as controller:
            if controller.speaks(request := ListPartitionReassignmentsRequest):
                moving = controller.call(request, wait=_QUORUM_PATIENCE, timeout_ms=5000, topics=None).topics
                adding = {
                    (t.name, p.partition_index): tuple(p.adding_replicas)
                    for t in moving
                    for p in t.partitions
                }
    return eligible, adding


def _topics(
    connection: Connection,
    listings: Sequence[Any],
    brokers: Sequence[LiveBroker],
    eligible: _ByKey,
    adding: _ByKey,
) -> tuple[tuple[LiveTopic, ...], list[Gap]]:
    up, defaults = {each.id for each in brokers}, {each.settings.get(MIN_ISR) for each in brokers}

    def placement(topic: str, partition: Any) -> Placement:
        """Kafka keeps the last member of an ISR listed when it is dead."""
        key = (topic, partition.partition_index)
        isr, elr = (
            tuple(each for each in listed if each in up and each not in partition.offline_replicas)
            for listed in (partition.isr_nodes, eligible.get(key, ()))
        )
        leader = partition.leader_id if partition.leader_id in isr else None
        return Placement(leader, tuple(partition.replica_nodes), isr, elr, adding.get(key, ()))

    topics = {
        each.name: LiveTopic(
            each.name, tuple(placement(each.name, p) for p in each.partitions), settings_read=False
        )
        for each in sorted(listings, key=lambda each: each.name)
    }
    refusals = {}
    for result in _settings(connection, TOPIC, list(topics), (MIN_ISR, _UNCLEAN)):
        name, found = result.resource_name, {each.name: each for each in result.configs}
        if result.error_code:
            refusals[name] = error_name(result.error_code)
        elif MIN_ISR in found and (found[MIN_ISR].value or "").isdecimal():
            inherited = found[MIN_ISR].config_source != SET_ON_TOPIC and found[MIN_ISR].value in defaults
            own = None if inherited else int(found[MIN_ISR].value)
            unclean = _UNCLEAN in found and found[_UNCLEAN].value == "true"
            topics[name] = replace(topics[name], min_isr=own, unclean=unclean, settings_read=True)
        else:
            refusals[name] = _NO_MIN_ISR
    unread: dict[str, list[str]] = {}
    for name, topic in list(topics.items()):
        if refusals.get(name) == "UNKNOWN_TOPIC_OR_PARTITION":  # deleted since it was listed
            del topics[name]
        elif not (topic.settings_read and topic.partitions):
            unread.setdefault(refusals.get(name, "the answer is incomplete"), []).append(name)
    gaps = [
        Gap(
            f"{listed(names)} could not be read: {why}",
            _advice(why, _ON_TOPICS),
            tuple(names),
        )
        for why, names in unread.items()
    ]
    return tuple(topics.values()), gaps


def _advice(why: str, rights: str) -> str:
    return rights if "AUTHOR" in why else _NOT_KAFKA if why == _NO_MIN_ISR else _AGAIN


def _broker_gaps(accounts: Sequence[_Account]) -> Iterator[Gap]:
    if refused := [each for each in accounts if each.refusal]:
        names = listed(f"broker-{each.broker.id}" for each in refused)
        why = refused[0].refusal or ""
        yield Gap(
            f"The settings of {names} could not be read: {why}",
            _advice(why, _ON_CLUSTER),
            about="broker-settings",
        )
    up = {each.broker.id for each in accounts}
    if any(each.peers != up for each in accounts):
        yield Gap("The brokers disagree on which of them are up, so the ISRs may be out of date", _AGAIN)


def _hidden(connection: Connection, accounts: Sequence[_Account], seen: set[str]) -> Iterator[Gap]:
    """Metadata silently omits the topics that the user may not describe. The brokers' disks list them all."""
    if any(each.held is None for each in accounts):
        yield Gap(
            "Topics may be hidden from this user, for whom the brokers do not list their disks",
            _ON_CLUSTER,
            about="hidden-topics",
        )
    if others := sorted({name for each in accounts for name in each.held or ()} - seen):
        # The rest were made or deleted during the audit.
        answers = metadata(connection, others).topics
        if names := sorted(
            t.name for t in answers if error_name(t.error_code) == "TOPIC_AUTHORIZATION_FAILED"
        ):
            message = f"This user may not describe {counted(len(names), 'topic')}: {listed(names)}"
            yield Gap(message, _ON_TOPICS, tuple(names))


def _quorum(connection: Connection, brokers: Sequence[LiveBroker]) -> LiveQuorum | Gap:
    unread = "The quorum could not be read"
    if older := [each for each in brokers if each.settings.get(_ZOOKEEPER) and not each.settings.get(_ROLES)]:
        migrating = any(each.settings.get(MIGRATION_FLAG) == "true" for each in older)
        what = (
            "ZooKeeper, or of the KRaft controllers that they are migrating to," if migrating else "ZooKeeper"
        )
        return Gap(f"{unread}: these brokers do not tell which servers of {what} are up", _IN_ZOOKEEPER)
    if not connection.speaks(DescribeQuorumRequest):
        return Gap(f"{unread}: these brokers do not describe it", _TOO_OLD)
    try:
        answer = describe(connection, _QUORUM_PATIENCE)
    except NoAnswer:
        return Gap(f"{unread}: no controller answered", "see that a majority of the controllers is up")
    state = next((partition for topic in answer.topics for partition in topic.partitions), None)
    if code := answer.error_code or (state.error_code if state else 0):
        return Gap(f"{unread}: {error_name(code)}", _ON_CLUSTER if "AUTHOR" in error_name(code) else _AGAIN)
    fetched = {v.replica_id: v.last_caught_up_timestamp for v in state.current_voters} if state else {}
    # Before Kafka 3.3 the answer has no times, so a dead voter looks like a live one.
    if not state or (now := max(fetched.values(), default=-1)) < 0:
        return Gap(f"{unread}: the answer does not tell which voters are up", _TOO_OLD)
    heard = (voter for voter, at in fetched.items() if voter == state.leader_id or now - at < _SILENT_MS)
    return LiveQuorum(frozenset(fetched), frozenset(heard))


def _zookeepers(brokers: Sequence[LiveBroker]) -> int | None:
    """One DNS name may stand for any number of servers."""
    named = (each.settings.get(_ZOOKEEPER, "") for each in brokers if not each.settings.get(_ROLES))
    servers = {
        server.strip() for text in named for server in text.partition("/")[0].split(",") if server.strip()
    }
    one_address = all(re.fullmatch(r"([0-9.]+|\[.*\]|localhost)(:[0-9]+)?", server) for server in servers)
    return len(servers) if len(servers) > 1 or (servers and one_address) else None
