"""Making the disturbances that act on brokers and their connections. The caller holds the lab's lock."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from kafkalab.cluster.groups import OFFSETS_TOPIC
from kafkalab.cluster.wire import attempt
from kafkalab.errors import UsageError
from kafkalab.faults.cut import Cut
from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.faults.disturbances.expire_logins import ExpireLogins, session
from kafkalab.faults.disturbances.move import Move
from kafkalab.faults.disturbances.truncate import Truncate
from kafkalab.faults.pause import Pause
from kafkalab.faults.start import Start
from kafkalab.faults.stop import Stop
from kafkalab.lab import health, host_ports, topics
from kafkalab.lab.injector import Injector
from kafkalab.lab.live import LiveLab
from kafkalab.runtimes.protocol import Forwarder, Hangup
from kafkalab.runtimes.traits import ON_A_COPY
from kafkalab.spec.cluster import MIN_ISR, NodeSpec
from kafkalab.spec.views import Key
from kafkalab.waiting import wait_until
from kafkalab.workload.clients import client_settings
from kafkalab.workload.visitor import visit


def require(lab: LiveLab, kind: type[Disturbance]) -> None:
    if kind.needs_kubernetes and not lab.runtime.custody:
        raise UsageError(*needs_kubernetes(kind.verb))
    if not lab.traits.ours and (kind.changes or kind is Truncate):
        raise UsageError(f"{kind.verb} cannot be made on an attached project", ON_A_COPY)
    if complaint := kind.unfit(lab.spec):
        raise UsageError(*complaint)


def needs_kubernetes(verb: str) -> tuple[str, str]:
    return f'the step "{verb}" works only on Kubernetes', "add --kubernetes NAMESPACE/NAME"


def forwarder_of(lab: LiveLab) -> Forwarder:
    if not lab.runtime.forwarder:
        raise UsageError(
            "this lab's clients pass no forwarder, which alone can reach a connection", "use --runtime local"
        )
    lab.revive_forwarder()
    return lab.runtime.forwarder


def hang_up(lab: LiveLab, how: Hangup, brokers: Sequence[NodeSpec] = (), idle: float = 0) -> int:
    """On the connections that clients have open to these brokers, or to any. Returns how many there were."""
    return forwarder_of(lab).hang_up(how, [node.name for node in brokers or lab.spec.brokers], idle)


def move(injector: Injector, node: NodeSpec, followed: Sequence[str] | None) -> str:
    """Returns its new address. It leads again what it led of these topics, so that clients need that address."""
    lab = injector.lab
    require(lab, Move)
    if not node.is_broker:
        raise UsageError(f"cannot move {node.name}: it is no broker", "name a broker")
    views = lab.views(None if followed is None else [*followed, OFFSETS_TOPIC]).values()
    led = {key: seen for view in views for key, seen in view.partitions.items() if seen.leader == node.id}
    injector.apply(Stop(), [node])
    with host_ports.picker(temporary=True) as picker:
        ports = lab.blueprint.ports
        lab.reshape(
            lab.spec, ports={**ports, node.name: {**ports[node.name], "client": picker.pick("client")}}
        )
    if lab.runtime.forwarder:
        lab.runtime.forwarder.reroute()
    injector.apply(Start(), [node])
    for key, seen in led.items():
        topics.place(lab, key, sorted(seen.replicas, key=lambda replica: replica != node.id))
    return "{}:{}".format(*lab.blueprint.address(node.name, "client"))


def logins_expire_at(lab: LiveLab, times: int) -> float:
    """The monotonic time by which every login that holds now has run out that often, and been missed."""
    require(lab, ExpireLogins)
    return time.monotonic() + times * (session(lab.spec) or 0) + 1


def rebalance(lab: LiveLab, group: str, read: Sequence[str], seconds: float) -> None:
    settings = client_settings(lab.blueprint.bootstrap, security=lab.access.security)
    visit(lab.coordinators, settings, group, read, seconds)


@contextmanager
def truncating(injector: Injector, key: Key) -> Iterator[None]:
    """Inside the block the leader is alone in accepting records. Then a follower that lacks them takes over."""
    lab, topic = injector.lab, key[0]
    require(lab, Truncate)
    if sick := health.sickness(lab, lab.within):
        raise UsageError(f"a log can be cut back only in a healthy cluster, and {sick}", "heal the lab first")
    seen = topics.partitions(lab, topic)[key[1]]
    if seen.leader is None or len(seen.replicas) == 1:
        raise UsageError(f"partition {key[1]} of {topic} has no follower", "raise its replication factor")
    leader, minimum = lab.spec.node(lab.spec.name_of(seen.leader)), lab.admin.own_settings(topic).get(MIN_ISR)
    others = tuple(lab.spec.name_of(replica) for replica in seen.replicas if replica != leader.id)

    def succession() -> str | None:
        now = lab.situation([topic]).partition(key)
        if now and now.leader not in (None, leader.id) and now.high_watermark is not None:
            return None
        return attempt(lambda: lab.admin.elect([key], unclean=True)) or "no follower leads yet"

    topics.configure(lab, topic, {MIN_ISR: "1"})
    faults = [injector.apply(Cut(from_=others), [leader])]
    try:
        yield
        faults.append(injector.apply(Pause(), [leader]))
        wait_until("an unclean election", succession, lab.within, 0.2)
    finally:
        for fault in reversed(faults):
            injector.end(fault)
        health.wait_healthy(lab)
        topics.configure(lab, topic, {MIN_ISR: minimum})
