"""All that a runtime has to understand. Every fault is made of these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from kafkalab.spec.targets import BROKERS, CLIENTS

How = Literal["stop", "kill", "start", "pause", "resume"]

# Seconds. A broker gives the quorum 2 s to answer a fetch, of which the fetch itself may wait 0.5.
_LONG_DELAY = 1.5


@dataclass(frozen=True)
class Signal:
    node: str
    how: How


@dataclass(frozen=True)
class Drop:
    """Nothing gets across, and neither end is told."""


@dataclass(frozen=True)
class DropAnswers:
    """Requests arrive, and their answers do not. The source must be `clients`."""


@dataclass(frozen=True)
class Limit:
    """Answers arrive at this many bytes a second. The destination must be `brokers`, which stands for all."""

    rate: int


@dataclass(frozen=True)
class Delay:
    """What the rule's `at` end sends arrives this much later, at full speed and in order."""

    seconds: float


@dataclass(frozen=True)
class LinkRule:
    """What happens to the connections that `source` opens to `destination`. A source may be `clients`.

    `at` is the end that has the fault. A runtime that filters inside a node does it there.
    """

    source: str
    destination: str
    action: Drop | DropAnswers | Limit | Delay
    at: str

    def __post_init__(self) -> None:
        assert self.source == CLIENTS or self.action != DropAnswers(), "only clients can lose answers"
        assert self.destination == BROKERS or not isinstance(self.action, Limit), "a limit is on all brokers"

    @property
    def parts_nodes(self) -> bool:
        return self.action == Drop() and self.source != CLIENTS

    @property
    def stalls(self) -> bool:
        """Whether the source cannot count on an answer before it gives up."""
        return self.action == Drop() or (
            isinstance(self.action, Delay) and self.action.seconds >= _LONG_DELAY
        )

    @property
    def silences(self) -> bool:
        """Whether clients get no answer from the destination."""
        return self.source == CLIENTS and isinstance(self.action, Drop | DropAnswers)


def one_way(rules: Sequence[LinkRule]) -> list[LinkRule]:
    """The drops between nodes that lack their opposite."""
    drops = [rule for rule in rules if rule.parts_nodes]
    return [rule for rule in drops if LinkRule(rule.destination, rule.source, Drop(), rule.at) not in drops]


@dataclass(frozen=True)
class Erase:
    """Empty the disk of a node that is down. It keeps its identity."""

    node: str


@dataclass(frozen=True)
class Shorten:
    """Cut these topics' logs on a node that is down to a fraction of their bytes."""

    node: str
    topics: tuple[str, ...]
    keep: float


@dataclass(frozen=True)
class Break:
    """Fail one log directory of a broker: the one that holds the first of these topics that it has, or else any."""

    node: str
    topics: tuple[str, ...]


@dataclass(frozen=True)
class Repair:
    """Undo every `Break`. Only a broker that then starts uses the directory again."""

    node: str


DiskChange = Erase | Shorten | Break | Repair
Effect = Signal | LinkRule | DiskChange
