"""The events for one listener, merged until they are taken."""

import threading
import time
from array import array
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from kafkalab.history import wire_events as wire
from kafkalab.proxy.tap.transactions import OpenTransactions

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
    """`origin` is the Unix time of t=0."""

    def __init__(self, origin: float) -> None:
        self._zero = time.monotonic() - (time.time() - origin)
        self._room = threading.Condition(threading.Lock())
        self._window, self._closed = _Window(), False
        self._clients: dict[tuple[str, str | None], int] = {}
        self._joined: set[tuple[int, str]] = set()
        self._transacting: set[tuple[int, str]] = set()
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

    def client(self, who: Identity) -> int:
        with self._room:
            for (client_id, software), number in reversed(self._clients.items()):
                if client_id == who.client_id and who.software in (None, software):
                    return number
            number = self._clients[who.client_id, who.software] = len(self._clients)
            self._add(None, wire.ClientSeen(self._now(), number, *who))
            return number

    def produced(
        self, attempt: Attempt, digests: Sequence[int], offsets: range, error: str | None, number: Hashable
    ) -> None:
        """`number` is what a broker knows an idempotent batch by: its producer, epoch and sequence.

        A client that times out and retries may be acknowledged twice. The repeat is left out, so that two
        acknowledgements of one offset are always two records.
        """
        with self._room:
            reused = False
            if number:
                contents = self._numbered.setdefault((attempt.topic, attempt.partition, number), {})
                acknowledged = contents.setdefault(content := hash(tuple(digests)), range(0))
                if offsets and offsets == acknowledged:
                    return
                contents[content], reused = offsets or acknowledged, len(contents) > 1
                if len(self._numbered) > _REMEMBERED:
                    self._numbered.popitem(last=False)
            sort = (attempt, bool(offsets), error, reused)
            if not (event := self._latest(sort)):
                event = self._add(
                    sort, wire.Produced(self._now(), *attempt, array("Q"), array("Q"), error, reused)
                )
            event.digests.extend(digests)
            event.offsets.extend(offsets)
            self._window.weight += len(digests)

    def fetched(
        self, client: int, topic: str, partition: int, first: int, end: int, isolation: wire.Isolation
    ) -> None:
        place = (client, topic, partition)
        if first == end and place in self._begun:
            return
        sort = ("fetched", place, isolation)
        with self._room:
            self._begun.add(place)
            last = self._latest(sort)
            if last and last.first <= first <= last.end and last.first < last.end:
                self._replace(sort, replace(last, end=max(end, last.end)))
            else:
                self._add(sort, wire.Fetched(self._now(), *place, first, end, isolation))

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

    def asked(self, request: str) -> None:
        self._asked[request] = self._now()

    def last_requests(self) -> dict[str, float]:
        """When each kind of request last came, from any client."""
        return self._asked.copy()

    def joined(self, client: int, group: str) -> None:
        with self._room:
            if (client, group) not in self._joined:
                self._joined.add((client, group))
                self._add(None, wire.Joined(self._now(), client, group))

    def transacting(self, client: int, transactional_id: str) -> None:
        with self._room:
            if (client, transactional_id) not in self._transacting:
                self._transacting.add((client, transactional_id))
                self._add(None, wire.Transacting(self._now(), client, transactional_id))

    def late_end(self, client: int, transactional_id: str, inside: bool, error: str | None) -> None:
        with self._room:
            self._add(None, wire.LateEnd(self._now(), client, transactional_id, inside, error))

    def refused(self, client: int, request: str, error: str) -> None:
        with self._room:
            self._count(("refused", client, request, error), wire.Refused(0, client, request, error, 1))

    def undecoded(self, client: int | None, what: str) -> None:
        with self._room:
            self._count(("undecoded", client, what), wire.Undecoded(0, client, what, 1))

    def _count(self, sort: Hashable, event: wire.Refused | wire.Undecoded) -> None:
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
