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
TRANSACTION_COORDINATOR = "transaction-coordinator"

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

# Every instance of the user's program.
SERVICE = "service"
MAX_INSTANCES = 16
# The user's processes that write to Kafka, those that read from it, and those that do neither.
PRODUCERS, CONSUMERS, DEPENDENCIES = ROLES = ("producers", "consumers", "dependencies")
# One of several instances of a process: one that is reading a partition, if any is.
MEMBER = "member"

# These came after the first release, so they are not reserved: a name, a rack or a node that has one wins.
LATER_WORDS = (TRANSACTION_COORDINATOR, SERVICE, MEMBER, *ROLES)


def is_node_name(word: str) -> bool:
    return re.fullmatch(r"(broker|controller|zookeeper)-[0-9]{1,9}", word) is not None


def is_service_word(word: str) -> bool:
    """Whether it stands for the user's processes whatever those are called, as `service-2` and `consumers` do."""
    return word in (*ROLES, MEMBER) or re.fullmatch(rf"{SERVICE}(-[1-9][0-9]{{0,8}})?", word) is not None
