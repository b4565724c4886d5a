"""Playing the programme, and then perhaps a search. What the first run shows of the service decides the rest."""

import shlex
import time
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Protocol

from kafkalab.errors import UsageError
from kafkalab.explore.findings import Exploration
from kafkalab.explore.kinds import Scope, scope_of
from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.history.events import Fault, Trouble
from kafkalab.history.loading import History, read_history
from kafkalab.report.pages import PAGE
from kafkalab.run import plan
from kafkalab.run.batch import Batch
from kafkalab.run.steps.player import UNJUDGED
from kafkalab.runtimes.protocol import Blueprint, NotOurs
from kafkalab.scenario import catalogue
from kafkalab.scenario.loading import read_scenario
from kafkalab.suite import programme
from kafkalab.suite.outcome import Entry, Outcome
from kafkalab.suite.programme import GUEST, OPENING, REBALANCES, REMADE, SCENARIOS
from kafkalab.suite.watching import Watched, watched
from kafkalab.system.description import Description
from kafkalab.verdict.doubts import NO_FAULT_HIT
from kafkalab.verdict.result import RunResult, Verdict

_TO_RUN_TWICE = (
    "To allow that, have each instance take its own port, transactional.id and group.instance.id from "
    "KAFKALAB_INSTANCE, and share one group.id"
)


class SuiteListener(Protocol):
    def starting(self, name: str, number: int, of: int, seconds_left: float) -> None: ...

    def finished(self, entry: Entry) -> None: ...


