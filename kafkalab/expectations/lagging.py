"""`lagging`: any follower is behind for an instant. One that lags lacks what the leader had a second ago."""

from collections.abc import Collection, Iterable
from typing import Self

from kafkalab.expectations.expectation import Expectation
from kafkalab.forms.step import Syntax
from kafkalab.forms.targets import Mention, Target
from kafkalab.spec.views import Key, Situation, newest


class Lagging(Expectation):
    name = "lagging"
    syntax = Syntax("the replicas that must be behind the leader")
    target: Target

    def describe(self) -> str:
        return f"{' and '.join(self.target)} lagging"

    def mentions(self) -> Iterable[Mention]:
        yield Mention((), self.target, needs="some broker")

    def unmet(self, now: Situation, key: Key, dead: Collection[str]) -> str | None:
        problems = []
        for name in self.target:
            own, leaders = _log_ends(name, now, key)
            if own is None or leaders is None:
                problems.append(f"the log end of {name if own is None else 'the leader'} is not known")
            elif own >= leaders:
                problems.append(f"{name} keeps up with the leader")
        return "; ".join(problems) or None

    def measurable(self, now: Situation, key: Key) -> Self:
        return self.of({"target": [name for name in self.target if None not in _log_ends(name, now, key)]})


def _log_ends(name: str, now: Situation, key: Key) -> tuple[int | None, int | None]:
    """This broker's now, and the leader's a second ago."""
    view, current = now.views.get(now.spec.node(name).id), now.partition(key)
    own = view.partitions[key].log_end if view and key in view.partitions else None
    before = newest((old for old in now.earlier if current and old.broker == current.leader), key)
    return own, before.log_end if before else None
