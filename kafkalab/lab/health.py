"""Waiting until nodes serve, and saying why when they do not."""

import re
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from kafkalab.cluster import probe, users, viewing
from kafkalab.cluster.groups import OFFSETS_TOPIC
from kafkalab.cluster.handshakes import WrongCredentials
from kafkalab.cluster.wire import Connection, attempt
from kafkalab.errors import LabError, WaitTimeout
from kafkalab.lab import takeover
from kafkalab.lab.live import LiveLab
from kafkalab.model.partition import has_quorum
from kafkalab.runtimes.protocol import Process
from kafkalab.spec import versions
from kafkalab.spec.cluster import OFFSETS_RF, ClusterSpec, NodeSpec
from kafkalab.spec.security import Security
from kafkalab.spec.views import newest
from kafkalab.waiting import wait_until

# Topics and groups that are the lab's own business.
PRIVATE = "__kafkalab"


def unhealthy(lab: LiveLab) -> str | None:
    """Healthy: every broker lists every broker, every ISR is full, and the whole quorum serves."""
    views = lab.views(None)
    for node in lab.spec.brokers:
        if node.id not in views:
            return f"{node.name} does not answer"
        if missing := [other.name for other in lab.spec.brokers if other.id not in views[node.id].brokers]:
            return f"{node.name} does not list {', '.join(missing)}"
    for view in views.values():
        for (topic, number), partition in view.partitions.items():
            if partition.leader is None:
                return f"partition {number} of {topic} has no leader"
            if behind := set(partition.replicas) - set(partition.isr):
                return f"{lab.spec.name_of(min(behind))} is not in the ISR of partition {number} of {topic}"
    quorum = lab.quorum(views)
    if quorum.controller is None:
        return "there is no active controller"
    absent = [node.name for node in lab.spec.nodes if _must_vote(node) and node.name not in quorum.serving]
    return f"{absent[0]} has not joined the quorum" if absent else None


def sickness(lab: LiveLab, patience: float) -> str | None:
    """What is still wrong after waiting that long for health."""
    try:
        wait_until("health", lambda: unhealthy(lab), patience, 0.1)
    except WaitTimeout:
        return unhealthy(lab)
    return None


def wait_for_nodes(
    lab: LiveLab,
    what: str,
    obstacle: Callable[[], str | None],
    nodes: Sequence[NodeSpec],
    interval: float = 0.1,
) -> None:
    """Wait for something that needs these nodes, and give up at once when one of them exits."""
    checked = 0.0

    def blocked() -> str | None:
        nonlocal checked
        seen = obstacle()
        if seen and time.monotonic() - checked > 0.5:
            require_running(lab, nodes, "while starting")
            checked = time.monotonic()
        return seen

    wait_until(what, blocked, lab.deadlines.start + 3 * len(lab.spec.nodes), interval)


def wait_healthy(lab: LiveLab) -> None:
    wait_for_nodes(
        lab, "the cluster to be healthy", lambda: takeover.pending(lab) or unhealthy(lab), lab.spec.nodes
    )


def wait_serving(lab: LiveLab, nodes: Sequence[NodeSpec]) -> None:
    """Wait for nodes that were just started, as far as they can get: none can join a quorum that it cannot reach."""
    able = [
        node
        for node in nodes
        if has_quorum(lab.spec, [*lab.state.down, *lab.cut_from(node.name)], _own_quorum(lab.spec, node))
    ]

    # A broker opens its ports last. Until then, asking the whole cluster would only take the processor from it.
    closed = [] if lab.state.network else [node for node in able if node.is_broker]

    def absent() -> str | None:
        if obstacle := takeover.pending(lab):
            return obstacle
        while closed:
            if not viewing.views({closed[0].id: lab.addresses()[closed[0].id]}, []):
                return f"{closed[0].name} does not serve yet"
            del closed[0]
        views = lab.views([])
        quorum = lab.quorum(views)
        for node in able:
            if quorum.controller in lab.cut_from(node.name):
                continue
            if _must_vote(node) and node.name not in quorum.serving & quorum.answering:
                return f"{node.name} has not joined the quorum"
            if node.is_broker and (node.id not in views or node.id not in views[node.id].brokers):
                return f"{node.name} does not serve yet"
        return None

    if able:
        needed = [*able, *takeover.awaited(lab)]
        lab.starting = True
        try:
            wait_for_nodes(lab, f"{', '.join(node.name for node in able)} to start", absent, needed, 0.05)
        finally:
            lab.starting = False


def wait_ready(lab: LiveLab) -> None:
    """Healthy, and an acks=all write has succeeded."""
    lab.progress("waiting for the nodes to find each other")
    wait_healthy(lab)
    check_version(lab)
    if (login := lab.access.security) and login.mechanism in users.SCRAM:
        _make_scram_user(lab, login)
    lab.progress("trying an acks=all write")
    spec, group = lab.spec, f"{PRIVATE}_ready"
    if spec.number(OFFSETS_RF) <= len(spec.brokers):
        # A commit is an acks=all write to the offsets topic, which must exist before any fault.
        commit = partial(lab.coordinators.commit, group, (OFFSETS_TOPIC, 0))
        wait_for_nodes(lab, "a consumer group to commit", lambda: attempt(commit), spec.nodes, 0.03)
        attempt(lambda: lab.coordinators.delete(group))
    if spec.number(OFFSETS_RF) != spec.replication_factor:
        _write_once(lab, group)
    wait_healthy(lab)
    for node in spec.brokers:
        _check_advertised(lab, node)
        lab.coordinators.warm_up(node.id)