class Suite:
    """`outcome` is kept current, so that it holds all so far after Ctrl-C.

    `searching` is the seconds of the search that will follow, if any.
    """

    def __init__(
        self,
        described: Description,
        asked: plan.Asked,
        batch: Batch,
        listener: SuiteListener,
        *,
        skip: Collection[str] = (),
        keep_going: bool = False,
        searching: float = 0,
        attached: Blueprint | None = None,
    ) -> None:
        self._described, self._asked, self._batch, self._listener = described, asked, batch, listener
        self._skip, self._keep_going, self._began = skip, keep_going, time.monotonic()
        self._searching, self._attached = searching, attached
        self.outcome = Outcome(batch.options.out, attached.spec if attached else asked.options.spec())
        self.seen: Watched | None = None
        # Why no more is played, and whether the lab's own member must stand in for a second instance.
        self.stopped: str | None = None
        self._alone = REBALANCES in skip
        # What went wrong once two instances were in one group. Only the guest can show that no rebalance did it.
        self._suspect: str | None = None
        self._expected = self._taken = 0.0
        self._waiting, self._under_way = list(SCENARIOS), set[str]()

    def play(self) -> None:
        """A run that has begun is played to its end, also after another has failed."""
        while self._waiting:
            self._batch.finish(self._next)
            name = self._next()
            assert name
            self._waiting.remove(name)
            if name != GUEST or self._alone:
                self._offer(name)
        self._batch.finish()

    def scope(self) -> Scope:
        """For the search. It leaves out what `skip` does, and a kill that nothing could judge."""
        scope, seen = scope_of(self.outcome.spec, self._described), self.seen
        steps = (step for name in self._skip for step in read_scenario(catalogue.find(name))[0].all_steps())
        out = {step.verb: "--skip leaves its scenario out" for step in steps if isinstance(step, Disturbance)}
        if seen and seen.reads and self._described.needs_a_list_to_be_killed and not seen.lists_what_it_read:
            out["kill_service"] = UNJUDGED
        kinds = tuple(kind for kind in scope.kinds if kind not in out)
        return replace(scope, kinds=kinds, left_out={**out, **scope.left_out})

    def add_search(self, found: Exploration) -> None:
        failure = found.failure
        result = replace(
            failure.run.result if failure else RunResult("", None, found.verdict, seconds=found.seconds),
            scenario="explore",
            reason=None if found.verdict == "pass" else found.reason,
        )
        about = f"Random faults with the seed {found.seed}: {found.tally}."
        self._add(Entry(result, about, failure.command if failure else "", found.page))
        self.outcome = replace(self.outcome, interrupted=found.interrupted)

    def add_interrupt(self) -> None:
        self._add(Entry(RunResult("test", None, "error", "It was interrupted, and not all was played.")))
        self.outcome = replace(self.outcome, interrupted=True)

    def _next(self) -> str | None:
        """The first scenario for which no run under way has yet to show whether it applies."""
        if self._under_way and not self.seen:
            return next((name for name in self._waiting if name in OPENING), None)
        return next(
            (name for name in self._waiting if name != GUEST or REBALANCES not in self._under_way), None
        )

    def _offer(self, name: str) -> None:
        if why := self._obstacle(name) or self.stopped:
            self._add(Entry(RunResult(name, None, "skipped", why), catalogue.about(catalogue.find(name))))
            return
        later = (each for each in self._waiting if each != GUEST or self._alone)
        coming = [name, *(each for each in later if not self._obstacle(each))]
        begun = len(self.outcome.those("pass", "fail", "error")) + len(self._under_way)
        seconds = [SCENARIOS[each] for each in (*coming, *self._under_way)]
        left = self._pace() * max(sum(seconds) / self._batch.jobs, *seconds) + self._searching
        self._listener.starting(name, begun + 1, begun + len(coming), left)
        self._begin(name)

    def _obstacle(self, name: str) -> str | None:
        if name in self._skip:
            return "--skip leaves it out"
        if name == REMADE and not self._searching:
            return "few teams do that under a running service, and many clients then need a restart; --for plays it"
        # A run that went wrong may not show all that the service does.
        seen = None if self.stopped else self.seen
        return programme.obstacle(name, self._described, self.outcome.spec, seen)

    def _pace(self) -> float:
        """A client with long timeouts is slow in every scenario. One run tells little, so it counts for half."""
        return (self._taken + SCENARIOS["client-safety"]) / (self._expected + SCENARIOS["client-safety"])

    def _begin(self, name: str) -> None:
        described = programme.doubled(self._described, self.seen) if name == REBALANCES else self._described
        try:
            planned = plan.plan_one(
                name, catalogue.find(name), self._asked, client=described, attached=self._attached
            )
        except UsageError as error:
            self._refused(name, error)
            return
        self._under_way.add(name)
        self._batch.begin(
            planned,
            partial(self._ended, name, described, time.monotonic()),
            options=replace(self._batch.options, client=described),
            refused=partial(self._refused, name),
        )

    def _refused(self, name: str, error: UsageError) -> None:
        self._under_way.discard(name)
        about = catalogue.about(catalogue.find(name))
        if isinstance(error, NotOurs):
            self.stopped = error.message
            self._add(Entry(RunResult(name, None, "error", error.message), about))
        elif self._attached and not self.seen:  # the cluster forbids the faults, so nothing would be tested
            raise error
        else:
            self._alone |= name == REBALANCES
            self._add(Entry(RunResult(name, None, "skipped", error.message.partition("\n")[0]), about))

    def _ended(self, name: str, described: Description, began: float, result: RunResult) -> None:
        self._under_way.discard(name)
        about = catalogue.about(catalogue.find(name))
        history = read_history(result.folder) if result.folder else None
        seen = watched(history, described) if history else None
        page = result.folder / PAGE if result.folder else None
        entry = Entry(result, about, shlex.join(history.start.command) if history else "", page)
        if (
            described != self._described
            and history
            and seen
            and (why := _cannot_double(result, history, seen))
        ):
            self._alone, self._suspect = True, why if seen.together and result.verdict == "fail" else None
            reason = f"two instances cannot run, since {why}. {_TO_RUN_TWICE}"
            self._add(replace(entry, result=RunResult(name, None, "skipped", reason)))
            return
        if self.seen and (why := _inapplicable(result)):
            verdict: Verdict = "error" if name == GUEST and self._suspect else "skipped"
            why += f". So it is not known whether a rebalance is why {self._suspect}" * (verdict == "error")
            self._add(replace(entry, result=RunResult(name, None, verdict, why)))
            return
        self._expected, self._taken = self._expected + SCENARIOS[name], self._taken + time.monotonic() - began
        self._add(entry)
        if result.verdict == "fail" and not self._keep_going:
            self.stopped = self.stopped or f"{name} failed first; --keep-going plays the rest"
        elif not (self.seen or result.steps):
            self.stopped = f"{name} did not get as far as its first step"
        self.seen = self.seen or seen

    def _add(self, entry: Entry) -> None:
        places = {name: place for place, name in enumerate(SCENARIOS)}
        entries = sorted(
            (*self.outcome.entries, entry), key=lambda each: places.get(each.result.scenario, len(places))
        )
        self.outcome = replace(self.outcome, entries=entries, seconds=time.monotonic() - self._began)
        self._listener.finished(entry)


def _cannot_double(result: RunResult, history: History, seen: Watched) -> str | None:
    """One instance has worked, so a second may be why two do not begin to. What a fault brought about stands."""
    failed = {check.name for check in result.checks if check.ok is False}
    if history.of(Trouble):
        return None
    if seen.apart and failed <= {"duplicates"}:
        return "each joins a group of its own"
    idle = next((each.text for each in result.checks if each.not_checked == "recovery"), None)
    if result.passed or (history.of(Fault) and (failed or not idle or len(result.not_checked) > 1)):
        return None
    text = (idle or result.reason or "").partition("\n")[0].rstrip(".")
    return text[:1].lower() + text[1:]


def _inapplicable(result: RunResult) -> str | None:
    """The reason, if every fault was skipped and nothing else is amiss."""
    amiss = any(not (check.ok or check.note or check.allowed) for check in result.checks)
    if amiss or not (result.reason or "").startswith(NO_FAULT_HIT):
        return None
    return next(step.skipped for step in result.steps if step.skipped)
