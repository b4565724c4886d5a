"""The cluster's state at one moment, and how each event changes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from kafkalab.history.events import Controller, Created, Event, Fault, Focus, Members, Reshaped, Seen
from kafkalab.spec.cluster import ClusterSpec

# topic, partition and broker
Replica = tuple[str, int, int]


@dataclass(frozen=True)
class ClusterState:
    """What the lab had done, and what the brokers had said."""

    # The partition that `agreed` and `role` speak of.
    focus: Focus | None
    spec: ClusterSpec
    # The id of each broker that the cluster has had, by name.
    brokers: Mapping[str, int]
    # The fault that keeps each node from serving. A broker that starts is out until it answers.
    outages: Mapping[str, Fault] = field(default_factory=dict)
    controller: str | None = None
    # The live brokers, as each broker last listed them.
    members: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    # The brokers that have not given their view of the focus since they last failed to answer.
    away: frozenset[int] = frozenset()
    # The latest view of the focus at its highest leader epoch.
    agreed: Seen | None = None
    # For each topic and partition, the view that first told of its highest epoch's leader.
    elected: Mapping[tuple[str, int], Seen] = field(default_factory=dict)
    # The replicas that believe they lead, and those that did when told to stop, and may be taking writes still.
    claimants: frozenset[Replica] = frozenset()
    leaving: frozenset[Replica] = frozenset()
    removed: frozenset[str] = frozenset()

    def is_down(self, name: str) -> bool:
        return name in self.outages and self.outages[name].verb.breaks

    def acts_as_leader(self, replica: Replica) -> bool:
        return replica in self.claimants or replica in self.leaving

    def role(self, name: str) -> str:
        """One of leader, stale, in-sync, out-of-sync, up and removed, or an `Outage`."""
        if name in self.removed:
            return "removed"
        if name in self.outages and (outage := self.outages[name].verb.node):
            return outage
        broker, agreed = self.brokers.get(name), self.agreed
        if broker is None or agreed is None:
            return "up"
        if broker == agreed.leader:
            return "leader"
        if (agreed.topic, agreed.partition, broker) in self.claimants:
            return "stale"
        if broker in agreed.isr:
            return "in-sync"
        return "out-of-sync" if broker in agreed.replicas else "up"

    def after(self, event: Event) -> Self:
        state = self
        match event:
            case Fault():
                for name in event.nodes:
                    state = state._suffered(event, name)
            case Reshaped():
                state = self._reshaped(event.spec)
            case Created(remade=float()):  # its epochs start over
                elected = {key: seen for key, seen in self.elected.items() if key[0] != event.topic}
                agreed = None if self.agreed and self.agreed.topic == event.topic else self.agreed
                state = replace(self, elected=elected, agreed=agreed)
            case Controller():
                state = replace(self, controller=event.node)
            case Members(brokers=None):
                state = replace(self, away=self.away | {event.broker})
            case Members(brokers=tuple(live)):
                state = replace(self._answered(event.broker), members={**self.members, event.broker: live})
            case Focus() if self._in_focus(event):
                state = replace(self, focus=event)
            case Seen():
                state = self._saw(event)
        return state

    def _reshaped(self, spec: ClusterSpec) -> Self:
        removed = self.removed.union(node.name for node in self.spec.nodes) - {
            node.name for node in spec.nodes
        }
        return replace(
            self,
            spec=spec,
            brokers={**self.brokers, **{node.name: node.id for node in spec.brokers}},
            outages={name: fault for name, fault in self.outages.items() if name not in removed},
            removed=removed,
        )

    def _in_focus(self, event: Focus | Seen) -> bool:
        focus = self.focus
        return focus is not None and (event.topic, event.partition) == (focus.topic, focus.partition)

    def _saw(self, view: Seen) -> Self:
        key, replica = (view.topic, view.partition), {(view.topic, view.partition, view.broker)}
        leads, known = view.leader == view.broker, self.elected.get(key)
        state = replace(
            self,
            elected={**self.elected, key: view} if not known or _rank(view) > _rank(known) else self.elected,
            claimants=self.claimants | replica if leads else self.claimants - replica,
            leaving=self.leaving - replica,
        )
        if not self._in_focus(view):
            return state
        agreed = self.agreed
        # The ISR changes within an epoch too, and a follower that has just come back may not know yet.
        informed = leads or view.broker not in self.away
        if agreed is None or view.epoch > agreed.epoch or (view.epoch == agreed.epoch and informed):
            agreed = view
        return replace(state._answered(view.broker), agreed=agreed, away=self.away - {view.broker})

    def _answered(self, broker: int) -> Self:
        out = {n: f for n, f in self.outages.items() if f.verb.breaks or self.brokers.get(n) != broker}
        return replace(self, outages=out)

    def _suffered(self, fault: Fault, name: str) -> Self:
        verb, brokers, outages = fault.verb, dict(self.brokers), dict(self.outages)
        if verb.joins:
            # The lab gives a new broker the next id.
            brokers.setdefault(name, max(brokers.values(), default=0) + 1)
        if mends := name in outages and fault.action in outages[name].verb.ended_by:
            del outages[name]
        # Only brokers are observed, so nothing tells when another node is ready.
        if verb.node and (verb.breaks or verb.joins or (mends and name in brokers)):
            outages[name] = fault
        state, broker = replace(self, brokers=brokers, outages=outages), brokers.get(name)
        own = {replica for replica in self.claimants | self.leaving if replica[2] == broker}
        # A paused broker keeps what it believed, and wakes with it.
        match verb.node:
            case "killed" | "exited":
                return replace(state, claimants=self.claimants - own, leaving=self.leaving - own)
            case "stopped":
                return replace(state, claimants=self.claimants - own, leaving=self.leaving | own)
            case "starting":
                # It learns of the others anew, and may list only some at first.
                return replace(state, members={id: live for id, live in self.members.items() if id != broker})
        return state


def _rank(view: Seen) -> tuple[int, bool]:
    return view.epoch, view.leader is not None
