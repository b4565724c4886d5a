"""What can be seen of a service that has stopped working, at the moment when the run gives up on it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from kafkalab.cluster import logs
from kafkalab.errors import KafkalabError
from kafkalab.history.service_events import GroupState, OpenTransaction, Symptoms
from kafkalab.lab.live import LiveLab
from kafkalab.spec.views import Key, PartitionView, newest
from kafkalab.system.instances import Instances
from kafkalab.system.view import ClusterView

_LOG_LINES = 5


def symptoms(
    view: ClusterView,
    topics: Sequence[str],
    groups: Sequence[str],
    requests: Mapping[str, float],
    instances: Instances,
) -> Symptoms:
    """What Kafka cannot say just now is left out."""
    views = view.lab.views(topics).values()
    keys = sorted({key for each in views for key in each.partitions})
    partitions = {key: seen for key in keys if (seen := newest(views, key)) and seen.leader is not None}
    states, transactions = list[GroupState](), list[OpenTransaction]()
    with suppress(KafkalabError):
        states += (_group(view.lab, group, partitions) for group in groups)
    with suppress(KafkalabError):
        transactions += _open_transactions(view.lab, partitions)
    return Symptoms(view.now(), requests, states, transactions, instances.log_ends(_LOG_LINES))


def _group(lab: LiveLab, group: str, partitions: Mapping[Key, PartitionView]) -> GroupState:
    lags: dict[str, dict[int, int]] = {}
    for key, offset in sorted(lab.coordinators.committed(group).items()):
        if key in partitions:
            lags.setdefault(key[0], {})[key[1]] = max(0, (partitions[key].high_watermark or 0) - offset)
    state, members = lab.coordinators.describe(group)
    # A group of the newer protocol is described as dead.
    return GroupState(group, lags, None if state == "Dead" else state, members)


def _open_transactions(lab: LiveLab, partitions: Mapping[Key, PartitionView]) -> Iterator[OpenTransaction]:
    names = {
        id: name
        for broker in lab.witnesses()
        for id, name in lab.coordinators.transactional_ids(broker).items()
    }
    for key, seen in partitions.items():
        with lab.admin.connect(seen.leader) as connection:
            for producer, offset in logs.open_transactions(connection, key).items():
                yield OpenTransaction(*key, offset, names.get(producer, f"producer {producer}"))
