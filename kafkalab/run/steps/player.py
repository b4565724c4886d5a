"""Playing a scenario's steps in order, up to the first that fails."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeGuard

from kafkalab.errors import KafkaRefusal, LabError
from kafkalab.expectations.roles import Leader
from kafkalab.faults.base import Fault, ProcessFault
from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.faults.kill import Kill
from kafkalab.faults.requests.base import RequestStep
from kafkalab.faults.requests.release import Release
from kafkalab.history.events import StepDone
from kafkalab.lab import health
from kafkalab.run.context import RunContext
from kafkalab.run.steps import optional
from kafkalab.run.steps.actions import Done, perform
from kafkalab.run.steps.causes import Explainer
from kafkalab.run.steps.changes import RunReshaper
from kafkalab.run.steps.disturbances import Disturber
from kafkalab.run.steps.expect import await_expectation
from kafkalab.run.steps.requests import FOLLOWS_A_SKIPPED_STEP, NotPlayed, Requests
from kafkalab.run.steps.targets import NoSuchNode, Targets, instance_name
from kafkalab.scenario import steps
from kafkalab.scenario.changes import Change
from kafkalab.scenario.describing import describe
from kafkalab.scenario.mentions import mentions, names_given
from kafkalab.spec import targets as words
from kafkalab.spec.views import PartitionView
from kafkalab.system.description import MOST_RECORDS, TOO_MANY
from kafkalab.system.participant import Participant
from kafkalab.system.service import Service

UNJUDGED = "nothing would show what a killed consumer had dropped, unless it lists its ids in KAFKALAB_SEEN"
# A system need not have every role.
_NOBODY = {
    words.PRODUCERS: "writes to Kafka",
    words.CONSUMERS: "reads from Kafka",
    words.DEPENDENCIES: "is a database, so none was taken away",
}


@dataclass(frozen=True)
class _Ended:
    """What came of a step, as `StepDone` has it. `seen` is the partition as an expectation last saw it."""

    text: str
    writes: str | None = None
    problem: str | None = None
    cause: str | None = None
    blind: bool = False
    skipped: str | None = None
    seen: PartitionView | None = None
    seen_by: int | None = None


class Stepper:
    def __init__(
        self,
        context: RunContext,
        service: Service | None,
        requests: Requests,
        on_begin: Callable[[str], None],
        on_done: Callable[[StepDone], None],
    ) -> None:
        self._context, self._service, self._on_begin, self._on_done = context, service, on_begin, on_done
        self._requests = requests
        # A name that a skipped step would have given stands for no node.
        self._names: dict[str, tuple[str, ...]] = {}
        self._provoked = True
        self._explainer = Explainer(context)
        self._participant = service or Participant()
        self._restarts = {
            name: process.restarts for name, process in context.lab.runtime.processes.states().items()
        }

    def play(self, sequence: Sequence[steps.Step]) -> bool:
        return all(
            self._each(step)
            if isinstance(step, steps.Each) and not self._unnamed(step)
            else self._step(step, sequence[position + 1 :])
            for position, step in enumerate(sequence)
        )

    def _meanwhile(self) -> None:
        self._participant.check()
        self._context.watch.worker.require_alive()
        if self._context.tracker.issued > MOST_RECORDS:
            raise LabError(TOO_MANY)

    def _each(self, step: steps.Each) -> bool:
        context = self._context
        if step.target == (words.RACKS,):
            rounds = [tuple(node.name for node in rack) for rack in context.lab.spec.racks.values()]
        else:
            rounds = self._targets(step).rounds(step.target)
        if not rounds and not set(step.target) <= _NOBODY.keys():
            raise LabError(f'"{describe(step)}" has nothing to go through')
        if not rounds:
            return self._step(step, ())
        outer = dict(self._names)
        for nodes in rounds:
            if step.as_:
                self._names[step.as_] = nodes
            if not self.play(step.steps):
                return False
        self._names = outer
        return True

    def _step(self, step: steps.Step, following: Sequence[steps.Step]) -> bool:
        context, targets = self._context, self._targets(step)
        began = context.recorder.now()
        try:
            self._prepare(step, following)
            self._on_begin(describe(step))
            began = context.recorder.now()
            self._requests.begin(step, following)
            ended = self._attempt(step, targets, following)
        except NotPlayed as error:
            self._requests.give_up(step)
            self._names |= dict.fromkeys(names_given(step), ())
            if error.skipped:
                ended = _Ended(describe(step), skipped=error.reason)
            else:
                ended = _Ended(describe(step), problem=error.reason, blind=True)
        if not (isinstance(step, RequestStep) and step.overlap):
            self._provoked = not ended.skipped
        self._require_no_crash()
        seen = ended.seen or context.partition(targets.key, ended.seen_by)
        event = StepDone(
            context.recorder.now(),
            began,
            step.verb,
            ended.text,
            None if ended.skipped else not ended.problem,
            seen.leader if seen else None,
            seen.isr if seen else (),
            ended.writes,
            step.why,
            ended.problem,
            ended.cause,
            blind=ended.blind,
            skipped=ended.skipped,
        )
        context.recorder.add(event)
        self._on_done(event)
        return not ended.problem

    def _attempt(self, step: steps.Step, targets: Targets, following: Sequence[steps.Step]) -> _Ended:
        try:
            if isinstance(step, steps.Expect):
                return self._expect(step, targets)
            if isinstance(step, RequestStep):
                return _Ended(self._requests.play(step))
            instances = targets.instances(step.target) if _breaks(step) else ()
            with self._requests.at(step, instances), optional.if_optional(step):
                if isinstance(step, Release):
                    return _Ended(self._requests.release(step))
                done = self._act(step, targets, following)
            self._names |= done.names
            if isinstance(step, steps.Action) and step.as_:
                # An action on the topic as a whole stands for its leader.
                names = (*(node.name for node in done.nodes), *map(instance_name, done.instances))
                self._names[step.as_] = names or targets.resolve([words.LEADER])
            return _Ended(self._with_nodes(step, done), done.writes, done.problem)
        except (NoSuchNode, KafkaRefusal) as error:
            return _Ended(describe(step), problem=": ".join([error.message, *error.advice]))

    def _expect(self, step: steps.Expect, targets: Targets) -> _Ended:
        outcome = await_expectation(self._context, step, targets, self._meanwhile)
        cause = self._explainer.cause(outcome, targets.key) if outcome.problem else None
        witness = None if outcome.seen_by is None else (self._context.lab.spec.name_of(outcome.seen_by),)
        return _Ended(
            describe(step.model_copy(update={"expect": outcome.expected, "seen_by": witness})),
            outcome.tried.get("writes"),
            outcome.problem,
            cause,
            blind=outcome.blind and not cause,
            seen=outcome.seen,
            seen_by=outcome.seen_by,
        )

    def _prepare(self, step: steps.Step, following: Sequence[steps.Step]) -> None:
        """See that the step can be played, and that the user's service is ready for it."""
        if name := self._unnamed(step):
            raise NotPlayed(f"{FOLLOWS_A_SKIPPED_STEP} name {name} was skipped", skipped=True)
        if isinstance(step, steps.Each):
            raise NotPlayed(
                f"no process of yours {' or '.join(map(_NOBODY.__getitem__, step.target))}", skipped=True
            )
        self._requests.require_possible(step, provoked=self._provoked)
        if isinstance(step, Kill) and step.if_judged and self._service and self._service.blind_to_a_kill:
            raise NotPlayed(UNJUDGED, skipped=True)
        state, participant = self._context.lab.state, self._participant
        if _breaks(step):
            if not (state.down or state.network or state.failed_disks):
                self._explainer.remember()
            participant.before_fault()
        elif isinstance(step, Fault):
            participant.before_mending(prolong=not _names_the_leader(following))
        elif isinstance(step, Disturbance) or self._requests.breaks(step, following):
            participant.before_fault()

    def _unnamed(self, step: steps.Step) -> str | None:
        used = (word for mention in mentions(step) for word in mention.words)
        return next((word for word in used if self._names.get(word) == ()), None)

    def _act(self, step: steps.Step, targets: Targets, following: Sequence[steps.Step]) -> Done:
        if isinstance(step, Fault):
            return self._fault(step, targets, following)
        if isinstance(step, Disturbance):
            done = Disturber(self._context, self._service, self._requests, self._meanwhile).play(
                step, targets
            )
            self._participant.changed(self._with_nodes(step, done))
            return done
        if isinstance(step, steps.Handover) and self._service:
            return _handover(self._service, targets.instances(step.target))
        if isinstance(step, Change):
            return RunReshaper(self._context, self._participant, self._on_begin).play(step, targets)
        if isinstance(step, steps.Wait):
            self._context.pause(step.seconds, self._meanwhile)
            return Done()
        return perform(step, self._context, targets)

    def _fault(self, step: Fault, targets: Targets, following: Sequence[steps.Step]) -> Done:
        context, service, parts = self._context, self._service, step.parts()
        nodes = optional.nodes_for(step, targets, self._meanwhile)
        instances = targets.instances(step.target) if isinstance(parts[0], ProcessFault) else []
        if not nodes and not instances and (step.as_ or not step.mends):
            raise LabError(f"there is no node to {parts[0].verb} among {', '.join(step.target)}")
        if service and instances and not nodes and isinstance(parts[0], ProcessFault) and not step.mends:
            service.instances.require(parts[0], instances)
        topics, done = (
            list(dict.fromkeys([context.focus[0], context.topic])),
            Done(nodes, instances=instances),
        )
        for place, part in enumerate(parts):
            # A service whose request is kept waiting cannot be expected to work.
            if place and part.mends and not step.at:
                self._participant.before_mending(prolong=not _names_the_leader(following))
            if nodes:
                context.injector.apply(part.resolved(targets.resolve, nodes), nodes, topics)
            if service and instances and isinstance(part, ProcessFault):
                service.signal(part, instances)
            self._participant.changed(None if part.mends else self._with_nodes(step, done))
        return done

    def _with_nodes(self, step: steps.Step, done: Done) -> str:
        """The step's words, and the nodes that it acted on unless it names them itself."""
        names = [node.name for node in done.nodes]
        named = {word for mention in mentions(step) for word in mention.words}
        if self._service and words.ALL not in named:
            names += self._service.instances.named(done.instances)
        if len(done.nodes) < len(self._context.lab.spec.nodes) and not named.issuperset(names):
            return f"{describe(step)} ({', '.join(names)})"
        return describe(step)

    def _require_no_crash(self) -> None:
        """A node that died by itself is the lab's trouble, and could make a step pass or fail for the wrong reason."""
        lab = self._context.lab
        up = [node for node in lab.spec.nodes if node.name not in lab.state.down]
        processes = health.require_running(lab, up, "by itself during the run")
        for name, before in self._restarts.items():
            if name in processes and processes[name].restarts > before:
                raise LabError(
                    f"{name} exited by itself during the run, and was started again",
                    f"see the log of {processes[name].container}",
                )
        self._restarts = {node.name: processes[node.name].restarts for node in up}

    def _targets(self, step: steps.Step) -> Targets:
        context = self._context
        return Targets(
            context.lab,
            context.situation,
            context.key(step.partition),
            context.group,
            self._names,
            optional.patience(step, context.lab),
            self._service.instances.meant_by if self._service else lambda _: None,
            context.transactional_id,
        )


def _handover(service: Service, instances: Sequence[int]) -> Done:
    """A paused member may rightly have a very long session. For one that is down, a skip would hide a stall."""
    if not service.upkeep.in_a_group(instances):
        raise NotPlayed("it was in no group", skipped=True)
    if why := service.upkeep.await_handover(instances):
        raise NotPlayed(why, skipped=service.instances.paused(instances))
    return Done(instances=instances)


def _breaks(step: steps.Step) -> TypeGuard[Fault]:
    return isinstance(step, Fault) and not step.mends


def _names_the_leader(following: Sequence[steps.Step]) -> bool:
    """Such a scenario may be about a fault that is too brief for a failover. Holding it longer would fail it."""
    expect = next((step.expect for step in following if isinstance(step, steps.Expect)), ())
    return any(isinstance(each, Leader) and each.is_ for each in expect)
