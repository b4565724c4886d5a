"""The words that stand for nodes. A run resolves them when their step begins."""

import re

LEADER = "leader"
FOLLOWER = "follower"
FOLLOWERS = "followers"
BROKERS = "brokers"
CONTROLLER = "controller"
QUORUM = "quorum"
QUORUM_LEADER = "quorum-leader"
QUORUM_FOLLOWER = "quorum-follower"
COORDINATOR = "coordinator"
LEADER_RACK = "leader-rack"

ALL = "all"
RACKS = "racks"
CLUSTER = "cluster"
CLIENTS = "clients"

ONE_NODE = (LEADER, FOLLOWER, CONTROLLER, QUORUM_LEADER, QUORUM_FOLLOWER, COORDINATOR)
GROUPS = (FOLLOWERS, BROKERS, QUORUM, LEADER_RACK)
WORDS = ONE_NODE + GROUPS

# Words that fit in few places, and those places.
SPECIAL = {
    ALL: "start, resume and heal",
    RACKS: "each",
    CLUSTER: "the from of a cut",
    CLIENTS: "the from of a cut",
}
RESERVED = (*WORDS, *SPECIAL, "none", "any")

RACK_PREFIX = "rack-"


def is_node_name(word: str) -> bool:
    return re.fullmatch(r"(broker|controller|zookeeper)-[0-9]{1,9}", word) is not None
