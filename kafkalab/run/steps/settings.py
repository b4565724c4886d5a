"""The probes of `settings` and `retired`. Each gives what speaks against its expectation, if anything does."""

from collections.abc import Callable, Sequence

from kafkalab.cluster.wire import NoAnswer
from kafkalab.errors import KafkaRefusal
from kafkalab.expectations.expectation import Result, Tried
from kafkalab.expectations.settings import Settings
from kafkalab.lab import topics
from kafkalab.run.context import RunContext
from kafkalab.spec.targets import is_node_name

# What a broker says when it got no answer itself.
_NO_CONTROLLER = ("REQUEST_TIMED_OUT", "NOT_CONTROLLER")


def unless_silent(objection: Callable[[], str | None], expected: Tried) -> Callable[[], Result]:
    def ask() -> Result:
        try:
            return Result(objection() or expected.state)
        except (KafkaRefusal, NoAnswer) as error:
            blind = not isinstance(error, KafkaRefusal) or error.name in _NO_CONTROLLER
            return Result(f"not known: {error.message}", blind=blind)

    return ask


def other_settings(context: RunContext, expected: Settings, seen_by: int | None) -> str | None:
    brokers = context.lab.witnesses() if seen_by is None else [seen_by]
    if not brokers:
        raise NoAnswer("no broker is left that could be asked")
    found = (topics.unlike(context.lab, context.focus[0], broker, expected.config) for broker in brokers)
    return next(filter(None, found), None)


def still_used(context: RunContext, names: Sequence[str]) -> str | None:
    """In KRaft a broker that is merely stopped stays registered, and a new topic may be put on it."""
    lab = context.lab
    if not (views := list(lab.views(None).values())):
        raise NoAnswer("no broker answers")
    for name in names:
        broker = int(name.rpartition("-")[2]) if is_node_name(name) else lab.spec.node(name).id
        for view in views:
            for (topic, number), partition in view.partitions.items():
                if broker in partition.replicas:
                    return f"{name} holds partition {number} of {topic}"
            if broker in view.brokers:
                return f"{name} is still one of the live brokers"
        if not lab.spec.uses_zookeeper:
            try:
                replicas = [views[0].broker, broker]
                lab.admin.create_topic(f"{context.topic}-trial", assignment=[replicas], validate_only=True)
            except KafkaRefusal as refusal:
                if refusal.name != "INVALID_REPLICA_ASSIGNMENT":
                    raise
            else:
                return f"{name} is still registered, so new topics can get replicas on it"
    return None