def require_running(lab: LiveLab, nodes: Iterable[NodeSpec], when: str) -> dict[str, Process]:
    processes = lab.runtime.processes.states()
    for node in nodes:
        if (process := processes[node.name]).state == "down":
            _require_room(lab)
            code = "" if process.exit_code is None else f" with code {process.exit_code}"
            advice = f"full log: kafkalab node logs {node.name} --name {lab.store.name}"
            if lab.state.status != "running" or lab.state.temporary:
                advice = (
                    "check the settings given with --set, and that the machine has memory and disk to spare"
                )
            raise LabError(f"{node.name} exited{code} {when}", cause_in(lab.runtime.logs(node)), advice)
    return processes


def _must_vote(node: NodeSpec) -> bool:
    return node.votes and node.standing != "leaving"


def _own_quorum(spec: ClusterSpec, node: NodeSpec) -> Sequence[NodeSpec]:
    return spec.zookeepers if "zookeeper" in node.roles else spec.controllers if node.votes else spec.quorum


def _require_room(lab: LiveLab) -> None:
    """A process that dies of a full disk cannot write that into its log."""
    if not lab.traits.containers and shutil.disk_usage(lab.store.folder).free < 2**20:
        raise LabError(
            f"the lab in {lab.store.folder} has failed: No space left on device",
            "free some space, or choose another disk with KAFKALAB_STATE_DIR",
        )


def cause_in(log: str) -> str:
    """The line that says why a JVM ended: the root of the last exception after its last start."""
    lines = [line.strip() for line in log.splitlines()[-2000:] if line.strip()]
    fatal = [n for n, line in enumerate(lines) if re.search(r"\] (ERROR|FATAL) ", line)]
    thrown = [
        line for line in lines[fatal[-1] if fatal else 0 :] if re.search(r"\w(Exception|Error): ", line)
    ]
    found = thrown[-1:] or [lines[n] for n in fatal[-1:]] or lines[-3:]
    return "\n".join(re.sub(r"^(Caused by: )?([a-z0-9]+\.)+(?=[A-Z])", "", line)[:400] for line in found)


def _write_once(lab: LiveLab, topic: str) -> None:
    def refused() -> str | None:
        partition = newest(lab.views([topic]).values(), (topic, 0))
        if partition is None or partition.leader is None:
            return "the topic has no leader yet"
        return probe.produce(lab.addresses("client")[partition.leader], (topic, 0), b"ready", "all", 5).error

    attempt(lambda: lab.admin.create_topic(topic, 1))
    wait_for_nodes(lab, "an acks=all write", refused, lab.spec.nodes)
    lab.admin.delete_topics([topic])


def _make_scram_user(lab: LiveLab, login: Security) -> None:
    def refused() -> str | None:
        said = []
        for node in lab.spec.brokers:
            said.append(attempt(partial(users.set_scram_user, lab.admin, node.id, login)))
            if said[-1] is None:
                return None
        return said[0]

    def unknown(broker: int) -> str | None:
        with Connection(lab.addresses("client")[broker], 5) as connection:
            try:
                attempt(connection.open)  # that it cannot be reached is for `_check_advertised` to say
            except WrongCredentials as error:
                return error.message
        return None

    wait_for_nodes(lab, "the SCRAM user to be made", refused, lab.spec.nodes)
    for node in lab.spec.brokers:
        wait_for_nodes(lab, f"{node.name} to learn of the SCRAM user", partial(unknown, node.id), [node])


def _check_advertised(lab: LiveLab, node: NodeSpec) -> None:
    with Connection(lab.addresses("client")[node.id], 5) as connection:
        try:
            wait_until(node.name, lambda: attempt(connection.open), 5)
        except WaitTimeout as error:
            raise LabError(
                f"{node.name} cannot be reached at its advertised address",
                *error.advice,
                "check --advertise-host",
            ) from None


def check_version(lab: LiveLab) -> None:
    version = lab.spec.version_of(lab.spec.brokers[0])
    said = re.findall(r"Kafka version: (\S+)", lab.runtime.logs(lab.spec.brokers[0]))
    if not said:
        lab.progress("warning: the broker's log does not name its Kafka version, so that is not checked")
        return
    running, asked = versions.numbers(said[-1])[:3], versions.numbers(version)
    if said[-1].endswith(("-ccs", "-ce")):  # Confluent Platform 7.9 is Kafka 3.9
        running, asked = (running[0] - 4, running[1]), asked[:2]
    if running != asked:
        raise LabError(
            f"the brokers run Kafka {said[-1]}, and {version} was asked for",
            "give the matching --kafka, or another image; {version} in an image's name stands for the version",
        )
