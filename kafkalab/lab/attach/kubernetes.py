"""A lab made of a user's Strimzi cluster. Its objects say what it is made of, and the brokers confirm the rest."""

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from kafkalab.cluster import viewing
from kafkalab.cluster.snapshot import take_snapshot
from kafkalab.cluster.wire import Connection, attempt
from kafkalab.errors import LabError, UsageError, WaitTimeout
from kafkalab.lab import blueprints, host_ports
from kafkalab.lab.access import Access
from kafkalab.lab.live import LiveLab
from kafkalab.lab.state import Damaged, LabState, Store
from kafkalab.paths import write_whole
from kafkalab.runtimes import relayed
from kafkalab.runtimes.kubernetes import api, custody
from kafkalab.runtimes.kubernetes.strimzi import Strimzi
from kafkalab.runtimes.protocol import LOOPBACK, Blueprint, Place, Progress
from kafkalab.spec import versions
from kafkalab.spec.cluster import REPLICATION_DEFAULTS, ClusterSpec, NodeSpec
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.security import Security
from kafkalab.spec.snapshot import Snapshot
from kafkalab.spec.timers import KRAFT_SESSION, REPLICA_LAG
from kafkalab.waiting import wait_until

_NAME = "[a-z0-9]([a-z0-9.-]*[a-z0-9])?"
# Seconds for some broker to answer.
_PATIENCE = 30


def cluster_named(words: str, context: str | None) -> Strimzi:
    """`words` are NAMESPACE/NAME."""
    if not re.fullmatch(f"{_NAME}/{_NAME}", words):
        raise UsageError(f'--kubernetes cannot be "{words}"', "give the Kafka resource as NAMESPACE/NAME")
    if why := blueprints.why_no_forwarder(LOOPBACK):
        raise UsageError(f"--kubernetes cannot work here: {why}")
    # Other processes read these from another folder.
    files = [
        os.path.abspath(os.path.expanduser(each))
        for each in os.getenv("KUBECONFIG", "").split(os.pathsep)
        if each
    ]
    kubeconfig = os.pathsep.join(files) or str(Path.home() / ".kube" / "config")
    namespace, name = words.split("/")
    return Strimzi(Place(namespace, name, context or api.current_context(kubeconfig), kubeconfig))


def attach(cluster: Strimzi, user: str | None, progress: Progress) -> LiveLab:
    """While this lab holds the cluster, it stays as it was found. Otherwise the cluster is read again."""
    store = _store(cluster)
    if not (lab := _holding(cluster, store, progress)):
        with store.locked(progress):
            lab = _holding(cluster, store, progress) or _read(cluster, user, store, progress)
    lab.revive_forwarder()
    return lab


def let_go(cluster: Strimzi, progress: Progress) -> bool:
    """It needs nothing from this machine. Returns whether any kafkalab held the cluster."""
    store = _store(cluster)
    with store.locked(progress):
        held = custody.mend(cluster)
        with suppress(Damaged):
            if state := store.load():
                if state.borrowed:
                    state.borrowed.kill_program()
                relayed.RelayedLinks(state.blueprint, store.folder).end()
        store.erase()
    return held


def snapshot_of(lab: LiveLab) -> Snapshot:
    """With the machine and the zone of each node."""
    servers = ",".join(f"{host}:{port}" for host, port in lab.askable().values())
    places = lab.whereabouts()
    taken = take_snapshot(servers, lab.access.security)
    return replace(
        taken,
        address=str(lab.blueprint.kubernetes),
        machines={node.id: places[node.name][0] for node in lab.spec.nodes if node.name in places},
        zones={node.id: zone for node in lab.spec.nodes if (zone := places.get(node.name, ("", None))[1])},
        names={node.id: node.name for node in lab.spec.nodes},
    )


def _store(cluster: Strimzi) -> Store:
    place = cluster.place
    where = hashlib.sha256(f"{cluster.api.server} {place}".encode()).hexdigest()[:6]
    return Store(f"{f'kubernetes-{place.namespace}-{place.name}'.replace('.', '-')[:56]}-{where}")


