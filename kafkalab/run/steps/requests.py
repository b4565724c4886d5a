"""Playing the steps that wait for a request: on the user's clients if there are any, else on the lab's workload."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile

from kafkalab.errors import LabError
from kafkalab.faults.disturbances.truncate import Truncate
from kafkalab.faults.kill import Kill
from kafkalab.faults.requests.base import RequestStep
from kafkalab.faults.requests.hold import Hold
from kafkalab.faults.requests.release import Release
from kafkalab.forms.step import Placed, Step, Waiting
from kafkalab.history import events
from kafkalab.history.verbs import VERBS
from kafkalab.phrases import counted
from kafkalab.proxy.tap.control import NoTap
from kafkalab.proxy.tap.rules import Hit
from kafkalab.run.context import RunContext
from kafkalab.run.steps.rules import ActiveRule, Rules
from kafkalab.scenario.describing import describe
from kafkalab.scenario.requests import tap_steps
from kafkalab.spec.request_names import RuleAction
from kafkalab.system.participant import Participant
from kafkalab.system.service import Service

# Seconds for a request to come, besides two of the writer's gaps. A consumer commits every five by default.
WITHIN, WITHIN_IF_OPTIONAL = 30, 10
# These do nothing to a request that has no answer.
_NEED_AN_ANSWER = ("drop_answer", "refuse", "await")
_OF_TRANSACTIONS = ("AddPartitionsToTxn", "AddOffsetsToTxn", "TxnOffsetCommit", "EndTxn")
# How the reason begins for a step that is skipped only because an earlier one was.
FOLLOWS_A_SKIPPED_STEP = "the step that should"


class NotPlayed(Exception):
    """A step's request did not come, or could not. With `skipped` the run goes on, and else has no verdict."""

    def __init__(self, reason: str, *, skipped: bool) -> None:
        self.reason, self.skipped = reason, skipped


