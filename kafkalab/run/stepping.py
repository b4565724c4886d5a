"""Playing a scenario's steps in order, up to the first that fails."""

import time
from collections.abc import Callable, Sequence

from kafkalab.errors import KafkaRefusal, LabError
from kafkalab.expectations.roles import Leader
from kafkalab.faults.base import Fault
from kafkalab.history.events import StepDone
from kafkalab.lab import health
from kafkalab.run.actions import Done, perform
from kafkalab.run.client.traffic import Client
from kafkalab.run.context import RunContext
from kafkalab.run.expecting import await_expectation
from kafkalab.run.explaining import Explainer
from kafkalab.run.targets import NoSuchNode, Targets
from kafkalab.scenario import steps
from kafkalab.scenario.describing import describe
from kafkalab.scenario.mentions import mentions
from kafkalab.spec import targets as words


class Stepper:
    def __init__(
        self,
        context: RunContext,
        client: Client | None,
        on_begin: Callable[[str], None],
        on_done: Callable[[StepDone], None],
    ) -> None:
        self._context, self._client, self._on_begin, self._on_done = context, client, on_begin, on_done
        self._names: dict[str, tuple[str, ...]] = {}
        self._explainer = Explainer(context)
        self._meanwhile = client.check_program if client else lambda: None
        self._restarts = {
            name: process.restarts for name, process in context.lab.runtime.processes.states().items()
        }

    def play(self, sequence: Sequence[steps.Step]) -> bool:
        return all(
            self._each(step) if isinstance(step, steps.Each) else self._step(step, sequence[position + 1 :])
            for position, step in enumerate(sequence)
        )

    def _each(self, step: steps.Each) -> bool:
        context = self._context
        if step.target == (words.RACKS,):
            rounds = [tuple(node.name for node in rack) for rack in context.lab.spec.racks.values()]
        else:
            rounds = [(name,) for name in self._targets(step).resolve(step.target)]
        if not rounds:
            raise LabError(f'"{describe(step)}" has nothing to go through')
        outer = dict(self._names)
        for nodes in rounds:
            if step.as_:
                self._names[step.as_] = nodes
            if not self.play(step.steps):
                return False
        self._names = outer
        return True

    def _step(self, step: steps.Step, following: Sequence[steps.Step]) -> bool:
        context, lab = self._context, self._context.lab
        text, targets = describe(step), self._targets(step)
        if isinstance(step, Fault) and not step.mends:
            if not lab.state.down and not lab.state.network:
                self._explainer.remember()
            if self._client:
                self._client.before_fault()
        elif self._client and isinstance(step, Fault):
            self._client.before_mending(prolong=not _names_the_leader(following))
        self._on_begin(text)
        began, blind = context.recorder.now(), False
        writes, problem, cause, seen_by, seen = None, None, None, None, None
        try:
            if isinstance(step, steps.Expect):
                outcome = await_expectation(context, step, targets, self._meanwhile)
                writes, problem = outcome.tried.get("writes"), outcome.problem
                cause = self._explainer.cause(outcome, targets.key) if problem else None
                seen_by, seen, blind = outcome.seen_by, outcome.seen, outcome.blind and not cause
                witness = None if seen_by is None else (lab.spec.name_of(seen_by),)
                text = describe(step.model_copy(update={"expect": outcome.expected, "seen_by": witness}))
            else:
                done = self._act(step, targets, following)
                self._names |= done.names
                writes, names = done.writes, tuple(node.name for node in done.nodes)
                if isinstance(step, steps.Action) and step.as_:
                    # An action on the topic as a whole stands for its leader.
                    self._names[step.as_] = names or targets.resolve([words.LEADER])
                text = self._with_nodes(step, done)
        except (NoSuchNode, KafkaRefusal) as error:
            problem = ": ".join([error.message, *error.advice])
        self._require_no_crash()
        seen = seen or context.partition(targets.key, seen_by)
        event = StepDone(
            context.recorder.now(),
            began,
            step.verb,
            text,
            not problem,
            seen.leader if seen else None,
            seen.isr if seen else (),
            writes,
            step.why,
            problem,
            cause,
            blind=blind,
        )
        context.recorder.add(event)
        self._on_done(event)
        return event.ok

    def _act(self, step: steps.Step, targets: Targets, following: Sequence[steps.Step]) -> Done:
        if isinstance(step, Fault):
            return self._fault(step, targets, following)
        if isinstance(step, steps.Wait):
            until = time.monotonic() + step.seconds
            while (left := until - time.monotonic()) > 0:
                self._meanwhile()
                time.sleep(min(left, 0.1))
            return Done()
        return perform(step, self._context, targets)

    def _fault(self, step: Fault, targets: Targets, following: Sequence[steps.Step]) -> Done:
        context, client, parts = self._context, self._client, step.parts()
        nodes = targets.nodes(step.target, parts[0].among)
        if not nodes and (step.as_ or not step.mends):
            raise LabError(f"there is no node to {parts[0].verb} among {', '.join(step.target)}")
        topics = sorted({context.topic, context.focus[0]})
        for place, part in enumerate(parts):
            if client and place and part.mends:
                client.before_mending(prolong=not _names_the_leader(following))
            if nodes:
                context.injector.apply(part.resolved(targets.resolve, nodes), nodes, topics)
            if client:
                client.changed(None if part.mends else self._with_nodes(step, Done(nodes)))
        return Done(nodes)

    def _with_nodes(self, step: steps.Step, done: Done) -> str:
        """The step's words, and the nodes that it acted on unless it names them itself."""
        names = [node.name for node in done.nodes]
        named = {word for mention in mentions(step) for word in mention.words}
        if len(names) < len(self._context.lab.spec.nodes) and not named.issuperset(names):
            return f"{describe(step)} ({', '.join(names)})"
        return describe(step)

    def _require_no_crash(self) -> None:
        """A node that died by itself is the lab's trouble, and could make a step pass or fail for the wrong reason."""
        lab = self._context.lab
        up = [node for node in lab.spec.nodes if node.name not in lab.state.down]
        processes = health.require_running(lab, up, "by itself during the run")
        for name, before in self._restarts.items():
            if processes[name].restarts > before:
                raise LabError(
                    f"{name} exited by itself during the run, and Docker started it again",
                    f"see: docker logs {processes[name].container}",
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
            context.lab.within,
        )


def _names_the_leader(following: Sequence[steps.Step]) -> bool:
    """Such a scenario may be about a fault that is too brief for a failover. Holding it longer would fail it."""
    expect = next((step.expect for step in following if isinstance(step, steps.Expect)), ())
    return any(isinstance(each, Leader) and each.is_ for each in expect)
