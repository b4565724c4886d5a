"""What the spec asks for, and the cluster cannot do by itself once its nodes run.

Whoever waits for nodes does these things on the way. So they also get done after an interrupt, and on kept data.
"""

import time
from dataclasses import replace
from functools import partial

from kafkalab.cluster import members
from kafkalab.cluster.wire import NoAnswer, attempt
from kafkalab.lab.live import LiveLab
from kafkalab.model.partition import has_quorum
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.directories import directory_bytes
from kafkalab.spec.ports import Address


def pending(lab: LiveLab) -> str | None:
    """Make one attempt at each, and say what is in the way. The caller holds the lab's lock."""
    spec, down = lab.spec, lab.state.down
    if spec.migration and not spec.controllers and has_quorum(spec, down):
        return attempt(partial(_return_to_zookeeper, lab))
    for node in awaited(lab):
        if obstacle := attempt(partial(_give_vote, lab, node)):
            return f"{node.name} has no vote yet: {obstacle}"
    return None


def awaited(lab: LiveLab) -> list[NodeSpec]:
    """The controllers that have no vote, and that no fault keeps from getting one."""
    spec, down = lab.spec, lab.state.down
    voteless = [node for node in spec.controllers if node.standing in ("joining", "wiped")]
    return [n for n in voteless if n.name not in down and not lab.cut_from(n.name) and has_quorum(spec, down)]


def active_controller(lab: LiveLab) -> Address:
    address = lab.blueprint.voter_addresses("controller").get(lab.quorum({}).leader or "")
    if address is None:
        raise NoAnswer("there is no active controller")
    return address


def _return_to_zookeeper(lab: LiveLab) -> None:
    """A migration's controllers have left the spec. Until their znodes go too, the cluster has no controller."""
    lab.runtime.prune()
    with lab.znodes() as znodes:
        znodes.forget_migration()
    lab.update(quorum_back_at=time.time())
    lab.reshape(replace(lab.spec, migration=None))


def _give_vote(lab: LiveLab, node: NodeSpec) -> None:
    """A lost disk stays listed as a voter. It goes first, since no two voters may have one node id."""
    leader, cluster_id, own = (
        active_controller(lab),
        lab.blueprint.cluster_id,
        (node.id, directory_bytes(node)),
    )
    voters, observers = members.replicas(leader)
    if own not in voters:
        if own not in observers:
            raise NoAnswer("it has not begun to copy the metadata log")
        for lost in (voter for voter in voters if voter[0] == node.id):
            members.remove_voter(leader, cluster_id, lost)
        members.add_voter(leader, cluster_id, own, lab.runtime.voter_endpoint(node))
    lab.reshape(lab.spec.with_node(replace(node, standing="member")))