class Requests:
    """It is made before the lab's workload starts: the tap cuts the connections that are older than its first use."""

    def __init__(self, context: RunContext, service: Service | None) -> None:
        self._lab, self._recorder, self._producer = context.lab, context.recorder, context.scenario.producer
        self._service, self._participant = service, service or Participant()
        self._meanwhile = self._participant.check
        self._rules: Rules | None = None
        self._no_tap = "none of your traffic passes the tap"
        # The rules of steps that are not yet done, by the step's identity.
        self._begun: dict[int, ActiveRule] = {}
        self._held: dict[str, ActiveRule] = {}
        self._last_hit: float | None = None
        self._should_connect = bool(tap_steps(context.scenario)) or any(
            isinstance(step, Truncate) for step in context.scenario.all_steps()
        )
        if self._should_connect and not service:
            self._connect()

    def require_possible(self, step: Step, *, provoked: bool) -> None:
        """Raise NotPlayed if waiting would be in vain. `provoked` is false after a step that was skipped."""
        if isinstance(step, Release) and step.held not in self._held:
            raise NotPlayed(f"no request was held as {step.held}", skipped=True)
        if self._should_connect and self._service and self._service.tapped:
            self._connect()
        if not isinstance(step, Waiting) or not (request := step.awaited):
            return
        if not self._rules:
            raise NotPlayed(self._no_tap, skipped=step.optional)
        begun = self._begun.get(id(step))
        if request == "EndTxn" and self._service and not self._service.traffic.transactional_ids:
            raise NotPlayed("your service uses no transactions, so it sends no EndTxn", skipped=step.optional)
        if not step.optional or (begun and begun.hits):
            return
        request = self._as_sent(request) if isinstance(step, Placed) else request
        answered = isinstance(step, Placed) and step.answered
        reason = self._never_sent(request, answered or step.verb in _NEED_AN_ANSWER)
        if not provoked and isinstance(step, RequestStep) and step.overlap:
            reason = reason or f"{FOLLOWS_A_SKIPPED_STEP} provoke its request was skipped"
        if reason:
            raise NotPlayed(reason, skipped=True)

    def breaks(self, step: Step, following: Sequence[Step]) -> bool:
        """Whether `begin` would put a new fault in force."""
        return any(VERBS[each.verb].breaks for each in self._beginning(step, following))

    def begin(self, step: Step, following: Sequence[Step]) -> None:
        """Put its rule in force, and those of the steps that overlap it. Earlier rules get a request first."""
        for each in self._beginning(step, following):
            if self._rules:
                request, error = self._in_its_protocol(each.request, each.error)
                rule = self._rules.add(each.action, request, each.hits, error, each.seconds)
                self._begun[id(each)] = rule

    def play(self, step: RequestStep) -> str:
        """Returns the step's words, with what it met."""
        active = self._begun[id(step)]
        self._wait(step, active)
        del self._begun[id(step)]
        if not isinstance(step, Hold):
            active.end()
        elif step.as_:
            self._held[step.as_] = active
        self._tell_service(step, active)
        met = counted(len(active.hits), "request") if step.seconds else None
        return describe(step) + (f" ({met})" if met else "")

    def give_up(self, step: Step) -> None:
        """The step was not played, though its rule may have had some hits."""
        if isinstance(step, Hold) and step.as_:
            self._held.pop(step.as_, None)
        if active := self._begun.pop(id(step), None):
            active.end()
            self._tell_service(step, active)

    def release(self, step: Release) -> str:
        active = self._held.pop(step.held)
        self._record_fault(step.verb, active)
        answer = active.release(step.within or self._lab.within, self._meanwhile)
        self._participant.changed(f"{describe(step)}, a late {active.rule.request}")
        met = "no answer" if answer is None else answer.error or "accepted"
        return f"{describe(step)} ({active.rule.request}: {met})"

    @contextmanager
    def at(self, step: Step, instances: Sequence[int] = ()) -> Iterator[None]:
        """The block begins when the step's request has come, and that request waits for its end.

        A step on `instances` of the service waits for a request of theirs. If it kills them, that is never delivered.
        """
        if not (isinstance(step, Placed) and step.at and self._rules):
            yield
            return
        fatal = bool(instances) and isinstance(step, Kill)
        ports = self._service.instances.ports(instances) if self._service and instances else None
        action: RuleAction = "at_answer" if step.answered else "at"
        active = self._rules.add(action, self._as_sent(step.at), ports=ports, halts=fatal and not step.after)
        try:
            self._wait(step, active)
            time.sleep(step.after or 0)
            yield
            if fatal:
                active.discard()
        finally:
            with suppress(LabError):  # a dead tap holds nothing back
                active.end()

    @contextmanager
    def refusing(self, request: str, error: str) -> Iterator[None]:
        """Every such request of the service's, for the length of the block."""
        active = self._rules.add("refuse", request, None, error) if self._rules and self._service else None
        try:
            yield
        finally:
            if active:
                active.end()

    def finish(self) -> None:
        """The steps are over. A fault at one request takes no time, and the lab must have written since."""
        if self._last_hit is not None and self._producer.rate:
            time.sleep(max(0, self._last_hit + 0.1 + 2 / self._producer.rate - self._recorder.now()))

    def close(self) -> None:
        """Every rule ends, and what is still held is dropped."""
        rules, self._rules = self._rules, None
        if rules:
            rules.close()

    def _beginning(self, step: Step, following: Sequence[Step]) -> list[RequestStep]:
        overlapping = takewhile(lambda each: isinstance(each, RequestStep) and each.overlap, following)
        due = (each for each in (step, *overlapping) if isinstance(each, RequestStep))
        return [each for each in due if id(each) not in self._begun]

    def _connect(self) -> None:
        self._should_connect = False
        try:
            self._rules = Rules(self._lab, "users" if self._service else "lab", self._record)
        except NoTap as error:
            self._no_tap = error.message

    def _as_sent(self, request: str) -> str:
        """`at: OffsetCommit` is the moment of a commit, also for a service that commits only in transactions."""
        traffic = self._service.traffic if self._service else None
        only_in_transactions = traffic and traffic.committing and not traffic.commits_plainly
        if request == "AddOffsetsToTxn" and traffic and only_in_transactions and not self._sends(request):
            return "Produce"  # KIP-890 does without it, and this too comes in mid-transaction
        return "TxnOffsetCommit" if request == "OffsetCommit" and only_in_transactions else request

    def _in_its_protocol(self, request: str, error: str | None) -> tuple[str, str | None]:
        """A group of KIP-848 has a heartbeat of its own, and another error for a commit in a rebalance."""
        if not self._sends("ConsumerGroupHeartbeat") or self._sends("Heartbeat"):
            return request, error
        stale = (request, error) == ("OffsetCommit", "REBALANCE_IN_PROGRESS")
        return (
            "ConsumerGroupHeartbeat" if request == "Heartbeat" else request,
            "STALE_MEMBER_EPOCH" if stale else error,
        )

    def _sends(self, request: str) -> bool:
        return bool(self._service and request in self._service.requests())

    def _never_sent(self, request: str, needs_answer: bool) -> str | None:
        """From what the clients have done so far."""
        if not self._service:
            if request in _OF_TRANSACTIONS and not self._producer.transactional:
                return "the lab's producer uses no transactions"
            unanswered = request == "Produce" and needs_answer and self._producer.acks_in_force == "0"
            return "the lab's producer sends acks=0, which has no answer" if unanswered else None
        traffic = self._service.traffic
        if request == "Produce" and not traffic.written:
            return "your service has written nothing"
        if request == "Produce" and needs_answer and not traffic.wants_acks:
            return "your service sends acks=0, which has no answer"
        if request == "Fetch" and not traffic.read:
            return "your service has read nothing"
        if request == "Fetch" and not traffic.fetched and traffic.sharing:
            return "your service reads only in a share group"
        if request in ("Heartbeat", "OffsetCommit", "TxnOffsetCommit") and not traffic.groups:
            return "your service is in no consumer group"
        if request == "OffsetCommit" and not traffic.commits_plainly:
            return "your service has committed no offset outside a transaction"
        if request in _OF_TRANSACTIONS and not traffic.transactional:
            return "your service uses no transactions"
        if request in _OF_TRANSACTIONS and not self._sends(request):
            return f"your service sends no {request}"
        return None

    def _wait(self, step: Waiting, active: ActiveRule) -> None:
        period = self._service.habits.period if self._service else 1 / (self._producer.rate or 1)
        usual = (WITHIN_IF_OPTIONAL if step.optional else WITHIN) + round(2 * period)
        if lack := active.wait(step.within or usual, self._meanwhile):
            raise NotPlayed(lack, skipped=step.optional)

    def _tell_service(self, step: Step, active: ActiveRule) -> None:
        if active.hits and VERBS[step.verb].breaks:
            self._participant.changed(describe(step))

    def _record(self, active: ActiveRule, hit: Hit) -> None:
        rule = active.rule
        if not active.hits and rule.action in VERBS and VERBS[rule.action].breaks:
            self._record_fault(rule.action, active)
        self._recorder.add(
            events.RequestHit(
                self._recorder.now(),
                rule.id,
                rule.action,
                rule.request,
                hit.client_id,
                hit.broker,
                hit.stage,
                hit.error,
            )
        )

    def _record_fault(self, action: str, active: ActiveRule) -> None:
        self._last_hit = now = self._recorder.now()
        self._recorder.add(events.Fault(now, action, (), request=active.rule.request, rule=active.rule.id))
