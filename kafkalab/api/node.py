"""One node of a lab, and every fault that it can be given."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Literal

from kafkalab.lab import status
from kafkalab.lab.faults import Faults
from kafkalab.lab.live import Gone, LiveLab
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.targets import CLIENTS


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
        """running, paused, stopped, killed, or exited for a node that ended by itself."""
        self._lab.refresh()
        return next(
            n.state
            for n in status.node_statuses(self._lab, self._lab.runtime.processes())
            if n.name == self.name
        )

    def logs(self) -> str:
        return self._lab.runtime.logs(self._spec)

    def stop(self) -> bool:
        """SIGTERM: a broker hands over its partitions first. False when it hung and had to be killed."""
        with self._faults() as faults:
            return not faults.stop([self._spec])

    def kill(self) -> None:
        """SIGKILL. The others go on listing it until its session expires."""
        with self._faults() as faults:
            faults.kill([self._spec])

    def start(self) -> None:
        """Returns when it serves, or at once while there is no quorum that it could join."""
        with self._faults() as faults:
            faults.start([self._spec])

    def restart(self) -> None:
        self.stop()
        self.start()

    def pause(self) -> None:
        """Freeze it, as a long garbage collection would. Its connections stay open."""
        with self._faults() as faults:
            faults.pause([self._spec])

    def resume(self) -> None:
        with self._faults() as faults:
            faults.resume([self._spec])

    def cut(self, *peers: "Node | Literal['clients']") -> None:
        """Drop all traffic, both ways, between it and these nodes or its clients."""
        with self._faults() as faults:
            faults.cut([self._spec], self._names(peers))

    def isolate(self) -> None:
        """Cut it from every other node. Clients still reach it."""
        with self._faults() as faults:
            faults.cut([self._spec], self._everyone())

    def throttle(self, bytes_per_second: int) -> None:
        """Limit how fast this broker copies from leaders."""
        with self._faults() as faults:
            faults.throttle([self._spec], bytes_per_second)

    def mute(self) -> None:
        """Clients' requests reach this broker, and its answers are lost."""
        with self._faults() as faults:
            faults.mute([self._spec])

    def heal(self) -> None:
        """End every network fault that involves it."""
        with self._faults() as faults:
            faults.heal([self._spec])

    def wipe(self) -> None:
        """Empty its disk. It must be down."""
        with self._faults() as faults:
            faults.wipe([self._spec])

    def lose_tail(self, topic: str, keep: float) -> None:
        """A power cut: keep only this fraction of its copy of a topic. It must have been killed."""
        with self._faults() as faults:
            faults.lose_tail([self._spec], [topic], keep)

    def stopped(self) -> AbstractContextManager["Node"]:
        return self._while(lambda faults: faults.stop([self._spec]))

    def killed(self) -> AbstractContextManager["Node"]:
        return self._while(lambda faults: faults.kill([self._spec]))

    def paused(self) -> AbstractContextManager["Node"]:
        return self._while(lambda faults: faults.pause([self._spec]))

    def isolated(self) -> AbstractContextManager["Node"]:
        return self._while(lambda faults: faults.cut([self._spec], self._everyone()))

    def cut_from(self, *peers: "Node | Literal['clients']") -> AbstractContextManager["Node"]:
        return self._while(lambda faults: faults.cut([self._spec], self._names(peers)))

    def throttled(self, bytes_per_second: int) -> AbstractContextManager["Node"]:
        return self._while(lambda faults: faults.throttle([self._spec], bytes_per_second))

    def muted(self) -> AbstractContextManager["Node"]:
        return self._while(lambda faults: faults.mute([self._spec]))

    @property
    def _identity(self) -> tuple[str, str]:
        return self._lab.blueprint.token, self.name

    def _names(self, peers: Iterable["Node | str"]) -> list[str]:
        names = [peer.name if isinstance(peer, Node) else peer for peer in peers]
        return [name if name == CLIENTS else self._lab.spec.node(name).name for name in names]

    def _everyone(self) -> list[str]:
        return [node.name for node in self._lab.spec.nodes]

    @contextmanager
    def _faults(self) -> Iterator[Faults]:
        with self._lab.locked():
            yield Faults(self._lab)

    @contextmanager
    def _while(self, make: Callable[[Faults], object]) -> Iterator["Node"]:
        with self._faults() as maker:
            make(maker)
        try:
            yield self
        finally:
            with suppress(Gone), self._faults() as faults:
                faults.end(maker.latest)
