"""One node of a lab, and every fault that it can be given."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Literal

from kafkalab.faults.base import Fault
from kafkalab.faults.cut import Cut
from kafkalab.faults.delay import Delay
from kafkalab.faults.fail_disk import FailDisk
from kafkalab.faults.heal import Heal
from kafkalab.faults.kill import Kill
from kafkalab.faults.lose_tail import LoseTail
from kafkalab.faults.mute import Mute
from kafkalab.faults.pause import Pause
from kafkalab.faults.resume import Resume
from kafkalab.faults.start import Start
from kafkalab.faults.stop import Stop
from kafkalab.faults.throttle import Throttle
from kafkalab.faults.wipe import Wipe
from kafkalab.lab import disturbances, status
from kafkalab.lab.changes import membership
from kafkalab.lab.changes.reshape import Reshaper
from kafkalab.lab.injector import Injector
from kafkalab.lab.live import Gone, LiveLab
from kafkalab.run.steps.targets import Targets
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.targets import CLIENTS, CLUSTER


class Node:
    """A broker, a controller or a ZooKeeper server. Get one from a `Lab` or a `Topic`.

    A fault that would change nothing, such as killing a node that is down, raises `UsageError`.
    A `with` block ends its own fault, or what is left of it, and no other.
    """

    def __init__(self, lab: LiveLab, spec: NodeSpec) -> None:
        self._lab, self._spec = lab, spec
        self.name: str = spec.name
        self.id: int = spec.id
        self.roles: tuple[str, ...] = spec.roles
        self.rack: str | None = spec.rack

    def __repr__(self) -> str:
        return f"<Node {self.name}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def state(self) -> str:
        """running, paused, stopped, killed, removed, or exited for a node that ended by itself."""
        self._lab.refresh()
        nodes = status.node_statuses(self._lab, self._lab.runtime.processes.states())
        return next((node.state for node in nodes if node.name == self.name), "removed")

    def logs(self) -> str:
        return self._lab.runtime.logs(self._spec)

    def stop(self) -> bool:
        """SIGTERM: a broker hands over its partitions first. False when it hung and had to be killed."""
        hung: list[str] = []
        with self._lab.locked():
            Injector(self._lab, hung=hung.append).apply(Stop(), [self._spec])
        return not hung

    def kill(self) -> None:
        """SIGKILL. The others go on listing it until its session expires."""
        self._make(Kill())

    def start(self) -> None:
        """Returns when it serves, or at once while there is no quorum that it could join."""
        self._make(Start())

    def restart(self) -> None:
        self.stop()
        self.start()

    def pause(self) -> None:
        """Freeze it, as a long garbage collection would. Its connections stay open."""
        self._make(Pause())

    def resume(self) -> None:
        self._make(Resume())

    def cut(self, *peers: "Node | Literal['clients']", one_way: bool = False) -> None:
        """Drop all traffic between it and these nodes or its clients.

        With `one_way`, only on the connections that it opens. Those that the peers open still work.
        """
        self._make(Cut(from_=self._peers(peers), one_way=one_way))

    def isolate(self, *, one_way: bool = False) -> None:
        """Cut it from every other node. Clients still reach it."""
        self._make(Cut(one_way=one_way))

    def delay(self, seconds: float, *peers: "Node | Literal['clients']") -> None:
        """Add this time to each round trip between it and these nodes or its clients. Default: every other node."""
        self._make(Delay(by=seconds, from_=self._peers(peers) or (CLUSTER,)))

    def throttle(self, bytes_per_second: int) -> None:
        """Limit how fast this broker copies from leaders."""
        self._make(Throttle(to=int(bytes_per_second)))

    def mute(self) -> None:
        """Clients' requests reach this broker, and its answers are lost."""
        self._make(Mute())

    def half_open(self) -> int:
        """The connections that clients have open to it fall silent for good. Returns how many. New ones work."""
        with self._lab.locked():
            return disturbances.hang_up(self._lab, "silence", [self._spec])

    def move(self) -> str:
        """Restart this broker at another address, which it returns. It leads again what it led."""
        with self._lab.locked():
            return disturbances.move(Injector(self._lab), self._spec, None)

    def heal(self) -> None:
        """End every network fault that involves it."""
        self._make(Heal())

    def wipe(self) -> None:
        """Empty its disk. It must be down."""
        self._make(Wipe())

    def lose_tail(self, topic: str, keep: float) -> None:
        """A power cut: keep only this fraction of its copy of a topic. It must have been killed."""
        self._make(LoseTail(keep=keep), [topic])

    def fail_disk(self, topic: str | None = None) -> None:
        """Fail the log directory that holds this topic, or any. With no other, the broker exits. A start repairs it."""
        self._make(FailDisk(), [topic] if topic else [])

    def remove(self) -> None:
        """Move every replica off a broker, or take a controller out of a dynamic quorum. Its data is deleted."""
        with self._lab.locked():
            membership.remove(Reshaper(self._lab), self.name)

    def stopped(self) -> AbstractContextManager["Node"]:
        return self._while(Stop())

    def killed(self) -> AbstractContextManager["Node"]:
        return self._while(Kill())

    def paused(self) -> AbstractContextManager["Node"]:
        return self._while(Pause())

    def isolated(self, *, one_way: bool = False) -> AbstractContextManager["Node"]:
        return self._while(Cut(one_way=one_way))

    def cut_from(
        self, *peers: "Node | Literal['clients']", one_way: bool = False
    ) -> AbstractContextManager["Node"]:
        return self._while(Cut(from_=self._peers(peers), one_way=one_way))

    def delayed(self, seconds: float, *peers: "Node | Literal['clients']") -> AbstractContextManager["Node"]:
        return self._while(Delay(by=seconds, from_=self._peers(peers) or (CLUSTER,)))

    def throttled(self, bytes_per_second: int) -> AbstractContextManager["Node"]:
        return self._while(Throttle(to=int(bytes_per_second)))

    def muted(self) -> AbstractContextManager["Node"]:
        return self._while(Mute())

    @property
    def _identity(self) -> tuple[str, str]:
        return self._lab.blueprint.token, self.name

    def _peers(self, peers: Iterable["Node | str"]) -> tuple[str, ...]:
        self._lab.refresh()  # another command may have added one of them
        names = [peer.name if isinstance(peer, Node) else peer for peer in peers]
        return tuple(name if name == CLIENTS else self._lab.spec.node(name).name for name in names)

    def _make(self, fault: Fault, topics: Sequence[str] = ()) -> str:
        with self._lab.locked():
            fault = fault.resolved(Targets.by_hand(self._lab).resolve, [self._spec])
            return Injector(self._lab).apply(fault, [self._spec], topics)

    @contextmanager
    def _while(self, fault: Fault) -> Iterator["Node"]:
        fault_id = self._make(fault)
        try:
            yield self
        finally:
            with suppress(Gone), self._lab.locked():
                Injector(self._lab).end(fault_id)
