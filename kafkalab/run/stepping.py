"""Playing a scenario's steps in order, up to the first that fails."""

from collections.abc import Callable, Sequence

from kafkalab.errors import KafkaRefusal, LabError
from kafkalab.history.events import BREAKS, StepDone
from kafkalab.lab import health
from kafkalab.run.actions import Done, Scene, perform
from kafkalab.run.client.traffic import Client
from kafkalab.run.expecting import await_expectation
from kafkalab.run.explaining import Explainer
from kafkalab.run.stage import Stage
from kafkalab.run.targets import NoSuchNode, Targets
from kafkalab.scenario import steps
from kafkalab.scenario.describing import describe
from kafkalab.spec import targets as words

_MENDS = ("start", "resume", "heal")


class Stepper:
    def __init__(
        self,
        stage: Stage,
        client: Client | None,
        on_begin: Callable[[str], None],
        on_done: Callable[[StepDone], None],
    ) -> None:
        self._stage, self._client, self._on_begin, self._on_done = stage, client, on_begin, on_done
        self._explainer = Explainer(stage)
        self._meanwhile = client.check_program if client else lambda: None
        self._restarts = {name: process.restarts for name, process in stage.lab.runtime.processes().items()}

    def play(self, sequence: Sequence[steps.Step]) -> bool:
        return all(
            self._each(step) if isinstance(step, steps.Each) else self._step(step, sequence[position + 1 :])
            for position, step in enumerate(sequence)
        )

    def _each(self, step: steps.Each) -> bool:
        stage = self._stage
        if step.target == (words.RACKS,):
            rounds = [tuple(node.name for node in rack) for rack in stage.lab.spec.racks.values()]
        else:
            rounds = [(name,) for name in self._targets(step).resolve(step.target)]
        if not rounds:
            raise LabError(f'"{describe(step)}" has nothing to go through')
        outer = dict(stage.names)
        for nodes in rounds:
            if step.as_:
                stage.names[step.as_] = nodes
            if not self.play(step.steps):
                return False
        stage.names = outer
        return True

    def _step(self, step: steps.Step, following: Sequence[steps.Step]) -> bool:
        stage, lab = self._stage, self._stage.lab
        text, targets = describe(step), self._targets(step)
        if step.verb in BREAKS or step.verb == "restart":
            if not lab.state.down and not lab.state.network:
                self._explainer.remember()
            if self._client:
                self._client.before_fault()
        elif self._client and step.verb in _MENDS:
            self._client.before_mending(prolong=not _names_the_leader(following))
        self._on_begin(text)
        began, blind = stage.recorder.now(), False
        writes, problem, cause, seen_by, seen = None, None, None, None, None
        try:
            if isinstance(step, steps.Expect):
                outcome = await_expectation(stage, step, targets, self._meanwhile)
                writes, problem = outcome.tried.get("writes"), outcome.problem
                cause = self._explainer.cause(outcome, targets.key) if problem else None
                seen_by, seen, blind = outcome.seen_by, outcome.seen, outcome.blind and not cause
                witness = None if seen_by is None else (lab.spec.name_of(seen_by),)
                text = describe(step.model_copy(update={"expect": outcome.expected, "seen_by": witness}))
            else:
                done = self._act(step, targets, following)
                writes, names = done.writes, tuple(node.name for node in done.nodes)
                if isinstance(step, steps.Action) and step.as_:
                    # An action on the topic as a whole stands for its leader.
                    stage.names[step.as_] = names or targets.resolve([words.LEADER])
                text = self._with_nodes(step, done)
        except (NoSuchNode, KafkaRefusal) as error:
            problem = ": ".join([error.message, *error.advice])
        self._require_no_crash()
        seen = seen or stage.partition(targets.key, seen_by)
        event = StepDone(
            stage.recorder.now(),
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
        stage.recorder.add(event)
        self._on_done(event)
        return event.ok

    def _act(self, step: steps.Step, targets: Targets, following: Sequence[steps.Step]) -> Done:
        scene, client = Scene(self._stage, targets, self._meanwhile), self._client
        restarts = isinstance(step, steps.Restart)
        done = perform(
            steps.Stop.model_validate({"target": step.target}) if isinstance(step, steps.Restart) else step,
            scene,
        )
        if client and (restarts or step.verb in BREAKS):
            client.changed(self._with_nodes(step, done))
        if restarts:
            if client:
                client.before_mending(prolong=not _names_the_leader(following))
            self._stage.faults.start(done.nodes)
        if client and (restarts or step.verb in _MENDS):
            client.changed(None)
        return done

    def _with_nodes(self, step: steps.Step, done: Done) -> str:
        """The step's words, and the nodes that it acted on unless it names them itself."""
        names = [node.name for node in done.nodes]
        text = describe(step)
        if len(names) < len(self._stage.lab.spec.nodes) and not set(names) <= set(
            text.replace(",", " ").split()
        ):
            return f"{text} ({', '.join(names)})"
        return text

    def _require_no_crash(self) -> None:
        """A node that died by itself is the lab's trouble, and could make a step pass or fail for the wrong reason."""
        lab = self._stage.lab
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
        stage = self._stage
        return Targets(
            stage.lab, stage.situation, stage.key(step.partition), stage.group, stage.names, stage.lab.within
        )


def _names_the_leader(following: Sequence[steps.Step]) -> bool:
    """Such a scenario may be about a fault that is too brief for a failover. Holding it longer would fail it."""
    expect = next((step.expect for step in following if isinstance(step, steps.Expect)), None)
    return bool(expect and expect.leader and expect.leader.is_)
