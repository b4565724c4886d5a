"""Breaking a lab and mending it. Each fault is written down before it is made, so that it can always be undone."""

import secrets
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from kafkalab.cluster.wire import NoAnswer
from kafkalab.errors import LabError, UsageError
from kafkalab.faults.base import DiskFault, Fault, LinkFault, ProcessFault
from kafkalab.faults.effects import How
from kafkalab.faults.fail_disk import FailDisk
from kafkalab.faults.heal import Heal
from kafkalab.faults.resume import Resume
from kafkalab.faults.start import Start
from kafkalab.faults.stop import Stop
from kafkalab.lab import disks, health, host_ports
from kafkalab.lab.live import LiveLab
from kafkalab.lab.state import Down, NetworkFault, rules_of
from kafkalab.model.partition import has_quorum
from kafkalab.runtimes.protocol import NotApplied, NotOurs
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.targets import CLIENTS
from kafkalab.waiting import wait_until

Nodes = Sequence[NodeSpec]
Listener = Callable[[str, Sequence[str], Sequence[str], str], None]  # action, nodes, peers, manner
T = TypeVar("T")


class Injector:
    """The caller holds the lab's lock. A fault that would change nothing is refused, never ignored.

    `hung` is told of each node that did not stop in time, and was killed.
    """

    def __init__(
        self,
        lab: LiveLab,
        listener: Listener = lambda *_: None,
        hung: Callable[[str], object] = lambda _: None,
    ) -> None:
        self.lab, self._listener, self._hung = lab, listener, hung

    def apply(self, fault: Fault, nodes: Nodes, topics: Sequence[str] = (), fault_id: str = "") -> str:
        """Returns the id by which `end` ends it. Any other side that the fault names has been `resolved`.

        A start returns when its nodes serve, or at once if the lack of a quorum keeps them from it.
        """
        fault_id = fault_id or secrets.token_hex(4)
        # The caller's may be from before an upgrade.
        nodes = [self.lab.spec.node(node.name) for node in nodes]
        try:
            for part in fault.parts():
                self._make(part, nodes, topics, fault_id)
        finally:
            self._release_if_whole()
        return fault_id

    def _release_if_whole(self) -> None:
        state, custody = self.lab.state, self.lab.runtime.custody
        if custody and not (state.borrowed or state.down or state.network):
            custody.release()

    def _make(self, fault: Fault, nodes: Nodes, topics: Sequence[str], fault_id: str) -> None:
        self._require(fault, nodes)
        effects = [effect for node in nodes for effect in fault.effects(node.name, topics)]
        self.lab.traits.require(effects)
        if custody := self.lab.runtime.custody:
            if not fault.mends:
                custody.require(effects)
                custody.claim()
            elif not custody.holds():
                raise NotOurs(
                    "no fault that was made from here holds on this cluster, so there is none to mend",
                    "`kafkalab down --kubernetes` undoes those of any machine",
                )
        match fault:
            case ProcessFault():
                self._signal(fault, nodes, fault_id)
            case LinkFault():
                self._break(fault, nodes, fault_id)
            case DiskFault():
                self._damage(fault, nodes, topics, fault_id)
            case Heal():
                self._heal(fault, nodes)
            case _:
                raise NotImplementedError(f"{fault.verb} acts on no process, link or disk")

    def outwait_sessions(self, brokers: Nodes) -> None:
        """A broker that returns while ZooKeeper still holds its session dies with NodeExists."""
        lab = self.lab
        unclean = [
            n
            for n in brokers
            if lab.spec.store_of(n) != "kraft"
            and ((down := lab.state.down.get(n.name)) is None or down.how != "stopped")
        ]
        if not unclean:
            return
        went = max(lab.state.down[n.name].at if n.name in lab.state.down else time.time() for n in unclean)
        # A ZooKeeper quorum that returns gives every session its full time again.
        expired = max(went, lab.state.quorum_back_at) + lab.deadlines.session * 1.25 + 2

        def held() -> str | None:
            if (listed := _in_zookeeper(lab)) is None:
                return None if time.time() > expired else "no controller can tell"
            return next((f"{node.name} is still registered" for node in unclean if node.id in listed), None)

        wait_until("ZooKeeper to end the old sessions", held, lab.deadlines.within + lab.deadlines.start, 0.1)

    def end(self, fault_id: str) -> None:
        """End what is left of one fault, which may be nothing. A fault that it was hiding holds again."""
        state = self.lab.state
        taken = {name for name, down in state.down.items() if down.id == fault_id}
        frozen = {name for name in taken if state.down[name].how == "paused"}
        if paused := [node for node in self.in_state("paused") if node.name in frozen]:
            self.apply(Resume(), paused)
        if down := [node for node in self.in_state("down") if node.name in taken - frozen]:
            self.apply(Start(), down)
        hidden = [fault for fault in state.overridden if fault.id != fault_id]
        ended = [fault for fault in state.network if fault.id == fault_id]
        freed = set(map(_place, ended))
        back = {_place(fault): fault for fault in hidden if _place(fault) in freed}
        if ended:
            self._mend_links([*(fault for fault in state.network if fault.id != fault_id), *back.values()])
        if state.overridden:
            self.lab.update(
                overridden=tuple(fault for fault in hidden if fault is not back.get(_place(fault)))
            )
        self._release_if_whole()

    def set_network(self, faults: Sequence[NetworkFault]) -> None:
        lab, before = self.lab, self.lab.state.network
        if not faults and not before:
            return
        if added := [fault for fault in faults if fault not in before]:  # healing must work on a full disk
            lab.update(network=(*before, *added))
        try:
            lab.runtime.links.hold(rules_of(faults), rules_of(before))
        except (UsageError, NotApplied):  # nothing was touched
            lab.update(network=before)
            raise
        places = set(map(_place, faults))
        lab.update(
            network=tuple(faults),
            overridden=tuple(fault for fault in lab.state.overridden if _place(fault) in places),
        )

    def restore(self) -> None:
        """Every link healed, every node up, every replica in sync."""
        if self._mended_elsewhere():
            return
        try:
            self._restore()
        except (LabError, OSError):
            if not self.lab.traits.ours:  # a user's containers must run again even so
                with suppress(LabError, OSError):
                    self.undo()
            raise

    def undo(self) -> None:
        """Take back what the lab did to those containers that still exist, and wait for nothing."""
        lab = self.lab
        if self._mended_elsewhere():
            return
        try:
            self.set_network([])
        finally:
            for name, process in lab.runtime.processes.states().items():
                if name in lab.state.down and process.container and process.state != "running":
                    node = lab.spec.node(name)
                    with host_ports.needed(lab, [node]):
                        lab.runtime.processes.signal(node, "resume" if process.state == "paused" else "start")
        lab.update(down={})

    def in_state(self, state: str) -> list[NodeSpec]:
        processes = self.lab.runtime.processes.states()
        return [node for node in self.lab.spec.nodes if processes[node.name].state == state]

    def _mended_elsewhere(self) -> bool:
        """Once a shared cluster is no longer held, its nodes are not this lab's to touch, whatever its state says."""
        if released := bool((custody := self.lab.runtime.custody) and not custody.holds()):
            self.lab.update(down={}, network=(), overridden=())
        return released

    def _restore(self) -> None:
        lab = self.lab
        if lab.state.network:
            self.apply(Heal(), lab.spec.nodes)
        elif not lab.traits.containers:
            lab.runtime.links.hold([])
        lab.revive_forwarder()
        if paused := self.in_state("paused"):
            self.apply(Resume(), paused)
        if failed := [node for node in self.in_state("running") if node.name in lab.state.failed_disks]:
            self.apply(Stop(), failed)
        if lab.state.down:
            # A pause may have ended by itself.
            self._mark_up(
                [lab.spec.node(name) for name, down in lab.state.down.items() if down.how == "paused"]
            )
            # A command that died in mid-stop leaves a node that is still on its way out.
            going = [node for node in self.in_state("running") if node.name in lab.state.down]
            self._send("stop", going)
        if down := self.in_state("down"):
            self.apply(Start(), down)
        # After a change in the quorum each broker has one session to find it again, and seems well until then.
        settled = lab.state.quorum_back_at + lab.deadlines.session
        time.sleep(min(max(settled - time.time(), 0), lab.deadlines.session))
        health.wait_healthy(lab)

    def _mend_links(self, left: Sequence[NetworkFault]) -> None:
        ended = set(self.lab.state.network) - set(left)
        self.set_network(left)
        self._note_return([rule.at for rule in rules_of(ended) if rule.stalls and rule.source != CLIENTS])

    def _note_return(self, names: Sequence[str]) -> None:
        if any(self.lab.spec.node(name).votes for name in names):
            self.lab.update(quorum_back_at=time.time())

    def _start(self, fault: Fault, nodes: Nodes) -> None:
        if not nodes:
            return
        lab = self.lab
        had_quorum = has_quorum(lab.spec, list(lab.state.down))
        disks.repair(lab, nodes)
        with host_ports.needed(lab, nodes):
            self._announce(fault, nodes)
            if not lab.traits.containers:  # local nodes reach each other through it
                lab.revive_forwarder()
            for node in nodes:
                lab.runtime.processes.signal(node, "start")
            self._mark_up(nodes)
            # A container comes back without its rules, and perhaps with another address.
            self.set_network(lab.state.network)
            health.wait_serving(lab, nodes)
        if not had_quorum:
            lab.update(quorum_back_at=time.time())

    def _signal(self, fault: ProcessFault, nodes: Nodes, fault_id: str) -> None:
        lab, brokers = self.lab, [node for node in nodes if node.is_broker]
        if fault.signal == "start":
            if lab.spec.zookeepers:
                for role in ("zookeeper", "controller"):
                    self._start(fault, [node for node in nodes if role in node.roles])
                self.outwait_sessions(brokers)
                self._start(fault, brokers)
            else:
                self._start(fault, sorted(nodes, key=lambda node: not node.votes))
            return
        if left := fault.leaves():
            self._mark_down([node.name for node in nodes], Down(left, time.time(), fault_id))
        self._announce(fault, nodes)
        if fault.signal == "stop":
            # With no quorum a broker's shutdown hangs, so brokers go first.
            hung = self._send("stop", brokers) + self._send("stop", [n for n in nodes if not n.is_broker])
            self._mark_down(hung, Down("killed", time.time(), fault_id))
            for name in hung:
                self._hung(name)
        else:
            self._send(fault.signal, nodes)
        if fault.signal == "resume":
            self._mark_up(nodes)
            self._note_return([node.name for node in nodes])

    def _damage(self, fault: DiskFault, nodes: Nodes, topics: Sequence[str], fault_id: str) -> None:
        if isinstance(fault, FailDisk):
            disks.require_unfailed(self.lab, nodes)
        damaged = []
        try:
            for node in nodes:
                for change in fault.effects(node.name, topics):
                    disks.change(self.lab, node, change)
                damaged.append(node)
        finally:
            if damaged:  # told afterwards, since the runtime may find nothing to damage
                self._announce(fault, damaged)
        for node in nodes if isinstance(fault, FailDisk) else ():
            if disks.ends_broker(self.lab, node):
                self._mark_down([node.name], Down("killed", time.time(), fault_id))
                self._listener("exit", [node.name], (), "")

    def _send(self, how: How, nodes: Nodes) -> list[str]:
        """To all at once. Returns the nodes that did not stop in time."""
        lab = self.lab
        clean = _together(lambda node: lab.runtime.processes.signal(node, how, lab.deadlines.stop), nodes)
        return [node.name for node, ended in zip(nodes, clean, strict=True) if not ended]

    def _mark_down(self, names: Sequence[str], down: Down) -> None:
        self.lab.update(down={**self.lab.state.down, **dict.fromkeys(names, down)})

    def _mark_up(self, nodes: Nodes) -> None:
        names = {node.name for node in nodes}
        self.lab.update(down={name: down for name, down in self.lab.state.down.items() if name not in names})

    def _break(self, fault: LinkFault, nodes: Nodes, fault_id: str) -> None:
        lab, new = self.lab, [NetworkFault.of(fault, node.name, fault_id) for node in nodes]
        hidden = [old for old in lab.state.network if fault.replaceable and _place(old) in map(_place, new)]
        self.set_network([*(old for old in lab.state.network if old not in hidden), *new])
        if hidden:
            lab.update(overridden=(*lab.state.overridden, *hidden))
        # Told afterwards: on Docker the rules take a moment, and until then nothing is broken.
        self._announce(fault, nodes, fault.from_)

    def _heal(self, fault: Heal, nodes: Nodes) -> None:
        """End every network fault that involves these nodes."""
        names, left = {node.name for node in nodes}, []
        for held in self.lab.state.network:
            peers = tuple(peer for peer in held.peers if peer not in names)
            if held.node not in names and (peers or not held.peers):
                left.append(replace(held, peers=peers))
        self._announce(fault, nodes)
        self._mend_links(left)

    def _announce(self, fault: Fault, nodes: Nodes, peers: Sequence[str] = ()) -> None:
        self._listener(fault.verb, [node.name for node in nodes], peers, fault.manner)

    def _require(self, fault: Fault, nodes: Nodes) -> None:
        action = fault.doing or fault.verb
        for node in nodes:
            if fault.brokers_only and not node.is_broker:
                raise UsageError(f"cannot {action} {node.name}: it is no broker", "name a broker")
        if isinstance(fault, LinkFault):
            for peer in fault.from_:
                if peer != CLIENTS:
                    # It refuses a word that is no node, whose rules would match nothing.
                    self.lab.spec.node(peer)
        if fault.states:
            processes = self.lab.runtime.processes.states()
            first = {
                "down": "start",
                "paused": "resume",
                "running": "pause" if "paused" in fault.states else "stop",
            }
            for node in nodes:
                if (state := processes[node.name].state) not in fault.states:
                    raise UsageError(
                        f"cannot {action} {node.name}: it is {state}", f"{first[state]} it first"
                    )
        fault.check(nodes, {name: down.how for name, down in self.lab.state.down.items()})


def _in_zookeeper(lab: LiveLab) -> Sequence[int] | None:
    """The brokers that have a session. In a migration the controller may be one that does not go by those."""
    if lab.spec.migration:
        with suppress(NoAnswer), lab.znodes() as znodes:
            return list(map(int, znodes.children("/brokers/ids")))
        return None
    views = lab.views([])
    controller = lab.quorum(views).controller
    return views[lab.spec.node(controller).id].brokers if controller else None


def _place(fault: NetworkFault) -> tuple[str, str]:
    return fault.kind, fault.node


def _together(action: Callable[[NodeSpec], T], nodes: Nodes) -> list[T]:
    """On daemon threads: Python waits for a pool's as it exits, and Ctrl-C must not wait for a slow stop."""

    def act(node: NodeSpec, outcome: Future[T]) -> None:
        try:
            outcome.set_result(action(node))
        except BaseException as error:  # or the caller would wait for ever
            outcome.set_exception(error)

    outcomes: list[Future[T]] = [Future() for _ in nodes]
    for pair in zip(nodes, outcomes, strict=True):
        threading.Thread(target=act, args=pair, daemon=True).start()
    wait(outcomes)
    return [outcome.result() for outcome in outcomes]
