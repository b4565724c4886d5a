"""What a fault is given when `explore` draws it: the cluster, and a seeded way to choose."""

import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from kafkalab.spec import targets as words
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.spec.timers import Deadlines

T = TypeVar("T")
# The value of its verb, and the keys beside that.
Drawn = tuple[Any, Mapping[str, Any]]

# Seconds. The lab's producer must get to write under the last fault.
SHORTEST_WAIT = 0.25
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


def followers(spec: ClusterSpec) -> list[str]:
    return [words.FOLLOWER, words.FOLLOWERS] if spec.replication_factor > 1 else []


def replicas(spec: ClusterSpec) -> list[str]:
    return [words.LEADER, *followers(spec)[:1]]


def one_node(spec: ClusterSpec) -> list[str]:
    """A replica is twice as likely as any other."""
    voters = [words.CONTROLLER, words.QUORUM_LEADER, *([words.QUORUM_FOLLOWER] * (len(spec.quorum) > 1))]
    return [*replicas(spec), *replicas(spec), words.COORDINATOR, *voters]


def any_nodes(spec: ClusterSpec) -> list[str]:
    return [*one_node(spec), *followers(spec)[1:], words.BROKERS, words.QUORUM]


def sides(spec: ClusterSpec) -> list[tuple[str, str]]:
    """The two ends of a link."""
    found = [(words.LEADER, words.CLIENTS), (words.COORDINATOR, words.CLIENTS)]
    if len(spec.nodes) > 1:
        found += [(word, words.CLUSTER) for word in one_node(spec)]
    if followers(spec):
        found += [(words.LEADER, words.FOLLOWERS), (words.FOLLOWER, words.LEADER)]
    if len(spec.quorum) > 1 or not spec.quorum[0].is_broker:
        found += [(words.LEADER, words.QUORUM)]
    return found


def duration(seconds: float) -> str:
    return f"{seconds:g}s"


def _quarters(seconds: float) -> float:
    return max(SHORTEST_WAIT, int(seconds * 4 + 0.5) / 4)


class Drawable:
    """A kind of step that `explore` can draw."""

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: Draws) -> Drawn:
        raise NotImplementedError

    @classmethod
    def ruled_out(cls, spec: ClusterSpec) -> str | None:
        """Why it is never drawn on this cluster."""
        return None
