"""A running lab, and the questions that can be put to it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from kafkalab.cluster import quorum, viewing
from kafkalab.cluster.admin import Admin
from kafkalab.cluster.groups import Coordinators
from kafkalab.cluster.zookeeper import Znodes, znodes
from kafkalab.errors import LabError
from kafkalab.faults.effects import LinkRule
from kafkalab.lab.access import Access
from kafkalab.lab.blueprints import why_no_forwarder
from kafkalab.lab.state import LabState, Store, rules_of
from kafkalab.model.partition import has_quorum
from kafkalab.proxy.tap.control import Controller, NoTap
from kafkalab.proxy.tap.rules import Hit
from kafkalab.runtimes.opening import runtime_for
from kafkalab.runtimes.protocol import Blueprint, Progress
from kafkalab.runtimes.traits import Traits
from kafkalab.spec.cluster import MIN_ISR, ClusterSpec, Role
from kafkalab.spec.ports import Address
from kafkalab.spec.security import Endpoint
from kafkalab.spec.targets import CLIENTS
from kafkalab.spec.timers import Deadlines
from kafkalab.spec.views import Situation, View

# The observer asks for each broker, many times a second.
_rules_of = lru_cache(maxsize=8)(rules_of)


class Gone(LabError):
    """The lab has been removed or stopped since it was found."""


@dataclass(frozen=True)
class QuorumStatus:
    """`controller` is the active one and `leader` leads the quorum; in KRaft they are the same node.

    `serving` holds the voters that are part of the quorum now, and `answering` those that merely answer.
    """

    controller: str | None
    leader: str | None
    serving: frozenset[str]
    answering: frozenset[str]


class LiveLab:
    def __init__(self, store: Store, state: LabState, progress: Progress) -> None:
        self.store, self.state, self.progress = store, state, progress
        # Told of a new spec just before it is written down.
        self.on_reshape: Callable[[ClusterSpec], object] = lambda _: None
        # While this process waits for a node that it has started.
        self.starting = False
        self._open(state.blueprint)

    @property
    def blueprint(self) -> Blueprint:
        return self.state.blueprint

    @property
    def spec(self) -> ClusterSpec:
        return self.blueprint.spec

    @property
    def traits(self) -> Traits:
        return self.blueprint.traits

    @cached_property
    def access(self) -> Access:
        return Access.load(self.store.folder) if self.spec.secured else Access(self.store.folder)

    @property
    def client_config(self) -> dict[str, str]:
        return {"bootstrap.servers": self.blueprint.bootstrap, **self.access.librdkafka_settings()}

    @property
    def rules(self) -> list[LinkRule]:
        return _rules_of(self.state.network)

    @property
    def deadlines(self) -> Deadlines:
        return Deadlines.of(self.spec)

    @property
    def within(self) -> float:
        # Java remembers for 10 s that a stopped container's name did not resolve.
        return self.deadlines.within + (10 if self.traits.containers else 0)

    def spec_in_force(self) -> ClusterSpec:
        """With the defaults that `configure` has set, or that ELR took from the controllers. It may ask a broker."""
        spec = self.spec
        if not (self.state.configured or MIN_ISR in spec.controller_settings):
            return spec
        return replace(spec, settings={**spec.settings, **self.admin.cluster_settings()})

    def refresh(self) -> None:
        """Take up what other commands have done to the lab."""
        state = self.store.load()
        if (
            state is None
            or state.blueprint.token != self.blueprint.token
            or state.status in ("kept", "removing")
        ):
            raise Gone(f'the lab "{self.store.name}" is no longer running', "start it with `kafkalab up`")
        self._adopt(state)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self.store.locked(self.progress):
            self.refresh()
            yield

    def update(self, **changes: Any) -> None:
        state = replace(self.state, **changes)
        self.store.save(state)
        self._adopt(state)

    def reshape(self, spec: ClusterSpec, **blueprint: Any) -> None:
        """Every change of the spec is written down here, before it is made. `blueprint` has other new fields."""
        self.on_reshape(spec)
        names = {node.name for node in spec.nodes}
        self.update(
            blueprint=replace(self.blueprint, spec=spec, reshaped=True, **blueprint),
            options=self.state.options.following(spec),
            down={name: down for name, down in self.state.down.items() if name in names},
        )

    def znodes(self) -> AbstractContextManager[Znodes]:
        servers = self.blueprint.voter_addresses("zookeeper")
        up = (address for name, address in servers.items() if name not in self.state.down)
        return znodes(up, self.spec.zookeeper_path)

    def tap(self, on_hit: Callable[[Hit], object] = lambda hit: None) -> Controller:
        """A new connection to the tap that clients pass. A lab that has none raises NoTap, with the reason.

        The first connection closes those of clients that are open, the workload's too, so that they come back
        through the tap. So make it before the traffic that is to be judged begins.
        """
        if not (self.traits.ours or self.runtime.forwarder):
            raise NoTap("the clients of this attached project do not pass a tap")
        if not self.runtime.forwarder:
            flag = "" if self.store.name == "default" else f" --name {self.store.name}"
            fix = f"restart it with `kafkalab down --keep-data{flag}` and `kafkalab up{flag}`"
            raise NoTap(
                why_no_forwarder(self.blueprint.host) or f"this lab was started without a tap ({fix})"
            )
        self.revive_forwarder()
        self.runtime.forwarder.require_tap()
        return Controller(self.store.folder, on_hit)

    def revive_forwarder(self) -> None:
        """The nodes may outlive it, as containers do when their owner logs out. And it may outlive an upgrade."""
        if self.runtime.forwarder and not self.runtime.forwarder.working():
            with self.locked():
                if not self.runtime.forwarder.working():  # another command may have been first
                    self.runtime.forwarder.hold([] if self.traits.containers else self.rules)

    def addresses(self, purpose: str = "observer") -> dict[int, Address]:
        """Each carries what its listener asks for. Someone's own cluster has only the one that clients use."""
        security = self.access.security if purpose == "client" or not self.traits.ours else None
        distant = purpose == "observer" and bool(self.blueprint.kubernetes)
        return {
            node.id: Endpoint(self.blueprint.address(node.name, purpose), security, distant)
            for node in self.spec.brokers
        }

    def whereabouts(self) -> dict[str, tuple[str, str | None]]:
        """Each node's machine and zone, on a runtime that has several. A broker's rack tells its machine's zone."""
        found = self.runtime.custody.whereabouts() if self.runtime.custody else {}
        racks = {
            found[node.name][0]: node.rack for node in self.spec.brokers if node.name in found and node.rack
        }
        own = {node.name: node.rack for node in self.spec.nodes}
        return {
            name: (machine, zone or own.get(name) or racks.get(machine))
            for name, (machine, zone) in found.items()
        }

    def witnesses(self, controller: str | None = None) -> list[int]:
        """The brokers whose views must be current: not down, and not cut from where metadata comes from."""
        found = []
        for node in self.spec.brokers:
            away = self.out_of_reach(node.name)
            blind = not self.traits.private_listener and (self.silenced(node.name) or self.slow(node.name))
            # A KRaft broker fetches its metadata. In ZooKeeper mode the controller sends it.
            pushed = self.spec.uses_zookeeper and controller
            uninformed = node.name in self.out_of_reach(pushed) if pushed else controller in away
            if node.name not in self.state.down and not (blind or uninformed) and has_quorum(self.spec, away):
                found.append(node.id)
        return found

    def out_of_reach(self, name: str) -> list[str]:
        """The nodes from which this one gets no answer in time, on the connections that it opens."""
        return sorted({rule.destination for rule in self.rules if rule.stalls and rule.source == name})

    def cut_from(self, name: str) -> list[str]:
        """The nodes that this one cannot reach, or that cannot reach it."""
        away = self.out_of_reach(name)
        return [n.name for n in self.spec.nodes if n.name in away or name in self.out_of_reach(n.name)]

    def slow(self, name: str) -> bool:
        """Whether this node's answers are so late that clients may give up on them."""
        return name in self.out_of_reach(CLIENTS) and not self.silenced(name)

    def silenced(self, name: str) -> bool:
        """Whether a fault keeps this node's answers from clients."""
        return any(rule.silences and rule.destination == name for rule in self.rules)

    def askable(self) -> dict[int, Address]:
        """The brokers that are not down, witnesses first."""
        addresses = self.addresses()
        up = [node.id for node in self.spec.brokers if node.name not in self.state.down]
        return {broker: addresses[broker] for broker in [*self.witnesses(), *up] if broker in addresses}

    def views(self, topics: Sequence[str] | None) -> dict[int, View]:
        return viewing.views(self.askable(), topics)

    def situation(self, topics: Sequence[str] | None) -> Situation:
        views = self.views(topics)
        controller = self.quorum(views).controller
        return Situation(self.spec, views, self.witnesses(controller), tuple(self.state.down), controller)

    def quorum(self, views: Mapping[int, View] | None = None) -> QuorumStatus:
        """In a migration the leaders are those in charge, and the members are of both kinds."""
        blueprint = self.blueprint
        spec = blueprint.spec
        if not spec.zookeepers:
            return self._kraft(*self._voters(blueprint, "controller"))
        old = self._zookeeper(
            *self._voters(blueprint, "zookeeper"), self.views([]) if views is None else views
        )
        if not spec.controllers:
            return old
        new = self._kraft(*self._voters(blueprint, "controller"))
        return replace(
            old if spec.uses_zookeeper else new,
            serving=old.serving | new.serving,
            answering=old.answering | new.answering,
        )

    def _voters(self, blueprint: Blueprint, role: Role) -> tuple[dict[str, Address], set[str]]:
        """Those that are up: with their addresses, and those whose ports an attached project does not publish."""
        direct, down = blueprint.voter_addresses(role), self.state.down
        hidden = (
            {node.name for node in blueprint.spec.nodes if role in node.roles} - direct.keys() - down.keys()
        )
        return {name: address for name, address in direct.items() if name not in down}, hidden

    def _kraft(self, voters: Mapping[str, Address], hidden: set[str]) -> QuorumStatus:
        if hidden:  # brokers speak for them
            voters = {str(broker): address for broker, address in self.askable().items()}
        answering, raft = quorum.raft_state(voters)
        leader = self.spec.name_of(raft.leader) if raft else None
        serving = frozenset(map(self.spec.name_of, raft.following if raft else ()))
        return QuorumStatus(leader, leader, serving, frozenset(answering | hidden))

    def _zookeeper(
        self, voters: Mapping[str, Address], hidden: set[str], views: Mapping[int, View]
    ) -> QuorumStatus:
        modes = quorum.zookeeper_modes(voters)
        leader = next((name for name, mode in modes.items() if mode != "follower"), None)
        serving = frozenset(modes.keys() | hidden)
        silent = [node.name for node in self.spec.quorum if node.name not in serving]
        # A dead controller's peers go on naming it, so only one that names itself counts.
        claims = [
            broker for broker in self.witnesses() if broker in views and views[broker].controller == broker
        ]
        active = self.spec.name_of(claims[0]) if len(claims) == 1 and has_quorum(self.spec, silent) else None
        return QuorumStatus(active, leader, serving, serving)

    def _adopt(self, state: LabState) -> None:
        if state.blueprint != self.blueprint:
            self._open(state.blueprint)
        self.state = state

    def _open(self, blueprint: Blueprint) -> None:
        self.runtime = runtime_for(blueprint, self.store.folder)
        self.admin = Admin(self.askable, zookeeper=blueprint.spec.uses_zookeeper)
        self.coordinators = Coordinators(self.admin)
