"""What can be seen of a service that has stopped working, at the moment when the run gives up on it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from kafkalab.cluster import logs
from kafkalab.errors import KafkalabError
from kafkalab.phrases import counted, listed
from kafkalab.run.client.instances import Instances
from kafkalab.run.context import RunContext
from kafkalab.spec.views import Key, PartitionView, newest

_LOG_LINES = 5


def symptoms(
    context: RunContext, topics: Sequence[str], groups: Sequence[str], instances: Instances
) -> tuple[str, ...]:
    """Each group's lag and state, the open transactions, and the end of each log. What Kafka cannot say is left out."""
    views = context.lab.views(topics).values()
    keys = sorted({key for view in views for key in view.partitions})
    partitions = {key: seen for key in keys if (seen := newest(views, key)) and seen.leader is not None}
    asked: list[Callable[[], Iterator[str]]] = [
        *(partial(ask, context, group, partitions) for group in groups for ask in (_lag, _state)),
        partial(_open_transactions, context, partitions),
    ]
    lines: list[str] = []
    for ask in asked:
        with suppress(KafkalabError):
            lines += ask()
    for log, last in instances.log_ends(_LOG_LINES):
        lines += [f"logs/{log.name} ends with:" if last else f"logs/{log.name} is empty"]
        lines += [f"  {line}" for line in last]
    return tuple(lines)


def _lag(context: RunContext, group: str, partitions: dict[Key, PartitionView]) -> Iterator[str]:
    committed = context.lab.coordinators.committed(group)
    for topic in sorted({key[0] for key in committed.keys() & partitions.keys()}):
        lags = {
            key[1]: max(0, (partitions[key].high_watermark or 0) - offset)
            for key, offset in sorted(committed.items())
            if key[0] == topic and key in partitions
        }
        each = listed([f"{lag:,} on partition {number}" for number, lag in lags.items()], most=6)
        yield f"The group {group} lags by {counted(sum(lags.values()), 'offset')} on {topic}: {each}"
    if not committed:
        yield f"The group {group} has committed no offset"


def _state(context: RunContext, group: str, _: object) -> Iterator[str]:
    state, members = context.lab.coordinators.describe(group)
    if state != "Dead":  # as a group of the newer protocol is described
        yield f"The group {group} is {state}, with {counted(members, 'member')}"


def _open_transactions(context: RunContext, partitions: dict[Key, PartitionView]) -> Iterator[str]:
    lab, names, found = context.lab, dict[int, str](), False
    for broker in lab.witnesses():
        names |= lab.coordinators.transactional_ids(broker)
    for key, seen in partitions.items():
        with lab.admin.connect(seen.leader) as connection:
            for producer, offset in logs.open_transactions(connection, key).items():
                found = True
                yield (
                    f"A transaction of {names.get(producer, f'producer {producer}')} is open on partition {key[1]} "
                    f"of {key[0]}, and read_committed consumers wait at offset {offset:,}"
                )
    if names and not found:
        yield f"No transaction is open on {listed(topic for topic, _ in partitions)}"
