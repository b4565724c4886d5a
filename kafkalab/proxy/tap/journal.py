"""The events for one listener, merged until they are taken."""

import threading
import time
from array import array
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Literal, NamedTuple

from kafkalab.history import wire_events as wire
from kafkalab.proxy.tap.batches import Batch
from kafkalab.proxy.tap.transactions import Numbering, OpenTransactions, Outcome, Producer

# Digests and events that may wait. Beyond it traffic waits for the listener.
BACKLOG = 200_000
# A producer retries only its last five batches of a partition, so this is room for thousands of those.
_REMEMBERED = 20_000


class Identity(NamedTuple):
    client_id: str
    software: str | None = None
    version: str | None = None


class Attempt(NamedTuple):
    """The fields that the records of one `Produced` share."""

    client: int
    broker: int
    topic: str
    partition: int
    acks: wire.Acks
    idempotent: bool
    transactional: bool
    outcome: wire.Outcome


@dataclass
class _Window:
    events: list[Any] = field(default_factory=list)
    # Where in `events` the one is that the next of its sort may be merged into.
    latest: dict[Hashable, int] = field(default_factory=dict)
    weight: int = 0


class Journal:
    """`origin` is the Unix time of t=0. `instance_at` tells whose connection comes from a port."""

    def __init__(self, origin: float, instance_at: Callable[[int], int | None] = lambda _: None) -> None:
        self._origin, self.instance_at = origin, instance_at
        self._zero = time.monotonic() - (time.time() - origin)
        self._room = threading.Condition(threading.Lock())
        self._window, self._closed = _Window(), False
        self._clients: dict[tuple[str, int | None], dict[str | None, int]] = {}
        self._numbers, self._numbering = count(), Numbering()
        # A request's place in the order of sending, with room for its records.
        self.turns = count(0, 1 << 24)
        self._joined: set[tuple[int, str, tuple[str, ...]]] = set()
        self._transacting: set[tuple[int, str, float | None]] = set()
        # For each number: the contents that were sent under it, and where each was acknowledged.
        self._numbered: OrderedDict[Hashable, dict[int, range]] = OrderedDict()
        self._asked: dict[str, float] = {}
        self._begun: set[tuple[int, str, int]] = set()
        self._commits: dict[tuple[str, str, int], tuple[int, int, bool]] = {}
        self.transactions = OpenTransactions()

    def take(self) -> list[wire.TapEvent]:
        with self._room:
            window, self._window = self._window, _Window()
            self._room.notify_all()
        return sorted(window.events, key=lambda event: event.t)

    def close(self) -> None:
        with self._room:
            self._closed = True
            self._room.notify_all()

    def client(self, who: Identity, instance: int | None) -> int:
        with self._room:
            known = self._clients.setdefault((who.client_id, instance), {})
            if known and who.software is None:
                return next(reversed(known.values()))
            if who.software not in known:
                known[who.software] = next(self._numbers)
                self._add(None, wire.ClientSeen(self._now(), known[who.software], *who, instance=instance))
            return known[who.software]

    def produced(
        self,
        attempt: Attempt,
        batch: Batch,
        offset: int,
        error: str | None,
        turn: int,
        transaction: int | None,
    ) -> None:
        """A broker knows an idempotent batch by its producer, epoch and sequence.

        A client that times out and retries may be acknowledged twice. The repeat is left out, so that two
        acknowledgements of one offset are always two records.
        """
        digests = batch.records()[1]
        offsets = range(offset, offset + len(digests)) if offset >= 0 else range(0)
        with self._room:
            reused = False
            if batch.idempotent:
                turn = max(batch.producer_epoch, 0) << 32 | max(batch.sequence, 0)
                number = (attempt.topic, attempt.partition, batch.producer_id, turn)
                contents = self._numbered.setdefault(number, {})
                acknowledged = contents.setdefault(content := hash(tuple(digests)), range(0))
                if offsets and offsets == acknowledged:
                    return
                contents[content], reused = offsets or acknowledged, len(contents) > 1
                if len(self._numbered) > _REMEMBERED:
                    self._numbered.popitem(last=False)
            sort = (attempt, bool(offsets), error, reused, batch.producer_id, transaction)
            stamped = round(batch.stamped / 1000 - self._origin, 3)
            if not (event := self._latest(sort)):
                event = wire.Produced(self._now(), *attempt, array("Q"), array("Q"), error, reused)
                more: dict[str, Any] = {
                    "producer": batch.producer_id,
                    "transaction": transaction,
                    "turns": [],
                }
                event = self._add(sort, replace(event, stamped=stamped, **more))
            self._replace(sort, replace(event, stamped=max(stamped, event.stamped)))
            if event.turns and sum(event.turns[-2:]) == turn:
                event.turns[-1] += len(digests)
            else:
                event.turns.extend((turn, len(digests)))
            event.digests.extend(digests)
            event.offsets.extend(offsets)
            self._window.weight += len(digests)

    def in_transaction(self, client: int, producer: Producer) -> int:
        with self._room:
            number, over = self._numbering.wrote(producer, client)
            self._ended(over)
            return number

    def asked_to_end(self, producer: Producer, commit: bool) -> int | None:
        with self._room:
            return self._numbering.asked_to_end(producer, commit)

    def told_the_end(self, producer: Producer, number: int | None, commit: bool) -> None:
        with self._room:
            self._ended(self._numbering.told(producer, number, commit))

    def give_up_transactions(self) -> None:
        with self._room:
            self._ended(self._numbering.close_all())

    def fetched(
        self, place: tuple[int, str, int], first: int, end: int, isolation: wire.Isolation, epoch: int | None
    ) -> None:
        """`place` is the client, the topic and the partition."""
        if first == end and place in self._begun:
            return
        sort = ("fetched", place, isolation, epoch)
        with self._room:
            self._begun.add(place)
            last = self._latest(sort)
            if last and last.first <= first <= last.end and last.first < last.end:
                self._replace(sort, replace(last, end=max(end, last.end)))
            else:
                self._add(sort, wire.Fetched(self._now(), *place, first, end, isolation, epoch=epoch))

    def committed(
        self, client: int, group: str, topic: str, partition: int, offset: int, transactional: bool
    ) -> None:
        """Of commits that move forward in one window, the last is kept."""
        place = (group, topic, partition)
        sort = ("committed", client, place, transactional)
        with self._room:
            last = self._latest(sort)
            if self._commits.get(place) == (client, offset, transactional):
                return
            self._commits[place] = (client, offset, transactional)
            event = wire.Committed(self._now(), client, *place, offset, transactional)
            if last and last.offset < offset:
                self._replace(sort, event)
            else:
                self._add(sort, event)

    def shared(
        self, client: int, group: str, topic: str, partition: int, first: int, end: int, what: wire.Sharing
    ) -> None:
        sort = (what, client, group, topic, partition)
        with self._room:
            if (last := self._latest(sort)) and last.end == first:
                self._replace(sort, replace(last, end=end))
            else:
                self._add(sort, wire.Shared(self._now(), client, group, topic, partition, first, end, what))

    def asked(self, request: str) -> None:
        self._asked[request] = self._now()

    def asked_about(self, client: int, broker: int, about: Literal["metadata", "group"]) -> None:
        with self._room:
            self._count((about, client, broker), wire.Asked(0, client, broker, about, 1))

    def deleted(self, client: int, topic: str) -> None:
        with self._room:
            self._add(None, wire.Deleted(self._now(), client, topic))

    def last_requests(self) -> dict[str, float]:
        """When each kind of request last came, from any client."""
        return self._asked.copy()

    def joined(self, client: int, group: str, topics: tuple[str, ...]) -> None:
        with self._room:
            if (client, group, topics) not in self._joined:
                self._joined.add((client, group, topics))
                self._add(None, wire.Joined(self._now(), client, group, topics=topics))

    def transacting(self, client: int, transactional_id: str, timeout: float | None) -> None:
        with self._room:
            if (client, transactional_id, timeout) not in self._transacting:
                self._transacting.add((client, transactional_id, timeout))
                self._add(None, wire.Transacting(self._now(), client, transactional_id, timeout=timeout))

    def late_end(self, client: int, transactional_id: str, inside: bool, error: str | None) -> None:
        with self._room:
            self._add(None, wire.LateEnd(self._now(), client, transactional_id, inside, error))

    def refused(self, client: int, request: str, error: str) -> None:
        with self._room:
            self._count(("refused", client, request, error), wire.Refused(0, client, request, error, 1))

    def undecoded(self, client: int | None, what: str) -> None:
        with self._room:
            self._count(("undecoded", client, what), wire.Undecoded(0, client, what, 1))

    def _ended(self, over: Iterable[tuple[int, int, Outcome]]) -> None:
        for each in over:
            self._add(None, wire.Ended(self._now(), *each))

    def _count(self, sort: Hashable, event: wire.Refused | wire.Undecoded | wire.Asked) -> None:
        if last := self._latest(sort):
            self._replace(sort, replace(last, count=last.count + 1))
        else:
            self._add(sort, replace(event, t=self._now()))

    def _latest(self, sort: Hashable) -> Any:
        while self._window.weight >= BACKLOG and not self._closed:
            self._room.wait()
        index = self._window.latest.get(sort)
        return None if index is None else self._window.events[index]

    def _add(self, sort: Hashable, event: wire.TapEvent) -> Any:
        self._window.latest[sort] = len(self._window.events)
        self._window.events.append(event)
        self._window.weight += 1
        return event

    def _replace(self, sort: Hashable, event: wire.TapEvent) -> None:
        self._window.events[self._window.latest[sort]] = event

    def _now(self) -> float:
        return round(time.monotonic() - self._zero, 4)
