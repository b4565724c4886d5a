"""Breaking a lab and mending it. Each fault is written down before it is made, so that it can always be undone."""

import secrets
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from typing import Literal, TypeVar

from kafkalab.errors import LabError, UsageError
from kafkalab.lab import health, host_ports
from kafkalab.lab.live import LiveLab
from kafkalab.lab.state import Down
from kafkalab.model.partition import has_quorum
from kafkalab.runtimes.protocol import NetworkFault, NotApplied
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.targets import CLIENTS
from kafkalab.waiting import wait_until

Nodes = Sequence[NodeSpec]
Listener = Callable[[str, Sequence[str], Sequence[str]], None]  # action, nodes, peers
T = TypeVar("T")


class Faults:
    """The caller holds the lab's lock. A fault that would change nothing is refused, never ignored.

    `latest` is the id of the last fault that was made through this object, by which `end` ends it.
    """

    def __init__(self, lab: LiveLab, listener: Listener = lambda *_: None) -> None:
        self.lab, self._listener = lab, listener
        self.latest = ""

    def stop(self, nodes: Nodes) -> list[str]:
        """Returns the nodes that did not end in time, and were killed."""
        lab = self.lab
        self._take_down("stop", "stopped", nodes, ("running",))
        killed = []
        # With no quorum a broker's shutdown hangs, so brokers go first.
        for group in ([n for n in nodes if n.is_broker], [n for n in nodes if not n.is_broker]):
            clean = _together(lambda node: lab.runtime.stop(node, lab.deadlines.stop), group)
            killed += [node.name for node, ended in zip(group, clean, strict=True) if not ended]
        lab.update(
            down={**lab.state.down, **{name: Down("killed", time.time(), self.latest) for name in killed}}
        )
        return killed

    def kill(self, nodes: Nodes) -> None:
        self._take_down("kill", "killed", nodes, ("running", "paused"))
        _together(self.lab.runtime.kill, nodes)

    def pause(self, nodes: Nodes) -> None:
        self._take_down("pause", "paused", nodes, ("running",))
        _together(self.lab.runtime.pause, nodes)

    def resume(self, nodes: Nodes) -> None:
        self._require("resume", nodes, ("paused",))
        self._announce("resume", nodes)
        _together(self.lab.runtime.resume, nodes)
        self._mark_up(nodes)
        self._note_return([node.name for node in nodes])

    def start(self, nodes: Nodes) -> None:
        """Returns when they serve, or at once if the lack of a quorum keeps them from it."""
        lab = self.lab
        self._require("start", nodes, ("down",))
        if lab.spec.uses_zookeeper:
            self._start([node for node in nodes if node.votes])
            brokers = [node for node in nodes if node.is_broker]
            self.outwait_sessions(brokers)
            self._start(brokers)
        else:
            self._start(sorted(nodes, key=lambda node: not node.votes))

    def outwait_sessions(self, brokers: Nodes) -> None:
        """A broker that returns while ZooKeeper still holds its session dies with NodeExists."""
        lab = self.lab
        unclean = [
            n for n in brokers if (down := lab.state.down.get(n.name)) is None or down.how != "stopped"
        ]
        if not unclean:
            return
        went = max(lab.state.down[n.name].at if n.name in lab.state.down else time.time() for n in unclean)
        # A ZooKeeper quorum that returns gives every session its full time again.
        expired = max(went, lab.state.quorum_back_at) + lab.deadlines.session * 1.25 + 2

        def held() -> str | None:
            views = lab.views([])
            controller = lab.quorum(views).controller
            listed = views[lab.spec.node(controller).id].brokers if controller else None
            if listed is None:
                return None if time.time() > expired else "no controller can tell"
            return next((f"{node.name} is still registered" for node in unclean if node.id in listed), None)

        wait_until("ZooKeeper to end the old sessions", held, lab.deadlines.within + lab.deadlines.start, 0.1)

    def cut(self, nodes: Nodes, peers: Sequence[str]) -> None:
        """`peers` are node names, or CLIENTS. The nodes stay in touch with each other."""
        others = tuple(peer for peer in peers if peer not in {node.name for node in nodes})
        if not others:
            raise UsageError(f"there is nothing to cut {nodes[0].name} from", "name other nodes, or clients")
        if others == (CLIENTS,) and not any(node.is_broker for node in nodes):
            raise UsageError(
                f"no client talks to {nodes[0].name}", "name a broker, or cut it from other nodes"
            )
        self._break("cut", [NetworkFault("cut", node.name, others) for node in nodes], others)

    def throttle(self, nodes: Nodes, rate: int) -> None:
        _require_brokers("throttle", nodes)
        if rate < 1:
            raise UsageError(f"cannot throttle to {rate} bytes a second", "give 1 or more, or cut the link")
        self._break("throttle", [NetworkFault("throttle", node.name, rate=rate) for node in nodes])

    def mute(self, nodes: Nodes) -> None:
        _require_brokers("mute", nodes)
        self._break("mute", [NetworkFault("mute", node.name) for node in nodes])

    def heal(self, nodes: Nodes) -> None:
        """End every network fault that involves these nodes."""
        names = {node.name for node in nodes}
        trimmed = (
            replace(fault, peers=tuple(peer for peer in fault.peers if peer not in names))
            for fault in self.lab.state.network
            if fault.node not in names
        )
        self._announce("heal", nodes)
        self._mend_links([fault for fault in trimmed if fault.kind != "cut" or fault.peers])

    def end(self, fault_id: str) -> None:
        """End what is left of one fault, which may be nothing. A throttle that it was hiding holds again."""
        state = self.lab.state
        taken = {name for name, down in state.down.items() if down.id == fault_id}
        frozen = {name for name in taken if state.down[name].how == "paused"}
        if paused := [node for node in self.in_state("paused") if node.name in frozen]:
            self.resume(paused)
        if down := [node for node in self.in_state("down") if node.name in taken - frozen]:
            self.start(down)
        hidden = [fault for fault in state.overridden if fault.id != fault_id]
        ended = [fault for fault in state.network if fault.id == fault_id]
        freed = {fault.node for fault in ended if fault.kind == "throttle"}
        back = {fault.node: fault for fault in hidden if fault.node in freed}
        if ended:
            self._mend_links([*(fault for fault in state.network if fault.id != fault_id), *back.values()])
        if state.overridden:
            self.lab.update(overridden=tuple(fault for fault in hidden if fault is not back.get(fault.node)))

    def set_network(self, faults: Sequence[NetworkFault]) -> None:
        lab, before = self.lab, self.lab.state.network
        if not faults and not before:
            return
        if added := [fault for fault in faults if fault not in before]:  # healing must work on a full disk
            lab.update(network=(*before, *added))
        try:
            lab.runtime.set_network(faults, before)
        except (UsageError, NotApplied):  # nothing was touched
            lab.update(network=before)
            raise
        throttled = {fault.node for fault in faults if fault.kind == "throttle"}
        lab.update(
            network=tuple(faults),
            overridden=tuple(fault for fault in lab.state.overridden if fault.node in throttled),
        )

    def wipe(self, nodes: Nodes) -> None:
        self._require("wipe", nodes, ("down",))
        self._announce("wipe", nodes)
        for node in nodes:
            self.lab.runtime.wipe(node)

    def lose_tail(self, nodes: Nodes, topics: Sequence[str], keep: float) -> None:
        """A power cut. SIGKILL leaves the page cache alone, so the log is cut short instead."""
        _require_brokers("cut the log of", nodes)
        self._require("cut the log of", nodes, ("down",))
        if not 0 <= keep < 1:
            raise UsageError(f"cannot keep {keep:.0%} of a log and lose its tail", "keep from 0% to 99%")
        for node in nodes:
            if (down := self.lab.state.down.get(node.name)) and down.how == "stopped":
                raise UsageError(
                    f"{node.name} was stopped cleanly, so Kafka trusts its log and no power cut can shorten it",
                    "kill it instead",
                )
        self._announce("lose_tail", nodes)
        for node in nodes:
            if not sum(self.lab.runtime.lose_tail(node, topic, keep) for topic in topics):
                raise LabError(
                    f"{node.name} holds no record of {', '.join(topics)}, so it has no tail to lose"
                )

    def restore(self) -> None:
        """Every link healed, every node up, every replica in sync."""
        try:
            self._restore()
        except (LabError, OSError):
            if self.lab.blueprint.runtime == "attached":  # a user's containers must run again even so
                with suppress(LabError, OSError):
                    self.undo()
            raise

    def undo(self) -> None:
        """Take back what the lab did to those containers that still exist, and wait for nothing."""
        lab = self.lab
        try:
            self.set_network([])
        finally:
            for name, process in lab.runtime.processes().items():
                if name in lab.state.down and process.container and process.state != "running":
                    mend = lab.runtime.resume if process.state == "paused" else lab.runtime.start
                    with host_ports.needed(lab, [lab.spec.node(name)]):
                        mend(lab.spec.node(name))
        lab.update(down={})

    def in_state(self, state: str) -> list[NodeSpec]:
        processes = self.lab.runtime.processes()
        return [node for node in self.lab.spec.nodes if processes[node.name].state == state]

    def _restore(self) -> None:
        lab = self.lab
        if lab.state.network:
            self.heal(lab.spec.nodes)
        elif lab.blueprint.runtime == "local":
            lab.runtime.set_network([], [])  # brings back a forwarder that has died
        if paused := self.in_state("paused"):
            self.resume(paused)
        if lab.state.down:
            # A command that died in mid-stop leaves a node that is still on its way out.
            going = [node for node in self.in_state("running") if node.name in lab.state.down]
            _together(lambda node: lab.runtime.stop(node, lab.deadlines.stop), going)
        if down := self.in_state("down"):
            self.start(down)
        # After a change in the quorum each broker has one session to find it again, and seems well until then.
        settled = lab.state.quorum_back_at + lab.deadlines.session
        time.sleep(min(max(settled - time.time(), 0), lab.deadlines.session))
        health.wait_healthy(lab)

    def _mend_links(self, left: Sequence[NetworkFault]) -> None:
        ended = set(self.lab.state.network) - set(left)
        self.set_network(left)
        self._note_return([fault.node for fault in ended if set(fault.peers) - {CLIENTS}])

    def _note_return(self, names: Sequence[str]) -> None:
        if any(self.lab.spec.node(name).votes for name in names):
            self.lab.update(quorum_back_at=time.time())

    def _start(self, nodes: Nodes) -> None:
        if not nodes:
            return
        lab = self.lab
        had_quorum = has_quorum(lab.spec, list(lab.state.down))
        with host_ports.needed(lab, nodes):
            self._announce("start", nodes)
            for node in nodes:
                lab.runtime.start(node)
            self._mark_up(nodes)
            # A container comes back without its rules, and perhaps with another address.
            self.set_network(lab.state.network)
            health.wait_serving(lab, nodes)
        if not had_quorum:
            lab.update(quorum_back_at=time.time())

    def _take_down(
        self, action: str, how: Literal["stopped", "killed", "paused"], nodes: Nodes, states: tuple[str, ...]
    ) -> None:
        self._require(action, nodes, states)
        self.latest = secrets.token_hex(4)
        went = {node.name: Down(how, time.time(), self.latest) for node in nodes}
        self.lab.update(down={**self.lab.state.down, **went})
        self._announce(action, nodes)

    def _mark_up(self, nodes: Nodes) -> None:
        names = {node.name for node in nodes}
        self.lab.update(down={name: down for name, down in self.lab.state.down.items() if name not in names})

    def _break(self, action: str, faults: Sequence[NetworkFault], peers: Sequence[str] = ()) -> None:
        lab, self.latest = self.lab, secrets.token_hex(4)
        throttled = {fault.node for fault in faults if fault.kind == "throttle"}
        hidden = [old for old in lab.state.network if old.kind == "throttle" and old.node in throttled]
        kept = [old for old in lab.state.network if old not in hidden]
        self.set_network([*kept, *(replace(fault, id=self.latest) for fault in faults)])
        if hidden:
            lab.update(overridden=(*lab.state.overridden, *hidden))
        # Told afterwards: on Docker the rules take a moment, and until then nothing is broken.
        self._listener(action, [fault.node for fault in faults], peers)

    def _announce(self, action: str, nodes: Nodes) -> None:
        self._listener(action, [node.name for node in nodes], ())

    def _require(self, action: str, nodes: Nodes, states: tuple[str, ...]) -> None:
        processes = self.lab.runtime.processes()
        first = {
            "down": "start it",
            "paused": "resume it",
            "running": "pause it" if "paused" in states else "stop it",
        }
        for node in nodes:
            if (state := processes[node.name].state) not in states:
                raise UsageError(f"cannot {action} {node.name}: it is {state}", f"{first[state]} first")


def _require_brokers(action: str, nodes: Nodes) -> None:
    for node in nodes:
        if not node.is_broker:
            raise UsageError(f"cannot {action} {node.name}: it is no broker", "name a broker")


def _together(action: Callable[[NodeSpec], T], nodes: Nodes) -> list[T]:
    """On daemon threads: Python waits for a pool's as it exits, and Ctrl-C must not wait for a slow stop."""

    def act(node: NodeSpec, outcome: Future[T]) -> None:
        try:
            outcome.set_result(action(node))
        except Exception as error:
            outcome.set_exception(error)

    outcomes: list[Future[T]] = [Future() for _ in nodes]
    for pair in zip(nodes, outcomes, strict=True):
        threading.Thread(target=act, args=pair, daemon=True).start()
    wait(outcomes)
    return [outcome.result() for outcome in outcomes]
