"""A broker stops, comes back at another address, and leads again what it led."""

from collections.abc import Iterator

from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.faults.drawing import Drawn, Draws
from kafkalab.forms.step import Syntax
from kafkalab.forms.targets import Mention, Target
from kafkalab.spec import targets as words
from kafkalab.spec.cluster import ClusterSpec


class Move(Disturbance):
    """The broker leads again what it led. Your service must follow it."""

    verb = "move"
    syntax = Syntax("the broker that restarts at another address")
    family = "connections"
    done = "moved to {manner}"
    fix = "A client must take a broker's address from each new answer to Metadata: upgrade yours"
    changes = "a broker's address"

    target: Target

    def describe(self) -> str:
        return f"move {', '.join(self.target)} to another address"

    def mentions(self) -> Iterator[Mention]:
        yield Mention((self.verb,), self.target, one=True, needs="broker")

    @classmethod
    def unfit(cls, spec: ClusterSpec) -> tuple[str, str] | None:
        if len(spec.brokers) > 1:
            return None
        return "with one broker, nobody could tell a client the new address", "use two brokers or more"

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: Draws) -> Drawn:
        return draws.one_of((words.LEADER, words.COORDINATOR)), {}
