"""What a fault declares. It acts on processes, on links or on disks, or is played as several such faults."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import ClassVar, Literal, Self

from kafkalab.faults.drawing import Drawable
from kafkalab.faults.effects import DiskChange, Effect, How, LinkRule, Signal
from kafkalab.forms.step import Flaw, NodeAction
from kafkalab.forms.targets import Mention, Target
from kafkalab.forms.values import SWITCH, Key
from kafkalab.spec import targets
from kafkalab.spec.cluster import ClusterSpec, NodeSpec

Left = Literal["stopped", "killed", "paused"]
_LEAVES: Mapping[How, Left] = {"stop": "stopped", "kill": "killed", "pause": "paused"}


class Fault(NodeAction, Drawable):
    """A step that breaks or mends nodes. Outside a scenario it is given its nodes, and needs no `target`.

    It also sets `verb` and `syntax`, as every step does: see `forms/step.py`.
    """

    # The report's words, after the nodes' names. {was} is "was" or "were", {peers} the other side,
    # and {manner} the fault's `manner`.
    done: ClassVar[str] = ""
    # What a refusal says that kafkalab cannot do to a node, where the verb does not read well.
    doing: ClassVar[str] = ""
    # Whether it ends faults and makes none. Such a step takes `all`.
    mends: ClassVar[bool] = False
    # The verbs that end it, by which a history tells how long it held.
    ended_by: ClassVar[tuple[str, ...]] = ()
    # Whether it is refused on a node that is no broker.
    brokers_only: ClassVar[bool] = False
    # Each node must be in one of these: running, paused or down. With none, any state will do.
    states: ClassVar[tuple[str, ...]] = ()

    target: Target = ()

    def effects(self, node: str, topics: Sequence[str] = ()) -> Sequence[Effect]:
        """What it does to one node. `topics` are those that the run or the command is about."""
        return ()

    def parts(self) -> Sequence["Fault"]:
        """The faults that it is played and recorded as, in order."""
        return (self,)

    def check(self, nodes: Sequence[NodeSpec], down: Mapping[str, Left]) -> None:
        """Raise `UsageError` if it cannot be made. `down` says how the lab took each node down."""

    def resolved(self, resolve: Callable[[Target], Sequence[str]], nodes: Sequence[NodeSpec]) -> Self:
        """With the names of nodes in place of any other words for them."""
        return self

    @property
    def among(self) -> tuple[str, ...]:
        """A group, such as `brokers`, stands for its members in these states. With none, for all of them."""
        return ()

    @property
    def manner(self) -> str:
        """What sets it apart from others of its verb, such as "by 200 ms". A history keeps it."""
        return ""

    def describe(self) -> str:
        return f"{self.verb} {', '.join(self.target)}"

    def flaws(self) -> Iterator[Flaw]:
        """A fault can be `optional` with no request to wait for: it may find no node."""
        return (flaw for flaw in super().flaws() if flaw.key != "optional")

    def mentions(self) -> Iterator[Mention]:
        yield Mention(
            (self.verb,),
            self.target,
            needs="broker" if self.brokers_only else None,
            special=(targets.ALL,) if self.mends else (),
            service=all(isinstance(part, ProcessFault) for part in self.parts()),
        )


class ProcessFault(Fault):
    signal: ClassVar[How]

    @classmethod
    def leaves(cls) -> Left | None:
        return _LEAVES.get(cls.signal)

    def effects(self, node: str, topics: Sequence[str] = ()) -> Sequence[Signal]:
        return (Signal(node, self.signal),)

    @property
    def among(self) -> tuple[str, ...]:
        return self.states


class LinkFault(Fault):
    """It holds until one of its ends is healed. `from_` is the other side, for a fault that has one."""

    ended_by = ("heal",)
    # Completes "while broker-1 was …".
    held: ClassVar[str]
    # For the report's strip, longest first: the first that fits is drawn. They are filled in as `done` is.
    captions: ClassVar[tuple[str, ...]]
    # Whether its nodes lose touch with the other side, so that the quorum may drop them.
    severs: ClassVar[bool] = False
    # Whether a later one on the same node takes its place.
    replaceable: ClassVar[bool] = False
    # The error for a scenario whose step has the same target on both sides.
    on_itself: ClassVar[str] = "a node cannot be on both sides"

    from_: Target = ()

    def effects(self, node: str, topics: Sequence[str] = ()) -> Sequence[LinkRule]:
        raise NotImplementedError

    def resolved(self, resolve: Callable[[Target], Sequence[str]], nodes: Sequence[NodeSpec]) -> Self:
        """The nodes stay in touch with each other."""
        own = {node.name for node in nodes}
        return self.model_copy(update={"from_": tuple(n for n in resolve(self.from_) if n not in own)})

    def status(self, peers: str) -> str:
        """What `status` shows beside the node."""
        return self.held


class DiskFault(Fault):
    """Nothing undoes it, so a scenario that has one gets a lab of its own."""

    states = ("down",)
    # A clean stop flushes the log, so a power cut needs a node that was killed.
    power_cut: ClassVar[bool] = False
    shared: ClassVar[Mapping[str, Key]] = {
        "if_spare": Key(SWITCH, "true to skip the step unless Kafka can do without this broker's copies"),
        **Fault.shared,
    }

    if_spare: bool = False

    @classmethod
    def ruled_out(cls, spec: ClusterSpec) -> str | None:
        lone = min(spec.min_isr, spec.replication_factor) < 2
        return "with min ISR 1 the settings promise to survive no lost disk" if lone else None

    def hits_quorum(self, node: NodeSpec) -> bool:
        """Whether it damages a copy of the metadata, of which no broker's view tells whether it is spare."""
        return node.votes and not self.brokers_only

    def effects(self, node: str, topics: Sequence[str] = ()) -> Sequence[DiskChange]:
        raise NotImplementedError
