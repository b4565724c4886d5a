"""What each action of a scenario does. An action returns the nodes that it acted on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import singledispatch

from kafkalab.forms.settings import DEFAULT
from kafkalab.lab import topics
from kafkalab.lab.changes import membership
from kafkalab.run.context import PATIENCE, RunContext
from kafkalab.run.steps.targets import Targets
from kafkalab.run.steps.transactions import give_order
from kafkalab.scenario import steps
from kafkalab.spec.cluster import NodeSpec

_WRITES_AT_ONCE = 50


@dataclass(frozen=True)
class Done:
    """`names` are those that the step gives to nodes, for later steps."""

    nodes: Sequence[NodeSpec] = ()
    writes: str | None = None
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    instances: Sequence[int] = ()  # of the user's program
    problem: str | None = None


@singledispatch
def perform(step: steps.Step, context: RunContext, targets: Targets) -> Done:
    raise NotImplementedError(step.verb)


@perform.register
def _(step: steps.Name, context: RunContext, targets: Targets) -> Done:
    names: dict[str, tuple[str, ...]] = {}
    named: list[str] = []
    for name, target in step.names.items():
        names[name] = replace(targets, names={**targets.names, **names}).resolve(target, avoid=named)
        named += names[name]
    return Done([context.lab.spec.node(name) for name in dict.fromkeys(named)], names=names)


@perform.register
def _(step: steps.Elect, context: RunContext, targets: Targets) -> Done:
    context.lab.admin.elect(
        [(context.topic, context.own_partition(step.partition))], unclean=step.kind == "unclean"
    )
    return Done()


@perform.register
def _(step: steps.AddBroker, context: RunContext, targets: Targets) -> Done:
    node = membership.add_broker(
        context.lab, announce=lambda name: context.record_fault("add_broker", [name])
    )
    context.watch.follow_brokers()
    return Done([node])


@perform.register
def _(step: steps.Reassign, context: RunContext, targets: Targets) -> Done:
    old, new = targets.nodes(step.from_)[0], targets.nodes(step.to)[0]
    topics.move_replicas(context.lab, context.topic, old, new)
    return Done([new])


@perform.register
def _(step: steps.Configure, context: RunContext, targets: Targets) -> Done:
    topics.configure(context.lab, step.topic or context.topic, _changes(step.config))
    return Done()


@perform.register
def _(step: steps.ConfigureCluster, context: RunContext, targets: Targets) -> Done:
    topics.configure(context.lab, None, _changes(step.config))
    return Done()


def _changes(config: Mapping[str, str]) -> dict[str, str | None]:
    return {key: None if value == DEFAULT else value for key, value in config.items()}


@perform.register
def _(step: steps.WriteRecords, context: RunContext, targets: Targets) -> Done:
    partition = context.own_partition(step.partition)
    via = targets.nodes(step.via) if step.via else []

    def write(_: int) -> str:
        return context.write(partition, via[0].id if via else context.own_leader(partition), PATIENCE).word

    pool = ThreadPoolExecutor(_WRITES_AT_ONCE)
    try:
        words = Counter(pool.map(write, range(step.count)))
    finally:
        pool.shutdown(cancel_futures=True)
    mixed = ", ".join(f"{count} {word}" for word, count in words.most_common())
    return Done(via, next(iter(words)) if len(words) == 1 else mixed)


@perform.register
def _(step: steps.Transact, context: RunContext, targets: Targets) -> Done:
    return Done(problem=give_order(context, step))
