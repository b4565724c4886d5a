"""Faults that are known to hurt together. Chance alone would take hours to line them up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from kafkalab.explore.kinds import Scope
from kafkalab.explore.schedule import Fault
from kafkalab.faults.drawing import SHORTEST_WAIT, Draws, Lengths
from kafkalab.spec import targets as words
from kafkalab.spec.timers import Deadlines


@dataclass(frozen=True)
class Timed:
    """Seconds of waiting before a fault begins, and before it ends. With no end it holds until the healing."""

    fault: Fault
    begins: float
    ends: float | None


class Patterns:
    """Each gives no faults where the cluster or the kinds in scope do not allow it."""

    def __init__(self, scope: Scope, draws: Draws) -> None:
        self._scope, self._draws, self._lengths = scope, draws, Lengths(Deadlines.of(scope.spec))
        self._factor = scope.spec.replication_factor
        # The commonest ways to lose or duplicate a record.
        self.first: Sequence[Callable[[], list[Timed]]] = (
            self.deposed_leader,
            self.stale_replica,
            self.lost_answer,
            self.crash_before_write,
            *([self.crash_before_commit, self.crash_after_commit] if scope.processes else []),
        )
        self.others: Sequence[Callable[[], list[Timed]]] = (
            self.unreplicated_tail,
            self.leader_after_leader,
            self.failover_without_quorum,
            self.lost_coordinator,
            self.crash_in_slow_write,
            *([self.lost_store] if scope.processes else []),
        )

    def deposed_leader(self) -> list[Timed]:
        """Clients go on writing to a leader that the cluster has replaced."""
        return self._one(["cut"] * (self._factor > 1), [words.LEADER], 0, self._lengths.past_session)

    def stale_replica(self) -> list[Timed]:
        """A replica falls behind, and is back when it is the only one left."""
        length = self._lengths.past_session
        behind = self._one(["pause", "cut"], [words.FOLLOWER], 0, length) or self._one(
            ["kill", "stop"], [words.FOLLOWER], 0, length
        )
        rest = [words.LEADER, *[words.FOLLOWER] * (self._factor - 2)]
        return self._both(behind, self._one(["pause", "kill"], rest, length, 2 * length))

    def lost_answer(self) -> list[Timed]:
        """A write is stored, and its producer is not told."""
        return self._one(["drop_answer"], ["Produce"], 0, 0, within="5s")

    def crash_before_write(self) -> list[Timed]:
        """The service dies with work in hand."""
        return self._crash(words.PRODUCERS, at="Produce", within="5s")

    def crash_in_slow_write(self) -> list[Timed]:
        """An automatic commit, which comes every five seconds, gets ahead of the write."""
        return self._crash(words.PRODUCERS, at="Produce", after="6s", within="5s")

    def crash_before_commit(self) -> list[Timed]:
        """What it has stored comes again."""
        return self._crash(words.CONSUMERS, at="OffsetCommit", within="6s")

    def crash_after_commit(self) -> list[Timed]:
        """What it has yet to store never comes again."""
        return self._crash(words.CONSUMERS, at="OffsetCommit", answered=True, within="6s")

    def lost_store(self) -> list[Timed]:
        return self._one(["kill_service"], [words.DEPENDENCIES], 0, self._lengths.past_lag, optional=True)

    def unreplicated_tail(self) -> list[Timed]:
        """The leader dies with records that no follower has."""
        brief = self._lengths.brief
        return self._both(
            self._one(["pause"], [words.FOLLOWERS], 0, brief),
            self._one(["kill"], [words.LEADER], brief, brief + self._lengths.past_session),
        )

    def leader_after_leader(self) -> list[Timed]:
        """The second step waits for the new leader, and hits it as it takes over."""
        kinds, length = ["kill", "pause"], self._lengths.past_session
        return self._both(
            self._one(kinds, [words.LEADER], 0, self._lengths.brief),
            self._one(kinds, [words.LEADER], 0, length),
        )

    def failover_without_quorum(self) -> list[Timed]:
        length = self._lengths.past_session
        return self._both(
            self._one(["kill", "pause"], [words.LEADER], 0, 2 * length),
            self._one(["kill", "pause"], [words.QUORUM], 0, length),
        )

    def lost_coordinator(self) -> list[Timed]:
        return self._one(["kill", "stop"], [words.COORDINATOR], 0, self._lengths.past_session)

    def _crash(self, role: str, **keys: Any) -> list[Timed]:
        target = role if self._scope.processes else words.SERVICE
        return self._one(["kill_service"] * self._scope.tapped, [target], 0, SHORTEST_WAIT, **keys)

    def _both(self, first: list[Timed], second: list[Timed]) -> list[Timed]:
        return first + second if first and second and self._factor > 1 else []

    def _one(
        self, kinds: Sequence[str], target: Sequence[str], begins: float, ends: float, **keys: Any
    ) -> list[Timed]:
        if not (allowed := [kind for kind in kinds if kind in self._scope.kinds]):
            return []
        return [Timed(Fault(self._draws.one_of(allowed), tuple(target), keys, of_pattern=True), begins, ends)]