def _holding(cluster: Strimzi, store: Store, progress: Progress) -> LiveLab | None:
    """It is reached through today's kubeconfig, since the last one may be gone."""
    if not ((state := store.load()) and (old := state.blueprint.kubernetes)):
        return None
    if not custody.holder(cluster.kafka()).startswith(state.blueprint.token):
        return None
    if not all(map(os.path.exists, old.kubeconfig.split(os.pathsep))):
        place = replace(cluster.place, port=old.port, user=old.user)
        store.save(state := replace(state, blueprint=replace(state.blueprint, kubernetes=place)))
    return LiveLab(store, state, progress)


def _read(cluster: Strimzi, user: str | None, store: Store, progress: Progress) -> LiveLab:
    kafka, nodes, old = cluster.kafka(), cluster.nodes(), store.load()
    port, security = cluster.way_in(user)
    own = kafka["spec"]["kafka"]
    version = kafka.get("status", {}).get("kafkaVersion") or own.get("version") or versions.DEFAULT
    # The relay ends TLS, so on this machine only the login is left.
    login = Security("SASL_PLAINTEXT", security.mechanism, security.username, security.password)
    spec = ClusterSpec(version, nodes, timers="own")
    if security.uses_sasl:
        spec = replace(spec, security_protocol=login.protocol, sasl_mechanism=login.mechanism)
    with host_ports.picker(temporary=True) as picker:
        fresh = picker.for_nodes(
            nodes, lambda node: ("client", "client.private", "observer") * node.is_broker
        )
        ports = {node.name: fresh.get(node.name, {}) for node in nodes} | dict(
            old.blueprint.ports if old else {}
        )
        token = old.blueprint.token if old else blueprints.new_identity()[0]
        place = replace(cluster.place, port=port, user=user)
        blueprint = Blueprint(store.name, "kubernetes", token, "", spec, ports, kubernetes=place)
        store.save(state := LabState(blueprint, ClusterOptions(), "running"))
    (store.folder / relayed.TLS).parent.mkdir(mode=0o700, exist_ok=True)
    (store.folder / relayed.TLS).unlink(missing_ok=True)
    if security.uses_tls:
        write_whole(store.folder / relayed.TLS, json.dumps(asdict(security)), private=True)
    if spec.secured:
        Access(store.folder, login).save(blueprint.bootstrap)
    lab = LiveLab(store, state, progress)
    relayed.RelayedLinks(blueprint, store.folder).carry([])  # another machine may have mended its faults
    lab.update(blueprint=_confirmed(lab, str(own.get("config", {}).get(KRAFT_SESSION, 9000))))
    return lab


def _confirmed(lab: LiveLab, session: str) -> Blueprint:
    """The controllers enforce the `session`, and only the Kafka resource speaks for those."""
    answers = {}

    def ask(broker: int) -> None:
        with Connection(lab.addresses()[broker], 5) as connection:
            answers[broker] = viewing.metadata(connection, [])

    def silence() -> str | None:
        said = [attempt(partial(ask, broker)) for broker in lab.addresses() if not answers]
        return None if answers else said[0]

    try:
        wait_until("a broker", silence, _PATIENCE, 1)
    except WaitTimeout as error:
        refusal = lab.store.folder / relayed.REFUSAL
        why = [refusal.read_text(encoding="utf-8")] if refusal.exists() else error.advice
        raise LabError(
            f"no broker of {lab.blueprint.kubernetes} answers through a port-forward", *why
        ) from None
    ((broker, answer),) = answers.items()
    racks = {each.node_id: each.rack or None for each in answer.brokers}
    if strangers := racks.keys() - {node.id for node in lab.spec.nodes}:
        raise LabError(f"the cluster has a broker {min(strangers)}, and no pod of that number", "try again")
    settings = lab.admin.broker_settings(broker)
    kept = {key: settings[key] for key in (*REPLICATION_DEFAULTS, REPLICA_LAG) if key in settings}
    nodes = tuple(NodeSpec(node.name, node.id, node.roles, racks.get(node.id)) for node in lab.spec.nodes)
    spec = replace(lab.spec, nodes=nodes, settings=kept | {KRAFT_SESSION: session})
    return replace(lab.blueprint, spec=spec, cluster_id=answer.cluster_id or "")
