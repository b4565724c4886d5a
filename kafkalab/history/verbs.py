"""What the verb of each recorded fault does to the cluster's state."""

from dataclasses import dataclass, replace
from typing import Literal

from kafkalab.faults.base import Fault, LinkFault, ProcessFault
from kafkalab.faults.disturbances.kinds import DISTURBANCES
from kafkalab.faults.kinds import FAULTS
from kafkalab.faults.requests.kinds import AT_REQUESTS

Outage = Literal["killed", "exited", "stopped", "paused", "starting"]


@dataclass(frozen=True)
class Verb:
    """A verb leaves its nodes in the state `node`, or their links as `link` words it, until one of `ended_by`.

    One that `joins` brings new brokers into the cluster. The later fields are as the fault declares them.
    """

    breaks: bool
    node: Outage | None = None
    link: tuple[str, ...] = ()
    ended_by: tuple[str, ...] = ()
    joins: bool = False
    severs: bool = False
    replaceable: bool = False
    done: str = ""
    fix: str = ""

    @property
    def takes_down(self) -> bool:
        return self.breaks and self.node is not None


def _verb(kind: type[Fault]) -> Verb:
    verb = Verb(not kind.mends, ended_by=kind.ended_by, done=kind.done)
    if issubclass(kind, ProcessFault):
        return replace(verb, node="starting" if kind.signal == "start" else kind.leaves())
    if issubclass(kind, LinkFault):
        return replace(verb, link=kind.captions, severs=kind.severs, replaceable=kind.replaceable)
    return verb


VERBS = {verb: _verb(kind) for verb, kind in FAULTS.items()}
VERBS |= {kind.verb: Verb(breaks=bool(kind.done), done=kind.done) for kind in AT_REQUESTS}
VERBS |= {verb: Verb(breaks=True, done=kind.done, fix=kind.fix) for verb, kind in DISTURBANCES.items()}
VERBS["add_broker"] = Verb(breaks=False, node="starting", joins=True, done="{was} added")
# What a broker does when its only log directory fails.
VERBS["exit"] = Verb(breaks=True, node="exited", ended_by=("start",), done="exited")
# A later release's fault is taken to break something, though nobody can say what.
UNKNOWN = Verb(breaks=True)
