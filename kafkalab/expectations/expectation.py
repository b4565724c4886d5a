"""What every expectation declares."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import ClassVar, NamedTuple, Self

from kafkalab.forms.step import Model, Syntax
from kafkalab.forms.targets import Mention
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.spec.views import Key, PartitionView, Situation


class Expectation(Model):
    name: ClassVar[str]  # its key under `expect`
    syntax: ClassVar[Syntax]
    asks_quorum: ClassVar[bool] = False  # it rests on the controllers' answers too

    def describe(self) -> str:
        raise NotImplementedError

    def unmet(self, now: Situation, key: Key, dead: Collection[str]) -> str | None:
        """What is seen instead, or None when it holds. Every witness has answered, and none disagrees.

        Targets are node names by now. The brokers may still list the nodes in `dead`, which must satisfy nothing.
        """
        raise NotImplementedError

    def mentions(self) -> Iterable[Mention]:
        """One for each field that holds a target, with its path below this expectation's key."""
        return ()

    def unfit(self, spec: ClusterSpec) -> tuple[str, str] | None:
        """Why it makes no sense on this cluster, and the fix."""
        return None

    def account(self, partition: PartitionView, spec: ClusterSpec) -> str | None:
        """The part of one broker's view that all witnesses must agree on, in words."""
        return None

    def measurable(self, now: Situation, key: Key) -> Self:
        """As much of it as can be judged while some brokers are silent."""
        return self

    def true_in_a_failover(self) -> bool:
        """Any failover meets it for a moment, so it has to hold for longer than one."""
        return False

    def needs_leader(self) -> bool:
        """If it fails, a partition that can have no leader explains why."""
        return False

    def resolved(self, names_of: Callable[[Sequence[str]], tuple[str, ...]]) -> Self:
        """The same expectation, about nodes by name."""
        targets = [mention.words for mention in self.mentions() if mention.words]
        return self.model_copy(update={field: names_of(value) for field, value in self if value in targets})


class Result(NamedTuple):
    """How one try ended. When it was `refused`, the word is the name of the broker's error.

    A `blind` one got no answer to a question, and says nothing for or against the expectation.
    """

    word: str
    refused: bool = False
    blind: bool = False


class Tried(Expectation):
    """No view shows it, so a probe tries it."""

    outages: ClassVar[tuple[str, ...]]  # the states in which it does not work
    state: str

    def describe(self) -> str:
        return f"{self.name} {self.state}"

    def unmet(self, now: Situation, key: Key, dead: Collection[str]) -> None:
        return None

    def true_in_a_failover(self) -> bool:
        return self.state in self.outages

    def met_by(self, result: Result) -> bool:
        return result.word == self.state

    def problem(self, result: Result) -> str:
        """A result that does not meet it, in words."""
        return f"{self.name} are {'refused with ' if result.refused else ''}{result.word}"
