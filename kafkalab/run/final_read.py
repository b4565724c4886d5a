"""Reading the lab's topic back once all is healed. Below min ISR the high watermark stops, so no sooner."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from kafkalab.cluster import logs
from kafkalab.cluster.wire import NoAnswer, attempt
from kafkalab.errors import KafkaRefusal, WaitTimeout
from kafkalab.history.events import Phase, Read, Settled
from kafkalab.lab import topics
from kafkalab.run.context import RunContext
from kafkalab.system.contents import read_log
from kafkalab.waiting import wait_until
from kafkalab.workload.consumer import SESSION, GroupConsumer

# Kafka aborts a transaction that a user's program left open after its timeout and a sweep: 60 and 10 s by default.
_TRANSACTION_TIMEOUT = 70
_AN_EVENT = 5000


def read_back(context: RunContext, group: GroupConsumer | None) -> None:
    """`group` is waited for, if it has to reach the end."""
    lab, recorder = context.lab, context.recorder
    _await_stable(context)
    ends = _settle(context)
    # Each replica compacts its own log when it sees fit.
    compacted = "compact" in lab.admin.topic_settings(context.topic)["cleanup.policy"]
    last = {}
    for end in ends:
        key = (context.topic, end.partition)
        log = read_log(
            lab, key, 0, end.high_watermark or 0, lambda record: context.tracker.id_of(record.value)
        )
        offsets, ids = np.asarray(log.offsets), np.asarray(log.ids)
        visible = np.flatnonzero(~np.isin(offsets, [*log.aborted, *log.open]))
        for part in np.split(visible, range(_AN_EVENT, len(visible), _AN_EVENT)) if len(visible) else ():
            recorder.add(
                Read(recorder.now(), "final", end.partition, offsets[part].tolist(), ids[part].tolist())
            )
            last[end.partition] = int(offsets[part[-1]])
        recorder.add(replace(end, digests=None if compacted else _digests(context, end), log_start=log.start))
    if group:
        with suppress(WaitTimeout):  # the `skipped` check says what it never got
            wait_until("the lab's group", partial(_behind, context, group, last), lab.within + 2 * SESSION)
    recorder.add(Phase(recorder.now(), "read"))


def _behind(context: RunContext, group: GroupConsumer, last: Mapping[int, int]) -> str | None:
    if (behind := group.behind(last)) and (member := group.take_former()):
        attempt(partial(context.lab.coordinators.evict, context.own_group, member))
    return behind


def _await_stable(context: RunContext) -> None:
    """A read_committed consumer stops at the first open transaction, and what lies beyond would look lost."""
    lab, topic = context.lab, context.topic

    def still_open() -> str | None:
        for number, seen in topics.partitions(lab, topic).items():
            if seen.high_watermark is None:
                continue  # `_settle` tells of that
            try:
                with lab.admin.connect(seen.leader) as connection:
                    stable = logs.stable_offset(connection, (topic, number))
            except (KafkaRefusal, NoAnswer) as error:
                return error.message
            if stable < seen.high_watermark:
                return f"one is open from offset {stable} of partition {number} of {topic}"
        return None

    wait_until("every transaction to end", still_open, lab.within + _TRANSACTION_TIMEOUT, 0.1)


def _settle(context: RunContext) -> list[Settled]:
    """Replicas that stay apart are the `diverged` check's business. A leader that hides records stops the run."""
    lab = context.lab
    ends: dict[int, Settled] = {}
    hidden: list[int] = []

    def moving() -> str | None:
        views = lab.views([context.topic])
        hidden.clear()
        for number, seen in topics.partitions(lab, context.topic).items():
            copies = {
                r: views[r].partitions.get((context.topic, number)) if r in views else None
                for r in seen.replicas
            }
            log_ends = {replica: copy.log_end if copy else None for replica, copy in copies.items()}
            ends[number] = Settled(context.recorder.now(), number, seen.high_watermark, log_ends)
            if seen.high_watermark is None or seen.high_watermark != seen.log_end:
                hidden.append(number)
        apart = (
            end
            for end in ends.values()
            if end.partition in hidden or {*end.log_ends.values()} != {end.high_watermark}
        )
        return next((f"partition {end.partition} ends at {dict(end.log_ends)}" for end in apart), None)

    try:
        wait_until("every replica to reach the high watermark", moving, lab.within)
    except WaitTimeout:
        if hidden:
            raise
    return list(ends.values())


def _digests(context: RunContext, end: Settled) -> Mapping[int, str | None]:
    """Over the offsets that every replica still holds. None for a replica that could not be read."""
    key, admin = (context.topic, end.partition), context.lab.admin
    found: dict[int, str | None] = dict.fromkeys(end.log_ends)

    def ask() -> None:
        starts = []
        for replica in found:
            with admin.connect(replica) as connection:
                starts.append(logs.first_offset(connection, key))
        digests = {}
        for replica in found:
            with admin.connect(replica) as connection:
                digests[replica] = logs.digest(connection, key, max(starts), end.high_watermark or 0)
        found.update(digests)

    if {*end.log_ends.values()} == {end.high_watermark}:
        with suppress(WaitTimeout):
            wait_until("every replica's records", lambda: attempt(ask), context.lab.within)
    return found
