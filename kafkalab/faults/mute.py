"""Clients' requests reach a broker, and its answers are lost."""

from collections.abc import Sequence

from kafkalab.faults import drawing
from kafkalab.faults.base import LinkFault
from kafkalab.faults.effects import DropAnswers, LinkRule
from kafkalab.forms.step import Syntax
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.spec.targets import CLIENTS, COORDINATOR, LEADER


class Mute(LinkFault):
    """Clients' requests still reach the broker."""

    verb = "mute"
    syntax = Syntax("the brokers whose answers to clients are dropped")
    done = "stopped answering clients"
    held = "muted"
    captions = ("muted: clients get no answers", "muted")
    brokers_only = True

    def effects(self, node: str, topics: Sequence[str] = ()) -> list[LinkRule]:
        return [LinkRule(CLIENTS, node, DropAnswers(), node)]

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: drawing.Draws) -> drawing.Drawn:
        return draws.one_of((LEADER, COORDINATOR)), {}
