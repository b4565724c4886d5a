"""What the verb of each recorded fault does to the cluster's state."""

from dataclasses import dataclass
from typing import Literal

Outage = Literal["killed", "stopped", "paused", "starting"]


@dataclass(frozen=True)
class Verb:
    """A verb leaves its nodes in the state `node`, or their links in the state `link`, until one of `ended_by`.

    One that `joins` brings new brokers into the cluster.
    """

    breaks: bool
    node: Outage | None = None
    link: str | None = None
    ended_by: tuple[str, ...] = ()
    joins: bool = False

    @property
    def takes_down(self) -> bool:
        return self.breaks and self.node is not None


VERBS = {
    "kill": Verb(breaks=True, node="killed", ended_by=("start",)),
    "stop": Verb(breaks=True, node="stopped", ended_by=("start",)),
    "pause": Verb(breaks=True, node="paused", ended_by=("resume",)),
    "cut": Verb(breaks=True, link="cut", ended_by=("heal",)),
    "throttle": Verb(breaks=True, link="throttled", ended_by=("heal",)),
    "mute": Verb(breaks=True, link="muted", ended_by=("heal",)),
    "wipe": Verb(breaks=True),
    "lose_tail": Verb(breaks=True),
    "start": Verb(breaks=False, node="starting"),
    "resume": Verb(breaks=False),
    "heal": Verb(breaks=False),
    "add_broker": Verb(breaks=False, node="starting", joins=True),
}
# A later release's fault is taken to break something, though nobody can say what.
UNKNOWN = Verb(breaks=True)
