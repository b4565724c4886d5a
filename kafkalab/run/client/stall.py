"""What can be seen of a service that has stopped working, at the moment when the run gives up on it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from kafkalab.cluster import logs
from kafkalab.errors import KafkalabError
from kafkalab.phrases import counted, listed
from kafkalab.run.client.instances import Instances
from kafkalab.run.context import RunContext
from kafkalab.spec.views import Key, PartitionView, newest

_LOG_LINES = 5
_OF_ITS_WORK = ("Fetch", "Produce", "OffsetCommit", "AddOffsetsToTxn", "TxnOffsetCommit", "EndTxn")
# A request that its client follows up at once has gone without that for this many seconds.
_STUCK = 5.0


def symptoms(
    context: RunContext,
    topics: Sequence[str],
    groups: Sequence[str],
    requests: Mapping[str, float],
    instances: Instances,
) -> tuple[str, ...]:
    """`requests` has the second at which it last sent each kind. What Kafka cannot say just now is left out."""
    views = context.lab.views(topics).values()
    keys = sorted({key for view in views for key in view.partitions})
    partitions = {key: seen for key in keys if (seen := newest(views, key)) and seen.leader is not None}
    asked: list[Callable[[], Iterator[str]]] = [
        *(partial(ask, context, group, partitions) for group in groups for ask in (_lag, _state)),
        partial(_open_transactions, context, partitions),
    ]
    lines = list(last_steps(requests, context.recorder.now()))
    for ask in asked:
        with suppress(KafkalabError):
            lines += ask()
    for log, last in instances.log_ends(_LOG_LINES):
        lines += [f"logs/{log.name} ends with:" if last else f"logs/{log.name} is empty"]
        lines += [f"  {line}" for line in last]
    return tuple(lines)


def last_steps(requests: Mapping[str, float], now: float) -> Iterator[str]:
    if work := sorted(((t, name) for name, t in requests.items() if name in _OF_ITS_WORK), reverse=True):
        yield f"It last sent {listed((f'{name} at {t:.1f} s' for t, name in work), most=len(work))}"
    if requests.get("TxnOffsetCommit", -1) < requests.get("AddOffsetsToTxn", -1) < now - _STUCK:
        yield (
            "So it is stuck in sending its offsets to a transaction. librdkafka can wait there for ever once the "
            "group's coordinator has died (its issue 5511). To wake it, set the producer's "
            "connections.max.idle.ms=3000"
        )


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
