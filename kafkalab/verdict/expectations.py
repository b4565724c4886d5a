"""Whether brokers' views meet an expectation. Scenarios and the API's `wait_for` share these predicates."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kafkalab.scenario.expectations import Expectation, ReplicaSet, Who
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.spec.views import Key, PartitionView, View, newest


@dataclass(frozen=True)
class Situation:
    """The cluster at one moment.

    `views` holds the fresh answers and `witnesses` the brokers that must agree. `down` names the nodes that
    the lab stopped, killed or paused. `earlier` holds views from about a second before.
    """

    spec: ClusterSpec
    views: Mapping[int, View]
    witnesses: Sequence[int]
    down: Collection[str] = ()
    controller: str | None = None
    earlier: Sequence[View] = field(default_factory=tuple)

    def partition(self, key: Key) -> PartitionView | None:
        return newest((self.views[broker] for broker in self.witnesses if broker in self.views), key)

    def gap(self, key: Key) -> str | None:
        """Why nothing can be said of a partition, if that is so."""
        if not self.witnesses:
            return "no broker is left that could be asked"
        for broker in self.witnesses:
            if broker not in self.views:
                return f"{self.spec.name_of(broker)} does not answer"
            if key not in self.views[broker].partitions:
                return f"{self.spec.name_of(broker)} does not know partition {key[1]} of {key[0]}"
        return None


def unmet(expected: Expectation, now: Situation, key: Key, *, stays: bool = False) -> str | None:
    """What is seen instead, or None when all holds. Targets must be node names by now.

    For a session timeout after a kill, every view still lists the dead node. So it satisfies nothing,
    unless the caller claims that it `stays` so.
    """
    return now.gap(key) or "; ".join(_problems(expected, now, key, () if stays else now.down)) or None


def refutation(expected: Expectation, now: Situation, key: Key, *, stays: bool = False) -> str | None:
    """What one witness has seen against it. All must agree, so that stands while another is silent."""
    for alone in (replace(now, witnesses=[broker]) for broker in now.witnesses):
        if alone.gap(key):
            continue
        measured = tuple(name for name in expected.lagging or () if None not in _log_ends(name, alone, key))
        if problem := unmet(expected.model_copy(update={"lagging": measured}), alone, key, stays=stays):
            return problem
    return None


def _problems(expected: Expectation, now: Situation, key: Key, dead: Collection[str]) -> Iterator[str]:
    accounts = {broker: _seen(expected, now, now.views[broker].partitions[key]) for broker in now.witnesses}
    if len({tuple(account.items()) for account in accounts.values()}) > 1:
        said = (f"{now.spec.name_of(broker)} says {_worded(account)}" for broker, account in accounts.items())
        yield f"the brokers disagree: {'; '.join(said)}"
        return
    seen = accounts[now.witnesses[0]]
    replicas = _names(now, now.views[now.witnesses[0]].partitions[key].replicas)
    if expected.leader:
        yield from _who("leader", expected.leader, next(iter(seen["leader"]), None), now.down, dead)
    if expected.controller:
        yield from _who("controller", expected.controller, now.controller, now.down, now.down)
    if expected.isr:
        yield from _members("the ISR is", expected.isr, seen["ISR"], replicas, dead)
    if expected.elr:
        yield from _members("the ELR is", expected.elr, seen["ELR"], replicas, ())
    if expected.replicas:
        brokers = [node.name for node in now.spec.brokers]
        yield from _members("the replicas are", expected.replicas, seen["replicas"], brokers, ())
    for name in expected.lagging or ():
        yield from _lagging(name, now, key)


def _seen(expected: Expectation, now: Situation, partition: PartitionView) -> dict[str, tuple[str, ...]]:
    """The parts of one view that the expectation speaks of. ISR order means nothing."""
    parts = {
        "leader": (expected.leader, () if partition.leader is None else (partition.leader,)),
        "ISR": (expected.isr, partition.isr),
        "ELR": (expected.elr, partition.elr or ()),
        "replicas": (expected.replicas, partition.replicas),
    }
    return {label: _names(now, ids) for label, (wanted, ids) in parts.items() if wanted}


def _who(
    role: str, wanted: Who, actual: str | None, down: Collection[str], dead: Collection[str]
) -> Iterator[str]:
    if actual is None:
        if not wanted.none:
            yield f"there is no {role}"
    elif actual in (down if wanted.not_ else dead):
        yield f"the {role} is still {actual}, which is down"
    elif (
        wanted.none or actual in (wanted.not_ or ()) or (wanted.is_ is not None and actual not in wanted.is_)
    ):
        yield f"the {role} is {actual}"


def _members(
    subject: str, wanted: ReplicaSet, actual: Sequence[str], everyone: Sequence[str], dead: Collection[str]
) -> Iterator[str]:
    listed = ", ".join(actual) or "empty"
    members = set(actual)
    if gone := [name for name in actual if name in dead]:
        yield f"{subject} {listed}, though {gone[0]} is down"
    elif (
        (wanted.all and members != set(everyone))
        or (wanted.count is not None and len(members) != wanted.count)
        or (wanted.exactly is not None and members != set(wanted.exactly))
        or not members.issuperset(wanted.with_)
        or not members.isdisjoint(wanted.without)
    ):
        yield f"{subject} {listed}"


def _lagging(name: str, now: Situation, key: Key) -> Iterator[str]:
    """Any follower is behind for an instant. One that lags lacks what the leader had a second ago."""
    own, leaders = _log_ends(name, now, key)
    if own is None or leaders is None:
        yield f"the log end of {name if own is None else 'the leader'} is not known"
    elif own >= leaders:
        yield f"{name} keeps up with the leader"


def _log_ends(name: str, now: Situation, key: Key) -> tuple[int | None, int | None]:
    """This broker's now, and the leader's a second ago."""
    view, current = now.views.get(now.spec.node(name).id), now.partition(key)
    own = view.partitions[key].log_end if view and key in view.partitions else None
    before = newest((old for old in now.earlier if current and old.broker == current.leader), key)
    return own, before.log_end if before else None


def _names(now: Situation, ids: Sequence[int]) -> tuple[str, ...]:
    return tuple(now.spec.name_of(broker) for broker in sorted(ids))


def _worded(account: Mapping[str, Sequence[str]]) -> str:
    return " and ".join(f"{label} {', '.join(names) or 'none'}" for label, names in account.items())
