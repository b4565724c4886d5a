"""What each action of a scenario does. An action returns the nodes that it acted on."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import singledispatch

from kafkalab.errors import LabError
from kafkalab.lab import lifecycle, topics
from kafkalab.run.sensors import PATIENCE
from kafkalab.run.stage import Stage
from kafkalab.run.targets import Targets
from kafkalab.scenario import steps
from kafkalab.spec.cluster import NodeSpec

_UP = ("running",)
_WRITES_AT_ONCE = 50


@dataclass(frozen=True)
class Done:
    nodes: Sequence[NodeSpec] = ()
    writes: str | None = None


@dataclass(frozen=True)
class Scene:
    """`meanwhile` is called while time passes, and raises when the run should not go on."""

    stage: Stage
    targets: Targets
    meanwhile: Callable[[], None]

    def on(
        self, step: steps.NodeAction, states: Sequence[str] | None, fault: Callable[[list[NodeSpec]], object]
    ) -> Done:
        nodes = self.targets.nodes(step.target, states)
        if nodes:
            fault(nodes)
        elif step.as_ or not isinstance(step, steps.StartNodes | steps.Resume):
            raise LabError(f"there is no node to {step.verb} among {', '.join(step.target)}")
        return Done(nodes)


@singledispatch
def perform(step: steps.Step, scene: Scene) -> Done:
    raise NotImplementedError(step.verb)


@perform.register
def _(step: steps.Stop, scene: Scene) -> Done:
    return scene.on(step, _UP, lambda nodes: _stop(scene.stage, nodes))


@perform.register
def _(step: steps.Kill, scene: Scene) -> Done:
    return scene.on(step, ("running", "paused"), scene.stage.faults.kill)


@perform.register
def _(step: steps.StartNodes, scene: Scene) -> Done:
    return scene.on(step, ("down",), scene.stage.faults.start)


@perform.register
def _(step: steps.Pause, scene: Scene) -> Done:
    return scene.on(step, _UP, scene.stage.faults.pause)


@perform.register
def _(step: steps.Resume, scene: Scene) -> Done:
    return scene.on(step, ("paused",), scene.stage.faults.resume)


@perform.register
def _(step: steps.Cut, scene: Scene) -> Done:
    return scene.on(
        step, None, lambda nodes: scene.stage.faults.cut(nodes, scene.targets.resolve(step.from_))
    )


@perform.register
def _(step: steps.Throttle, scene: Scene) -> Done:
    return scene.on(step, None, lambda nodes: scene.stage.faults.throttle(nodes, step.to))


@perform.register
def _(step: steps.Mute, scene: Scene) -> Done:
    return scene.on(step, None, scene.stage.faults.mute)


@perform.register
def _(step: steps.Heal, scene: Scene) -> Done:
    return scene.on(step, None, scene.stage.faults.heal)


@perform.register
def _(step: steps.Wipe, scene: Scene) -> Done:
    return scene.on(step, None, scene.stage.faults.wipe)


@perform.register
def _(step: steps.LoseTail, scene: Scene) -> Done:
    affected = sorted({scene.stage.topic, scene.stage.focus[0]})
    return scene.on(step, None, lambda nodes: scene.stage.faults.lose_tail(nodes, affected, step.keep))


@perform.register
def _(step: steps.Name, scene: Scene) -> Done:
    named: list[str] = []
    for name, target in step.names.items():
        scene.stage.names[name] = scene.targets.resolve(target, avoid=named)
        named += scene.stage.names[name]
    return Done([scene.stage.lab.spec.node(name) for name in dict.fromkeys(named)])


@perform.register
def _(step: steps.Elect, scene: Scene) -> Done:
    stage = scene.stage
    stage.lab.admin.elect(
        [(stage.topic, stage.own_partition(step.partition))], unclean=step.kind == "unclean"
    )
    return Done()


@perform.register
def _(step: steps.AddBroker, scene: Scene) -> Done:
    node = lifecycle.add_broker(
        scene.stage.lab, announce=lambda name: scene.stage.record_fault("add_broker", [name])
    )
    scene.stage.watch.follow_brokers()
    return Done([node])


@perform.register
def _(step: steps.Reassign, scene: Scene) -> Done:
    old, new = scene.targets.nodes(step.from_)[0], scene.targets.nodes(step.to)[0]
    topics.move_replicas(scene.stage.lab, scene.stage.topic, old, new)
    return Done([new])


@perform.register
def _(step: steps.Configure, scene: Scene) -> Done:
    topics.configure(scene.stage.lab, scene.stage.topic, step.config)
    return Done()


@perform.register
def _(step: steps.WriteRecords, scene: Scene) -> Done:
    stage, partition = scene.stage, scene.stage.own_partition(step.partition)
    via = scene.targets.nodes(step.via) if step.via else []

    def write(_: int) -> str:
        return stage.write(partition, via[0].id if via else stage.own_leader(partition), PATIENCE).word

    pool = ThreadPoolExecutor(_WRITES_AT_ONCE)
    try:
        words = Counter(pool.map(write, range(step.count)))
    finally:
        pool.shutdown(cancel_futures=True)
    mixed = ", ".join(f"{count} {word}" for word, count in words.most_common())
    return Done(via, next(iter(words)) if len(words) == 1 else mixed)


@perform.register
def _(step: steps.Wait, scene: Scene) -> Done:
    until = time.monotonic() + step.seconds
    while (left := until - time.monotonic()) > 0:
        scene.meanwhile()
        time.sleep(min(left, 0.1))
    return Done()


def _stop(stage: Stage, nodes: Sequence[NodeSpec]) -> None:
    for name in stage.faults.stop(nodes):
        stage.note(f"{name} did not stop within {stage.lab.deadlines.stop:.0f} s, so that stop was a kill")
