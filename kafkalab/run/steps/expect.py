"""Waiting for an expectation to hold, and to keep holding."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from kafkalab.cluster.observer import FRESH
from kafkalab.expectations.expectation import Expectation
from kafkalab.expectations.judging import refutation, unmet
from kafkalab.model.partition import has_quorum
from kafkalab.run.context import RunContext
from kafkalab.run.steps.probes import Probe, probes
from kafkalab.run.steps.targets import Targets
from kafkalab.scenario.steps import Expect
from kafkalab.spec.views import PartitionView, Situation

_TICK = 0.025
# In place of a problem, while a probe has no measurement yet.
_UNDER_WAY = ""


@dataclass(frozen=True)
class Outcome:
    """`tried` holds the last word of each probe, such as {"writes": "accepted"}.

    `seen` is the partition as it was when the expectation held. `blind` says that the problem is only a lack of
    answers: nothing that was seen at the end speaks against the expectation.
    """

    problem: str | None
    tried: dict[str, str]
    expected: tuple[Expectation, ...]
    seen_by: int | None
    seen: PartitionView | None
    blind: bool


@dataclass(frozen=True)
class _Obstacle:
    """Why it does not hold just now. A `gap` says nothing for or against it.

    A `blind` gap is the silence of a node that the lab has given no reason to be silent.
    """

    text: str
    gap: bool = False
    blind: bool = False


@dataclass(frozen=True)
class _Spell:
    obstacle: _Obstacle
    first: float
    last: float


def await_expectation(
    context: RunContext, step: Expect, targets: Targets, meanwhile: Callable[[], None]
) -> Outcome:
    return _Wait(context, step, targets).run(meanwhile)


class _Wait:
    def __init__(self, context: RunContext, step: Expect, targets: Targets) -> None:
        self._context, self._step, self._key = context, step, targets.key
        self._began = time.monotonic()
        self._expected = tuple(each.resolved(targets.resolve) for each in step.expect)
        self._asks_quorum = any(each.asks_quorum for each in step.expect)
        self._seen_by = targets.nodes(step.seen_by)[0].id if step.seen_by else None
        self._probes = probes(context, step.model_copy(update={"expect": self._expected}), self._seen_by)
        self._tried: dict[str, str] = {}
        outlast = any(each.true_in_a_failover() for each in step.expect)
        self._hold = max(step.for_ or 0, context.lab.deadlines.failover if outlast else 0)
        self._steady: float | None = None  # since when the views have met it
        self._held: float | None = None  # since when all has
        self._stays = bool(step.for_ or step.seen_by)
        self._spells: list[_Spell] = []  # since it last held

    def run(self, meanwhile: Callable[[], None]) -> Outcome:
        within = self._step.within or self._context.lab.within
        deadline = self._began + within
        # However often a gap in the observation restarts the hold, the step ends.
        last_chance = deadline + 2 * self._hold + self._context.lab.within
        while (now := time.monotonic()) < last_chance and (self._held or now < deadline):
            meanwhile()
            situation = self._context.situation(self._began, self._seen_by)
            obstacle = self._in_views(situation, now) or self._in_probes()
            if obstacle is None:
                self._held, self._spells = self._held or now, []
                if self._confirmed(situation):
                    return self._outcome(None, situation.partition(self._key))
            elif self._held and self._step.for_ and not obstacle.gap:
                return self._outcome(f"it held for {now - self._held:.1f} s, and then {obstacle.text}")
            else:
                if obstacle.gap and self._held:
                    deadline = now + within
                self._held = None
                self._note(obstacle, now)
            time.sleep(_TICK)
        return self._timed_out(now)

    def _note(self, obstacle: _Obstacle, now: float) -> None:
        if self._spells and self._spells[-1].obstacle == obstacle:
            self._spells[-1] = replace(self._spells[-1], last=now)
        elif obstacle.text != _UNDER_WAY:
            self._spells.append(_Spell(obstacle, now, now))

    def _timed_out(self, now: float) -> Outcome:
        if self._held:
            return self._outcome(f"it could not be observed to hold for {self._hold:g} s", blind=True)
        spells = self._spells or [_Spell(_Obstacle("nothing could be tried"), self._began, now)]
        # What was seen against it still counts if a silence has only just begun.
        recent = [spell for spell in spells if not spell.obstacle.blind and spell.last >= now - FRESH]
        spell = (recent or spells)[-1]
        problem = f"after {now - self._began:.0f} s, {spell.obstacle.text} (for {now - spell.first:.0f} s)"
        return self._outcome(problem, blind=spell.obstacle.blind)

    def _in_views(self, situation: Situation, now: float) -> _Obstacle | None:
        obstacle = self._without_all_answers(situation, now) or self._with_all_answers(situation)
        self._steady = None if obstacle else self._steady or now
        return obstacle

    def _without_all_answers(self, situation: Situation, now: float) -> _Obstacle | None:
        asked = self._context.watch.controller_asked
        quorum_silent = self._asks_quorum and asked < max(self._began, now - FRESH)
        gap = "the quorum does not answer" if quorum_silent else situation.gap(self._key)
        if gap is None:
            return None
        observable = [each for each in self._expected if not (quorum_silent and each.asks_quorum)]
        if problem := refutation(observable, situation, self._key, stays=self._stays):
            return _Obstacle(problem)
        spec, down = situation.spec, situation.down
        silent = [spec.name_of(broker) for broker in situation.witnesses if broker not in situation.views]
        # A broker that starts while there is no quorum never begins to answer.
        explained = any(name in down for name in silent) or not has_quorum(spec, down)
        return _Obstacle(gap, gap=True, blind=(quorum_silent or bool(silent)) and not explained)

    def _with_all_answers(self, situation: Situation) -> _Obstacle | None:
        if (problem := self._unmet(situation)) is None:
            return None
        # News reaches brokers moments apart. While each of them alone meets it, that has broken nothing.
        each = (self._unmet(replace(situation, witnesses=[broker])) for broker in situation.witnesses)
        return _Obstacle(problem, gap=not any(each))

    def _unmet(self, situation: Situation) -> str | None:
        return unmet(self._expected, situation, self._key, stays=self._stays)

    def _in_probes(self) -> _Obstacle | None:
        found = [obstacle for probe in self._probes if (obstacle := self._in_probe(probe))]
        if not found:
            return None
        told = [obstacle for obstacle in found if obstacle.text != _UNDER_WAY]
        blind = bool(told) and all(obstacle.blind for obstacle in told)
        return _Obstacle("; ".join(obstacle.text for obstacle in told), gap=blind, blind=blind)

    def _in_probe(self, probe: Probe) -> _Obstacle | None:
        assert self._steady
        measurement = probe.measurement(self._steady)
        if measurement is None:
            probe.try_again()
            return _Obstacle(_UNDER_WAY)
        name, result = probe.expected.name, measurement.result
        self._tried[name] = result.word
        if not probe.expected.met_by(result):
            probe.try_again()
            return _Obstacle(probe.expected.problem(result), blind=result.blind)
        if self._hold or (len(self._probes) > 1 and not self._held):
            probe.try_again()
        return None

    def _confirmed(self, situation: Situation) -> bool:
        """Evidence from the end of the hold, and not merely the lack of any against it."""
        assert self._held and self._steady
        if not self._hold and not self._probes:
            return True
        end = self._held + self._hold
        latest = [situation.views[broker].asked for broker in situation.witnesses]
        if self._asks_quorum:
            latest.append(self._context.watch.controller_asked)
        for probe in self._probes if self._hold else ():
            measurement = probe.measurement(self._steady)
            latest.append(measurement.ended if measurement else 0)
        return min(latest) >= end

    def _outcome(
        self, problem: str | None, seen: PartitionView | None = None, *, blind: bool = False
    ) -> Outcome:
        return Outcome(problem, self._tried, self._expected, self._seen_by, seen, blind)
