"""Listening to the lab's tap: recording what the user's clients do, and reading their topics back to compare."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from uuid import UUID

from kafka.protocol.metadata import MetadataRequest

from kafkalab.cluster import logs
from kafkalab.cluster.wire import Connection, attempt
from kafkalab.errors import LabError
from kafkalab.history.wire_events import (
    Bounds,
    Committed,
    Fetched,
    Joined,
    Produced,
    Stored,
    TapEvent,
    Transacting,
)
from kafkalab.proxy.tap.batches import Batch, batches
from kafkalab.proxy.tap.compression import Unreadable
from kafkalab.proxy.tap.control import Controller
from kafkalab.run.context import RunContext
from kafkalab.spec.views import Key, newest
from kafkalab.waiting import wait_until

_RECORDS_AN_EVENT = 5000


class Traffic:
    """What the tap has seen so far. One thread tells it, and any may ask. With no tap it stays empty."""

    def __init__(self) -> None:
        self.written: frozenset[str] = frozenset()
        self.read: frozenset[str] = frozenset()
        self.groups: tuple[str, ...] = ()
        self.transactional_ids: tuple[str, ...] = ()
        self.committing: frozenset[str] = frozenset()
        self.wants_acks = self.commits_plainly = self.transactional = False
        # By partition, the lowest offset that they have fetched from, and the one up to which they have fetched.
        self.began: Mapping[Key, int] = {}
        self.fetched: Mapping[Key, int] = {}

    def note(self, event: TapEvent) -> None:
        if isinstance(event, Produced) and not event.topic.startswith("__"):
            self.wants_acks |= event.acks != "0"
            self.transactional |= event.transactional
            self.written |= {event.topic}
        elif isinstance(event, Fetched) and not event.topic.startswith("__"):
            self.read |= {event.topic}
            key = (event.topic, event.partition)
            self.began = {**self.began, key: min(event.first, self.began.get(key, event.first))}
            self.fetched = {**self.fetched, key: event.end}
        elif isinstance(event, Joined) and event.group not in self.groups:
            self.groups += (event.group,)
        elif isinstance(event, Transacting) and event.transactional_id not in self.transactional_ids:
            self.transactional_ids += (event.transactional_id,)
        elif isinstance(event, Committed):
            self.committing |= {event.group}
            self.commits_plainly |= not event.transactional


class Listening:
    """A hash would give away a short value to whoever guesses it, so the history numbers the contents instead."""

    def __init__(
        self, context: RunContext, controller: Controller, traffic: Traffic, starts: Mapping[Key, int]
    ) -> None:
        """`starts` has each partition's end from before now, so all that the tap will see lies beyond it."""
        self._context, self._controller, self._traffic, self._starts = context, controller, traffic, starts
        self._serials: dict[int, int] = defaultdict(count().__next__)
        self._recording = True
        origin = time.time() - context.recorder.now()
        controller.listen(self._record, origin, self._topic_ids())

    def require_alive(self) -> None:
        if self._controller.dead:
            raise LabError(
                "the lab's tap stopped in mid-run, so your traffic cannot be judged", "restart the lab"
            )

    def members(self, ports: Sequence[int] | None) -> list[tuple[str, str]]:
        """The groups and member ids of the connections from these ports. None stands for all."""
        return [each for each in self._controller.members(ports) if each[0] in self._traffic.groups]

    def last_requests(self) -> dict[str, float]:
        return {} if self._controller.dead else self._controller.last_requests()

    def read_back(self) -> None:
        """Stop recording, and record what their topics have gained."""
        self._controller.flush(final=True)
        self._recording = False
        lab, topics = self._context.lab, sorted(self._traffic.written | self._traffic.read)
        time.sleep(0.5)  # a record sent with acks=0 may still be on its way
        views = lab.views(topics).values()
        for key in sorted({key for view in views for key in view.partitions}):
            end = self._readable_end(key)
            read = partial(self._read_partition, key, self._starts.get(key, 0), end)
            wait_until(f"partition {key[1]} of {key[0]} to be read", partial(attempt, read), lab.within, 0.1)

    def close(self) -> None:
        self._controller.close()

    def _record(self, event: TapEvent) -> None:
        if self._recording:
            self._traffic.note(event)
            if isinstance(event, Produced):
                event = replace(event, digests=self._numbered(event.digests))
            self._context.recorder.add(event)

    def _numbered(self, digests: Iterable[int]) -> list[int]:
        return list(map(self._serials.__getitem__, digests))

    def _topic_ids(self) -> dict[UUID, str]:
        """A client that is already running may know them, and not ask again."""
        with self._context.lab.admin.connect() as connection:
            answer = connection.call(
                MetadataRequest, newest=True, topics=None, allow_auto_topic_creation=False
            )
        return {topic.topic_id: topic.name for topic in answer.topics if topic.topic_id}

    def _readable_end(self, key: Key) -> int:
        """The leader's log end, once the high watermark has passed it. An acks=1 write is acknowledged sooner."""
        end: int | None = None

        def hidden() -> str | None:
            nonlocal end
            seen = newest(self._context.lab.views([key[0]]).values(), key)
            if seen is None or seen.log_end is None or seen.high_watermark is None:
                return "it has no leader"
            end = seen.log_end if end is None else end
            return None if seen.high_watermark >= end else f"its high watermark is {seen.high_watermark}"

        wait_until(f"the end of partition {key[1]} of {key[0]}", hidden, self._context.lab.within)
        return end or 0

    def _read_partition(self, key: Key, began: int, end: int) -> None:
        lab, recorder = self._context.lab, self._context.recorder
        seen = newest(lab.views([key[0]]).values(), key)
        with lab.admin.connect(seen.leader if seen else None, patience=lab.within) as connection:
            start = max(began, logs.first_offset(connection, key))
            try:
                offsets, digests, hidden = _records(self._batches(connection, key, start, end))
            except Unreadable:
                return  # with no bounds, what they wrote there counts as not checked
        for first in range(0, len(offsets), _RECORDS_AN_EVENT):
            part = slice(first, first + _RECORDS_AN_EVENT)
            unseen = [offset for offset in offsets[part] if offset in hidden]
            recorder.add(Stored(recorder.now(), *key, offsets[part], self._numbered(digests[part]), unseen))
        compacted = "compact" in lab.admin.topic_settings(key[0])["cleanup.policy"]
        recorder.add(Bounds(recorder.now(), *key, start, end, compacted, expired=start > began))

    def _batches(self, connection: Connection, key: Key, start: int, end: int) -> Iterator[Batch]:
        for raw in logs.raw_batches(connection, key, start, end):
            yield from batches(bytes(raw))


def _records(found: Iterable[Batch]) -> tuple[list[int], list[int], set[int]]:
    """Every record's offset and digest, and the offsets of those whose transaction was aborted or is open."""
    offsets: list[int] = []
    digests: list[int] = []
    hidden: set[int] = set()
    pending: dict[int, list[int]] = defaultdict(list)
    for batch in found:
        if batch.control:
            ended = pending.pop(batch.producer_id, [])
            hidden.update(ended if batch.marker == "abort" else ())
        else:
            places, contents = batch.records()
            offsets += places
            digests += contents
            if batch.transactional:
                pending[batch.producer_id] += places
    return offsets, digests, hidden.union(*pending.values())
