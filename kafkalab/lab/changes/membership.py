"""Adding and removing brokers and controllers."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial

from kafkalab.cluster import members
from kafkalab.cluster.wire import NoAnswer, attempt
from kafkalab.errors import UsageError
from kafkalab.faults.start import Start
from kafkalab.faults.stop import Stop
from kafkalab.lab import health, host_ports, takeover
from kafkalab.lab.changes.reshape import PLANNED, Reshaper, with_ports
from kafkalab.lab.injector import Injector
from kafkalab.lab.live import LiveLab
from kafkalab.runbook import removal
from kafkalab.runtimes.traits import ON_A_COPY
from kafkalab.spec import changes
from kafkalab.spec.cluster import ClusterSpec, NodeSpec
from kafkalab.spec.flags import MAX_BROKERS, MAX_QUORUM
from kafkalab.spec.views import Key, newest

Assignments = Mapping[Key, tuple[int, ...]]


def add_broker(
    lab: LiveLab, rack: str | None = None, announce: Callable[[str], None] = lambda _: None
) -> NodeSpec:
    """In a lab with racks it joins the one with the fewest brokers, unless `rack` names one."""
    spec = lab.spec
    if not lab.traits.ours:
        raise UsageError("kafkalab will not add a broker to an attached project", ON_A_COPY)
    if len(spec.brokers) >= MAX_BROKERS:
        raise UsageError(f"a lab has {MAX_BROKERS} brokers at most")
    if rack and not spec.rack(rack):
        raise UsageError(f'the lab has no rack "{rack}"', f"its racks: {', '.join(spec.racks) or 'none'}")
    changes.require_steady(spec, "add a broker")
    racks = [node.rack for node in (spec.rack(rack) if rack else spec.brokers)]
    last = max(spec.brokers, key=lambda node: node.id)
    # An image formats a disk for its own version, and an older one cannot read that. So the old one starts first.
    first = None if lab.traits.containers else last.kafka
    node = NodeSpec(*spec.newcomer("broker"), ("broker",), min(racks, key=racks.count), kafka=first)
    lab.runtime.prune()  # an earlier node of that name may have left its data
    others = tuple(other for other in spec.nodes if not other.is_broker)
    with_ports(lab, replace(spec, nodes=(*spec.brokers, node, *others)))
    announce(node.name)
    with host_ports.needed(lab, [node]):
        lab.runtime.launch([node], lambda _: None)
        Injector(lab).set_network(lab.state.network)
        health.wait_serving(lab, [node])
    if node.kafka != last.kafka:
        Injector(lab).apply(Stop(), [node], fault_id=PLANNED)
        lab.reshape(lab.spec.with_node(node := replace(node, kafka=last.kafka)))
        Injector(lab).apply(Start(), [node], fault_id=PLANNED)
        health.wait_serving(lab, [node])
    return node


def add_controller(reshaper: Reshaper) -> NodeSpec:
    lab = reshaper.lab
    if len(changes.with_controller(lab.spec).controllers) > MAX_QUORUM:
        raise UsageError(f"a lab has {MAX_QUORUM} controllers at most")
    reshaper.begin()
    reshaper.save(changes.with_controller(lab.spec), changes.ADD_CONTROLLER)
    reshaper.settle()  # `takeover` gives it its vote
    reshaper.end()
    return lab.spec.nodes[-1]


def remove(reshaper: Reshaper, name: str) -> None:
    lab, command = reshaper.lab, f"node remove {name}"
    if lab.spec.unfinished == command and all(node.name != name for node in lab.spec.nodes):
        reshaper.end(lab.spec)  # only its data was left
        return
    node = lab.spec.node(name)
    changes.removed(lab.spec, node)
    if node.is_broker and not lab.spec.unfinished:
        reshaper.require_no_fault()
        _require_room(lab, node)
    reshaper.begin()
    reshaper.plan(removal.runbook(reshaper.site, node))
    reshaper.save(lab.spec.with_node(replace(lab.spec.node(name), standing="leaving")), command)
    if node.is_broker:
        _retire(reshaper, node)
    else:
        reshaper.wait(f"{name} to lose its vote", lambda: attempt(lambda: _take_vote(lab, node)))
        reshaper.make(Stop(), node)
        if lab.spec.at_least("4.4"):
            reshaper.wait(
                f"{name} to be unregistered",
                lambda: attempt(
                    lambda: members.unregister_controller(takeover.active_controller(lab), node.id)
                ),
            )
    reshaper.end(changes.removed(lab.spec, node))
    reshaper.settle()


def replacements(spec: ClusterSpec, node: NodeSpec, assignments: Assignments) -> dict[Key, list[int]]:
    """New replicas for each partition that has one on this broker: in a rack that it lacks, on the emptiest broker."""
    load = Counter(replica for replicas in assignments.values() for replica in replicas)
    moves = {}
    for key, replicas in assignments.items():
        if node.id in replicas:
            changes.require_brokers_left(spec, node, len(replicas), f"{key[0]} has {len(replicas)} replicas")
            racks = {other.rack for other in spec.brokers if other.id in replicas and other.id != node.id}
            free = [
                (other.rack in racks, load[other.id], other.id)
                for other in spec.brokers
                if other.id not in replicas
            ]
            *_, new = min(free)
            load[new] += 1
            moves[key] = [new if replica == node.id else replica for replica in replicas]
    return moves


def _assignments(lab: LiveLab) -> Assignments:
    """Of every partition, those of internal topics too."""
    if not (views := list(lab.views(None).values())):
        raise NoAnswer("no broker answers")
    keys = sorted({key for view in views for key in view.partitions})
    return {key: seen.replicas for key in keys if (seen := newest(views, key))}


def _require_room(lab: LiveLab, node: NodeSpec) -> None:
    """A partition that is moving lists its old replicas and its new ones, and so seems wider than it is."""
    moving = lab.admin.reassigning()
    replacements(lab.spec, node, {key: ids for key, ids in _assignments(lab).items() if key not in moving})


def _retire(reshaper: Reshaper, node: NodeSpec) -> None:
    """Until it is unregistered, even a stopped broker is given replicas of new topics. So look again afterwards."""
    lab = reshaper.lab

    def require_still() -> None:
        if moving := lab.admin.reassigning():
            raise NoAnswer(f"partition {moving[0][1]} of {moving[0][0]} is moving")
        said = [{key: p.replicas for key, p in view.partitions.items()} for view in lab.views(None).values()]
        if any(account != said[0] for account in said):
            raise NoAnswer("the brokers disagree on where the replicas are")

    def unregister() -> None:
        members.unregister_broker(takeover.active_controller(lab), node.id)

    while True:
        reshaper.wait("the replicas to move", lambda: attempt(require_still))
        moves = replacements(lab.spec, node, _assignments(lab))
        if node.name in lab.state.down:
            if not moves:
                return
            reshaper.make(Start(), node)
        for topic in dict.fromkeys(topic for topic, _ in moves):
            lab.progress(f"moving replicas of {topic} off {node.name}")
            lab.admin.reassign(topic, {key[1]: ids for key, ids in moves.items() if key[0] == topic})
        if moves:
            reshaper.wait(f"{node.name} to be empty", partial(_held, lab, node, moves))
            continue
        reshaper.make(Stop(), node)
        if not lab.spec.uses_zookeeper:
            reshaper.wait(f"{node.name} to be unregistered", lambda: attempt(unregister))


def _held(lab: LiveLab, node: NodeSpec, keys: Iterable[Key]) -> str | None:
    views = lab.views(None).values()
    held = (
        key
        for view in views
        for key in keys
        if key in view.partitions and node.id in view.partitions[key].replicas
    )
    return next((f"it still has partition {number} of {topic}" for topic, number in held), None)


def _take_vote(lab: LiveLab, node: NodeSpec) -> None:
    """A leader can be removed too. It resigns once the change is committed."""
    leader = takeover.active_controller(lab)
    for voter in members.replicas(leader).voters:
        if voter[0] == node.id:
            members.remove_voter(leader, lab.blueprint.cluster_id, voter)
