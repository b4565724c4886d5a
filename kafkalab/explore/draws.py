"""Drawing one fault of a given kind, with a target and keys that fit the cluster."""

import random
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from kafkalab.explore.kinds import FAMILY, Scope
from kafkalab.explore.schedule import SHORTEST_WAIT, Fault, duration
from kafkalab.spec import targets as words
from kafkalab.spec.timers import Deadlines

T = TypeVar("T")

# Only errors that a real failover gives for the request, and that a client should retry.
_COORDINATOR_ERRORS = ("NOT_COORDINATOR", "COORDINATOR_LOAD_IN_PROGRESS")
_REFUSALS = {
    "Produce": ("NOT_LEADER_OR_FOLLOWER", "NOT_ENOUGH_REPLICAS"),
    "Fetch": ("NOT_LEADER_OR_FOLLOWER",),
    "Heartbeat": ("NOT_COORDINATOR",),
    **dict.fromkeys(("OffsetCommit", "TxnOffsetCommit", "EndTxn"), _COORDINATOR_ERRORS),
}
# By default a consumer commits every five seconds, and sends a heartbeat every three.
_COMES_WITHIN = {"OffsetCommit": "6s", "Heartbeat": "4s"}
# Seconds. By default a client gives a request 30 s and a consumer's session 45 s, but a transaction 60 s.
_PAST_CLIENT_TIMEOUTS = 50


class Draws:
    """Python promises the same numbers in every version only for `random()`, so all draws are made from it."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed).random

    def one_of(self, choices: Sequence[T]) -> T:
        return choices[int(self._random() * len(choices))]

    def shuffled(self, choices: Sequence[T]) -> list[T]:
        return sorted(choices, key=lambda _: self._random())

    def in_turn(self, choices: Sequence[T]) -> Iterator[T]:
        """Without end, and each once before any comes again."""
        while choices:
            yield from self.shuffled(choices)


class Lengths:
    """Seconds on either side of the cluster's timeouts. They are whole quarters, so that sums are exact."""

    def __init__(self, deadlines: Deadlines) -> None:
        self.brief = _quarters(deadlines.session / 4)
        self.within_session = _quarters(deadlines.session * 0.75)
        self.past_session = _quarters(deadlines.session * 1.5 + 0.5)
        # A leader looks for slow followers once in half the lag timeout.
        self.past_lag = _quarters(deadlines.lag * 1.5 + 1)
        self.all = (self.brief, self.within_session, self.past_session, self.past_lag)
        # A service keeps its own timeouts, however fast the cluster's are.
        self.outage = max(_PAST_CLIENT_TIMEOUTS, *self.all)


def draw_fault(kind: str, scope: Scope, draws: Draws) -> Fault:
    spec, family = scope.spec, FAMILY[kind]
    followers = [words.FOLLOWER, words.FOLLOWERS] if spec.replication_factor > 1 else []
    replica = [words.LEADER, *followers[:1]]
    voter = [words.CONTROLLER, words.QUORUM_LEADER, *([words.QUORUM_FOLLOWER] * (len(spec.quorum) > 1))]
    one = [*replica, *replica, words.COORDINATOR, *voter]
    keys: dict[str, Any] = {}
    if family == "requests":
        return _at_request(kind, scope, draws)
    if family == "service":
        choices = ["service", *(f"service-{n + 1}" for n in range(scope.instances) if scope.instances > 1)]
        requests = ("Produce", "OffsetCommit", "OffsetCommit", "TxnOffsetCommit", "EndTxn", None, None)
        if kind == "kill_service" and scope.tapped and (request := draws.one_of(requests)):
            keys = {"at": request, **_waiting_for(request, scope)}
        if scope.processes:  # one may be down already, for lack of its database
            choices, keys = list(scope.processes), keys | {"optional": True}
    elif family == "disks":
        choices = replica
        keys = {"keep": draws.one_of(("20%", "50%", "90%"))} if kind == "lose_tail" else {}
    elif kind in ("kill", "pause"):
        choices = [*one, *followers[1:], words.BROKERS, words.QUORUM]
    elif kind == "stop":
        choices = one
    elif kind == "throttle":
        choices, keys = followers, {"to": draws.one_of(("1kB/s", "5kB/s"))}
    elif kind == "mute":
        choices = [words.LEADER, words.COORDINATOR]
    else:
        return _between(kind, one, followers, scope, draws)
    return Fault(kind, (draws.one_of(choices),), keys)


def _waiting_for(request: str, scope: Scope) -> dict[str, str]:
    return {"within": _COMES_WITHIN.get(request, "2s") if scope.theirs else "1s"}


def _between(kind: str, one: Sequence[str], followers: Sequence[str], scope: Scope, draws: Draws) -> Fault:
    sides = [(words.LEADER, words.CLIENTS), (words.COORDINATOR, words.CLIENTS)]
    if len(scope.spec.nodes) > 1:
        sides += [(word, words.CLUSTER) for word in one]
    if followers:
        sides += [(words.LEADER, words.FOLLOWERS), (words.FOLLOWER, words.LEADER)]
    if len(scope.spec.quorum) > 1 or not scope.spec.quorum[0].is_broker:
        sides += [(words.LEADER, words.QUORUM)]
    target, other = draws.one_of(sides)
    keys: dict[str, Any] = {"from": other}
    if kind == "delay":
        lengths = Lengths(Deadlines.of(scope.spec))
        keys["by"] = duration(min(60, draws.one_of((0.1, lengths.brief, lengths.past_session))))
    elif other != words.CLIENTS and draws.one_of((True, False, False, False)):
        keys["one_way"] = True
    return Fault(kind, (target,), keys)


def _at_request(kind: str, scope: Scope, draws: Draws) -> Fault:
    requests = ["Produce", "Produce", "OffsetCommit", "OffsetCommit"]
    requests += ["Fetch", "Heartbeat"] * (kind != "hold") + ["TxnOffsetCommit", "EndTxn"] * scope.theirs
    request = draws.one_of(requests)
    keys: dict[str, Any] = {}
    if kind == "refuse":
        keys["with"] = draws.one_of(_REFUSALS[request])
    if kind != "hold" and request in ("Produce", "Fetch"):
        keys["times"] = draws.one_of((2, 3))
    return Fault(kind, (request,), keys | _waiting_for(request, scope))


def _quarters(seconds: float) -> float:
    return max(SHORTEST_WAIT, int(seconds * 4 + 0.5) / 4)
